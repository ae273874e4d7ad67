// Uses Oarlock beside its own protobuf, glog and gflags, and checks that neither disturbs the other.
//
//     host --check_nan_inf=mine MODEL_FOLDER
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <cmath>
#include <iostream>

#include "paddle/fluid/platform/init.h"
#include "paddle_inference_api.h"
#include "proto/framework.pb.h"

// Paddle has flags of these names.
DEFINE_string(check_nan_inf, "", "The host's own.");
DEFINE_int32(paddle_num_threads, 7, "The host's own.");

namespace {

// The model takes sequences of pairs, and gives three numbers for each sequence.
std::vector<float> Predict(const std::string& folder, float value) {
  const auto predictor = paddle::CreatePaddlePredictor(paddle::AnalysisConfig(folder));
  const auto input = predictor->GetInputTensor("x");
  const std::vector<float> rows(4, value);
  input->Reshape({2, 2});
  input->copy_from_cpu(rows.data());
  input->SetLoD({{0, 2}});
  predictor->ZeroCopyRun();
  std::vector<float> result(3);
  predictor->GetOutputTensor(predictor->GetOutputNames().at(0))->copy_to_cpu(result.data());
  return result;
}

std::string FailureOf(const std::string& folder, float value) {
  try {
    Predict(folder, value);
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

}  // namespace

int main(int argc, char** argv) {
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  google::InitGoogleLogging(argv[0]);
  FLAGS_logtostderr = true;
  CHECK_EQ(argc, 2);

  for (const float value : Predict(argv[1], 0.5F)) CHECK(value != 0 && std::abs(value) < 1) << value;
  CHECK_EQ(FailureOf(argv[1], NAN), "");
  paddle::framework::InitGflags({"--check_nan_inf", "--paddle_num_threads=1"});
  CHECK_NE(FailureOf(argv[1], NAN).find("NaN"), std::string::npos);
  CHECK_EQ(FLAGS_check_nan_inf, "mine");
  CHECK_EQ(FLAGS_paddle_num_threads, 7);

  paddle::framework::proto::ProgramDesc written;
  paddle::framework::proto::ProgramDesc read;
  written.set_owner("host");
  CHECK(read.ParseFromString(written.SerializeAsString()));
  CHECK_EQ(read.owner(), "host");
  CHECK_EQ(read.GetDescriptor()->field_count(), 1);
  std::cout << "works with protobuf " << GOOGLE_PROTOBUF_VERSION << '\n';
}
