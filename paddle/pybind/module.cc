#include "paddle/core/flags.h"
#include "paddle/program/registry.h"
#include "paddle/pybind/bindings.h"
#include "paddle/pybind/distributed.h"

namespace oarlock::python {
namespace {

// Each error is an EnforceNotMet, and also the built-in exception that Python code would expect.
void BindErrors(py::module_& module) {
  static std::vector<PyObject*> classes;
  const auto define = [&](const std::string& name, py::handle bases, const char* doc) {
    PyObject* made = PyErr_NewExceptionWithDoc(("paddle.fluid.core." + name).c_str(), doc, bases.ptr(), nullptr);
    return module.attr(name.c_str()) = py::handle(made), made;
  };
  const py::handle base = define("EnforceNotMet", PyExc_Exception, "Any error of the C++ core.");
  // In the order of ErrorCode.
  for (const auto& [name, builtin, doc] :
       {std::tuple{"InvalidArgumentError", PyExc_ValueError, "A value, a shape or a file breaks a rule."},
        {"OutOfRangeError", PyExc_IndexError, "An index is outside what it indexes."},
        {"UnimplementedError", PyExc_NotImplementedError, "Oarlock lacks the op, type or option."},
        {"OutOfMemoryError", PyExc_MemoryError, "The memory cannot be had."},
        {"MissingFileError", PyExc_FileNotFoundError, "A file or folder does not exist."},
        {"FileSystemError", PyExc_OSError, "A file cannot be read or written."}}) {
    classes.push_back(define(name, py::make_tuple(py::handle(builtin), base), doc));
  }
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const EnforceNotMet& error) {
      // A damaged model may put any bytes into a message.
      const py::object text = py::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
      PyErr_SetObject(classes[static_cast<size_t>(error.code())], text.ptr());
    }
  });
}

void BindPlaces(py::module_& module) {
  using paddle::platform::CPUPlace;
  using paddle::platform::CUDAPlace;
  py::class_<CPUPlace>(module, "CPUPlace", "The host's processors and memory.")
      .def(py::init())
      .def("__repr__", [](CPUPlace) { return "CPUPlace"; });
  py::class_<CUDAPlace>(module, "CUDAPlace", "The GPU with this number.")
      .def(py::init<int>())
      .def("get_device_id", &CUDAPlace::GetDeviceId)
      .def("__repr__", [](CUDAPlace place) {
        return Join({"CUDAPlace(", place.device, ")"});
      });
  py::class_<Place>(module, "Place", "Either a CPUPlace or a CUDAPlace.")
      .def(py::init())
      .def(py::init<CPUPlace>())
      .def(py::init<CUDAPlace>())
      .def("set_place", [](Place& self, const Place& other) { self = other; })
      .def("__eq__", &Place::operator==, py::is_operator())
      .def("__hash__", [](const Place& self) { return is_gpu_place(self) ? self.device() + 1 : 0; })
      .def("is_cpu_place", &paddle::platform::is_cpu_place)
      .def("is_gpu_place", &paddle::platform::is_gpu_place)
      .def("gpu_device_id", &Place::device);
  py::implicitly_convertible<CPUPlace, Place>();
  py::implicitly_convertible<CUDAPlace, Place>();
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  BindErrors(module);
  BindPlaces(module);
  BindProgram(module);
  BindValues(module);
  BindExecutor(module);
  BindEager(module);
  BindFiles(module);
  BindPredictor(module);
  BindProfile(module);
  BindDistributed(module);
  BindGpus(module);

  module.def("set_flag", &SetFlag);
  module.def("get_flag", [](const std::string& name) {
    FlagValue value = GetFlag(name);
    return std::pair(std::move(value.type), std::move(value.text));
  });
}

}  // namespace oarlock::python
