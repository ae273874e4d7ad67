#include "paddle/fluid/framework/executor.h"

#include "paddle/ops/control/host_function.h"
#include "paddle/pybind/eager_tensor.h"
#include "paddle/runtime/plan_cache.h"

PYBIND11_MAKE_OPAQUE(oarlock::TensorArray)

namespace oarlock::python {
namespace {

using paddle::framework::Executor;

py::handle one_element_class;

std::string_view NameOf(py::handle object, std::vector<py::object>& held) {
  static const py::handle attribute = PyUnicode_InternFromString("_name");
  held.push_back(py::isinstance<py::str>(object) ? py::reinterpret_borrow<py::object>(object)
                                                 : py::getattr(object, attribute, py::none()));
  if (!py::isinstance<py::str>(held.back())) {
    throw py::type_error("feeds and fetches are named by a Variable or a string, not by " +
                         py::repr(object).cast<std::string>());
  }
  return held.back().cast<std::string_view>();
}

void Feed(std::string_view name, py::object& value, Variable& slot) {
  if (!py::isinstance<py::array>(value)) {
    if (const Eager* eager = EagerOf(value)) return void(slot = (*eager)->value);
    if (py::isinstance<Tensor>(value)) return void(*slot.GetMutable<Tensor>() = value.cast<const Tensor&>());
    if (py::isinstance<SelectedRows>(value))
      return void(*slot.GetMutable<SelectedRows>() = value.cast<const SelectedRows&>());
    if (py::isinstance<TensorArray>(value))
      return void(*slot.GetMutable<TensorArray>() = value.cast<const TensorArray&>());
  }
  try {
    const py::array array = AsDense(value);
    Tensor& tensor = *slot.GetMutable<Tensor>();
    tensor.Resize(DimsOf(array)).set_type(TypeOf(array));
    Borrow(tensor, array.data(), array.nbytes());
    value = array;
  } catch (const std::exception& error) {
    Fail({"the feed ", name, " is no array of numbers: ", error.what()});
  }
}

// The rows of a column have one element each, and scripts treat them as numbers too.
bool IsColumn(const Tensor& tensor) {
  return tensor.dims().size() == 0 || tensor.dims()[tensor.dims().size() - 1] == 1;
}

py::array ToNumpy(const Tensor& tensor) {
  return CopyToNumpy(tensor.raw(), tensor.type(), tensor.dims(), IsColumn(tensor) ? one_element_class : py::handle());
}

py::object NumpyResult(const PlanCache::Lease& session, size_t i) {
  constexpr size_t kLargestCopy = 1 << 16;
  const Variable& result = session->Result(i);
  if (result.IsType<Tensor>()) {
    const auto& tensor = result.Get<Tensor>();
    if (Bytes(tensor) <= kLargestCopy || IsColumn(tensor)) return ToNumpy(tensor);
    return ViewAsNumpy(session->TakeResult(i).Get<Tensor>());
  }
  if (result.IsType<SelectedRows>()) {
    const auto& rows = result.Get<SelectedRows>();
    const py::module_ numpy = py::module_::import("numpy");
    py::object dense =
        numpy.attr("zeros")(paddle::framework::vectorize(rows.GetCompleteDims()), NumpyType(rows.value().type()));
    numpy.attr("add").attr("at")(dense, py::array_t<int64_t>(std::ssize(rows.rows()), rows.rows().data()),
                                 ToNumpy(rows.value()));
    return dense;
  }
  py::list entries;
  for (const Tensor& entry : result.Get<TensorArray>())
    entries.append(entry.IsInitialized() ? py::object(ToNumpy(entry)) : py::none());
  return entries;
}

py::object TensorResult(Variable result) {
  if (result.IsType<Tensor>()) return py::cast(std::move(*result.GetMutable<Tensor>()));
  if (result.IsType<SelectedRows>()) return py::cast(std::move(*result.GetMutable<SelectedRows>()));
  return py::cast(std::move(*result.GetMutable<TensorArray>()));
}

py::list Run(Executor& executor, const ProgramDesc& program, Scope& scope, const py::dict& feeds,
             const py::list& fetches, bool as_numpy) {
  // The feeds' values come first. They and the names must outlive the run, whatever other threads do to the lists.
  std::vector<py::object> held;
  std::vector<std::string_view> names;
  const size_t fed = feeds.size();
  held.reserve(2 * fed + fetches.size());
  names.reserve(fed + fetches.size());
  for (const auto& [name, value] : feeds) held.push_back(py::reinterpret_borrow<py::object>(value));
  for (const auto& [name, value] : feeds) names.push_back(NameOf(name, held));
  for (const py::handle fetch : fetches) names.push_back(NameOf(fetch, held));

  const std::span<const std::string_view> all(names);
  const PlanCache::Lease session(executor.plans(), program, {0, all.first(fed), all.subspan(fed)});
  for (size_t i = 0; i < fed; ++i) {
    if (Variable* slot = session->FeedSlot(i)) Feed(names[i], held[i], *slot);
  }
  session->Load(scope, program.own_weights().get());
  ExecuteUnlocked(*session.operator->());
  session->Store(scope);

  py::list results(names.size() - fed);
  for (size_t i = 0; i < names.size() - fed; ++i) {
    results[i] = as_numpy ? NumpyResult(session, i) : TensorResult(session->TakeResult(i));
  }
  return results;
}

}  // namespace

void ExecuteUnlocked(Session& session) {
  const py::gil_scoped_release unlocked;
  session.Execute([] {
    const py::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
}

void BindExecutor(py::module_& module) {
  py::class_<Executor>(module, "Executor")
      .def(py::init<const Place&>())
      .def("run", &Run)
      .def("close", &Executor::Close);
  module.def("register_host_function", [](py::function function) {
    return RegisterHostFunction([kept = function.release()](const std::vector<Tensor>& arguments) {
      const py::gil_scoped_acquire locked;
      py::list given;
      for (const Tensor& argument : arguments) given.append(Tensor(argument));
      std::vector<Tensor> results;
      for (const py::handle result : py::list(kept(given))) results.push_back(result.cast<Tensor>());
      return results;
    });
  });
  module.def("set_one_element_class", [](py::object subclass) { one_element_class = subclass.release(); });
}

}  // namespace oarlock::python
