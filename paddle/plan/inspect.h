// Looking at each op's run: the GLOG_v=3 trace, FLAGS_check_nan_inf and the profiler.
#pragma once

#include <chrono>

#include "paddle/program/context.h"

namespace oarlock {

bool InspectionIsOn();

// Call it after the op, whose kernel began at `start`, has run.
void Inspect(const Op& op, const Context& c, std::chrono::steady_clock::time_point start);

}  // namespace oarlock
