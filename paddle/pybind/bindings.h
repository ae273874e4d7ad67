#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "paddle/runtime/session.h"

namespace oarlock::python {

namespace py = pybind11;

void BindProgram(py::module_& module);
void BindValues(py::module_& module);
void BindExecutor(py::module_& module);
void BindEager(py::module_& module);
void BindFiles(py::module_& module);
void BindPredictor(py::module_& module);
void BindGpus(py::module_& module);
void BindProfile(py::module_& module);

Attribute ToAttribute(py::object value);
py::object FromAttribute(const Attribute& attribute);

// Anything that NumPy can read, as a contiguous array in this machine's byte order.
py::array AsDense(py::handle object);
DType TypeOf(const py::array& array);
py::dtype NumpyType(DType type);
inline DDim DimsOf(const py::array& array) { return {array.shape(), array.shape() + array.ndim()}; }

// A copy, of the class `subclass` if that is given.
py::array CopyToNumpy(const void* data, DType type, const DDim& dims, py::handle subclass = {});
// A writable view, which keeps the storage alive and tells it that it may change. Of a GPU's tensor it is a copy.
py::array ViewAsNumpy(const Tensor& tensor);

// Runs without the interpreter's lock, and lets Ctrl-C through.
void ExecuteUnlocked(Session& session);

}  // namespace oarlock::python
