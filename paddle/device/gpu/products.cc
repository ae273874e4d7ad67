// Matrix products, as calls of BLAS.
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
  ProductCall call{g.type,
                   factors,
                   factors == DType::FP32 && CurrentSettings().tf32 ? 1 : 0,
                   g.n,
                   g.m,
                   g.k,
                   g.batch,
                   OperandOf(gpu, {g.type, g.batch, g.b_step, g.k, g.n, g.b}, factors),
                   OperandOf(gpu, {g.type, g.batch, g.a_step, g.m, g.k, g.a}, factors),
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
