// For ops that work on the host.
#pragma once

#include "paddle/core/convert.h"
#include "paddle/ops/ops.h"

namespace oarlock {

// In Infer, for an output whose size only the work itself tells: gives it its shape and, unless building, storage.
inline Tensor& Produce(const Context& c, Output output, DType type, const DDim& dims) {
  Tensor& tensor = c.Shape(output, type, dims);
  if (!c.building()) c.Allocate(tensor);
  return tensor;
}

template <typename T>
std::vector<T> HostElements(const Context& c, const Tensor& tensor) {
  std::vector<T> values(tensor.numel());
  Convert(c.device().OnHost(tensor).raw(), tensor.type(), values.data(), kDTypeOf<T>, std::ssize(values));
  return values;
}

// Fills a tensor of any type.
template <typename T>
void UploadElements(const Context& c, const std::vector<T>& values, Tensor& target) {
  if (target.type() == kDTypeOf<T>) return c.device().Upload(values.data(), target.raw(), Bytes(target));
  std::vector<char> converted(Bytes(target));
  Convert(values.data(), kDTypeOf<T>, converted.data(), target.type(), target.numel());
  c.device().Upload(converted.data(), target.raw(), converted.size());
}

// Produces an output with these elements.
template <typename T>
Tensor& Publish(const Context& c, Output output, DType type, const DDim& dims, const std::vector<T>& values) {
  Tensor& tensor = Produce(c, output, type, dims);
  if (!c.building()) UploadElements(c, values, tensor);
  return tensor;
}

// Calls `work` with a double or an int64_t, whichever holds every value of that type.
template <typename Work>
void InWidestType(DType type, const Work& work) {
  Contains(kFloats, type) ? work(double{}) : work(int64_t{});
}

// An order in which NaN is the greatest.
template <typename T>
bool Precedes(T a, T b) {
  return a < b || (std::isnan(b) && !std::isnan(a));
}

}  // namespace oarlock
