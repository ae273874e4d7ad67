#pragma once

#include <sstream>

#include "paddle/fluid/inference/io.h"
#include "paddle/io/tensor_file.h"
#include "paddle/program/descs.h"
#include "paddle_inference_api.h"
#include "tests/cpp/support.h"

namespace oarlock::test {

using paddle::framework::Executor;
using paddle::framework::Scope;
using Floats = std::vector<float>;

inline OpDesc& Append(BlockDesc& block, const std::string& type, const std::vector<std::string>& inputs,
                      const std::string& output) {
  OpDesc& op = *block.AppendOp();
  op.SetType(type);
  for (size_t i = 0; i < inputs.size(); ++i) op.SetInput(i == 0 ? "X" : "Y", {block.Var(inputs[i])->Name()});
  op.SetOutput("Out", {block.Var(output)->Name()});
  return op;
}

// y = relu(x w), where w is [[1], [-1]].
class Model : public testing::Test {
 protected:
  Model() {
    BlockDesc& block = *program.MutableBlock(0);
    block.Var("feed")->SetType(DType::FEED_MINIBATCH);
    block.Var("fetch")->SetType(DType::FETCH_LIST);
    for (const char* name : {"feed", "fetch", "w"}) block.Var(name)->SetPersistable(true);
    block.Var("x")->SetShape({-1, 2});
    Append(block, "feed", {"feed"}, "x").SetAttr("col", 0);
    Append(block, "mul", {"x", "w"}, "product");
    Append(block, "relu", {"product"}, "y");
    Append(block, "fetch", {"y"}, "fetch").SetAttr("col", 0);
    *scope.Var("w")->GetMutable<Tensor>() = TensorOf<float>({1, -1}, {2, 1});
  }

  // Calls set(program, its size, weights, their size).
  template <typename Set>
  void PassBytes(const Set& set) const {
    std::ostringstream weights;
    WriteTensor(scope.FindVar("w")->Get<Tensor>(), weights);
    const std::string description = program.Serialize();
    set(description.data(), description.size(), weights.str().data(), weights.str().size());
  }

  paddle::AnalysisConfig MakeConfig() const {
    paddle::AnalysisConfig config;
    PassBytes([&](auto... buffers) { config.SetModelBuffer(buffers...); });
    return config;
  }

  std::unique_ptr<paddle::PaddlePredictor> MakePredictor() const { return paddle::CreatePaddlePredictor(MakeConfig()); }

  Floats Run(const Tensor& input) {
    Tensor y;
    const Executor::FeedTargets feeds{{"x", &input}};
    const Executor::FetchTargets fetches{{"y", &y}};
    executor.Run(program, &scope, &feeds, &fetches);
    return ValuesOf(y);
  }

  ProgramDesc program;
  Scope scope;
  Executor executor{paddle::platform::CPUPlace()};
  const Tensor x = TensorOf<float>({5, 2, 1, 3}, {2, 2});
};

}  // namespace oarlock::test
