#pragma once

#include <string>

#include "paddle/fluid/framework/scope.h"

namespace paddle {
namespace framework {

// For programs that run their own feed and fetch ops: `holder` is the list that those ops name, `index` their `col`.
void SetFeedVariable(Scope* scope, const LoDTensor& input, const std::string& holder, size_t index);
LoDTensor& GetFetchVariable(const Scope& scope, const std::string& holder, size_t index);

}  // namespace framework
}  // namespace paddle
