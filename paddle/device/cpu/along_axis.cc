#include "paddle/device/along_axis.h"

#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

// Calls task(T()) with the type in which elements add. Integers wrap around.
template <typename Task>
void WithAddingType(DType type, const Task& task) {
  switch (type) {
    case DType::FP32: return task(float{});
    case DType::FP64: return task(double{});
    case DType::INT32: return task(uint32_t{});
    case DType::INT64: return task(uint64_t{});
    default: Fail({"elements of ", type, " cannot be added along an axis"}, ErrorCode::kUnimplemented);
  }
}

template <typename Index>
void CheckPositions(const Positions& positions, int64_t length) {
  const auto* indices = static_cast<const Index*>(positions.indices->raw());
  for (int64_t i = 0, count = positions.indices->numel(); i < count; ++i) {
    if ((indices[i] >= 0 && indices[i] < length) || (indices[i] == -1 && positions.has_gaps)) continue;
    Fail({"index ", indices[i], " at position ", i, " is outside the range [0, ", length, ")"}, ErrorCode::kOutOfRange);
  }
}

template <typename Index, typename Visit>
void VisitLine(const Index* indices, const Lines lines, const Positions positions, int64_t line, const Visit visit) {
  const int64_t table = line * lines.length * lines.inner;
  const int64_t first = line * positions.count * lines.inner;
  if (!positions.shared) indices += first;
  if (lines.inner == 1) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < positions.count; ++k) visit(indices[k] >= 0, table + indices[k], first + k);
    return;
  }
  for (int64_t k = 0, place = 0; k < positions.count; ++k) {
    for (int64_t i = 0; i < lines.inner; ++i, ++place) {
      const int64_t index = indices[positions.shared ? k : place];
      visit(index >= 0, table + index * lines.inner + i, first + place);
    }
  }
}

// Calls visit(whether it is no gap, place in the table, place in the dense tensor) for each element of the latter.
template <typename Visit>
void ForEachPosition(const Lines& lines, const Positions& positions, const Visit& visit) {
  if (lines.outer == 0 || positions.count == 0 || lines.inner == 0) return;
  const auto run = [&]<typename Index>(const Index* indices) {
    CheckPositions<Index>(positions, lines.length);
    ParallelFor(lines.outer, lines.outer * positions.count * lines.inner, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) VisitLine(indices, lines, positions, line, visit);
    });
  };
  const Tensor& indices = *positions.indices;
  indices.type() == DType::INT32 ? run(indices.data<int32_t>()) : run(indices.data<int64_t>());
}

template <typename Word>
void GatherWords(const GatherAlong& gather) {
  const auto* table = static_cast<const Word*>(gather.table->raw());
  auto* output = static_cast<Word*>(gather.output->raw());
  ForEachPosition(gather.lines, gather.positions,
                  [=](bool present, int64_t from, int64_t to) { output[to] = present ? table[from] : 0; });
}

// Each addition waits for the one before, so adjacent lines go together.
template <int kLines, typename T>
void SumLines(const T* from, T* to, int64_t length, int64_t step, bool exclusive) {
  // A wider total keeps a long line of float32 accurate.
  std::conditional_t<std::is_floating_point_v<T>, double, T> totals[kLines] = {};
  for (int line = 0; line < kLines && exclusive; ++line) to[line * length] = 0;
  const int64_t lag = exclusive ? 1 : 0;
  for (int64_t i = 0; i < length - lag; ++i) {
#pragma GCC unroll 4
    for (int line = 0; line < kLines; ++line) {
      to[line * length + (i + lag) * step] = static_cast<T>(totals[line] += from[line * length + i * step]);
    }
  }
}

template <typename T>
void SumRows(const T* from, T* to, int64_t length, int64_t width, int64_t step, bool exclusive) {
  exclusive ? std::fill_n(to, width, T{0}) : std::copy_n(from, width, to);
  for (int64_t row = 1; row < length; ++row, from += step, to += step) {
    const T* terms = exclusive ? from : from + step;
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) to[step + i] = to[i] + terms[i];
  }
}

}  // namespace

void Launch(Cpu /*on*/, const GatherAlong& gather) {
  switch (SizeOfType(gather.table->type())) {
    case 1: return GatherWords<uint8_t>(gather);
    case 2: return GatherWords<uint16_t>(gather);
    case 4: return GatherWords<uint32_t>(gather);
    default: return GatherWords<uint64_t>(gather);
  }
}

void Launch(Cpu /*on*/, const AddAlong& add) {
  WithAddingType(add.table->type(), [&]<typename T>(T /*zero*/) {
    const auto* terms = static_cast<const T*>(add.terms->raw());
    auto* table = static_cast<T*>(add.table->raw());
    ForEachPosition(add.lines, add.positions, [=](bool present, int64_t to, int64_t from) {
      if (present) table[to] += terms[from];
    });
  });
}

void Launch(Cpu /*on*/, const RunningSum& sum) {
  constexpr int kTogether = 4;
  if (sum.output->numel() == 0) return;
  const int64_t length = sum.lines.length;
  const int64_t inner = sum.lines.inner;
  const int64_t step = sum.backwards ? -inner : inner;
  WithAddingType(sum.input->type(), [&]<typename T>(T /*zero*/) {
    ParallelFor(sum.lines.outer, sum.output->numel() * (inner == 1 ? 3 : 1), [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        const int64_t first = (line * length + (sum.backwards ? length - 1 : 0)) * inner;
        const T* from = static_cast<const T*>(sum.input->raw()) + first;
        T* to = static_cast<T*>(sum.output->raw()) + first;
        if (inner > 1) {
          SumRows(from, to, length, inner, step, sum.exclusive);
        } else if (line + kTogether > end) {
          SumLines<1>(from, to, length, step, sum.exclusive);
        } else {
          SumLines<kTogether>(from, to, length, step, sum.exclusive);
          line += kTogether - 1;
        }
      }
    });
  });
}

}  // namespace oarlock::cpu
