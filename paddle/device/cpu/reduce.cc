#include "paddle/core/convert.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/reduce.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd_runs.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

template <Code code, typename T>
void CombineColumns(const T* from, int64_t rows, int64_t width, int64_t columns, T* to) {
  if constexpr (std::is_floating_point_v<T>) {
    if (width > 1) {
      return ForEachVector<T>(columns, [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
        Store(Combine<code>(from + i, rows, width, lanes), to + i, lanes);
      });
    }
    return void(*to = CombineRun<code>(from, rows));
  }
  for (int64_t i = 0; i < columns; ++i) to[i] = CombineScalars<code>(from + i, rows, width);
}

template <typename T>
void ReduceColumns(Reduction::Kind kind, const T* from, int64_t rows, int64_t width, int64_t columns, T* to) {
  switch (kind) {
    case Reduction::kProduct: return CombineColumns<Code::kMultiply>(from, rows, width, columns, to);
    case Reduction::kMax:
    case Reduction::kArgMax: return CombineColumns<Code::kMax>(from, rows, width, columns, to);
    case Reduction::kMin:
    case Reduction::kArgMin: return CombineColumns<Code::kMin>(from, rows, width, columns, to);
    default: CombineColumns<Code::kAdd>(from, rows, width, columns, to);
  }
  if (kind == Reduction::kSum) return;
  const auto divisor = static_cast<T>(kind == Reduction::kMean ? rows : std::sqrt(rows));
  for (int64_t i = 0; i < columns; ++i) to[i] /= divisor;
}

constexpr int64_t kTaskColumns = 256;

// A task is one segment's share of up to kTaskColumns columns.
template <typename T>
void ReduceTasks(const Reduction& reduction, const T* input, int64_t begin, int64_t end) {
  const int64_t width = reduction.width;
  const int64_t shares = DivideUp(width, kTaskColumns);
  const Tensor& output = *reduction.output;
  const bool positions = reduction.kind == Reduction::kArgMax || reduction.kind == Reduction::kArgMin;
  const bool direct = !positions && output.type() == kDTypeOf<T>;
  for (int64_t task = begin; task < end; ++task) {
    const int64_t segment = shares == 1 ? task : task / shares;
    const int64_t column = (task - segment * shares) * kTaskColumns;
    const int64_t columns = std::min(kTaskColumns, width - column);
    const int64_t rows = reduction.segments.Length(segment);
    const T* from = input + reduction.segments.Begin(segment) * width + column;
    char* to = BytesOf(output) + (segment * width + column) * SizeOfType(output.type());
    T buffer[kTaskColumns];
    T* values = direct ? reinterpret_cast<T*>(to) : buffer;
    if (rows == 0) {
      Convert(&reduction.empty, DType::FP64, values, kDTypeOf<T>, 1);
      std::fill_n(values, columns, T{values[0]});
    } else {
      ReduceColumns(reduction.kind, from, rows, width, columns, values);
    }
    if (positions) {
      int64_t found[kTaskColumns];
      for (int64_t i = 0; i < columns; ++i) found[i] = FindExtreme(from + i, rows, width, values[i]);
      Convert(found, DType::INT64, to, output.type(), columns);
    } else if (!direct) {
      Convert(values, kDTypeOf<T>, to, output.type(), columns);
    }
  }
}

void ReduceImpl(const Reduction& reduction, const void* input, DType type) {
  const int64_t tasks = reduction.segments.count * DivideUp(reduction.width, kTaskColumns);
  ParallelFor(tasks, reduction.input->numel() / 4 + tasks * 20, [&](int64_t begin, int64_t end) {
    if (type == DType::FP32) return ReduceTasks(reduction, static_cast<const float*>(input), begin, end);
    if (type == DType::FP64) return ReduceTasks(reduction, static_cast<const double*>(input), begin, end);
    ReduceTasks(reduction, static_cast<const int64_t*>(input), begin, end);
  });
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(ReduceImpl);

void Launch(Cpu /*on*/, const Reduction& reduction) {
  const Tensor& input = *reduction.input;
  const DType type = ArithmeticType(input.type());
  if (type == input.type()) return HWY_DYNAMIC_DISPATCH(ReduceImpl)(reduction, input.raw(), type);
  const Scratch converted(input.numel() * static_cast<int64_t>(SizeOfType(type)));
  Convert(input.raw(), input.type(), converted.As<void>(), type, input.numel());
  HWY_DYNAMIC_DISPATCH(ReduceImpl)(reduction, converted.As<void>(), type);
}

}  // namespace oarlock::cpu
#endif
