// Tensors, variables and scopes.
#include <sstream>

#include "paddle/core/lod.h"
#include "paddle/pybind/bindings.h"

PYBIND11_MAKE_OPAQUE(oarlock::TensorArray)

namespace oarlock::python {
namespace {

constexpr auto kPart = py::return_value_policy::reference_internal;

int64_t Rows(const Tensor& tensor) {
  return tensor.IsInitialized() && tensor.dims().size() > 0 ? tensor.dims()[0] : -1;
}

void SetLoD(Tensor& tensor, LoD lod) {
  const std::string fault = LoDFault(lod, Rows(tensor));
  OARLOCK_CHECK(fault.empty(), "the LoD ", lod, " does not fit the tensor: ", fault);
  tensor.set_lod(std::move(lod));
}

// New storage, since a run on another thread may be reading the old.
void Set(Tensor& tensor, py::handle values, const Place& place, bool /*zero_copy*/) {
  const py::array array = AsDense(values);
  Tensor view;
  view.Resize(DimsOf(array)).set_type(TypeOf(array));
  Borrow(view, array.data(), array.nbytes());
  paddle::framework::TensorCopySync(view, place, &tensor);
}

void BindTensor(py::module_& module) {
  using paddle::framework::ConvertToLengthBasedLoD;
  using paddle::framework::ConvertToOffsetBasedLoD;
  const auto shape = [](const Tensor& tensor) { return paddle::framework::vectorize(tensor.dims()); };
  py::class_<Tensor>(module, "LoDTensor", "A tensor, with the offsets of the sequences that its rows form.")
      .def(py::init())
      .def(py::init([](const LoD& lengths) {
        Tensor tensor;
        SetLoD(tensor, ConvertToOffsetBasedLoD(lengths));
        return tensor;
      }))
      .def("set", &Set, py::arg("array"), py::arg("place"), py::arg("zero_copy") = false)
      .def(
          "__array__",
          [](const Tensor& tensor, const py::object& type, std::optional<bool> copy) {
            OARLOCK_CHECK(HoldsElements(tensor),
                          "the tensor has no elements; set it, or run the startup program, first");
            const py::array array = copy == true && is_cpu_place(tensor.place())
                                        ? CopyToNumpy(tensor.raw(), tensor.type(), tensor.dims())
                                        : ViewAsNumpy(tensor);
            return type.is_none() ? py::object(array) : array.attr("astype")(type, py::arg("copy") = false);
          },
          py::arg("dtype") = py::none(), py::arg("copy") = py::none())
      .def("shape", shape)
      .def("_get_dims", shape)
      .def("_dtype", &Tensor::type)
      .def("_place", &Tensor::place)
      .def("_is_initialized", &Tensor::IsInitialized)
      .def("_clear", &Tensor::clear)
      .def("_share_data_with", [](Tensor& self, const Tensor& other) { self.ShareDataWith(other); })
      .def("lod", &Tensor::lod)
      .def("set_lod", &SetLoD, py::arg("lod"))
      .def("recursive_sequence_lengths", [](const Tensor& tensor) { return ConvertToLengthBasedLoD(tensor.lod()); })
      .def(
          "set_recursive_sequence_lengths",
          [](Tensor& tensor, const LoD& lengths) { SetLoD(tensor, ConvertToOffsetBasedLoD(lengths)); },
          py::arg("recursive_sequence_lengths"))
      .def("has_valid_recursive_sequence_lengths",
           [](const Tensor& tensor) { return LoDFault(tensor.lod(), Rows(tensor)).empty(); })
      .def("__str__", [](const Tensor& tensor) { return (std::ostringstream() << tensor).str(); });

  // Entries are handed out as copies, which share the elements: a reference would dangle when the array grows.
  py::class_<TensorArray>(module, "LoDTensorArray", "A list of LoDTensors.")
      .def(py::init())
      .def("__len__", &TensorArray::size)
      .def("__getitem__", [](const TensorArray& array, int64_t i) { return array.at(i < 0 ? i + array.size() : i); })
      .def("__setitem__", [](TensorArray& array, size_t i, const Tensor& tensor) { array.at(i) = tensor; })
      .def("append", [](TensorArray& array, const Tensor& tensor) { array.push_back(tensor); });

  py::class_<SelectedRows>(module, "SelectedRows",
                           "Some rows of a tensor that is otherwise zero, as in a sparse gradient.")
      .def("rows", &SelectedRows::rows)
      .def("height", &SelectedRows::height)
      .def("get_tensor", [](const SelectedRows& rows) { return rows.value(); });
}

}  // namespace

void BindValues(py::module_& module) {
  BindTensor(module);

  py::class_<Variable, std::shared_ptr<Variable>>(module, "Variable", "The value that a name has in a scope.")
      .def("get_tensor", &Variable::GetMutable<Tensor>, kPart)
      .def("get_lod_tensor_array", &Variable::GetMutable<TensorArray>, kPart)
      .def("get_selected_rows", &Variable::Get<SelectedRows>, kPart);

  py::class_<Scope, std::shared_ptr<Scope>>(module, "Scope",
                                            "Variables by name. A name that it lacks is looked up in its parent.")
      .def(py::init())
      .def("var", &Scope::SharedVar, py::arg("name"))
      .def(
          "find_var", [](const Scope& scope, const std::string& name) { return scope.FindShared(name); },
          py::arg("name"))
      .def("_adopt", &Scope::Adopt, py::arg(), py::arg().none(false))
      .def("erase", &Scope::EraseVars, py::arg("names"))
      .def("local_var_names", &Scope::LocalVarNames)
      .def("new_scope", &Scope::NewSharedScope, py::keep_alive<0, 1>())
      .def("drop_kids", &Scope::DropKids);
}

}  // namespace oarlock::python
