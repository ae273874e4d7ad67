#include "paddle/device/cuda/blas.h"

#include <array>
#include <bit>

namespace oarlock::cuda {
namespace {

using cuda::Check;
using gpu::ProductCall;

// What NVIDIA recommends for Hopper. With a workspace of ours, cuBLAS allocates nothing while a graph is captured.
constexpr size_t kWorkspaceBytes = size_t{32} << 20;

void Check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  Fail({"cuBLAS could not ", action, ": ", cublasGetStatusString(status)},
       status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::kOutOfMemory : ErrorCode::kInvalidArgument);
}

cudaDataType ElementType(int64_t type) {
  switch (type) {
    case DType::FP64: return CUDA_R_64F;
    case DType::FP16: return CUDA_R_16F;
    case DType::BF16: return CUDA_R_16BF;
    default: return CUDA_R_32F;
  }
}

// Half types are summed in float32.
cublasComputeType_t ComputeType(const ProductCall& call) {
  return call.type == DType::FP64 ? CUBLAS_COMPUTE_64F
         : call.tf32 != 0         ? CUBLAS_COMPUTE_32F_FAST_TF32
                                  : CUBLAS_COMPUTE_32F;
}

cublasOperation_t Operation(const ProductCall::Operand& operand) {
  return operand.transposed != 0 ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// In bytes, up to the 256 that cuBLASLt assumes.
uint32_t Alignment(const void* data) {
  return uint32_t{1} << std::countr_zero(reinterpret_cast<uintptr_t>(data) | 256);
}

template <typename T>
void Set(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t attribute, const T& value) {
  Check(cublasLtMatmulDescSetAttribute(product, attribute, &value, sizeof(T)), "describe a product");
}

template <typename T>
void Set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute, const T& value) {
  Check(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof(T)), "describe a product");
}

}  // namespace

Blas::Blas(cudaStream_t stream) : stream_(stream) {
  Check(cudaMalloc(workspace_.address(), kWorkspaceBytes), "allocate cuBLAS's workspace");
  Check(cublasCreate(handle_.address()), "start");
  Check(cublasLtCreate(light_.address()), "start");
  // In this order: a new stream resets the workspace.
  Check(cublasSetStream(handle_, stream), "start");
  Check(cublasSetWorkspace(handle_, workspace_, kWorkspaceBytes), "start");
  Check(cublasSetMathMode(handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "start");
}

const Blas::Plan& Blas::PlanFor(const ProductCall& call) {
  const std::string key = BytesOfKey(
      std::array<int64_t, 15>{call.type, call.factor_type, call.tf32, call.m, call.n, call.k, call.a.transposed,
                              call.a.pitch, call.b.transposed, call.b.pitch, call.c.pitch, Alignment(call.a.data),
                              Alignment(call.b.data), Alignment(call.c.data), Alignment(call.bias)});
  if (const auto known = plans_.find(key); known != plans_.end()) return *known->second;
  if (plans_.size() == kMostPlans) plans_.clear();

  auto plan = std::make_unique<Plan>();
  Check(cublasLtMatmulDescCreate(plan->product.address(), ComputeType(call),
                                 call.type == DType::FP64 ? CUDA_R_64F : CUDA_R_32F),
        "describe a product");
  Set(plan->product, CUBLASLT_MATMUL_DESC_TRANSA, int32_t{Operation(call.a)});
  Set(plan->product, CUBLASLT_MATMUL_DESC_TRANSB, int32_t{Operation(call.b)});
  Set(plan->product, CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t{CUBLASLT_EPILOGUE_BIAS});
  Set(plan->product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, call.bias);  // The heuristic reads its alignment.
  // A layout has the sizes of the matrix as it is stored.
  const auto lay_out = [&](int index, const ProductCall::Operand& operand, int64_t rows, int64_t columns) {
    if (operand.transposed != 0) std::swap(rows, columns);
    Check(
        cublasLtMatrixLayoutCreate(plan->layouts[index].address(),
                                   ElementType(index < 2 ? call.factor_type : call.type), rows, columns, operand.pitch),
        "describe a matrix");
  };
  lay_out(0, call.a, call.m, call.k);
  lay_out(1, call.b, call.k, call.n);
  lay_out(2, call.c, call.m, call.n);

  Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference;
  Check(cublasLtMatmulPreferenceCreate(preference.address()), "describe a product");
  Set(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{kWorkspaceBytes});
  Set(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  Set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, Alignment(call.a.data));
  Set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, Alignment(call.b.data));
  Set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, Alignment(call.c.data));
  Set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, Alignment(call.c.data));
  int count = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(light_, plan->product, plan->layouts[0], plan->layouts[1], plan->layouts[2],
                                     plan->layouts[2], preference, 1, &plan->choice, &count);
  plan->found = status == CUBLAS_STATUS_SUCCESS && count > 0 && plan->choice.state == CUBLAS_STATUS_SUCCESS;
  return *(plans_[key] = std::move(plan));
}

void Blas::Issue(const ProductCall& call) {
  // They are read before the call returns, in a capture too.
  const double doubles[] = {call.alpha, call.beta};
  const float floats[] = {static_cast<float>(call.alpha), static_cast<float>(call.beta)};
  const auto factor = [&](int i) {
    return call.type == DType::FP64 ? static_cast<const void*>(doubles + i) : floats + i;
  };
  const cudaDataType type = ElementType(call.factor_type);
  const cudaDataType result_type = ElementType(call.type);
  void* c = const_cast<void*>(call.c.data);
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  if (call.bias != nullptr) {
    const Plan& plan = PlanFor(call);
    Set(plan.product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, call.bias);
    status = cublasLtMatmul(light_, plan.product, factor(0), call.a.data, plan.layouts[0], call.b.data, plan.layouts[1],
                            factor(1), c, plan.layouts[2], c, plan.layouts[2], &plan.choice.algo, workspace_,
                            kWorkspaceBytes, stream_);
  } else if (call.batch == 1) {
    status = cublasGemmEx_64(handle_, Operation(call.a), Operation(call.b), call.m, call.n, call.k, factor(0),
                             call.a.data, type, call.a.pitch, call.b.data, type, call.b.pitch, factor(1), c,
                             result_type, call.c.pitch, ComputeType(call), CUBLAS_GEMM_DEFAULT);
  } else {
    status = cublasGemmStridedBatchedEx_64(handle_, Operation(call.a), Operation(call.b), call.m, call.n, call.k,
                                           factor(0), call.a.data, type, call.a.pitch, call.a.step, call.b.data, type,
                                           call.b.pitch, call.b.step, factor(1), c, result_type, call.c.pitch,
                                           call.c.step, call.batch, ComputeType(call), CUBLAS_GEMM_DEFAULT);
  }
  Check(status, "multiply matrices");
}

}  // namespace oarlock::cuda
