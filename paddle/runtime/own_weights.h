#pragma once

#include <map>
#include <memory>
#include <string>

#include "paddle/core/types.h"

namespace oarlock {

// Shared by a loaded inference program and its clones. Their weights stay in the scope, by name, until a later load
// reuses a name; the old value then moves here, where only they find it. The scope's lock guards it.
struct OwnWeights {
  uint64_t scope_id = 0;
  std::map<std::string, std::shared_ptr<Variable>> displaced;
};

}  // namespace oarlock
