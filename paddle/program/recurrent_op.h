#pragma once

#include "paddle/program/descs.h"

namespace oarlock {

// Paddle saves a StaticRNN as a `recurrent` op. This rewrites each as the `while` loop that it stands for.
void RewriteRecurrentOps(ProgramDesc& program);

}  // namespace oarlock
