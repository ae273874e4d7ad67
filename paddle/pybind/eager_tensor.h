#pragma once

#include "paddle/pybind/bindings.h"
#include "paddle/runtime/eager.h"

namespace oarlock::python {

// Written against CPython itself: pybind11's bookkeeping for an instance would cost as much as a small op.
struct TensorObject {
  PyObject head;
  Eager value;
};

// Null if the object is no eager tensor.
const Eager* EagerOf(py::handle object);
const Eager& CheckedEager(py::handle object);
// An instance of that subclass.
py::object Wrap(Eager value, py::handle type);

void BindEagerTensor(py::module_& module);

}  // namespace oarlock::python
