#include "paddle/core/convert.h"

#include <Eigen/Core>
#include <limits>
#include <type_traits>

namespace oarlock {
namespace {

template <typename Visitor>
void VisitType(DType type, Visitor visit) {
  switch (type) {
    case DType::BOOL: return visit(bool{});
    case DType::INT8: return visit(int8_t{});
    case DType::UINT8: return visit(uint8_t{});
    case DType::INT16: return visit(int16_t{});
    case DType::INT32: return visit(int32_t{});
    case DType::INT64: return visit(int64_t{});
    case DType::FP16: return visit(Eigen::half{});
    case DType::BF16: return visit(Eigen::bfloat16{});
    case DType::FP32: return visit(float{});
    case DType::FP64: return visit(double{});
    default: paddle::framework::ThrowNotAnElementType(type);
  }
}

template <typename To, typename From>
To Cast(From value) {
  if constexpr (!std::is_arithmetic_v<From>) {
    return Cast<To>(static_cast<float>(value));
  } else if constexpr (!std::is_arithmetic_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<int64_t>;
    constexpr From kEdge = 0x1p63;
    if (value > -kEdge && value < kEdge) return static_cast<To>(static_cast<int64_t>(value));
    return static_cast<To>(value > 0 ? Limits::max() : value < 0 ? Limits::min() : 0);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

void Convert(const void* from, DType from_type, void* to, DType to_type, int64_t count) {
  VisitType(from_type, [=]<typename From>(From) {
    VisitType(to_type, [=]<typename To>(To) {
      // A file may hold any byte where a bool should be.
      using Stored = std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>;
      for (int64_t i = 0; i < count; ++i) {
        static_cast<To*>(to)[i] = Cast<To>(static_cast<From>(static_cast<const Stored*>(from)[i]));
      }
    });
  });
}

}  // namespace oarlock
