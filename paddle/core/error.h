#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "paddle/core/types.h"

namespace oarlock {

// One part of a message. It only refers to its value, so that a check costs little code where it stands.
class Text {
 public:
  Text(const char* text) : Text(std::string_view(text)) {}
  Text(const std::string& text) : Text(std::string_view(text)) {}
  Text(std::string_view text) : kind_(kString), pointer_(text.data()), integer_(static_cast<int64_t>(text.size())) {}
  Text(std::integral auto number) : kind_(kInteger), integer_(static_cast<int64_t>(number)) {}
  Text(const double& number) : kind_(kReal), pointer_(&number) {}
  Text(DType type) : kind_(kType), integer_(type) {}
  Text(const DDim& dims) : kind_(kDims), pointer_(&dims) {}
  Text(const LoD& lod) : kind_(kLoD), pointer_(&lod) {}
  Text(const Tensor& tensor) : kind_(kTensor), pointer_(&tensor) {}  // float32 [5, 3], LoD [[0, 2, 5]]
  Text(const Variable& variable) : kind_(kVariable), pointer_(&variable) {}
  Text(const std::vector<std::string>& names) : kind_(kNames), pointer_(&names) {}

  std::string ToString() const;

 private:
  enum Kind : uint8_t { kString, kInteger, kReal, kType, kDims, kLoD, kTensor, kVariable, kNames } kind_;
  const void* pointer_ = nullptr;
  int64_t integer_ = 0;
};

std::string Join(std::initializer_list<Text> parts);

[[noreturn, gnu::cold]] void Fail(std::initializer_list<Text> parts, ErrorCode code = ErrorCode::kInvalidArgument);

}  // namespace oarlock

// Throws EnforceNotMet with the joined parts, which are evaluated only then.
#define OARLOCK_CHECK(condition, ...) (__builtin_expect(!!(condition), 1) ? void() : ::oarlock::Fail({__VA_ARGS__}))
