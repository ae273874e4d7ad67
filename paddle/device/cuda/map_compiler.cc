#include "paddle/device/cuda/map_compiler.h"

#include <nvrtc.h>

#include <algorithm>

#include "paddle/core/error.h"

namespace oarlock::cuda {
namespace {

struct Header {
  const char *name, *text;
};

constexpr Header kHeaders[] = {
#include "map_headers.inc"
    // NVRTC has no standard library, and its own mathematics is in the global namespace.
    {"cstddef", ""},
    {"cstring", ""},
    {"cstdint", R"(#pragma once
using int8_t = signed char; using uint8_t = unsigned char; using int16_t = short; using uint16_t = unsigned short;
using int32_t = int; using uint32_t = unsigned; using int64_t = long long; using uint64_t = unsigned long long;)"},
    {"cmath", R"(#pragma once
namespace std {
using ::abs, ::acos, ::asin, ::atan, ::ceil, ::cos, ::erf, ::exp, ::expm1, ::floor, ::fmod, ::isnan, ::log, ::log1p;
using ::pow, ::round, ::sin, ::sqrt, ::tanh;
})"},
    {"type_traits", R"(#pragma once
namespace std {
template <typename A, typename B> constexpr bool is_same_v = false;
template <typename A> constexpr bool is_same_v<A, A> = true;
template <typename T> constexpr bool is_integral_v = T(0.5) == 0;
})"},
};

void Check(nvrtcResult result) {
  OARLOCK_CHECK(result == NVRTC_SUCCESS, "NVRTC failed: ", nvrtcGetErrorString(result));
}

std::string CallOf(const gpu::MapForm::Instruction& each) {
  const int* operands = each.operands;
  switch (each.kind) {
    case gpu::MapForm::Instruction::kRead:
      return Join({"Read(", each.what, ", DType(", each.type, "), Access(", each.access, "))"});
    case gpu::MapForm::Instruction::kConstant: return Join({"Constant(", each.what, ")"});
    case gpu::MapForm::Instruction::kApply:
      return Join({"Apply(Code(", each.what, "), v", operands[0], ", v", operands[1], ", v", operands[2], ")"});
    default: return Join({"Write(", each.what, ", DType(", each.type, "), v", operands[0], ")"});
  }
}

std::string SourceOf(const gpu::MapForm& form) {
  const char* type = form.type == DType::FP32 ? "float" : form.type == DType::FP64 ? "double" : "int64_t";
  std::string source = Join({R"(#include "paddle/device/gpu/map_thread.h"
using namespace oarlock;
using namespace oarlock::gpu;
struct Argument { KernelHead head; int64_t words[)",
                             form.words, "]; };\n"});
  source += Join({"extern \"C\" __global__ __launch_bounds__(256) void ", kMapKernelName,
                  R"((const __grid_constant__ Argument argument) {
const int64_t task = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
if (argument.head.Enter() && task < argument.head.tasks) {
)"});
  source += Join({"const MapThread<", type, form.wide ? ", uint64_t, " : ", uint32_t, ", form.lanes,
                  "> thread(argument.head.fault, argument.words, ", form.rank, ", task);\n"});
  for (size_t i = 0; i < form.instructions.size(); ++i) {
    source += Join({"const auto v", i, " = thread.", CallOf(form.instructions[i]), ";\n"});
  }
  return source + "}\nargument.head.Leave();\n}\n";
}

template <typename GetSize, typename Get>
std::string Output(nvrtcProgram program, GetSize get_size, Get get) {
  size_t size = 0;
  Check(get_size(program, &size));
  std::string text(size, '\0');
  Check(get(program, text.data()));
  return text;
}

}  // namespace

std::string CompileMap(const gpu::MapForm& form, int capability) {
  std::vector<const char*> names, texts;
  for (const Header& header : kHeaders) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  Check(nvrtcCreateProgram(&program, SourceOf(form).c_str(), "map.cu", static_cast<int>(names.size()), texts.data(),
                           names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);

  int count = 0;
  Check(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  Check(nvrtcGetSupportedArchs(known.data()));
  const bool native = std::ranges::count(known, capability) > 0;
  // A kernel that may start early must have the instruction that waits, which older PTX lacks.
  const int portable = capability > 90 ? 90 : 75;
  const std::string target =
      native ? Join({"--gpu-architecture=sm_", capability}) : Join({"--gpu-architecture=compute_", portable});
  const char* options[] = {target.c_str(), "--std=c++17", "--device-as-default-execution-space", "--disable-warnings"};
  OARLOCK_CHECK(nvrtcCompileProgram(program, std::size(options), options) == NVRTC_SUCCESS,
                "NVRTC could not compile a formula: ", Output(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  return native ? Output(program, nvrtcGetCUBINSize, nvrtcGetCUBIN) : Output(program, nvrtcGetPTXSize, nvrtcGetPTX);
}

}  // namespace oarlock::cuda
