// The primitives that follow indices, which may be bad.
#include "paddle/core/convert.h"
#include "paddle/device/along_axis.h"
#include "paddle/device/gpu/launch.h"
#include "paddle/device/labels.h"

namespace oarlock::gpu {
namespace {

struct Indices {
  // The host checks those that it knows, which spares it a wait and lets the error name the op.
  static Indices Checked(Gpu& gpu, const Tensor& tensor, int64_t limit, std::optional<int64_t> skipped,
                         Fault::Kind kind) {
    const bool wide = tensor.type() == DType::INT64;
    const void* known = gpu.Known(tensor);
    const Indices host{known, nullptr, limit, skipped.value_or(0), kind, skipped.has_value(), wide};
    for (int64_t i = 0, count = known != nullptr ? tensor.numel() : 0; i < count; ++i) {
      if (!host.Allows(host.Raw(i))) Raise({kind, host.Raw(i), i, limit});
    }
    Fault* fault = known == nullptr && tensor.numel() > 0 ? gpu.ExpectFault() : nullptr;
    return {gpu.In(&tensor), fault, limit, host.skipped, kind, host.skips, wide};
  }

  constexpr int64_t Raw(int64_t i) const {
    return wide ? static_cast<const int64_t*>(data)[i] : static_cast<const int32_t*>(data)[i];
  }
  constexpr bool Skips(int64_t index) const { return skips && index == skipped; }
  constexpr bool Allows(int64_t index) const { return (index >= 0 && index < limit) || Skips(index); }

  // -1 for one that is skipped or bad.
  OARLOCK_KERNEL int64_t operator[](int64_t i) const {
    const int64_t index = Raw(i);
    if (Allows(index)) return Skips(index) ? -1 : index;
    fault->Report(kind, index, i, limit);
    return -1;
  }

  const void* data;
  Fault* fault;
  int64_t limit, skipped;
  Fault::Kind kind;
  bool skips, wide;
};

// Takes element [o, k, i] of a dense tensor to its place in a table of lines, or to -1.
struct Route {
  OARLOCK_KERNEL int64_t operator()(int64_t dense) const {
    const int64_t row = dense / lines.inner;
    const int64_t line = lines.outer == 1 ? 0 : row / count;
    const int64_t index = indices[shared ? row - line * count : dense];
    return index < 0 ? -1 : (line * lines.length + index) * lines.inner + (dense - row * lines.inner);
  }
  int64_t Count() const { return lines.outer * count * lines.inner; }

  Indices indices;
  Lines lines;
  int64_t count;
  bool shared;
};

Route RouteOfRows(Gpu& gpu, const Tensor& table, const Tensor& indices, std::optional<int64_t> skipped) {
  const Lines lines{1, table.dims()[0], Extent(table.dims(), 1)};
  return {Indices::Checked(gpu, indices, lines.length, skipped, Fault::kId), lines, indices.numel(), true};
}

Route RouteAlong(Gpu& gpu, const Lines& lines, const Positions& positions) {
  const auto gap = positions.has_gaps ? std::optional<int64_t>(-1) : std::nullopt;
  return {Indices::Checked(gpu, *positions.indices, lines.length, gap, Fault::kIndex), lines, positions.count,
          positions.shared};
}

template <typename Word>
struct GatherWords {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    const int64_t place = route(i);
    output[i] = place >= 0 ? table[place] : Word{};
  }
  Route route;
  const Word* table;
  Word* output;
};

void GatherBy(Gpu& gpu, Route route, const Tensor& table, const Tensor& output) {
  const void* from = gpu.In(&table);
  void* to = gpu.Out(&output);
  const auto size = static_cast<int64_t>(SizeOfType(table.type()));
  WithWord(route.shared ? Bits(from) | Bits(to) | route.lines.inner * size : size, [&]<typename Word>(Word) {
    route.lines.inner = route.lines.inner * size / static_cast<int64_t>(sizeof(Word));
    ForEach(gpu, route.Count(), GatherWords<Word>{route, static_cast<const Word*>(from), static_cast<Word*>(to)});
  });
}

template <typename T>
struct AddTerms {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    if (const int64_t place = route(i); place >= 0) AtomicAdd(table + place, terms[i]);
  }
  Route route;
  const T* terms;
  T* table;
};

void AddBy(Gpu& gpu, const Route& route, const Tensor& terms, const Tensor& table) {
  WithAddend(table.type(), [&]<typename T>(T) {
    ForEach(gpu, route.Count(), AddTerms<T>{route, gpu.In<T>(&terms), gpu.Out<T>(&table)});
  });
}

void Launch(Gpu& gpu, const Gather& gather) {
  GatherBy(gpu, RouteOfRows(gpu, *gather.table, *gather.indices, gather.zero_index), *gather.table, *gather.output);
}
OARLOCK_ON_GPU(Gather);

void Launch(Gpu& gpu, const ScatterAdd& add) {
  AddBy(gpu, RouteOfRows(gpu, *add.table, *add.indices, add.skipped_index), *add.rows, *add.table);
}
OARLOCK_ON_GPU(ScatterAdd);

void Launch(Gpu& gpu, const GatherAlong& gather) {
  if (gather.output->numel() == 0) return;
  GatherBy(gpu, RouteAlong(gpu, gather.lines, gather.positions), *gather.table, *gather.output);
}
OARLOCK_ON_GPU(GatherAlong);

void Launch(Gpu& gpu, const AddAlong& add) {
  if (add.terms->numel() > 0) AddBy(gpu, RouteAlong(gpu, add.lines, add.positions), *add.terms, *add.table);
}
OARLOCK_ON_GPU(AddAlong);

Indices ClassesOf(Gpu& gpu, const Labels& labels) {
  return Indices::Checked(gpu, *labels.values, labels.classes, labels.ignored, Fault::kLabel);
}

template <typename T>
struct Costs {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    const int64_t label = classes[i];
    output[i] = label < 0 ? if_ignored : -scores[(i / inner * classes.limit + label) * inner + i % inner];
  }
  Indices classes;
  int64_t inner;
  const T* scores;
  T* output;
  T if_ignored;
};

void Launch(Gpu& gpu, const LabelCost& cost) {
  WithReal(cost.output->type(), [&]<typename T>(T) {
    ForEach(gpu, cost.labels.outer * cost.labels.inner,
            Costs<T>{ClassesOf(gpu, cost.labels), cost.labels.inner, gpu.In<T>(cost.scores), gpu.Out<T>(cost.output),
                     static_cast<T>(cost.if_ignored)});
  });
}
OARLOCK_ON_GPU(LabelCost);

template <typename T>
struct Residuals {
  OARLOCK_KERNEL void operator()(int64_t i) const {
    const int64_t row = inner == 1 ? i : i / inner;
    const int64_t slab = row / classes.limit;
    const int64_t position = slab * inner + (i - row * inner);
    const int64_t label = classes[position];
    const T scaled = base != nullptr ? weights[position] * base[i] : 0;
    output[i] = label < 0 ? 0 : label == row - slab * classes.limit ? scaled - weights[position] : scaled;
  }
  Indices classes;
  int64_t inner;
  const T *weights, *base;
  T* output;
};

void Launch(Gpu& gpu, const LabelResidual& residual) {
  WithReal(residual.output->type(), [&]<typename T>(T) {
    ForEach(gpu, residual.output->numel(),
            Residuals<T>{ClassesOf(gpu, residual.labels), residual.labels.inner, gpu.In<T>(residual.weights),
                         gpu.In<T>(residual.base), gpu.Out<T>(residual.output)});
  });
}
OARLOCK_ON_GPU(LabelResidual);

}  // namespace
}  // namespace oarlock::gpu
