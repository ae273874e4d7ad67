// Runs a saved model of one float input on rows of numbers from the standard input, and prints its first output.
//
//     echo 0.5 -0.25 | predict MODEL_FOLDER
#include <iostream>
#include <iterator>
#include <vector>

#include "paddle_inference_api.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: predict MODEL_FOLDER < numbers\n";
    return 2;
  }
  try {
    const auto predictor = paddle::CreatePaddlePredictor(paddle::AnalysisConfig(argv[1]));
    const std::string name = predictor->GetInputNames().at(0);
    const auto width = static_cast<int>(predictor->GetInputTensorShape()[name].at(1));

    const std::vector<float> numbers{std::istream_iterator<float>(std::cin), {}};
    if (!std::cin.eof() || width <= 0 || numbers.size() % width != 0) {
      std::cerr << "the input must be rows of " << width << " numbers, separated by white space\n";
      return 1;
    }
    const auto input = predictor->GetInputTensor(name);
    input->Reshape({static_cast<int>(numbers.size()) / width, width});
    input->copy_from_cpu(numbers.data());
    predictor->ZeroCopyRun();

    const auto output = predictor->GetOutputTensor(predictor->GetOutputNames().at(0));
    paddle::PaddlePlace place{};
    int size = 0;
    const float* values = output->data<float>(&place, &size);
    for (int i = 0; i < size; ++i) std::cout << values[i] << ((i + 1) % output->shape().back() == 0 ? '\n' : ' ');
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
