#include "paddle_c_api.h"
#include "tests/cpp/model.h"

namespace oarlock::test {
namespace {

TEST_F(Model, RunsThroughFluidsCApi) {
  PD_AnalysisConfig* config = PD_NewAnalysisConfig();
  PassBytes([&](auto... buffers) { PD_SetModelBuffer(config, buffers...); });
  PD_Predictor* predictor = PD_NewPredictor(config);
  PD_DeleteAnalysisConfig(config);
  EXPECT_EQ(PD_GetInputName(predictor, 1), nullptr);
  EXPECT_EQ(PD_GetLastStatus(), PD_STATUS_OUT_OF_RANGE);

  std::array shape{3, 2};
  const PD_ZeroCopyTensor input{.data = {x.raw(), Bytes(x)},
                                .shape = {shape.data(), sizeof(shape)},
                                .dtype = PD_FLOAT32,
                                .name = const_cast<char*>(PD_GetInputName(predictor, 0))};
  PD_SetZeroCopyInput(predictor, &input);
  EXPECT_EQ(PD_GetLastStatus(), PD_STATUS_INVALID_ARGUMENT);
  shape[0] = 2;
  PD_SetZeroCopyInput(predictor, &input);
  PD_ZeroCopyRun(predictor);

  PD_ZeroCopyTensor* output = PD_NewZeroCopyTensor();
  output->name = const_cast<char*>(PD_GetOutputName(predictor, 0));
  PD_GetZeroCopyOutput(predictor, output);
  const auto* values = static_cast<const float*>(output->data.data);
  EXPECT_EQ(Floats(values, values + output->data.length / sizeof(float)), (Floats{3, 0}));
  EXPECT_EQ(output->shape.length, sizeof(shape));
  PD_DeleteZeroCopyTensor(output);
  PD_DeletePredictor(predictor);
}

}  // namespace
}  // namespace oarlock::test
