#pragma once

#include "paddle/program/descs.h"

namespace oarlock {

// Removes the queues that a saved program was fed from, and the ops that read them. What they gave is fed by name.
void RemoveReaderOps(ProgramDesc& program);

}  // namespace oarlock
