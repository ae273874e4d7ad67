#include "paddle/ops/detection/suppression.h"

namespace oarlock {
namespace {

struct Edge {
  double HeightAt(double x) const { return y0 + (x - x0) * (y1 - y0) / (x1 - x0); }
  bool Spans(double x) const { return (x0 < x) != (x1 < x); }

  double x0, y0, x1, y1;
  int polygon;
};

// Within a strip that has no corner and no crossing, the common height is linear in x, so its middle gives the area.
// A point is inside a polygon if it is past an odd number of its edges.
double CommonArea(const std::vector<Edge>& edges) {
  std::vector<double> cuts;
  for (const Edge& a : edges) {
    cuts.push_back(a.x0);
    for (const Edge* b = edges.data(); b != &a; ++b) {
      const double turn = (a.x1 - a.x0) * (b->y1 - b->y0) - (a.y1 - a.y0) * (b->x1 - b->x0);
      const double along = ((b->x0 - a.x0) * (b->y1 - b->y0) - (b->y0 - a.y0) * (b->x1 - b->x0)) / turn;
      if (along > 0 && along < 1) cuts.push_back(a.x0 + along * (a.x1 - a.x0));
    }
  }
  std::ranges::sort(cuts);
  double area = 0;
  std::vector<std::pair<double, int>> crossings;
  for (size_t i = 1; i < cuts.size(); ++i) {
    const double x = (cuts[i - 1] + cuts[i]) / 2;
    crossings.clear();
    for (const Edge& edge : edges) {
      if (edge.Spans(x)) crossings.emplace_back(edge.HeightAt(x), edge.polygon);
    }
    std::ranges::sort(crossings);
    int inside = 0;
    for (size_t j = 0; j < crossings.size(); inside ^= 1 << crossings[j++].second) {
      if (inside == 3) area += (crossings[j].first - crossings[j - 1].first) * (cuts[i] - cuts[i - 1]);
    }
  }
  return area;
}

}  // namespace

std::vector<HostBox> BoxesIn(const HostReals& numbers, size_t begin, size_t end) {
  std::vector<HostBox> boxes(end - begin);
  for (size_t i = begin; i < end; ++i) boxes[i - begin] = HostBox::At(numbers, 4 * i);
  return boxes;
}

std::vector<Scored> Above(const HostReals& scores, int64_t first, int64_t step, int64_t count, double threshold) {
  std::vector<Scored> found;
  scores.Typed([&]<typename T>(const T* all) {
    const auto limit = static_cast<T>(threshold);
    for (int64_t i = 0; i < count; ++i) {
      if (all[first + i * step] > limit) found.push_back({all[first + i * step], i});
    }
  });
  return found;
}

void KeepBest(std::vector<Scored>& items, int64_t most) {
  const auto key = [](const Scored& item) { return std::isnan(item.score) ? INFINITY : -item.score; };
  if (most >= 0 && 2 * most < std::ssize(items)) {
    std::vector<double> keys(items.size());
    std::ranges::transform(items, keys.begin(), key);
    std::ranges::nth_element(keys, keys.begin() + most);
    std::erase_if(items, [&](const Scored& item) { return key(item) > keys[most]; });
  }
  std::ranges::stable_sort(items, {}, key);
  if (most >= 0 && most < std::ssize(items)) items.resize(most);
}

float PolygonOverlap(std::span<const double> a, std::span<const double> b) {
  if (BoundsOf(a, 0, a.size() / 2).Common(BoundsOf(b, 0, b.size() / 2)).Inverted()) return 0;
  std::vector<Edge> edges;
  double areas = 0;
  for (const int polygon : {0, 1}) {
    const auto p = polygon == 0 ? a : b;
    double twice = 0;
    for (size_t i = 0, j = p.size() - 2; i < p.size(); j = i, i += 2) {
      edges.push_back({p[j], p[j + 1], p[i], p[i + 1], polygon});
      twice += p[j] * p[i + 1] - p[i] * p[j + 1];
    }
    if (twice == 0 || !std::isfinite(twice)) return 0;
    areas += std::abs(twice) / 2;
  }
  const double common = CommonArea(edges);
  return static_cast<float>(common / (areas - common));
}

}  // namespace oarlock
