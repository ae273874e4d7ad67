// Conversion between element types, on the host.
#pragma once

#include "paddle/core/types.h"

namespace oarlock {

// As a C cast, except that a float beyond an integer's range saturates at int64's, and NaN gives 0.
void Convert(const void* from, DType from_type, void* to, DType to_type, int64_t count);

template <typename T>
T ElementAs(const Tensor& tensor, int64_t index) {
  if (tensor.type() == kDTypeOf<T>) return static_cast<const T*>(tensor.raw())[index];
  T value{};
  Convert(static_cast<const char*>(tensor.raw()) + index * SizeOfType(tensor.type()), tensor.type(), &value,
          kDTypeOf<T>, 1);
  return value;
}

// The first element. Counters and conditions are read in every turn of a loop, so their types need no call.
inline int64_t IntegerIn(const Tensor& tensor) {
  return tensor.type() == DType::BOOL ? int64_t{ElementAs<bool>(tensor, 0)} : ElementAs<int64_t>(tensor, 0);
}

}  // namespace oarlock
