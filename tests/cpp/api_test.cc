// The two C++ interfaces, as applications use them.
#include <sstream>
#include <thread>

#include "paddle/fluid/inference/io.h"
#include "paddle/io/tensor_file.h"
#include "paddle/program/context.h"
#include "paddle/program/descs.h"
#include "paddle/program/registry.h"
#include "paddle_inference_api.h"
#include "tests/cpp/support.h"

namespace oarlock::test {
namespace {

using paddle::framework::Executor;
using paddle::framework::Scope;
using Floats = std::vector<float>;

OpDesc& Append(BlockDesc& block, const std::string& type, const std::vector<std::string>& inputs,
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

  std::unique_ptr<paddle::PaddlePredictor> MakePredictor() const {
    std::ostringstream weights;
    WriteTensor(scope.FindVar("w")->Get<Tensor>(), weights);
    const std::string description = program.Serialize();
    paddle::AnalysisConfig config;
    config.SetModelBuffer(description.data(), description.size(), weights.str().data(), weights.str().size());
    return paddle::CreatePaddlePredictor(config);
  }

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

TEST_F(Model, RunsItsOwnFeedAndFetchOps) {
  SetFeedVariable(&scope, x, "feed", 0);
  executor.Run(program, &scope, 0);
  EXPECT_EQ(ValuesOf(GetFetchVariable(scope, "fetch", 0)), (Floats{3, 0}));
  EXPECT_EQ(scope.FindVar("product"), nullptr);
  executor.Run(program, &scope, 0, /*create_local_scope=*/false);
  EXPECT_EQ(ValuesOf(scope.FindVar("product")->Get<Tensor>()), (Floats{3, -2}));
}

TEST_F(Model, APreparedContextOutlivesEditsAndServesManyThreads) {
  const auto context = Executor::Prepare(program, 0);
  program.MutableBlock(0)->RemoveOp(1, 3);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Tensor y;
      const Executor::FeedTargets feeds{{"x", &x}};
      const Executor::FetchTargets fetches{{"y", &y}};
      for (int i = 0; i < 200; ++i) executor.RunPreparedContext(context.get(), &scope, &feeds, &fetches);
      EXPECT_EQ(ValuesOf(y), (Floats{3, 0}));
    });
  }
}

TEST_F(Model, AWeightWrittenThroughAnOldPointerIsSeen) {
  *scope.Var("w")->GetMutable<Tensor>() = TensorOf<float>({1, 0, 0, 1}, {2, 2});
  auto* weight = scope.Var("w")->GetMutable<Tensor>()->data<float>();
  EXPECT_EQ(Run(x), (Floats{5, 2, 1, 3}));
  weight[0] = 2;
  EXPECT_EQ(Run(x), (Floats{10, 2, 2, 3}));
}

TEST_F(Model, AFailedRunLeavesTheExecutorUsable) {
  EXPECT_TRUE(ErrorOf([&] { Run(RandomTensor({2, 3})); }).starts_with("mul: X has 3 columns but Y has 2 rows"));
  EXPECT_EQ(Run(x), (Floats{3, 0}));
}

TEST_F(Model, AKernelForAPlaceReplacesTheGeneralOne) {
  auto& kernel = const_cast<OpInfo&>(GetOp("relu")).kernels[Place::kCPU];
  kernel = [](const Op& /*op*/, Context& c) { c.device().Fill(c[Output{0, 1}], 7); };
  const Floats result = Run(x);
  kernel = nullptr;
  EXPECT_EQ(result, (Floats{7, 7}));
}

TEST_F(Model, ThePredictorTakesLentBuffers) {
  std::vector<paddle::PaddleTensor> inputs{{"any name", {2, 2}, {x.raw(), Bytes(x)}, paddle::FLOAT32, {{0, 2}}}};
  std::vector<paddle::PaddleTensor> outputs;
  const auto predictor = MakePredictor();
  ASSERT_TRUE(predictor->Run(inputs, &outputs));
  EXPECT_EQ(static_cast<float*>(outputs.at(0).data.data())[0], 3);
  EXPECT_EQ(outputs[0].lod, inputs[0].lod);
  inputs[0].shape = {3, 2};
  EXPECT_TRUE(ErrorOf([&] { predictor->Run(inputs, &outputs); }).ends_with("24 bytes, but its buffer has 16"));
}

TEST_F(Model, ClonesAndTensorsOutliveTheirPredictor) {
  auto clone = MakePredictor()->Clone();
  const auto input = clone->GetInputTensor("x");
  const auto output = clone->GetOutputTensor("product");
  input->Reshape({2, 2});
  input->copy_from_cpu(x.data<float>());
  clone->ZeroCopyRun();
  clone.reset();
  Floats values(2);
  output->copy_to_cpu(values.data());
  EXPECT_EQ(values, (Floats{3, -2}));
}

TEST(Scope, FindsNamesInItsParents) {
  Scope root;
  Scope& child = root.NewScope();
  Variable* outer = root.Var("v");
  EXPECT_EQ(child.FindVar("v"), outer);
  EXPECT_NE(child.Var("v"), outer);
  EXPECT_EQ(root.FindVar("v"), outer);
}

}  // namespace
}  // namespace oarlock::test
