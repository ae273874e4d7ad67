#include "paddle/core/error.h"
#include "paddle_inference_api.h"

namespace paddle_infer::services {

PredictorPool::PredictorPool(const Config& config, size_t size) {
  OARLOCK_CHECK(size > 0, "a pool needs at least one predictor");
  predictors_.reserve(size);
  predictors_.push_back(std::make_unique<Predictor>(config));
  while (predictors_.size() < size) predictors_.push_back(predictors_[0]->Clone());
}

Predictor* PredictorPool::Retrieve(size_t index) {
  if (index >= predictors_.size()) {
    oarlock::Fail({"the pool has ", predictors_.size(), " predictor(s), so none at ", index},
                  oarlock::ErrorCode::kOutOfRange);
  }
  return predictors_[index].get();
}

}  // namespace paddle_infer::services
