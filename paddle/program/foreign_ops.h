#pragma once

#include "paddle/program/descs.h"

namespace oarlock {

// Replaces those of Paddle's ops that are only a shorthand for others, and removes its readers.
void RewriteForeignOps(ProgramDesc& program);

}  // namespace oarlock
