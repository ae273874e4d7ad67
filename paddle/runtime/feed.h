#pragma once

#include "paddle/plan/plan.h"

namespace oarlock {

// Throws if a tensor from outside lacks its elements, or has a LoD that does not fit them. `role` and `name` say which.
void CheckIncoming(const char* role, const std::string& name, const Tensor& tensor);

// Checks a fed tensor, and gives it the declared element type and rank where that loses nothing.
void ConformFeed(const std::string& name, const Plan::Feed& declared, Tensor& tensor, Arena& arena);

}  // namespace oarlock
