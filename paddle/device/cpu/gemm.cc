// Chooses how a product is packed and shared between threads.

#include "paddle/device/cpu/gemm.h"

#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/thin_products.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {

// Packing costs a pass over B, which a few rows do not repay.
static bool RowsAreFew(const Gemm& gemm, int64_t rows) { return gemm.b.column_stride == 1 && rows <= 2 * kTileRows; }

Panels PanelsFor(const Gemm& gemm, const PanelLayout& layout, int64_t rows, Scratch& scratch) {
  const auto pack = [&](void* packed) {
    ParallelFor(layout.count(), layout.bytes() / 16,
                [&](int64_t begin, int64_t end) { layout.Pack(gemm.b, begin, end, packed); });
  };
  if (gemm.b_storage != nullptr && gemm.memo != nullptr) {
    const Derived::Key key{
        reinterpret_cast<intptr_t>(gemm.b.data), gemm.k, gemm.n, gemm.b.row_stride, gemm.b.column_stride,
        layout.width() * 64 + gemm.type};
    if (const void* kept = gemm.b_storage->Derive(key, layout.bytes(), *gemm.memo, pack)) return layout.Packed(kept);
  }
  if (RowsAreFew(gemm, rows)) return layout.InPlace(gemm.b, scratch.Allocate(layout.rest_bytes()));
  pack(scratch.Allocate(layout.bytes()));
  return layout.Packed(scratch.As<void>());
}

namespace {

// Each thread multiplies by some rows of B, and the partial sums are added. A weight that an update has just left in
// the cores' caches, a share in each, then stays where it is.
void MultiplyByDepths(const Gemm& gemm, int threads, int64_t panels) {
  static const Expression kAddition(Term::Input(0) + Term::Input(1));
  const auto size = static_cast<int64_t>(SizeOfType(gemm.type));
  const int64_t bytes = gemm.m * gemm.n * size;
  const Scratch partial((threads - 1) * bytes);
  OnThreads(threads, [&](int thread) {
    const int64_t begin = gemm.k * thread / threads;
    Gemm own = gemm;
    own.k = gemm.k * (thread + 1) / threads - begin;
    own.a.data = static_cast<const char*>(gemm.a.data) + begin * gemm.a.column_stride * size;
    own.b.data = static_cast<const char*>(gemm.b.data) + begin * gemm.b.row_stride * size;
    if (thread > 0) {
      own.c = partial.As<char>() + (thread - 1) * bytes;
      own.addend = nullptr;
    }
    MultiplyPanels(own, {}, 0, gemm.m, 0, panels);
  });
  Tensor total, term;
  Borrow(total.Resize({gemm.m * gemm.n}), gemm.c, bytes);
  total.set_type(gemm.type);
  for (int thread = 1; thread < threads; ++thread) {
    Borrow(term = total, partial.As<char>() + (thread - 1) * bytes, bytes);
    const Map::Input inputs[] = {{&total}, {&term}};
    Launch(Cpu(), Map{&kAddition, gemm.type, inputs, std::array{&total}});
  }
}

void MultiplyByPanels(const Gemm& gemm) {
  const PanelLayout layout(gemm.type, gemm.k, gemm.n);
  Scratch scratch;
  const bool steady = gemm.b_storage != nullptr && gemm.memo != nullptr && gemm.b_storage->InSteadyUse();
  Panels panels{};
  if (steady) {
    panels = PanelsFor(gemm, layout, gemm.m, scratch);
  } else if (RowsAreFew(gemm, gemm.m)) {
    panels = layout.InPlace(gemm.b, scratch.Allocate(layout.rest_bytes()));
  }
  const int64_t tiles = DivideUp(gemm.m, kTileRows);
  const int64_t count = layout.count();
  const int64_t cycles = ProductCycles(gemm.m, gemm.k, gemm.n);
  if (const int threads = ThreadsFor(cycles, gemm.k); threads > 1 && panels.data == nullptr &&
                                                      gemm.b.column_stride == 1 && gemm.c_stride == gemm.n &&
                                                      gemm.k >= std::max(4 * gemm.m * threads, gemm.n)) {
    return MultiplyByDepths(gemm, threads, count);
  }
  // Threads divide the larger operand, and all read the other.
  bool by_rows = gemm.m >= gemm.n || count < std::min<int64_t>(tiles, 8);
  // A packed weight is fetched ahead, so enough rows hide the reading of it, and they then stay with one core.
  if (const int threads = ThreadsFor(cycles, tiles); steady && count % threads == 0) {
    by_rows = gemm.m >= std::min<int64_t>(gemm.n, 32 * threads);
  }
  if (by_rows) {
    ParallelFor(tiles, cycles, [&](int64_t begin, int64_t end) {
      MultiplyPanels(gemm, panels, begin * kTileRows, std::min(gemm.m, end * kTileRows), 0, count);
    });
  } else {
    // Each core keeps its panels of a large weight in cache, and little else moves, so less work repays a thread.
    ParallelFor(count, steady && gemm.k * gemm.n >= 32768 ? 4 * cycles : cycles,
                [&](int64_t begin, int64_t end) { MultiplyPanels(gemm, panels, 0, gemm.m, begin, end); });
  }
}

// A packed copy is worth finding if the matrix is large, or its rows would straddle cache lines many times.
bool IsReadInPlace(const Gemm& gemm) {
  const int64_t row_bytes = gemm.b.row_stride * static_cast<int64_t>(SizeOfType(gemm.type));
  const bool aligned = (reinterpret_cast<uintptr_t>(gemm.b.data) | row_bytes) % Allocator::kAlignment == 0;
  const bool once = gemm.b_storage == nullptr && gemm.k * gemm.n <= 65536;  // Nothing packed could be kept.
  return gemm.b.column_stride == 1 && (once || gemm.k * gemm.n <= (aligned ? 16384 : 2048));
}

void Multiply(const Gemm& gemm) {
  if (gemm.n == 1 && gemm.a.column_stride == 1 && gemm.b.row_stride == 1) {
    return ParallelFor(gemm.m, gemm.m * (gemm.k / 8 + 4),
                       [&](int64_t begin, int64_t end) { MultiplyVector(gemm, begin, end); });
  }
  // A row times a transposed matrix is that matrix times a column, which needs no packing.
  if (gemm.m == 1 && gemm.a.column_stride == 1 && gemm.b.row_stride == 1 && gemm.b_storage == nullptr && gemm.k > 8) {
    return Multiply(
        {gemm.type, gemm.n, gemm.k, 1, gemm.b.Transposed(), {gemm.a.data, 1}, gemm.c, 1, gemm.alpha, gemm.addend, 1});
  }
  gemm.m == 1 && IsReadInPlace(gemm) ? MultiplyRow(gemm) : MultiplyByPanels(gemm);
}

// Product `index` of a batch.
Gemm OneOf(Gemm gemm, int64_t index) {
  const int64_t step = index * static_cast<int64_t>(SizeOfType(gemm.type));
  gemm.a.data = static_cast<const char*>(gemm.a.data) + step * gemm.a_step;
  gemm.b.data = static_cast<const char*>(gemm.b.data) + step * gemm.b_step;
  gemm.c = static_cast<char*>(gemm.c) + step * gemm.c_step;
  gemm.b_storage = nullptr;
  if (gemm.c_step == 0 && index > 0) {
    gemm.addend = gemm.c;
    gemm.addend_stride = gemm.c_stride;
  } else if (gemm.addend != nullptr) {
    gemm.addend = static_cast<const char*>(gemm.addend) + step * gemm.m * gemm.addend_stride;
  }
  return gemm;
}

}  // namespace

void Launch(Cpu /*on*/, const Gemm& gemm) {
  if (gemm.m == 0 || gemm.n == 0) return;
  if (gemm.batch == 1) return Multiply(gemm);
  const bool summed = gemm.c_step == 0;
  // Matrices that follow one another in memory make one taller or deeper product.
  Gemm joined = gemm;
  if (!summed && gemm.b_step == 0 && gemm.a_step == gemm.m * gemm.a.row_stride &&
      gemm.c_step == gemm.m * gemm.c_stride) {
    joined.m *= gemm.batch;
    if (joined.m > 0) Multiply(joined);
    return;
  }
  if (summed && (gemm.batch == 0 ||
                 (gemm.a_step == gemm.k * gemm.a.column_stride && gemm.b_step == gemm.k * gemm.b.row_stride))) {
    joined.k *= gemm.batch;
    return Multiply(joined);
  }
  const int64_t cycles = summed ? 0 : gemm.batch * ProductCycles(gemm.m, gemm.k, gemm.n);
  ParallelFor(gemm.batch, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) Multiply(OneOf(gemm, i));
  });
}

}  // namespace oarlock::cpu
