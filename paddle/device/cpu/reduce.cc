#include "paddle/core/convert.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/reduce.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd_runs.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

template <Code code, typename T>
void CombineColumns(const T* from, int64_t rows, int64_t width, int64_t columns, T* to) {
  if constexpr (HasVectorStep<T>(code)) {
    if (width > 1) {
      return ForEachVector<T>(columns, [=](int64_t i, int64_t lanes) OARLOCK_INLINE {
        Store(Combine<code>(from + i, rows, width, lanes), to + i, lanes);
      });
    }
    return void(*to = CombineRun<code>(from, rows));
  }
  for (int64_t i = 0; i < columns; ++i) to[i] = CombineScalars<code>(from + i, rows, width);
}

// Means are left as sums.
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
}

template <typename T>
void FinishMeans(Reduction::Kind kind, int64_t rows, int64_t columns, T* to) {
  if (kind != Reduction::kMean && kind != Reduction::kSumOverRoot) return;
  const auto divisor = static_cast<T>(kind == Reduction::kMean ? rows : std::sqrt(rows));
  for (int64_t i = 0; i < columns; ++i) to[i] /= divisor;
}

constexpr int64_t kTaskColumns = 256;

// For elements of another type than T, which are converted a tile at a time. `found` may be null.
template <typename T>
void ReduceConverted(const Reduction& reduction, int64_t first, int64_t rows, int64_t columns, T* to, int64_t* found) {
  constexpr int64_t kTile = 4096;
  T tile[kTile];
  T pair[2 * kTaskColumns];  // The results so far, and the tile's.
  const Tensor& input = *reduction.input;
  for (int64_t done = 0, count = 0; done < rows; done += count) {
    count = std::min(kTile / columns, rows - done);
    const int64_t together = columns == reduction.width ? count : 1;
    for (int64_t row = 0; row < count; row += together) {
      Convert(BytesOf(input) + (first + (done + row) * reduction.width) * SizeOfType(input.type()), input.type(),
              tile + row * columns, kDTypeOf<T>, together * columns);
    }
    ReduceColumns(reduction.kind, tile, count, columns, columns, done == 0 ? to : pair + columns);
    if (done > 0) {
      std::copy_n(to, columns, pair);
      ReduceColumns(reduction.kind, pair, 2, columns, columns, to);
    }
    for (int64_t i = 0; found != nullptr && i < columns; ++i) {
      if (done == 0 || FindExtreme(pair + i, 2, columns, to[i]) == 1)
        found[i] = done + FindExtreme(tile + i, count, columns, to[i]);
    }
  }
}

// A task is one segment's share of up to kTaskColumns columns.
template <typename T>
void ReduceTasks(const Reduction& reduction, int64_t begin, int64_t end) {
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
    const int64_t first = reduction.segments.Begin(segment) * width + column;
    char* to = BytesOf(output) + (segment * width + column) * SizeOfType(output.type());
    T buffer[kTaskColumns];
    T* values = direct ? reinterpret_cast<T*>(to) : buffer;
    int64_t found[kTaskColumns];
    if (rows == 0) {
      Convert(&reduction.empty, DType::FP64, values, kDTypeOf<T>, 1);
      std::fill_n(values, columns, T{values[0]});
      std::fill_n(found, columns, 0);
    } else if (reduction.input->type() != kDTypeOf<T>) {
      ReduceConverted(reduction, first, rows, columns, values, positions ? found : nullptr);
    } else {
      const T* from = static_cast<const T*>(reduction.input->raw()) + first;
      ReduceColumns(reduction.kind, from, rows, width, columns, values);
      for (int64_t i = 0; positions && i < columns; ++i) found[i] = FindExtreme(from + i, rows, width, values[i]);
    }
    if (rows > 0) FinishMeans(reduction.kind, rows, columns, values);
    if (positions) {
      Convert(found, DType::INT64, to, output.type(), columns);
    } else if (!direct) {
      Convert(values, kDTypeOf<T>, to, output.type(), columns);
    }
  }
}

void ReduceImpl(const Reduction& reduction) {
  const DType type = ArithmeticType(reduction.input->type());
  const int64_t tasks = reduction.segments.count * DivideUp(reduction.width, kTaskColumns);
  ParallelFor(tasks, reduction.input->numel() / 4 + tasks * 20, [&](int64_t begin, int64_t end) {
    if (type == DType::FP32) return ReduceTasks<float>(reduction, begin, end);
    if (type == DType::FP64) return ReduceTasks<double>(reduction, begin, end);
    ReduceTasks<int64_t>(reduction, begin, end);
  });
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(ReduceImpl);

void Launch(Cpu /*on*/, const Reduction& reduction) { HWY_DYNAMIC_DISPATCH(ReduceImpl)(reduction); }

}  // namespace oarlock::cpu
#endif
