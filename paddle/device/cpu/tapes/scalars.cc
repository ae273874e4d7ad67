#include <cstring>
#include <utility>

#include "paddle/device/cpu/tapes/kernels.h"

namespace oarlock::cpu {
namespace {

template <typename T>
auto At(const void* data, int64_t i) {
  if constexpr (std::is_same_v<T, bool>) {
    return int64_t{static_cast<const uint8_t*>(data)[i] != 0};
  } else {
    return static_cast<const T*>(data)[i];
  }
}

template <Code code, typename T, typename Result, bool kOne>
[[gnu::flatten]] const Instruction* OnScalars(const Instruction* self) {
  for (int64_t i = 0; i < (kOne ? 1 : self->count); ++i) {
    const auto b = At<T>(self->b, i & self->b_mask);
    if (std::is_integral_v<T> && (code == Code::kDivide || code == Code::kModulo) && b == 0) return self;
    static_cast<Result*>(self->out)[i] =
        static_cast<Result>(Evaluate(code, At<T>(self->a, i & self->a_mask), b, At<T>(self->c, i & self->c_mask)));
  }
  return self->Next();
}

template <Code code, typename T, typename Result>
constexpr std::array<Instruction::Kernel, 2> KernelsOf() {
  constexpr bool kCompares = code == Code::kLess || code == Code::kLessEqual || code == Code::kEqual;
  constexpr bool kChooses = code == Code::kMax || code == Code::kMin || code == Code::kSelect;
  if constexpr (code < Code::kAdd ||
                (std::is_same_v<Result, bool> && !kCompares && !(std::is_same_v<T, bool> && kChooses))) {
    return {};
  } else if constexpr (code >= Code::kFirstCostly && code != Code::kModulo) {
    return {OnScalars<code, T, Result, false>, OnScalars<code, T, Result, false>};
  } else {
    return {OnScalars<code, T, Result, false>, OnScalars<code, T, Result, true>};
  }
}

template <typename T, size_t... codes>
Instruction::Kernel Find(Code code, DType result, bool one, std::index_sequence<codes...> /*unused*/) {
  static constexpr std::array kOwn{KernelsOf<static_cast<Code>(codes), T, T>()...};
  static constexpr std::array kTruths{KernelsOf<static_cast<Code>(codes), T, bool>()...};
  return (result == DType::BOOL ? kTruths : kOwn)[static_cast<size_t>(code)][one ? 1 : 0];
}

template <typename From, typename To>
const Instruction* Casts(const Instruction* self) {
  for (int64_t i = 0; i < self->count; ++i) static_cast<To*>(self->out)[i] = static_cast<To>(At<From>(self->a, i));
  return self->Next();
}

template <typename From>
Instruction::Kernel CastTo(DType to) {
  switch (to) {
    case DType::BOOL: return Casts<From, bool>;
    case DType::INT32: return Casts<From, int32_t>;
    case DType::INT64: return Casts<From, int64_t>;
    case DType::FP32: return Casts<From, float>;
    default: return nullptr;
  }
}

template <size_t kBytes>
const Instruction* CopyBytes(const Instruction* self) {
  std::memcpy(self->out, self->a, kBytes != 0 ? kBytes : self->count);
  return self->Next();
}

}  // namespace

Instruction::Kernel ScalarKernel(Code code, DType type, DType result, int64_t count) {
  const std::make_index_sequence<static_cast<size_t>(Code::kCount)> codes;
  switch (type) {
    case DType::FP32: return Find<float>(code, result, count == 1, codes);
    case DType::FP64: return Find<double>(code, result, count == 1, codes);
    case DType::BOOL: return Find<bool>(code, result, count == 1, codes);
    default: return Find<int64_t>(code, result, count == 1, codes);
  }
}

Instruction::Kernel CastKernel(DType from, DType to) {
  switch (from) {
    case DType::BOOL: return CastTo<bool>(to);
    case DType::INT32: return CastTo<int32_t>(to);
    case DType::INT64: return CastTo<int64_t>(to);
    default: return nullptr;
  }
}

Instruction CopyInstruction(const void* from, void* to, int64_t bytes) {
  if (bytes % Allocator::kAlignment == 0) {
    return {VectorKernel(Code::kInput), to, from, from, from, bytes / int64_t{sizeof(float)}};
  }
  const auto run = bytes == 1 ? CopyBytes<1> : bytes == 4 ? CopyBytes<4> : bytes == 8 ? CopyBytes<8> : CopyBytes<0>;
  return {.run = run, .out = to, .a = from, .count = bytes};
}

}  // namespace oarlock::cpu
