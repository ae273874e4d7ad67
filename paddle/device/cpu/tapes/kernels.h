// The kernels that a tape has of its own, for work that is too small to repay a primitive's choices. Each gives the
// same bits as the primitive.
#pragma once

#include "paddle/device/cpu/tapes/tape.h"
#include "paddle/device/primitives.h"

namespace oarlock::cpu {

// One step of an expression on whole vectors of float32, or null if it has no such form. kInput copies. An operand
// with a mask of 0 is one vector.
Instruction::Kernel VectorKernel(Code code);
// Fills one vector with a float32.
Instruction::Kernel SplatKernel();
// Reduces `count` adjacent float32 to one, or to an int64 position. Null for the other kinds.
Instruction::Kernel RunKernel(Reduction::Kind kind);

// One step on `count` elements of an arithmetic type, or of bool if it keeps to 0 and 1. `result` is that type, or for
// a comparison also bool. Null if there is none. An integer divided by zero stops the tape.
Instruction::Kernel ScalarKernel(Code code, DType type, DType result, int64_t count);
// Converts `count` elements. Null unless that is between common types, and a plain cast.
Instruction::Kernel CastKernel(DType from, DType to);
Instruction CopyInstruction(const void* from, void* to, int64_t bytes);

}  // namespace oarlock::cpu
