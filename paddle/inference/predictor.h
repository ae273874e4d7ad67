#pragma once

#include "paddle/runtime/session.h"
#include "paddle_inference_api.h"

namespace oarlock {

// What a ZeroCopyTensor refers to.
struct Port {
  std::string name;
  bool is_input;
  Tensor tensor;  // It starts with the declared type and shape.
  bool shaped = false;

  void Reshape(const DDim& dims);
  // Gives an input elements that no run is reading, for its present shape.
  void* Writable(DType type);
  // The tensor; throws if it has no elements yet.
  const Tensor& Filled() const;
};

DType ToDType(paddle::PaddleDType dtype);
paddle::PaddleDType ToPaddleDType(DType type);

class Predictor final : public paddle::PaddlePredictor {
 public:
  // What clones share.
  struct Model;

  // How a run lets go of a host's lock, and looks for an interrupt.
  using Execute = void (*)(Session&);

  explicit Predictor(std::shared_ptr<const Model> model);

  bool Run(const std::vector<paddle::PaddleTensor>& inputs, std::vector<paddle::PaddleTensor>* outputs,
           int batch_size) override;
  std::vector<std::string> GetInputNames() override;
  std::vector<std::string> GetOutputNames() override;
  std::map<std::string, std::vector<int64_t>> GetInputTensorShape() override;
  std::unique_ptr<paddle::ZeroCopyTensor> GetInputTensor(const std::string& name) override;
  std::unique_ptr<paddle::ZeroCopyTensor> GetOutputTensor(const std::string& name) override;
  bool ZeroCopyRun() override;
  std::unique_ptr<paddle::PaddlePredictor> Clone() override;
  std::string GetSerializedProgram() const override;
  std::map<std::string, std::vector<int64_t>> GetOutputTensorShape() override;
  std::map<std::string, paddle::PaddleDType> GetInputTypes() override;
  std::map<std::string, paddle::PaddleDType> GetOutputTypes() override;
  void ClearIntermediateTensor() override;
  uint64_t TryShrinkMemory() override;

  void RunTensors(std::span<const paddle::PaddleTensor* const> inputs, std::vector<paddle::PaddleTensor>& outputs,
                  Execute execute);
  void RunPorts(Execute execute);

 private:
  class Turn;

  void Compute(Execute execute);

  std::shared_ptr<const Model> model_;
  std::vector<std::shared_ptr<Port>> inputs_;
  std::vector<std::shared_ptr<Port>> outputs_;  // The model's own come first.
  Arena arena_;
  Session session_;
  std::atomic<bool> busy_{false};
};

}  // namespace oarlock
