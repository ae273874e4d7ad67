// Matrix products: small ones by a kernel of ours, and the rest as calls of BLAS.
#include "paddle/device/gpu/launch.h"
#include "paddle/device/gpu/settings.h"
#include "paddle/device/precision.h"
#include "paddle/device/strided_copy.h"

namespace oarlock::gpu {
namespace {

// A [batch, rows, columns] stack of matrices, with strides in elements.
struct Stack {
  Walk AsWalk() const { return {0, 3, {{batch, step}, {rows, matrix.row_stride}, {columns, matrix.column_stride}}}; }
  int64_t Reach() const {
    return (batch - 1) * step + (rows - 1) * matrix.row_stride + (columns - 1) * matrix.column_stride + 1;
  }
  size_t ReachBytes() const { return Reach() * SizeOfType(type); }

  Tensor AsTensor() const {
    Tensor tensor;
    tensor.Resize({Reach()}).set_type(type);
    tensor.Hold(nullptr, const_cast<void*>(matrix.data));
    return tensor;
  }

  void CopyTo(Gpu& gpu, const Stack& target) const {
    const Tensor from = AsTensor();
    Tensor to = target.AsTensor();
    const Walk from_walk = AsWalk();
    const Walk to_walk = target.AsWalk();
    gpu.Run(StridedCopy{&from, &from_walk, &to, &to_walk});
  }

  DType type;
  int64_t batch, step, rows, columns;
  Matrix matrix;
};

// BLAS sees a matrix with adjacent columns as its transpose, so it is asked for C' = B' A'.
ProductCall::Operand OperandOf(Gpu& gpu, Stack s, DType type) {
  if (s.type != type) s.matrix.data = gpu.Converted(s.AsTensor(), type).raw();
  s.type = type;
  const auto [data, down, across] = s.matrix;
  const bool plain = (across == 1 || s.columns == 1) && (down >= s.columns || s.rows == 1);
  const bool transposed = (down == 1 || s.rows == 1) && (across >= s.rows || s.columns == 1);
  if (!plain && !transposed) {
    Stack dense = s;
    dense.matrix = {gpu.Scratch(s.type, {s.batch, s.rows, s.columns}).raw(), s.columns};
    dense.step = s.rows * s.columns;
    s.CopyTo(gpu, dense);
    return OperandOf(gpu, dense, type);
  }
  const int64_t pitch = plain ? (s.rows == 1 ? s.columns : down) : (s.columns == 1 ? s.rows : across);
  return {gpu.Read(data, s.ReachBytes()), plain ? 0 : 1, pitch, s.step};
}

// A small product takes as long as its longest chain of reads, so a team takes a tile and its threads divide the depth.
struct MultiplyTiles {
  static constexpr int kSide = 4;
  struct Factor {
    const float* data;
    int64_t step, side_stride, depth_stride;
    int side;
  };

  OARLOCK_KERNEL void operator()(const Team& team, int64_t task) const {
    const auto tile = static_cast<int>(task);
    const int column = tile % across * kSide;
    const int row = tile / across % down * kSide;
    const int matrix = tile / across / down;
    float sums[kSide * kSide] = {};
    OARLOCK_UNROLL(2)
    for (int k = team.lane(); k < depth; k += team.size()) {
      const std::array<float, kSide> x = Edge(a, matrix, row, k), y = Edge(b, matrix, column, k);
      OARLOCK_UNROLL(16)
      for (int i = 0; i < kSide * kSide; ++i) sums[i] += x[i / kSide] * y[i % kSide];
    }
    team.SumEach(sums, [&](int i, float sum) {
      const int64_t y = row + i / kSide, x = column + i % kSide;
      if (y >= a.side || x >= b.side) return;
      const float added = addend != nullptr ? addend[matrix * addend_step + y * addend_stride + x] : 0;
      c[matrix * c_step + y * c_stride + x] = alpha * sum + added;
    });
  }

  // Past the end, it repeats the last.
  static OARLOCK_KERNEL std::array<float, kSide> Edge(const Factor& factor, int matrix, int first, int k) {
    const float* line = factor.data + matrix * factor.step + k * factor.depth_stride;
    std::array<float, kSide> edge;
    OARLOCK_UNROLL(4)
    for (int i = 0; i < kSide; ++i) edge[i] = line[std::min(first + i, factor.side - 1) * factor.side_stride];
    return edge;
  }

  Factor a, b;
  int down, across, depth;
  float alpha;
  const float* addend;
  int64_t addend_step, addend_stride;
  float* c;
  int64_t c_step, c_stride;
};

bool MultiplyIfSmall(Gpu& gpu, const Stack& a, const Stack& b, const Stack& addend, const Stack& c, double alpha) {
  constexpr int64_t kMostWarpSteps = 8192;
  constexpr int64_t kDeepest = 2048;
  const int64_t down = DivideUp(c.rows, MultiplyTiles::kSide), across = DivideUp(c.columns, MultiplyTiles::kSide);
  const int64_t tiles = c.batch * down * across;
  if (a.columns > kDeepest || tiles * (DivideUp(a.columns, 32) + 2) > kMostWarpSteps) return false;
  const auto read = [&](const Stack& s) {
    return static_cast<const float*>(s.matrix.data != nullptr ? gpu.Read(s.matrix.data, s.ReachBytes()) : nullptr);
  };
  ForTeams(gpu, tiles, std::min<int64_t>(DivideUp(a.columns, 2), 256),
           MultiplyTiles{{read(a), a.step, a.matrix.row_stride, a.matrix.column_stride, static_cast<int>(c.rows)},
                         {read(b), b.step, b.matrix.column_stride, b.matrix.row_stride, static_cast<int>(c.columns)},
                         static_cast<int>(down),
                         static_cast<int>(across),
                         static_cast<int>(a.columns),
                         static_cast<float>(alpha),
                         read(addend),
                         addend.step,
                         addend.matrix.row_stride,
                         static_cast<float*>(gpu.Write(c.matrix.data, c.ReachBytes())),
                         c.step,
                         c.matrix.row_stride});
  return true;
}

// The products do not share an output.
void Multiply(Gpu& gpu, const Gemm& g) {
  const Stack c{g.type, g.batch, g.c_step, g.m, g.n, {g.c, g.c_stride}};
  Stack addend{g.type, g.batch, g.m * g.addend_stride, g.m, g.n, {g.addend, g.addend_stride}};
  const bool accumulates = g.addend == g.c && (g.m == 1 || g.addend_stride == g.c_stride);
  if (g.k == 0) {
    if (g.addend == nullptr) {
      Tensor zero = gpu.Scratch(g.type, {1});
      gpu.Fill(zero, 0);
      addend = {g.type, g.batch, 0, g.m, g.n, {zero.raw(), 0, 0}};
    }
    if (!accumulates) addend.CopyTo(gpu, c);
    return;
  }
  // Thin products gain nothing from rounding, and those that take norms could overflow.
  const DType factors = g.type == DType::FP32 && std::min({g.m, g.k, g.n}) >= 16 ? FactorType() : g.type;
  const Stack a{g.type, g.batch, g.a_step, g.m, g.k, g.a}, b{g.type, g.batch, g.b_step, g.k, g.n, g.b};
  if (factors == DType::FP32 && MultiplyIfSmall(gpu, a, b, accumulates ? c : addend, c, g.alpha)) return;
  ProductCall call{g.type,
                   factors,
                   factors == DType::FP32 && CurrentSettings().tf32 ? 1 : 0,
                   g.n,
                   g.m,
                   g.k,
                   g.batch,
                   OperandOf(gpu, b, factors),
                   OperandOf(gpu, a, factors),
                   {g.c, 0, g.m == 1 ? g.n : g.c_stride, g.c_step},
                   g.alpha};
  if (g.addend != nullptr && !accumulates && g.batch == 1 && (g.addend_stride == 0 || g.m == 1)) {
    call.bias = gpu.Read(g.addend, addend.ReachBytes());
    if (!gpu.driver().CanAddBias(call)) call.bias = nullptr;
  }
  if (g.addend != nullptr && call.bias == nullptr) {
    if (!accumulates) addend.CopyTo(gpu, c);
    call.beta = 1;
  }
  gpu.Write(g.c, c.ReachBytes());
  gpu.queue().Push(call);
}

void Launch(Gpu& gpu, const Gemm& gemm) {
  if (gemm.m == 0 || gemm.n == 0) return;
  Gemm one = gemm;
  one.batch = 1;
  if (gemm.batch == 1) return Multiply(gpu, gemm);
  // Matrices that follow one another in memory make one taller or deeper product.
  if (gemm.c_step != 0) {
    const bool taller =
        gemm.b_step == 0 && gemm.a_step == gemm.m * gemm.a.row_stride && gemm.c_step == gemm.m * gemm.c_stride;
    one.m *= gemm.batch;
    if (gemm.batch > 0) Multiply(gpu, taller ? one : gemm);
    return;
  }
  if (gemm.batch == 0 || (gemm.a_step == gemm.k * gemm.a.column_stride && gemm.b_step == gemm.k * gemm.b.row_stride)) {
    one.k *= gemm.batch;
    return Multiply(gpu, one);
  }
  const auto size = static_cast<int64_t>(SizeOfType(gemm.type));
  for (int64_t i = 0; i < gemm.batch; ++i) {
    Multiply(gpu, one);
    one.a.data = static_cast<const char*>(one.a.data) + gemm.a_step * size;
    one.b.data = static_cast<const char*>(one.b.data) + gemm.b_step * size;
    one.addend = one.c;
    one.addend_stride = one.c_stride;
  }
}
OARLOCK_ON_GPU(Gemm);

}  // namespace
}  // namespace oarlock::gpu
