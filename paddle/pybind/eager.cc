// Calling ops and traced programs on eager tensors, and the backward pass.
#include <unordered_map>

#include "paddle/core/small_list.h"
#include "paddle/ops/sources/random.h"
#include "paddle/pybind/eager_tensor.h"
#include "paddle/runtime/tape.h"

namespace oarlock::python {
namespace {

bool IsList(py::handle value) { return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()); }

std::span<PyObject* const> Items(py::handle list) {
  return {PySequence_Fast_ITEMS(list.ptr()), static_cast<size_t>(PySequence_Fast_GET_SIZE(list.ptr()))};
}

template <typename T>
void AppendBytes(std::string& key, char tag, const T& value) {
  key += tag;
  key.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

// Equal keys mean equal attributes.
void AppendKey(std::string& key, py::handle value) {
  PyObject* object = value.ptr();
  if (PyUnicode_Check(object)) {
    const auto text = value.cast<std::string_view>();
    AppendBytes(key, 's', text.size());
    key += text;
  } else if (PyFloat_Check(object)) {
    AppendBytes(key, 'f', PyFloat_AS_DOUBLE(object));
  } else if (PyLong_Check(object)) {
    AppendBytes(key, 'i', value.cast<int64_t>());
  } else if (IsList(value)) {
    AppendBytes(key, 'l', Items(value).size());
    for (PyObject* item : Items(value)) AppendKey(key, item);
  } else if (py::isinstance<DType>(value)) {
    AppendBytes(key, 'i', int64_t{value.cast<DType>()});
  } else {
    const Attribute attribute = ToAttribute(py::reinterpret_borrow<py::object>(value));
    AppendKey(key, py::make_tuple(attribute.integers, attribute.reals, attribute.strings));
  }
}

// `outputs` maps each slot to None, for one result, or to the length of a list of them.
std::shared_ptr<EagerFunction> MakeFunction(const std::string& type, const SlotCounts& inputs, const py::dict& outputs,
                                            const py::dict& attrs) {
  SlotCounts results;
  for (const auto& [slot, count] : outputs)
    results.emplace_back(slot.cast<std::string>(), count.is_none() ? 1 : count.cast<int>());
  std::map<std::string, Attribute> values;
  for (const auto& [name, value] : attrs) {
    if (!value.is_none()) values[name.cast<std::string>()] = ToAttribute(py::reinterpret_borrow<py::object>(value));
  }
  return FunctionOfOp(type, inputs, results, values);
}

// Results are of the class that `first`, a tensor or a class of them, names in `_result_class`.
class Wrapper {
 public:
  explicit Wrapper(py::handle first) {
    static const py::handle result_class = PyUnicode_InternFromString("_result_class");
    static const py::handle keeps = PyUnicode_InternFromString("_is_fluid");
    type_ = py::getattr(first, result_class);
    keeps_ = py::getattr(type_, keeps).ptr() == Py_True;
  }

  py::object operator()(Eager& value) const {
    if (keeps_ && !value->stop_gradient) KeepGradient(value);
    return Wrap(std::move(value), type_);
  }

  py::list All(std::span<Eager> values) const {
    py::list list(values.size());
    for (size_t i = 0; i < values.size(); ++i) list[i] = (*this)(values[i]);
    return list;
  }

 private:
  py::object type_;
  bool keeps_;
};

py::object NotImplemented() { return py::reinterpret_borrow<py::object>(Py_NotImplemented); }

// A list with an entry for each output slot. NotImplemented if an operand is not eager or, unless `forced`, if there
// are no operands but parameters: then the mode decides.
py::object RunOp(const py::str& type, const py::dict& inputs, const py::dict& attrs, const py::dict& outputs,
                 py::handle model, bool forced) {
  constexpr size_t kMostFunctions = 4096;  // A number that changes with every call must not fill the memory.
  constexpr size_t kLongestKey = 1024;
  static auto* const functions = new std::unordered_map<std::string, std::shared_ptr<EagerFunction>>;
  std::string key;
  key.reserve(160);
  Eagers operands;
  AppendKey(key, type);
  for (auto [slot, value] : inputs) {
    if (value.is_none()) continue;
    PyObject* const single = value.ptr();
    const auto items = IsList(value) ? Items(value) : std::span(&single, 1);
    AppendKey(key, slot);
    AppendBytes(key, 'n', items.size());
    for (PyObject* item : items) {
      const Eager* operand = EagerOf(item);
      if (operand == nullptr) return NotImplemented();
      if (model.is_none()) model = item;
      forced |= !operands.emplace_back(*operand)->persistable;
    }
  }
  if (!forced) return NotImplemented();
  for (const py::dict* named : {&attrs, &outputs}) {
    key += '|';
    for (const auto& [name, value] : *named) {
      AppendKey(key, name);
      value.is_none() ? void(key += '-') : AppendKey(key, value);
    }
  }

  const auto known = functions->find(key);
  std::shared_ptr<EagerFunction> function = known != functions->end() ? known->second : nullptr;
  if (!function) {
    SlotCounts slots;
    for (const auto& [slot, value] : inputs) {
      if (!value.is_none()) slots.emplace_back(slot.cast<std::string>(), IsList(value) ? Items(value).size() : 1);
    }
    function = MakeFunction(type, slots, outputs, attrs);
    if (functions->size() == kMostFunctions) functions->clear();
    if (key.size() <= kLongestKey) functions->emplace(std::move(key), function);
  }
  Eagers results = function->Call(operands);

  const Wrapper wrap(model);
  py::list slots(outputs.size());
  size_t slot = 0;
  Eager* next = results.data();
  for (const auto& [name, count] : outputs) {
    const size_t length = count.is_none() ? 1 : count.cast<size_t>();
    slots[slot++] = count.is_none() ? wrap(*next) : wrap.All({next, length});
    next += length;
  }
  return slots;
}

// A plain CPython function of tensors, since these are the calls in which dispatch counts most.
py::object AsCallable(std::shared_ptr<EagerFunction> function, py::object model, bool single) {
  struct Bound {
    std::shared_ptr<EagerFunction> function;
    py::object model;
    bool single;
    std::optional<Wrapper> wrap;  // For `model`, from the first call on.
  };
  static constexpr auto kCall = +[](PyObject* self, PyObject* const* arguments, Py_ssize_t count) -> PyObject* {
    try {
      auto& bound = *static_cast<Bound*>(PyCapsule_GetPointer(self, nullptr));
      Eagers operands(count);
      for (Py_ssize_t i = 0; i < count; ++i) {
        const Eager* operand = EagerOf(arguments[i]);
        if (operand == nullptr) return NotImplemented().release().ptr();
        operands[i] = *operand;
      }
      Eagers results = bound.function->Call(operands);
      const bool follows_operand = bound.model.is_none() && count > 0;
      if (follows_operand || !bound.wrap) bound.wrap.emplace(follows_operand ? arguments[0] : bound.model.ptr());
      const Wrapper wrap = *bound.wrap;
      return (bound.single ? wrap(results[0]) : wrap.All(results)).release().ptr();
    } catch (...) {
      py::detail::try_translate_exceptions();
      return nullptr;
    }
  };
  static PyMethodDef definition{"eager_function", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(kCall)),
                                METH_FASTCALL};
  const py::capsule bound(new Bound{std::move(function), std::move(model), single},
                          [](void* own) { delete static_cast<Bound*>(own); });
  return py::reinterpret_steal<py::object>(PyCFunction_New(&definition, bound.ptr()));
}

Eagers EagersOf(const py::list& list, bool may_be_none = false) {
  Eagers values;
  for (const py::handle item : list) values.push_back(may_be_none && item.is_none() ? nullptr : CheckedEager(item));
  return values;
}

}  // namespace

void BindEager(py::module_& module) {
  BindEagerTensor(module);
  module.def("run_op", &RunOp);
  module.def("function_of_op", [](const std::string& type, const SlotCounts& inputs, const py::dict& attrs,
                                  const py::dict& outputs, py::object model) {
    const bool single = outputs.size() == 1 && outputs.begin()->second.is_none();
    return AsCallable(MakeFunction(type, inputs, outputs, attrs), std::move(model), single);
  });
  module.def("function_of_program",
             [](const ProgramDesc& program, const std::vector<std::string>& inputs,
                const std::vector<std::string>& outputs, std::set<std::string> stopped, py::object model) {
               auto function = std::make_shared<EagerFunction>(std::make_unique<ProgramDesc>(program), inputs, outputs,
                                                               EagerFunction::kDeclared, ExecuteUnlocked);
               function->StopGradients(std::move(stopped));
               return AsCallable(std::move(function), std::move(model), false);
             });
  module.def("backward", [](const py::list& roots, const py::list& seeds, bool retain_graph, bool leaves_early) {
    oarlock::Backward(EagersOf(roots), EagersOf(seeds, true), {retain_graph, false, leaves_early});
  });
  module.def("gradients", [](const py::list& roots, const py::list& seeds, const py::list& sources,
                             const py::list& stopped, bool retain_graph, bool create_graph) {
    Eagers found = Gradients(EagersOf(roots), EagersOf(seeds, true), EagersOf(sources), EagersOf(stopped),
                             {retain_graph, create_graph});
    py::list results;
    for (size_t i = 0; i < found.size(); ++i)
      results.append(found[i] ? Wrapper(py::object(sources[i]))(found[i]) : py::none());
    return results;
  });
  // None for a tensor that has no gradient or stops it. They may be sparse.
  module.def("gradients_of", [](const py::list& tensors) {
    py::list gradients;
    for (const py::handle tensor : tensors) {
      const Eager& value = CheckedEager(tensor);
      Eager gradient = value->stop_gradient ? nullptr : GradientOf(value, true);
      gradients.append(gradient ? Wrapper(tensor)(gradient) : py::none());
    }
    return gradients;
  });
  module.def("clear_gradients", [](const py::list& tensors, bool to_zero) {
    for (const py::handle tensor : tensors) ClearGradient(*CheckedEager(tensor), to_zero);
  });
  // `backward` takes a list with a gradient or None for each output, and returns one for the inputs.
  module.def("record_custom", [](const py::list& inputs, const py::list& outputs, const py::function& backward,
                                 const py::object& type) {
    RecordCustom(EagersOf(inputs), EagersOf(outputs),
                 [backward, type, taken = outputs.size(), given = inputs.size()](const Eagers& gradients) {
                   py::list arguments(taken);
                   for (size_t i = 0; i < taken; ++i)
                     arguments[i] = i < gradients.size() && gradients[i] ? Wrap(gradients[i], type) : py::none();
                   Eagers results = EagersOf(backward(arguments), true);
                   results.resize(given);
                   return results;
                 });
  });
  module.def("gradients_enabled", [] { return GradientsEnabled(); });
  module.def("enable_gradients", [](bool enabled) { return std::exchange(GradientsEnabled(), enabled); });
  module.def("free_idle_memory", &FreeIdleEagerMemory);
  module.def("seed_unseeded_ops", &SeedUnseededOps);
}

}  // namespace oarlock::python
