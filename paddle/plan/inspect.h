// Looking at each op's results: the GLOG_v=3 trace and FLAGS_check_nan_inf.
#pragma once

#include "paddle/program/context.h"

namespace oarlock {

bool InspectionIsOn();

// Call it after the op has run.
void Inspect(const Op& op, const Context& c);

}  // namespace oarlock
