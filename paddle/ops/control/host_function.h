#pragma once

#include <functional>

#include "paddle/core/types.h"

namespace oarlock {

// It may return a tensor without elements for "no value".
using HostFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

// Returns the token by which a py_func op names the function. Tokens are random, so a saved model can call none.
std::string RegisterHostFunction(HostFunction function);

}  // namespace oarlock
