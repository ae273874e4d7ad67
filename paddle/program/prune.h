#pragma once

#include "paddle/program/descs.h"

namespace oarlock {

// A copy with only the ops of block 0 that lead from `feeds` to `targets`, the blocks under those ops, and the
// variables that they name. It has no feed or fetch ops.
std::unique_ptr<ProgramDesc> Prune(const ProgramDesc& program, const std::vector<std::string>& feeds,
                                   const std::vector<std::string>& targets);

// A copy for testing: without the ops that compute gradients or update weights, and with `is_test` set on the rest.
std::unique_ptr<ProgramDesc> ForwardOnly(const ProgramDesc& program);

}  // namespace oarlock
