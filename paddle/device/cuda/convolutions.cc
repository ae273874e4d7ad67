#include "paddle/device/cuda/convolutions.h"

#include <climits>

#include "paddle/device/convolution.h"

namespace oarlock::cuda {
namespace {

using Shape = gpu::ConvolutionCall::Shape;

constexpr size_t kMostWorkspaceBytes = size_t{1} << 30;

void Check(cudnnStatus_t status, const char* action) {
  OARLOCK_CHECK(status == CUDNN_STATUS_SUCCESS, "cuDNN could not ", action, ": ", cudnnGetErrorString(status));
}

cudnnDataType_t ElementType(int64_t type) {
  switch (type) {
    case DType::FP64: return CUDNN_DATA_DOUBLE;
    case DType::FP16: return CUDNN_DATA_HALF;
    case DType::BF16: return CUDNN_DATA_BFLOAT16;
    default: return CUDNN_DATA_FLOAT;
  }
}

}  // namespace

// The descriptors of one shape, and the best algorithm whose workspace fits.
class Convolutions::Plan {
 public:
  Plan(cudnnHandle_t handle, const Shape& shape, size_t most_bytes)
      : handle_(handle), shape_(shape), most_bytes_(most_bytes) {
    if (!Describe()) return;
    const bool search = shape.search != 0;
    if (shape.writes == Convolution::kOutput) {
      Choose<cudnnConvolutionFwdAlgoPerf_t>(
          search ? cudnnFindConvolutionForwardAlgorithm : cudnnGetConvolutionForwardAlgorithm_v7,
          cudnnGetConvolutionForwardWorkspaceSize, input_, filter_, output_);
    } else if (shape.writes == Convolution::kInput) {
      Choose<cudnnConvolutionBwdDataAlgoPerf_t>(
          search ? cudnnFindConvolutionBackwardDataAlgorithm : cudnnGetConvolutionBackwardDataAlgorithm_v7,
          cudnnGetConvolutionBackwardDataWorkspaceSize, filter_, output_, input_);
    } else {
      Choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
          search ? cudnnFindConvolutionBackwardFilterAlgorithm : cudnnGetConvolutionBackwardFilterAlgorithm_v7,
          cudnnGetConvolutionBackwardFilterWorkspaceSize, input_, output_, filter_);
    }
  }

  const std::optional<size_t>& workspace() const { return workspace_; }

  cudnnStatus_t Run(const gpu::ConvolutionCall& call) const {
    static constexpr double kDoubles[] = {1, 0};
    static constexpr float kFloats[] = {1, 0};
    const auto factor = [&](int i) {
      return shape_.type == DType::FP64 ? static_cast<const void*>(kDoubles + i) : kFloats + i;
    };
    if (shape_.writes == Convolution::kOutput) {
      return cudnnConvolutionForward(handle_, factor(0), input_, call.input, filter_, call.filter, convolution_,
                                     static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), call.workspace,
                                     call.workspace_bytes, factor(1), output_, const_cast<void*>(call.output));
    }
    if (shape_.writes == Convolution::kInput) {
      return cudnnConvolutionBackwardData(handle_, factor(0), filter_, call.filter, output_, call.output, convolution_,
                                          static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_), call.workspace,
                                          call.workspace_bytes, factor(1), input_, const_cast<void*>(call.input));
    }
    return cudnnConvolutionBackwardFilter(handle_, factor(0), input_, call.input, output_, call.output, convolution_,
                                          static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_), call.workspace,
                                          call.workspace_bytes, factor(1), filter_, const_cast<void*>(call.filter));
  }

 private:
  // False if cuDNN refuses the shape. Its sizes, and the counts of its tensors' elements, are ints.
  bool Describe() {
    const Shape& s = shape_;
    const int first = s.size[0] == 1 && s.taps[0] == 1 && s.places[0] == 1 && s.padding[0] == 0 ? 1 : 0;
    const int axes = 3 - first;
    bool fits = true;
    const auto ints = [&](std::initializer_list<int64_t> leading, const int64_t* spatial) {
      std::vector<int64_t> all(leading);
      all.insert(all.end(), spatial + first, spatial + 3);
      double count = 1;
      for (const int64_t each : all) fits &= (count *= static_cast<double>(std::max<int64_t>(each, 1))) <= INT_MAX;
      return std::vector<int>(all.begin(), all.end());
    };
    const std::vector<int> input = ints({s.batch, s.channels}, s.size);
    const std::vector<int> filter = ints({s.filters, s.channels / s.groups}, s.taps);
    const std::vector<int> output = ints({s.batch, s.filters}, s.places);
    const std::vector<int> padding = ints({}, s.padding), stride = ints({}, s.stride), dilation = ints({}, s.dilation);
    Check(cudnnCreateTensorDescriptor(input_.address()), "describe a tensor");
    Check(cudnnCreateTensorDescriptor(output_.address()), "describe a tensor");
    Check(cudnnCreateFilterDescriptor(filter_.address()), "describe a filter");
    Check(cudnnCreateConvolutionDescriptor(convolution_.address()), "describe a convolution");
    const cudnnTensorFormat_t format = s.channels_last != 0 ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    const cudnnDataType_t type = ElementType(s.type);
    // By default cuDNN would compute float32 in TF32.
    const cudnnMathType_t math = !Contains(kReals, static_cast<DType>(s.type)) ? CUDNN_TENSOR_OP_MATH
                                 : s.type == DType::FP32 && s.tf32 == 0        ? CUDNN_FMA_MATH
                                                                               : CUDNN_DEFAULT_MATH;
    const auto good = [](cudnnStatus_t status) { return status == CUDNN_STATUS_SUCCESS; };
    // The sizes are in the order of NCHW, whatever the format.
    return fits && good(cudnnSetTensorNdDescriptorEx(input_, format, type, axes + 2, input.data())) &&
           good(cudnnSetTensorNdDescriptorEx(output_, format, type, axes + 2, output.data())) &&
           good(cudnnSetFilterNdDescriptor(filter_, type, format, axes + 2, filter.data())) &&
           good(cudnnSetConvolutionNdDescriptor(convolution_, axes, padding.data(), stride.data(), dilation.data(),
                                                CUDNN_CROSS_CORRELATION,
                                                s.type == DType::FP64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)) &&
           good(cudnnSetConvolutionGroupCount(convolution_, static_cast<int>(s.groups))) &&
           good(cudnnSetConvolutionMathType(convolution_, math));
  }

  // The candidates come best first. The descriptor's kind of arithmetic stays, so asking for a candidate's workspace
  // also tells whether it supports that.
  template <typename Candidate>
  void Choose(auto rank, auto workspace_of, const auto& first, const auto& second, const auto& result) {
    constexpr int kMostCandidates = 16;
    Candidate candidates[kMostCandidates];
    int count = 0;
    if (rank(handle_, first, second, convolution_, result, kMostCandidates, &count, candidates) != CUDNN_STATUS_SUCCESS)
      return;
    cudaGetLastError();  // A search may have run out of memory for some.
    for (const Candidate& candidate : std::span(candidates, count)) {
      size_t bytes = 0;
      if (candidate.status != CUDNN_STATUS_SUCCESS ||
          (shape_.deterministic != 0 && candidate.determinism != CUDNN_DETERMINISTIC) ||
          workspace_of(handle_, first, second, convolution_, result, candidate.algo, &bytes) != CUDNN_STATUS_SUCCESS ||
          bytes > most_bytes_) {
        continue;
      }
      algorithm_ = candidate.algo;
      workspace_ = bytes;
      return;
    }
  }

  cudnnHandle_t handle_;
  Shape shape_;
  size_t most_bytes_;
  Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor> input_, output_;
  Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> filter_;
  Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> convolution_;
  int algorithm_ = 0;
  std::optional<size_t> workspace_;
};

Convolutions::Convolutions(cudaStream_t stream) {
  Check(cudnnCreate(handle_.address()), "start");
  Check(cudnnSetStream(handle_, stream), "start");
}

Convolutions::~Convolutions() = default;

const Convolutions::Plan& Convolutions::PlanFor(const Shape& shape, size_t most_bytes) {
  const std::string key = BytesOfKey(shape);
  const auto known = plans_.find(key);
  if (known != plans_.end() && known->second->workspace() <= most_bytes) return *known->second;
  if (plans_.size() == kMostPlans) plans_.clear();
  auto plan = std::make_unique<Plan>(handle_, shape, most_bytes);
  return *(plans_[key] = std::move(plan));
}

std::optional<size_t> Convolutions::Workspace(const Shape& shape) {
  return PlanFor(shape, kMostWorkspaceBytes).workspace();
}

void Convolutions::Issue(const gpu::ConvolutionCall& call) {
  Check(PlanFor(call.shape, call.workspace_bytes).Run(call), "convolve");
}

}  // namespace oarlock::cuda
