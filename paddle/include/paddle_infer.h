// The predictor under Paddle 2's names. Clients reach this through paddle_inference_api.h.
#pragma once

#include <tuple>

#include "paddle_analysis_config.h"

namespace paddle_infer {

using Config = paddle::AnalysisConfig;
using DataType = paddle::PaddleDType;
using PlaceType = paddle::PaddlePlace;
using PrecisionType = Config::Precision;
using Tensor = paddle::ZeroCopyTensor;
using paddle::BFLOAT16;
using paddle::BOOL;
using paddle::DataLayout;
using paddle::FLOAT16;
using paddle::FLOAT32;
using paddle::FLOAT64;
using paddle::INT32;
using paddle::INT64;
using paddle::INT8;
using paddle::UINT8;

// paddle::PaddlePredictor describes these methods.
class Predictor {
 public:
  explicit Predictor(const Config& config) : predictor_(paddle::CreatePaddlePredictor(config)) {}
  explicit Predictor(std::unique_ptr<paddle::PaddlePredictor>&& predictor) : predictor_(std::move(predictor)) {}

  std::vector<std::string> GetInputNames() { return predictor_->GetInputNames(); }
  std::vector<std::string> GetOutputNames() { return predictor_->GetOutputNames(); }
  std::map<std::string, std::vector<int64_t>> GetInputTensorShape() { return predictor_->GetInputTensorShape(); }
  std::map<std::string, std::vector<int64_t>> GetOutputTensorShape() { return predictor_->GetOutputTensorShape(); }
  std::map<std::string, DataType> GetInputTypes() { return predictor_->GetInputTypes(); }
  std::map<std::string, DataType> GetOutputTypes() { return predictor_->GetOutputTypes(); }
  std::unique_ptr<Tensor> GetInputHandle(const std::string& name) { return predictor_->GetInputTensor(name); }
  std::unique_ptr<Tensor> GetOutputHandle(const std::string& name) { return predictor_->GetOutputTensor(name); }

  bool Run() { return predictor_->ZeroCopyRun(); }

  std::unique_ptr<Predictor> Clone() { return std::unique_ptr<Predictor>(new Predictor(predictor_->Clone())); }
  std::string GetSerializedProgram() const { return predictor_->GetSerializedProgram(); }
  void ClearIntermediateTensor() { predictor_->ClearIntermediateTensor(); }
  uint64_t TryShrinkMemory() { return predictor_->TryShrinkMemory(); }

 private:
  std::unique_ptr<paddle::PaddlePredictor> predictor_;
};

inline std::shared_ptr<Predictor> CreatePredictor(const Config& config) { return std::make_shared<Predictor>(config); }
inline int GetNumBytesOfDataType(DataType dtype) { return paddle::PaddleDtypeSize(dtype); }
inline std::string GetVersion() { return paddle::get_version(); }
// Zeros, as from a Paddle that was built without TensorRT.
inline std::tuple<int, int, int> GetTrtCompileVersion() { return std::make_tuple(0, 0, 0); }
inline std::tuple<int, int, int> GetTrtRuntimeVersion() { return GetTrtCompileVersion(); }

namespace services {

// Clones of one predictor, one for each thread.
class PredictorPool {
 public:
  explicit PredictorPool(const Config& config, size_t size = 1);

  Predictor* Retrieve(size_t index);
  Predictor* Retrive(size_t index) { return Retrieve(index); }  // Paddle 2's spelling.

 private:
  std::vector<std::unique_ptr<Predictor>> predictors_;
};

}  // namespace services
}  // namespace paddle_infer
