// Every formula is a list of the calls that these compile. No GPU is needed.
#include <gtest/gtest.h>

#include "paddle/device/cuda/map_compiler.h"
#include "paddle/device/gpu/map_thread.h"

namespace oarlock::gpu {
namespace {

using Instruction = MapForm::Instruction;

// Applies each code, and reads and writes each type in each way.
MapForm Everything(DType type, int lanes, bool wide) {
  MapForm form{type, lanes, wide, 3, 3};
  const auto add = [&](Instruction instruction, int words = 0) {
    if (words > 0) instruction.what = std::exchange(form.words, form.words + words);
    form.instructions.push_back(instruction);
    return static_cast<int>(form.instructions.size() - 1);
  };
  int value = add({Instruction::kConstant}, 1);
  for (int stored = 0, turn = 0; stored < 32; ++stored) {
    if (!Contains(kTensors, static_cast<DType>(stored))) continue;
    const int read = add({Instruction::kRead, 0, stored, turn++ % 4}, 4);
    value = add({Instruction::kApply, static_cast<int>(Code::kAdd), 0, 0, {value, read, read}});
    add({Instruction::kWrite, 0, stored, 0, {value}}, 1);
  }
  for (int code = static_cast<int>(Code::kAdd); code < static_cast<int>(Code::kCount) && lanes == 1; ++code) {
    add({Instruction::kWrite, 0, type, 0, {add({Instruction::kApply, code, 0, 0, {value, 1, 0}})}}, 1);
  }
  return form;
}

TEST(Nvrtc, CompilesEveryCodeAndType) {
  for (const DType type : {DType::FP32, DType::FP64, DType::INT64}) {
    EXPECT_TRUE(cuda::CompileMap(Everything(type, 1, true), 75).starts_with("\177ELF"));
    EXPECT_TRUE(cuda::CompileMap(Everything(type, 4, false), 90).starts_with("\177ELF"));
  }
}

// An unknown GPU gets PTX, which also shows that nothing is left to interpret, and that the argument has the host's
// size.
TEST(Nvrtc, MakesStraightCodeWithWideLoads) {
  const int fp32 = DType::FP32;
  MapForm form{DType::FP32, 4, false, 2, 7};
  form.instructions = {{Instruction::kRead, 2, fp32, static_cast<int>(Access::kWhole)},
                       {Instruction::kRead, 3, fp32, static_cast<int>(Access::kRepeated)},
                       {Instruction::kApply, static_cast<int>(Code::kAdd), 0, 0, {0, 1, 0}},
                       {Instruction::kWrite, 6, fp32, 0, {2}}};
  const std::string ptx = cuda::CompileMap(form, 9999);
  for (const char* part : {".v4.", "Map_param_0[80]"}) EXPECT_NE(ptx.find(part), std::string::npos) << part << ptx;
  for (const char* part : {".local", "call", "brx"}) EXPECT_EQ(ptx.find(part), std::string::npos) << part << ptx;
}

}  // namespace
}  // namespace oarlock::gpu
