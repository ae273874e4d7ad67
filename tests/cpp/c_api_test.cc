#include <thread>

#include "pd_inference_api.h"
#include "tests/cpp/model.h"

namespace oarlock::test {
namespace {

template <typename T>
std::unique_ptr<T, void (*)(T*)> Own(T* pointer, void (*destroy)(T*)) {
  return {pointer, destroy};
}

bool LastErrorHas(const char* part) { return std::string(PD_GetLastErrorMessage()).find(part) != std::string::npos; }

TEST_F(Model, RunsThroughTheCApi) {
  const auto config = Own(PD_ConfigCreate(), PD_ConfigDestroy);
  PassBytes([&](auto... buffers) { PD_ConfigSetModelBuffer(config.get(), buffers...); });
  PD_ConfigEnableMKLDNN(config.get());
  const auto predictor =
      Own(PD_PredictorClone(Own(PD_PredictorCreate(config.get()), PD_PredictorDestroy).get()), PD_PredictorDestroy);
  const auto infos = Own(PD_PredictorGetInputInfos(predictor.get()), PD_IOInfosDestroy);
  ASSERT_EQ(infos->size, 1);
  EXPECT_EQ(infos->io_info[0]->shape->data[1], 2);
  const auto names = Own(PD_PredictorGetOutputNames(predictor.get()), PD_OneDimArrayCstrDestroy);
  const auto input = Own(PD_PredictorGetInputHandle(predictor.get(), infos->io_info[0]->name->data), PD_TensorDestroy);
  const auto output = Own(PD_PredictorGetOutputHandle(predictor.get(), names->data[0]), PD_TensorDestroy);

  PD_TensorReshape(input.get(), 2, std::array{1, 4}.data());
  PD_TensorCopyFromCpuFloat(input.get(), x.data<float>());
  EXPECT_FALSE(PD_PredictorRun(predictor.get()));
  EXPECT_TRUE(LastErrorHas("X has 4 columns but Y has 2 rows"));

  std::array<size_t, 3> offsets{0, 1, 2};
  PD_OneDimArraySize level{offsets.size(), offsets.data()};
  PD_OneDimArraySize* levels = &level;
  PD_TwoDimArraySize lod{1, &levels};
  PD_TensorReshape(input.get(), 2, std::array{2, 2}.data());
  PD_TensorSetLod(input.get(), &lod);
  EXPECT_TRUE(PD_PredictorRun(predictor.get()));
  EXPECT_EQ(PD_GetLastStatus(), PD_STATUS_OK);
  Floats values(2);
  PD_TensorCopyToCpuFloat(output.get(), values.data());
  EXPECT_EQ(values, (Floats{3, 0}));
  EXPECT_EQ(Own(PD_TensorGetShape(output.get()), PD_OneDimArrayInt32Destroy)->data[0], 2);
  EXPECT_EQ(Own(PD_TensorGetLod(output.get()), PD_TwoDimArraySizeDestroy)->data[0]->size, 3);
  EXPECT_EQ(PD_TensorDataInt64(output.get(), nullptr, nullptr), nullptr);
  EXPECT_TRUE(LastErrorHas("holds float32"));
}

TEST(CApi, EachThreadHasItsOwnStatus) {
  const auto config = Own(PD_ConfigCreate(), PD_ConfigDestroy);
  PD_ConfigSetModelDir(config.get(), "no_such_folder");
  EXPECT_EQ(PD_PredictorCreate(config.get()), nullptr);
  std::jthread([] {
    EXPECT_FALSE(PD_PredictorRun(nullptr));
    EXPECT_EQ(PD_GetLastStatus(), PD_STATUS_INVALID_ARGUMENT);
  }).join();
  EXPECT_EQ(PD_GetLastStatus(), PD_STATUS_FILE_NOT_FOUND);
  EXPECT_TRUE(LastErrorHas("no_such_folder"));
}

}  // namespace
}  // namespace oarlock::test
