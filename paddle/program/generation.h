// Some ops differ between Paddle's releases. Such an op follows the one that its attribute paddle_version names, as
// 2006002 names 2.6.2, or else Fluid. So one program may mix them.
#pragma once

#include "paddle/program/descs.h"
#include "paddle/program/op.h"

namespace oarlock {

class Generation {
 public:
  static constexpr const char* kAttr = "paddle_version";
  static constexpr int kSecond = 2000000;
  static constexpr int kWithoutAxes = 2005000;

  explicit Generation(Op& op) : version_(op.Optional<int>(kAttr)) {}

  bool IsSecond() const { return version_ >= kSecond; }
  bool Since(int version) const { return version_ >= version; }
  // The shape of a result, which before 2.5 has at least one axis.
  DDim Result(const DDim& dims = {}) const { return dims.size() > 0 || Since(kWithoutAxes) ? dims : DDim{1}; }

 private:
  int version_;
};

// An op whose attribute `axis` is a variable becomes this op, with the variable in the slot axis@VALUE.
constexpr const char* kWithTensorAttributes = "with_tensor_attributes";
constexpr const char* kAttributeSlot = "@VALUE";

// For a program that Paddle 2 saved: gives its ops the attribute, and wraps those that need it.
void MarkSecondGeneration(ProgramDesc& program);

}  // namespace oarlock
