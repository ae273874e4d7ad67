// What the ops that rank and thin out boxes share. They work on the host, in float64.
#pragma once

#include "paddle/device/kernels/box.h"
#include "paddle/ops/common/host_arrays.h"

namespace oarlock {

using HostBox = Box<double>;
using HostDeltas = Deltas<double>;

std::vector<HostBox> BoxesIn(const HostReals& numbers, size_t begin, size_t end);

// Around the points [begin, end), each an x and a y.
template <typename Numbers>
HostBox BoundsOf(const Numbers& numbers, size_t begin, size_t end) {
  HostBox bounds{INFINITY, INFINITY, -INFINITY, -INFINITY};
  for (size_t i = begin; i < end; ++i) bounds = bounds.Including(numbers[2 * i], numbers[2 * i + 1]);
  return bounds;
}

struct Scored {
  double score;
  int64_t index;
  int64_t label = 0;
};

// The elements first + i * step above the threshold, for i below `count`, each with the index i.
std::vector<Scored> Above(const HostReals& scores, int64_t first, int64_t step, int64_t count, double threshold);
// Sorts by falling score, equals in their order and NaN last, and keeps `most` unless that is negative.
void KeepBest(std::vector<Scored>& items, int64_t most = -1);

// Overlaps are float32 like the thresholds, so that 7 / 10 is not above 0.7. Boxes that are apart do not overlap, even
// by less than a pixel.
inline float SuppressionOverlap(const HostBox& a, const HostBox& b, double pixel) {
  return a.Common(b).Inverted() ? 0 : static_cast<float>(a.Overlap(b, pixel));
}

// The intersection over union of two polygons, given as x and y of each corner.
float PolygonOverlap(std::span<const double> a, std::span<const double> b);

// Greedy non-maximum suppression.
struct Suppression {
  // Keeps each ranked item unless it overlaps too much with one that was kept. outline(item) is a box, or a polygon.
  template <typename Outline>
  std::vector<Scored> Apply(const std::vector<Scored>& ranked, const Outline& outline, int64_t most = -1) const {
    std::vector<Scored> kept;
    std::vector<decltype(outline(Scored()))> shapes;
    float limit = threshold;
    for (const Scored& item : ranked) {
      if (std::ssize(kept) == most) break;
      auto shape = outline(item);
      if (std::ranges::any_of(shapes, [&](const auto& other) { return Overlap(shape, other) > limit; })) continue;
      kept.push_back(item);
      shapes.push_back(std::move(shape));
      if (eta < 1 && limit > 0.5) limit *= eta;
    }
    return kept;
  }

  float Overlap(const HostBox& a, const HostBox& b) const { return SuppressionOverlap(a, b, pixel); }
  float Overlap(std::span<const double> a, std::span<const double> b) const {
    return a.size() == 4 ? Overlap(HostBox::At(a, 0), HostBox::At(b, 0)) : PolygonOverlap(a, b);
  }

  float threshold;
  float eta;  // Below 1, each kept item lowers a threshold above 0.5 by this factor.
  double pixel;
};

}  // namespace oarlock
