#include "paddle/device/labels.h"

#include "paddle/core/convert.h"
#include "paddle/core/error.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

constexpr int64_t kIgnored = -1;

int64_t ClassAt(const Labels& labels, int64_t position) {
  const auto label = ElementAs<int64_t>(*labels.values, position);
  if (label == labels.ignored) return kIgnored;
  if (label >= 0 && label < labels.classes) return label;
  Fail({"label ", label, " at position ", position, " is outside the range [0, ", labels.classes, ")"},
       ErrorCode::kOutOfRange);
}

template <typename T>
void Costs(const LabelCost& cost) {
  const Labels& labels = cost.labels;
  const T* scores = static_cast<const T*>(cost.scores->raw());
  T* to = static_cast<T*>(cost.output->raw());
  ParallelFor(labels.outer, labels.outer * labels.inner * 10, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      for (int64_t j = 0; j < labels.inner; ++j) {
        const int64_t label = ClassAt(labels, i * labels.inner + j);
        to[i * labels.inner + j] = label == kIgnored ? static_cast<T>(cost.if_ignored)
                                                     : -scores[(i * labels.classes + label) * labels.inner + j];
      }
    }
  });
}

// One [classes, inner] slab of weight * base.
template <typename T>
void Scale(const T* base, const T* weights, int64_t classes, int64_t inner, T* to) {
  if (inner == 1) {
    const T weight = *weights;
#pragma omp simd
    for (int64_t k = 0; k < classes; ++k) to[k] = weight * base[k];
    return;
  }
  for (int64_t k = 0; k < classes * inner; k += inner) {
#pragma omp simd
    for (int64_t j = 0; j < inner; ++j) to[k + j] = weights[j] * base[k + j];
  }
}

template <typename T>
void Residuals(const LabelResidual& residual) {
  const Labels& labels = residual.labels;
  const int64_t slab = labels.classes * labels.inner;
  ParallelFor(labels.outer, labels.outer * (slab / 2 + labels.inner * 10), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const T* weights = static_cast<const T*>(residual.weights->raw()) + i * labels.inner;
      T* to = static_cast<T*>(residual.output->raw()) + i * slab;
      if (residual.base == nullptr) {
        std::fill_n(to, slab, T{0});
      } else {
        Scale(static_cast<const T*>(residual.base->raw()) + i * slab, weights, labels.classes, labels.inner, to);
      }
      for (int64_t j = 0; j < labels.inner; ++j) {
        const int64_t label = ClassAt(labels, i * labels.inner + j);
        if (label != kIgnored) {
          to[label * labels.inner + j] -= weights[j];
        } else if (residual.base != nullptr) {
          for (int64_t k = j; k < slab; k += labels.inner) to[k] = 0;
        }
      }
    }
  });
}

}  // namespace

void Launch(Cpu /*on*/, const LabelCost& cost) {
  cost.output->type() == DType::FP32 ? Costs<float>(cost) : Costs<double>(cost);
}

void Launch(Cpu /*on*/, const LabelResidual& residual) {
  residual.output->type() == DType::FP32 ? Residuals<float>(residual) : Residuals<double>(residual);
}

}  // namespace oarlock::cpu
