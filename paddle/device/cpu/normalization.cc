// Each group is finished while it is in cache, so the gradient works the statistics out again and nothing is kept.
#include "paddle/device/normalization.h"

#include <cmath>

#include "paddle/device/cpu/boxes.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/normalization.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd_total.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

template <typename T>
T* DataOf(const Tensor* tensor) {
  return tensor != nullptr ? static_cast<T*>(tensor->raw()) : nullptr;
}

// The scale or bias along one row.
template <typename T>
struct Coefficients {
  HWY_INLINE Vec<T> At(int64_t i, int64_t lanes) const { return each != nullptr ? Load(each + i, lanes) : Splat(all); }
  const T* each;
  T all;
};

template <typename T>
class Normalizer {
 public:
  explicit Normalizer(const Normalization& n) : n_(n), count_(static_cast<double>(n.outer * n.rows * n.width)) {}

  void Run() const {
    // The terms of the parameters' gradients are kept apart for each row of a group, or for each run of groups if the
    // columns have the parameters. So their sum is the same at any number of threads.
    const bool by_column = n_.channels == 0;
    const int64_t run = by_column ? 16 : 1;
    const int64_t runs = DivideUp(n_.groups, run);
    const int64_t terms = n_.upstream == nullptr ? 0 : runs * (by_column ? n_.width : n_.rows);
    const Scratch scratch(2 * terms * sizeof(T));
    T* const scale_terms = scratch.As<T>();
    T* const bias_terms = scale_terms + terms;
    std::fill_n(scale_terms, 2 * terms, T{0});
    ParallelFor(runs, n_.input->numel() / 2 + n_.groups * 50, [&](int64_t begin, int64_t end) {
      for (int64_t group = begin * run; group < std::min(n_.groups, end * run); ++group) {
        const int64_t place = by_column ? group / run * n_.width : group * n_.rows;
        n_.upstream == nullptr ? Forward(group) : Backward(group, scale_terms + place, bias_terms + place);
      }
    });
    const int64_t width = by_column ? n_.width : n_.channels;
    for (const auto& [from, to] : {std::pair(scale_terms, n_.scale_gradient), {bias_terms, n_.bias_gradient}}) {
      if (to == nullptr || width == 0) continue;
      std::fill_n(DataOf<T>(to), width, T{0});
      AddBox({kDTypeOf<T>, from, to->raw(), {{{terms / width, width, 0}, {width, 1, 1}}}});
    }
  }

 private:
  struct Statistics {
    T mean, variance, inverse_deviation;
  };

  // Calls visit(offset, row) for each row of the group.
  template <typename Visit>
  HWY_INLINE void ForEachRow(int64_t group, const Visit& visit) const {
    for (int64_t i = 0; i < n_.outer; ++i) {
      for (int64_t row = 0; row < n_.rows; ++row) visit(((i * n_.groups + group) * n_.rows + row) * n_.width, row);
    }
  }

  int64_t FirstChannel(int64_t group) const { return n_.channels > 0 ? group * n_.rows % n_.channels : 0; }

  Coefficients<T> Along(const Tensor* tensor, int64_t channel, T otherwise) const {
    if (tensor == nullptr || n_.channels == 0) return {DataOf<T>(tensor), otherwise};
    return {nullptr, DataOf<T>(tensor)[channel]};
  }

  Statistics StatisticsOf(int64_t group) const {
    const int64_t length = n_.rows * n_.width;
    const auto average = [&](const auto& term) OARLOCK_INLINE {
      double total = 0;
      for (int64_t i = 0; i < n_.outer; ++i) {
        const T* x = DataOf<T>(n_.input) + (i * n_.groups + group) * length;
        total += Total<T>(length, [=](int64_t at, int64_t lanes) OARLOCK_INLINE { return term(Load(x + at, lanes)); });
      }
      return total / count_;
    };
    const auto mean = static_cast<T>(average([](Vec<T> x) OARLOCK_INLINE { return x; }));
    const double variance = average([mean](Vec<T> x) OARLOCK_INLINE { return (x - Splat(mean)) * (x - Splat(mean)); });
    return {mean, static_cast<T>(variance), static_cast<T>(1 / std::sqrt(variance + n_.epsilon))};
  }

  void Forward(int64_t group) const {
    const Statistics s = StatisticsOf(group);
    if (n_.mean != nullptr) DataOf<T>(n_.mean)[group] = s.mean;
    if (n_.variance != nullptr) DataOf<T>(n_.variance)[group] = s.variance;
    const int64_t channel = FirstChannel(group);
    ForEachRow(group, [&](int64_t offset, int64_t row) OARLOCK_INLINE {
      const T* x = DataOf<T>(n_.input) + offset;
      T* y = DataOf<T>(n_.output) + offset;
      const Coefficients<T> scale = Along(n_.scale, channel + row, 1);
      const Coefficients<T> bias = Along(n_.bias, channel + row, 0);
      ForEachVector<T>(n_.width, [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
        const Vec<T> unit = (Load(x + i, lanes) - Splat(s.mean)) * Splat(s.inverse_deviation);
        Store(hn::MulAdd(unit, scale.At(i, lanes), bias.At(i, lanes)), y + i, lanes);
      });
    });
  }

  // With u the normalised input and g = dy * scale: dx = (g - mean(g) - u * mean(g * u)) / deviation.
  void Backward(int64_t group, T* scale_terms, T* bias_terms) const {
    const Statistics s = StatisticsOf(group);
    const auto unit = [s](const T* x, int64_t lanes)
                          OARLOCK_INLINE { return (Load(x, lanes) - Splat(s.mean)) * Splat(s.inverse_deviation); };
    const int64_t channel = FirstChannel(group);
    double sum = 0, weighted_sum = 0;
    ForEachRow(group, [&](int64_t offset, int64_t row) OARLOCK_INLINE {
      const T* x = DataOf<T>(n_.input) + offset;
      const T* dy = DataOf<T>(n_.upstream) + offset;
      const Coefficients<T> scale = Along(n_.scale, channel + row, 1);
      const auto g = [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
        return scale.each != nullptr ? Load(dy + i, lanes) * Load(scale.each + i, lanes) : Load(dy + i, lanes);
      };
      const double plain = Total<T>(n_.width, g);
      const double weighted =
          Total<T>(n_.width, [=](int64_t i, int64_t lanes) OARLOCK_INLINE { return g(i, lanes) * unit(x + i, lanes); });
      sum += plain * scale.all;
      weighted_sum += weighted * scale.all;
      if (n_.channels > 0) {
        scale_terms[row] += static_cast<T>(weighted);
        bias_terms[row] += static_cast<T>(plain);
        return;
      }
      ForEachVector<T>(n_.width, [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
        const Vec<T> slope = Load(dy + i, lanes);
        Store(hn::MulAdd(slope, unit(x + i, lanes), Load(scale_terms + i, lanes)), scale_terms + i, lanes);
        Store(slope + Load(bias_terms + i, lanes), bias_terms + i, lanes);
      });
    });
    if (n_.output == nullptr) return;
    const auto mean = static_cast<T>(sum / count_);
    const auto weighted_mean = static_cast<T>(weighted_sum / count_);
    ForEachRow(group, [&](int64_t offset, int64_t row) OARLOCK_INLINE {
      const T* x = DataOf<T>(n_.input) + offset;
      const T* dy = DataOf<T>(n_.upstream) + offset;
      T* dx = DataOf<T>(n_.output) + offset;
      const Coefficients<T> scale = Along(n_.scale, channel + row, 1);
      ForEachVector<T>(n_.width, [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
        const Vec<T> common = hn::MulAdd(unit(x + i, lanes), Splat(weighted_mean), Splat(mean));
        Store((Load(dy + i, lanes) * scale.At(i, lanes) - common) * Splat(s.inverse_deviation), dx + i, lanes);
      });
    });
  }

  const Normalization& n_;
  double count_;  // Of a group's elements.
};

void NormalizationImpl(const Normalization& n) {
  n.input->type() == DType::FP32 ? Normalizer<float>(n).Run() : Normalizer<double>(n).Run();
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(NormalizationImpl);

void Launch(Cpu /*on*/, const Normalization& normalization) { HWY_DYNAMIC_DISPATCH(NormalizationImpl)(normalization); }

}  // namespace oarlock::cpu
#endif
