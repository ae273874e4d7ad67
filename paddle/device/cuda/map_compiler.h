#pragma once

#include <string>

#include "paddle/device/gpu/map_form.h"

namespace oarlock::cuda {

constexpr const char* kMapKernelName = "Map";

// The form's kernel, by NVRTC, for a compute capability such as 90: machine code, or PTX if NVRTC does not know that
// one. It needs no GPU.
std::string CompileMap(const gpu::MapForm& form, int capability);

}  // namespace oarlock::cuda
