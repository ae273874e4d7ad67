#pragma once

#include "paddle/device/cpu/tapes/tape.h"
#include "paddle/device/primitives.h"

namespace oarlock::cpu {

// Adds a Map of few elements as one instruction for each step. False, with nothing added, if the primitive is better.
bool AddSteps(Tape& tape, const Map& map);

}  // namespace oarlock::cpu
