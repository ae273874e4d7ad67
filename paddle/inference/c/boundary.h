// What both C APIs share. No exception may pass into C.
#pragma once

#include <algorithm>
#include <array>

#include "paddle/core/error.h"
#include "paddle_inference_api.h"
#include "pd_status.h"

namespace oarlock::c {

void RecordSuccess() noexcept;
void RecordCurrentException() noexcept;

// The action's result, or zero if it throws.
template <typename Action>
auto Guarded(const Action& action) noexcept {
  using Result = decltype(action());
  try {
    RecordSuccess();
    return action();
  } catch (...) {
    RecordCurrentException();
    return Result();
  }
}

template <typename T>
T* NotNull(T* pointer, const char* role = "a handle") {
  OARLOCK_CHECK(pointer != nullptr, role, " is null");
  return pointer;
}

// Calls action(*handle), guarded.
template <typename Handle, typename Action>
auto With(Handle* handle, const Action& action) noexcept {
  return Guarded([&] { return action(*NotNull(handle)); });
}

// For an option that has no effect.
inline void Accept(const void* config) noexcept {
  Guarded([&] { NotNull(config); });
}

inline void SetModelBuffer(paddle::AnalysisConfig* config, const char* program, size_t program_size, const char* params,
                           size_t params_size) noexcept {
  With(config, [&](auto& c) {
    c.SetModelBuffer(NotNull(program, "the program"), program_size,
                     params_size == 0 ? "" : NotNull(params, "the buffer of weights"), params_size);
  });
}

// In the order of both APIs' PD_DataType.
constexpr std::array kTypes{paddle::FLOAT32, paddle::INT32, paddle::INT64, paddle::UINT8, paddle::INT8};

// -1 if C has no name for it.
inline int32_t CodeOf(paddle::PaddleDType type) {
  const auto* found = std::ranges::find(kTypes, type);
  return found == kTypes.end() ? -1 : static_cast<int32_t>(found - kTypes.begin());
}

}  // namespace oarlock::c
