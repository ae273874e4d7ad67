// The C++ interfaces, as applications use them.
#include <thread>

#include "paddle/program/context.h"
#include "paddle/program/registry.h"
#include "tests/cpp/model.h"

namespace oarlock::test {
namespace {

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

TEST_F(Model, APoolServesAThreadForEachPredictor) {
  paddle_infer::services::PredictorPool pool(MakeConfig(), 3);
  std::vector<std::jthread> threads;
  for (int rows = 1; rows <= 3; ++rows) {
    threads.emplace_back([&, rows] {
      paddle_infer::Predictor& predictor = *pool.Retrive(rows - 1);
      const Floats input{5, 2, 5, 2, 5, 2};
      predictor.GetInputHandle("x")->Reshape({rows, 2});
      predictor.GetInputHandle("x")->CopyFromCpu(input.data());
      predictor.Run();
      predictor.TryShrinkMemory();
      Floats output(rows);
      predictor.GetOutputHandle("y")->CopyToCpu(output.data());
      EXPECT_EQ(output, Floats(rows, 3));
    });
  }
  EXPECT_TRUE(ErrorOf([&] { pool.Retrive(3); }).ends_with("none at 3"));
}

TEST_F(Model, SharedElementsAreReadButNeverWritten) {
  const auto predictor = paddle_infer::CreatePredictor(MakeConfig());
  EXPECT_EQ(predictor->GetInputTypes().at("x"), paddle_infer::DataType::FLOAT32);
  const auto input = predictor->GetInputHandle("x");
  Floats shared{5, 2};
  input->ShareExternalData(shared.data(), {1, 2}, paddle_infer::PlaceType::kCPU);
  shared[0] = 9;
  predictor->Run();
  EXPECT_EQ(*predictor->GetOutputHandle("y")->data<float>(nullptr, nullptr), 7);
  input->CopyFromCpu(x.data<float>());
  EXPECT_EQ(shared, (Floats{9, 2}));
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
