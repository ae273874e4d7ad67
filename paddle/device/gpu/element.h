// Elements of every type, converted as Convert does on the host. NVRTC compiles this file too.
#pragma once

#include <cstring>
#include <type_traits>

#include "paddle/device/gpu/fault.h"
#include "paddle/fluid/framework/data_type.h"
#ifndef __CUDACC__
#include "paddle/core/convert.h"
#endif

namespace oarlock::gpu {

using DType = paddle::framework::proto::VarType::Type;

struct Half {
  uint16_t bits;
};
struct BrainFloat {
  uint16_t bits;
};
struct Truth {
  uint8_t byte;
};

// Neighbours that one instruction reads or writes.
template <typename T, int kLanes>
struct alignas(sizeof(T) * kLanes < 16 ? sizeof(T) * kLanes : 16) Pack {
  T lanes[kLanes];
};

template <typename To, typename From>
OARLOCK_KERNEL To BitCast(From from) {
  To to;
  memcpy(&to, &from, sizeof(To));  // NOLINT(bugprone-sizeof-expression): it may be a pointer.
  return to;
}

OARLOCK_KERNEL float Widened(Half half) {
  float value = 0;
#ifdef __CUDACC__
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half.bits));
#else
  Convert(&half, DType::FP16, &value, DType::FP32, 1);
#endif
  return value;
}

OARLOCK_KERNEL Half ToHalf(float value) {
  Half half{};
#ifdef __CUDACC__
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
#else
  Convert(&value, DType::FP32, &half, DType::FP16, 1);
#endif
  return half;
}

// To the nearest, and ties to even.
OARLOCK_KERNEL BrainFloat ToBrainFloat(float value) {
  const auto bits = BitCast<uint32_t>(value);
  const bool nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return {static_cast<uint16_t>(nan ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

template <typename To, typename From>
OARLOCK_KERNEL To Converted(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return Converted<To>(Widened(value));
  } else if constexpr (std::is_same_v<From, BrainFloat>) {
    return Converted<To>(BitCast<float>(uint32_t{value.bits} << 16));
  } else if constexpr (std::is_same_v<From, Truth>) {
    return Converted<To>(value.byte != 0 ? 1 : 0);
  } else if constexpr (std::is_same_v<To, Half>) {
    return ToHalf(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BrainFloat>) {
    return ToBrainFloat(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Truth>) {
    return {value != 0};
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    constexpr From kEdge = 0x1p63;
    constexpr int64_t kGreatest = 0x7fffffffffffffff;
    if (value > -kEdge && value < kEdge) return static_cast<To>(static_cast<int64_t>(value));
    return static_cast<To>(value > 0 ? kGreatest : value < 0 ? -kGreatest - 1 : 0);
  } else {
    return static_cast<To>(value);
  }
}

// Calls visit(Stored()) with the type that holds such an element.
template <typename Visit>
OARLOCK_KERNEL void WithStored(DType type, const Visit& visit) {
  switch (type) {
    case DType::FP32: return visit(float{});
    case DType::FP64: return visit(double{});
    case DType::INT64: return visit(int64_t{});
    case DType::INT32: return visit(int32_t{});
    case DType::FP16: return visit(Half{});
    case DType::BF16: return visit(BrainFloat{});
    case DType::INT16: return visit(int16_t{});
    case DType::INT8: return visit(int8_t{});
    case DType::UINT8: return visit(uint8_t{});
    default: return visit(Truth{});
  }
}

template <typename T>
OARLOCK_KERNEL void StoreAs(DType type, void* data, int64_t index, T value) {
  WithStored(type,
             [&](auto stored) { static_cast<decltype(stored)*>(data)[index] = Converted<decltype(stored)>(value); });
}

}  // namespace oarlock::gpu
