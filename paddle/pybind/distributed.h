#pragma once

#include "paddle/pybind/bindings.h"

namespace oarlock::python {

void BindDistributed(py::module_& module);

}  // namespace oarlock::python
