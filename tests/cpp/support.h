#pragma once

#include <gtest/gtest.h>

#include <random>

#include "paddle/core/shape.h"
#include "paddle/core/storage.h"

namespace oarlock::test {

template <typename T>
Tensor TensorOf(const std::vector<T>& values, const DDim& dims) {
  Tensor tensor;
  tensor.Resize(dims).set_type(kDTypeOf<T>);
  std::ranges::copy(values, static_cast<T*>(AllocateDurable(tensor)));
  return tensor;
}

template <typename T = float>
Tensor RandomTensor(const DDim& dims) {
  static std::mt19937 random(1);  // NOLINT(cert-msc32-c): tests repeat.
  std::vector<T> values(Extent(dims));
  for (T& value : values) value = std::uniform_real_distribution<T>(-1, 1)(random);
  return TensorOf(values, dims);
}

template <typename T = float>
std::vector<T> ValuesOf(const Tensor& tensor) {
  return {tensor.data<T>(), tensor.data<T>() + tensor.numel()};
}

template <typename Action>
std::string ErrorOf(const Action& action) {
  try {
    action();
  } catch (const EnforceNotMet& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace oarlock::test
