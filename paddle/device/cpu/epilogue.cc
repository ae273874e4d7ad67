// A product is worked out a few rows at a time, and the Map takes those while they are in cache. Meanwhile the
// product's tiles fetch what else the Map will touch, so that the waits for memory and the arithmetic overlap.
#include "paddle/device/cpu/epilogue.h"

#include "paddle/core/convert.h"
#include "paddle/core/shape.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/gemm.h"
#include "paddle/device/cpu/map_tile.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

constexpr int64_t kMostDepth = 512;
constexpr int64_t kBandBytes = int64_t{512} * 1024;  // Of the right operand, which every few rows go through.
constexpr int64_t kBlockBytes = int64_t{64} * 1024;  // Of the result.

// The term's value, if it is the same for every element.
std::optional<double> Uniform(const Term& term, const Map& map) {
  if (term.code() == Code::kConstant) return term.constant();
  if (term.code() == Code::kInput) {
    const Tensor& tensor = *map.inputs[term.input()].tensor;
    return tensor.numel() == 1 ? std::optional(ElementAs<double>(tensor, 0)) : std::nullopt;
  }
  const std::optional<double> operand = term.code() == Code::kNegate ? Uniform(term.operands()[0], map) : std::nullopt;
  return operand ? std::optional(-*operand) : std::nullopt;
}

// A Map that is x + number * product, like a step of plain gradient descent, as one Gemm.
std::optional<Gemm> Absorbed(Gemm gemm, const Tensor& product, const Map& map) {
  const Term& sum = map.expression->formulas()[0];
  if (gemm.addend != nullptr || map.outputs.size() != 1 || sum.code() != Code::kAdd) return std::nullopt;
  const Term& scaled = sum.operands()[1];
  if (scaled.code() != Code::kMultiply) return std::nullopt;
  const auto tensor_of = [&](const Term& term) {
    return term.code() == Code::kInput ? map.inputs[term.input()].tensor : nullptr;
  };
  const Tensor* x = tensor_of(sum.operands()[0]);
  const std::optional<double> factor = Uniform(scaled.operands()[0], map);
  if (!factor || tensor_of(scaled.operands()[1]) != &product || x == nullptr || x == &product) return std::nullopt;
  if (x->dims() != product.dims() || x->type() != gemm.type || map.outputs[0]->type() != gemm.type) return std::nullopt;
  gemm.alpha *= *factor;
  gemm.addend = x->raw();
  gemm.addend_stride = gemm.n;
  gemm.c = map.outputs[0]->raw();
  return gemm;
}

// One thread's share of the work.
class Blocks {
 public:
  Blocks(const Gemm& gemm, const Tensor& product, const Map& map)
      : gemm_(gemm),
        size_(static_cast<int64_t>(SizeOfType(gemm.type))),
        block_(product),
        inputs_(map.inputs.begin(), map.inputs.end()),
        map_(map) {
    map_.inputs = inputs_;
    const auto stream = [&](const Tensor* tensor) {
      if (tensor == nullptr || tensor->numel() != product.numel() || tensor->type() != gemm.type) return;
      if (std::ranges::count(streams_, BytesOf(*tensor)) == 0) streams_.push_back(BytesOf(*tensor));
    };
    for (Map::Input& input : inputs_) input.tensor == &product ? void(input.tensor = &block_) : stream(input.tensor);
    std::ranges::for_each(map.outputs, stream);
  }

  // Those rows, in a band of columns that begins at a panel's edge.
  void Run(int64_t row_begin, int64_t row_end, int64_t column, int64_t columns, Memo* memo) {
    Gemm band = gemm_;
    band.n = columns;
    band.b.data = static_cast<const char*>(gemm_.b.data) + column * gemm_.b.column_stride * size_;
    band.memo = memo;
    const PanelLayout layout(band.type, band.k, columns);
    Scratch packed;
    const Panels panels = PanelsFor(band, layout, row_end - row_begin, packed);
    const int64_t most_rows = std::max<int64_t>(1, kBlockBytes / (kTileRows * columns * size_)) * kTileRows;
    const Scratch block(most_rows * gemm_.n * size_);
    band.c = block.As<char>() + column * size_;
    for (int64_t row = row_begin; row < row_end; row += band.m) {
      band.m = std::min(most_rows, row_end - row);
      band.a.data = static_cast<const char*>(gemm_.a.data) + row * gemm_.a.row_stride * size_;
      if (gemm_.addend != nullptr) {
        band.addend = static_cast<const char*>(gemm_.addend) + (row * gemm_.addend_stride + column) * size_;
      }
      // The block is one run of the result's elements, or one for each row.
      const int64_t runs = columns == gemm_.n ? 1 : band.m;
      const int64_t length = band.m * columns / runs;
      const int64_t first = row * gemm_.n + column;
      PlanFetches(first, runs, length, DivideUp(band.m, kTileRows) * (columns / layout.width()));
      MultiplyPanels(band, panels, 0, band.m, 0, layout.count(), fetches_);
      block_.Hold(block_.Release(), block.As<char>() - row * gemm_.n * size_);
      for (int64_t run = 0; run < runs; ++run) MapPart(map_, first + run * gemm_.n, first + run * gemm_.n + length);
    }
  }

 private:
  void PlanFetches(int64_t first, int64_t runs, int64_t length, int64_t tiles) {
    constexpr int64_t kLongestStep = 128;  // The processor fetches a line's neighbour with it.
    fetches_.clear();
    const int64_t each = std::max<int64_t>(1, tiles / std::max<int64_t>(1, runs * std::ssize(streams_)));
    const int64_t step = std::min(kLongestStep, DivideUp(length * size_, each * gemm_.k));
    for (int64_t run = 0; run < runs; ++run) {
      for (const char* stream : streams_) {
        fetches_.push_back({stream + (first + run * gemm_.n) * size_, step, step * gemm_.k, each});
      }
    }
  }

  const Gemm& gemm_;
  const int64_t size_;
  Tensor block_;  // Stands for the product. It is placed so that the block's rows fall on the block.
  std::vector<Map::Input> inputs_;
  Map map_;
  std::vector<const char*> streams_;
  std::vector<Fetch> fetches_;
};

}  // namespace

bool MayTakeEpilogue(const Gemm& gemm) {
  return gemm.batch == 1 && gemm.c_stride == gemm.n && gemm.k > 0 && gemm.k <= kMostDepth && gemm.n > 1;
}

void MultiplyAndMap(const Gemm& gemm, const Tensor& product, const Map& map) {
  const bool aligned = map.outputs[0]->dims() == product.dims() && map.type == gemm.type;
  if (const std::optional<Gemm> absorbed = aligned ? Absorbed(gemm, product, map) : std::nullopt) {
    return Launch(Cpu(), *absorbed);
  }
  const PanelLayout layout(gemm.type, gemm.k, gemm.n);
  const int64_t bands = DivideUp(layout.bytes(), kBandBytes);
  const bool steady = gemm.b_storage != nullptr && gemm.memo != nullptr && gemm.b_storage->InSteadyUse();
  const int64_t tiles = DivideUp(gemm.m, kTileRows);
  const int64_t cycles =
      ProductCycles(gemm.m, gemm.k, gemm.n) + product.numel() / 16 * map.expression->cycles_per_vector();
  // Threads spare a meeting, and each other's caches. One alone gains only if the result would leave the last cache.
  const bool gains = ThreadsFor(cycles, tiles) > 1 || (gemm.k >= 64 && Bytes(product) >= size_t{16} << 20);
  // Nothing hides the packing of a band, so there must be enough rows to repay it.
  if (!aligned || !gains || gemm.m < (bands > 1 ? 512 : 48) || (steady && bands > 1)) {
    Launch(Cpu(), gemm);
    return Launch(Cpu(), map);
  }
  // The threads below then find it kept.
  if (Scratch unused; steady) PanelsFor(gemm, layout, gemm.m, unused);
  const int64_t width = DivideUp(layout.count(), bands) * layout.width();
  ParallelFor(tiles, cycles, [&](int64_t begin, int64_t end) {
    Blocks blocks(gemm, product, map);
    Memo memo = steady ? *gemm.memo : nullptr;
    for (int64_t column = 0; column < gemm.n; column += width) {
      blocks.Run(begin * kTileRows, std::min(gemm.m, end * kTileRows), column, std::min(width, gemm.n - column),
                 steady ? &memo : nullptr);
    }
  });
}

}  // namespace oarlock::cpu
