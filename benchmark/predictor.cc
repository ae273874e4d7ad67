// A C++ user's calls of the predictor, as a library that the benchmark can time. See cpp_predictor.py.
#include <cstdint>
#include <functional>
#include <numeric>

#include "paddle_inference_api.h"

namespace {

struct Input {
  paddle::ZeroCopyTensor* tensor;
  std::vector<int> shape;
  std::vector<std::vector<size_t>> lod;
  const void* data;
  bool integers;
};

std::unique_ptr<paddle::PaddlePredictor> predictor;
std::map<std::string, std::unique_ptr<paddle::ZeroCopyTensor>> tensors;
std::unique_ptr<paddle::ZeroCopyTensor> output;
std::vector<std::vector<Input>> feeds;

}  // namespace

extern "C" {

// `params` is null if each weight has a file.
void Load(const char* model, const char* params, int threads) {
  paddle::AnalysisConfig config =
      params != nullptr ? paddle::AnalysisConfig(model, params) : paddle::AnalysisConfig(model);
  config.SwitchUseFeedFetchOps(false);
  config.SetCpuMathLibraryNumThreads(threads);
  predictor = paddle::CreatePaddlePredictor(config);
  for (const std::string& name : predictor->GetInputNames()) tensors[name] = predictor->GetInputTensor(name);
  output = predictor->GetOutputTensor(predictor->GetOutputNames().at(0));
}

// The elements are int64 or float32.
void AddInput(int feed, const char* name, const void* data, int integers, const int* shape, int rank) {
  feeds.resize(feed + 1);
  feeds.back().push_back({tensors.at(name).get(), {shape, shape + rank}, {}, data, integers != 0});
}

void AddLevel(const size_t* offsets, int count) { feeds.back().back().lod.emplace_back(offsets, offsets + count); }

// Returns the number of elements that it has written.
int Run(int feed, void* result) {
  for (const Input& input : feeds[feed]) {
    input.tensor->Reshape(input.shape);
    input.integers ? input.tensor->copy_from_cpu(static_cast<const int64_t*>(input.data))
                   : input.tensor->copy_from_cpu(static_cast<const float*>(input.data));
    if (!input.lod.empty()) input.tensor->SetLoD(input.lod);
  }
  predictor->ZeroCopyRun();
  output->type() == paddle::INT64 ? output->copy_to_cpu(static_cast<int64_t*>(result))
                                  : output->copy_to_cpu(static_cast<float*>(result));
  const std::vector<int> shape = output->shape();
  return std::accumulate(shape.begin(), shape.end(), 1, std::multiplies<>());
}

}  // extern "C"
