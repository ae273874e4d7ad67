// Second derivatives of a normalisation, which gradient penalties need. They are worked out in double, without vectors.
#include <cmath>

#include "paddle/device/normalization.h"

namespace oarlock::cpu {
namespace {

// With u the normalised input, the gradient is P(dy * scale), where P(v) = (v - mean(v) - u * mean(v * u)) / deviation.
struct Projection {
  void Add(double v, double u, double share) {
    mean += v * share;
    along_unit += v * u * share;
  }
  double Of(double v, double u) const { return v - mean - u * along_unit; }  // Times the deviation.

  double mean = 0, along_unit = 0;
};

template <typename T>
void Curve(const NormalizationCurvature& curvature) {
  const Normalization& n = curvature.normalization;
  const auto read = [](const Tensor* tensor, int64_t i, double otherwise = 0) -> double {
    return tensor != nullptr ? static_cast<const T*>(tensor->raw())[i] : otherwise;
  };
  const auto write = [](Tensor* tensor, int64_t i, double value) {
    if (tensor != nullptr) static_cast<T*>(tensor->raw())[i] = static_cast<T>(value);
  };
  const double share = 1 / static_cast<double>(n.outer * n.rows * n.width);
  std::vector<double> scale_gradient(n.channels > 0 ? n.channels : n.width);
  for (int64_t group = 0; group < n.groups; ++group) {
    // Calls visit(element, parameter).
    const auto for_each = [&](const auto& visit) {
      for (int64_t run = 0; run < n.outer * n.rows; ++run) {
        const int64_t row = (run / n.rows * n.groups + group) * n.rows + run % n.rows;
        const int64_t channel = n.channels > 0 ? row % n.channels : -1;
        for (int64_t i = 0; i < n.width; ++i) visit(row * n.width + i, channel < 0 ? i : channel);
      }
    };
    double mean = 0, variance = 0, cross = 0;
    for_each([&](int64_t i, int64_t) { mean += read(n.input, i) * share; });
    for_each([&](int64_t i, int64_t) { variance += std::pow(read(n.input, i) - mean, 2) * share; });
    const double inverse = 1 / std::sqrt(variance + n.epsilon);
    // g is dy * scale, w arrives for the input's gradient, and h is dy * what arrives for the scale's.
    const auto terms = [&](int64_t i, int64_t p) {
      const double dy = read(n.upstream, i);
      return std::tuple((read(n.input, i) - mean) * inverse, dy * read(n.scale, p, 1), read(curvature.along_input, i),
                        dy * read(curvature.along_scale, p));
    };
    Projection of_g, of_w, of_h;
    for_each([&](int64_t i, int64_t p) {
      const auto [u, g, w, h] = terms(i, p);
      of_g.Add(g, u, share);
      of_w.Add(w, u, share);
      of_h.Add(h, u, share);
      cross += g * w * share;
    });
    cross -= of_g.mean * of_w.mean + of_g.along_unit * of_w.along_unit;
    for_each([&](int64_t i, int64_t p) {
      const auto [u, g, w, h] = terms(i, p);
      const double bend = u * cross + of_w.Of(w, u) * of_g.along_unit + of_g.Of(g, u) * of_w.along_unit;
      const double projected = of_w.Of(w, u) * inverse;
      write(n.output, i, (of_h.Of(h, u) - bend * inverse) * inverse);
      write(curvature.upstream_gradient, i,
            projected * read(n.scale, p, 1) + u * read(curvature.along_scale, p) + read(curvature.along_bias, p));
      scale_gradient[p] += projected * read(n.upstream, i);
    });
  }
  for (int64_t p = 0; p < std::ssize(scale_gradient); ++p) write(n.scale_gradient, p, scale_gradient[p]);
}

}  // namespace

void Launch(Cpu /*on*/, const NormalizationCurvature& curvature) {
  curvature.normalization.input->type() == DType::FP32 ? Curve<float>(curvature) : Curve<double>(curvature);
}

}  // namespace oarlock::cpu
