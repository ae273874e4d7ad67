#include "paddle/pybind/eager_tensor.h"

#include "paddle/core/gpu.h"
#include "paddle/runtime/tape.h"

namespace oarlock::python {
namespace {

PyTypeObject* tensor_type = nullptr;
std::array<py::handle, 32> type_objects;  // The members of VarType, so that `is` compares them.

Eager& ValueOf(PyObject* object) { return reinterpret_cast<TensorObject*>(object)->value; }

// An empty value counts as an empty tensor.
const Tensor& TensorOf(PyObject* object) {
  static const Tensor none;
  const Variable& value = ValueOf(object)->value;
  return value.IsType<Tensor>() ? value.Get<Tensor>() : none;
}

PyObject* New(PyTypeObject* type, PyObject* /*args*/, PyObject* /*keywords*/) {
  return Wrap(MakeRecycled<EagerValue>(), reinterpret_cast<PyObject*>(type)).release().ptr();
}

void Delete(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  ValueOf(object).~Eager();
  type->tp_free(object);
  Py_DECREF(type);
}

PyObject* Shape(PyObject* object, void* /*closure*/) {
  const DDim& dims = TensorOf(object).dims();
  PyObject* list = PyList_New(dims.size());
  for (int axis = 0; list != nullptr && axis < dims.size(); ++axis)
    PyList_SET_ITEM(list, axis, PyLong_FromLongLong(dims[axis]));
  return list;
}

PyObject* Rank(PyObject* object, void* /*closure*/) { return PyLong_FromLong(TensorOf(object).dims().size()); }
PyObject* Type(PyObject* object, void* /*closure*/) { return type_objects[TensorOf(object).type()].inc_ref().ptr(); }

PyObject* Sparse(PyObject* object, void* /*closure*/) { return PyBool_FromLong(IsSparse(ValueOf(object)) ? 1 : 0); }

template <bool EagerValue::*flag>
PyObject* GetFlag(PyObject* object, void* /*closure*/) {
  return PyBool_FromLong(*ValueOf(object).*flag ? 1 : 0);
}

template <bool EagerValue::*flag>
int SetFlag(PyObject* object, PyObject* value, void* /*closure*/) {
  const int truth = value != nullptr ? PyObject_IsTrue(value) : 0;
  EagerValue& own = *ValueOf(object);
  if (truth >= 0) own.*flag = truth != 0;
  if (own.stop_gradient && !IsLeaf(own)) own.origin = {};
  return std::min(truth, 0);
}

Tensor& Filled(py::handle object) {
  Variable& value = CheckedEager(object)->value;
  OARLOCK_CHECK(value.IsType<Tensor>() && HoldsElements(value.Get<Tensor>()), "the tensor has no value yet");
  return *value.GetMutable<Tensor>();
}

void BindMethods(const py::object& type) {
  const auto define = [&](const char* name, auto function) {
    type.attr(name) = py::cpp_function(function, py::name(name), py::is_method(type));
  };
  define("_copy_to_numpy", [](py::handle self) {
    const Tensor& tensor = Filled(self);
    return is_gpu_place(tensor.place()) ? ViewAsNumpy(tensor) : CopyToNumpy(tensor.raw(), tensor.type(), tensor.dims());
  });
  define("_place", [](py::handle self) { return TensorOf(self.ptr()).place(); });
  define("_move_to", [](py::handle self, const Place& place) { Filled(self) = AtPlace(Filled(self), place); });
  define("_view_as_numpy", [](py::handle self) {
    // Writes through the view must not reach other tensors or the tape, nor must an arena reuse the storage.
    Tensor& tensor = Filled(self);
    if (tensor.storage()->use() == Storage::Use::kTemporary && is_cpu_place(tensor.place())) {
      tensor.OwnsStorageAlone() ? tensor.storage()->MakeDurable() : TensorCopySync(tensor, tensor.place(), &tensor);
    }
    return ViewAsNumpy(tensor);
  });
  // Whether a write through a view would reach nothing else.
  define("_owns_elements", [](py::handle self) { return Filled(self).OwnsStorageAlone(); });
  // Shares the array's memory, and keeps the array alive.
  define("_borrow", [](py::handle self, const py::array& given) {
    const py::array array = AsDense(given);
    Variable& value = CheckedEager(self)->value;
    value.Clear();
    Tensor& tensor = *value.GetMutable<Tensor>();
    tensor.Resize(DimsOf(array)).set_type(TypeOf(array));
    const auto release = [owner = array.inc_ref()](Storage* storage) {
      delete storage;
      const py::gil_scoped_acquire locked;
      owner.dec_ref();
    };
    tensor.Hold({new Storage(array.data(), array.nbytes()), release}, const_cast<void*>(array.data()));
  });
  define("_variable",
         [](py::handle self) { return std::shared_ptr<Variable>(CheckedEager(self), &CheckedEager(self)->value); });
  // Takes the other's elements, and with `history` its place on the tape.
  define("_become", [](py::handle self, py::handle other, bool history) {
    EagerValue& own = *CheckedEager(self);
    const Eager& source = CheckedEager(other);
    if (&own == source.get()) return;
    own.value = source->value;
    if (!history) return;
    own.origin = source->stop_gradient ? Edge() : EdgeOf(source);
    own.stop_gradient = source->stop_gradient;
  });
  define("_is_leaf", [](py::handle self) { return IsLeaf(*CheckedEager(self)); });
  define("_gradient", [](py::handle self, py::handle type) {
    const Eager& gradient = GradientOf(CheckedEager(self));
    return gradient ? Wrap(gradient, type) : py::none();
  });
  define("_set_gradient", [](py::handle self, py::handle gradient) {
    ClearGradient(*CheckedEager(self), false);
    if (!gradient.is_none()) CheckedEager(self)->gradient = CheckedEager(gradient);
  });
  define("_keep_gradient", [](py::handle self) { KeepGradient(CheckedEager(self)); });
  // Returns the function that removes the hook.
  define("_add_hook", [](py::handle self, const py::function& hook, const py::object& type) {
    const std::weak_ptr added = AddHook(CheckedEager(self), [=](const Eager& gradient) {
      const py::object result = hook(Wrap(gradient, type));
      return result.is_none() ? nullptr : CheckedEager(result);
    });
    return py::cpp_function([=] {
      const auto alive = added.lock();
      return alive && std::exchange(*alive, nullptr) != nullptr;
    });
  });
}

}  // namespace

const Eager* EagerOf(py::handle object) {
  return PyObject_TypeCheck(object.ptr(), tensor_type) ? &ValueOf(object.ptr()) : nullptr;
}

const Eager& CheckedEager(py::handle object) {
  const Eager* value = EagerOf(object);
  if (value == nullptr)
    throw py::type_error("an eager tensor is needed, not " + py::repr(py::type::of(object)).cast<std::string>());
  return *value;
}

py::object Wrap(Eager value, py::handle type) {
  auto* const own = reinterpret_cast<PyTypeObject*>(type.ptr());
  if (PyType_Check(type.ptr()) == 0 || PyType_IsSubtype(own, tensor_type) == 0)
    throw py::type_error("that is no class of eager tensors");
  PyObject* object = own->tp_alloc(own, 0);
  if (object == nullptr) throw py::error_already_set();
  new (&ValueOf(object)) Eager(std::move(value));
  return py::reinterpret_steal<py::object>(object);
}

void BindEagerTensor(py::module_& module) {
  static PyGetSetDef properties[] = {
      {"shape", Shape},
      {"ndim", Rank},
      {"dtype", Type},
      {"_is_sparse", Sparse},
      {"stop_gradient", GetFlag<&EagerValue::stop_gradient>, SetFlag<&EagerValue::stop_gradient>},
      {"persistable", GetFlag<&EagerValue::persistable>, SetFlag<&EagerValue::persistable>},
      {},
  };
  static PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(New)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(Delete)},
                                {Py_tp_getset, properties},
                                {}};
  static PyType_Spec spec{"paddle.fluid._core.EagerTensor", sizeof(TensorObject), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  const auto type = py::reinterpret_borrow<py::object>(PyType_FromSpec(&spec));
  tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  module.attr("EagerTensor") = type;
  for (const auto& [name, member] : py::dict(module.attr("VarDesc").attr("VarType").attr("__members__")))
    type_objects[member.cast<DType>()] = member;
  BindMethods(type);
}

}  // namespace oarlock::python
