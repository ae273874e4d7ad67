// Between Python values and attributes.
#include <set>

#include "paddle/pybind/bindings.h"

namespace oarlock::python {
namespace {

// Adds one Python value to the attribute's lists, and returns its type.
AttrType AppendValue(py::handle value, Attribute& attribute) {
  if (py::isinstance<py::str>(value) || py::isinstance<py::bytes>(value)) {
    attribute.strings.push_back(value.cast<std::string>());
    return AttrType::STRING;
  }
  if (py::isinstance<py::float_>(value)) {
    attribute.reals.push_back(value.cast<double>());
    return AttrType::FLOAT64;
  }
  if (py::isinstance<BlockDesc>(value)) {
    attribute.integers.push_back(value.cast<const BlockDesc&>().ID());
    return AttrType::BLOCK;
  }
  if (py::hasattr(value, "dtype") && py::hasattr(value, "item")) return AppendValue(value.attr("item")(), attribute);
  OARLOCK_CHECK(py::hasattr(value, "__index__"), "an attribute cannot be ",
                py::repr(py::type::of(value)).cast<std::string>());
  const int64_t integer = attribute.integers.emplace_back(value.attr("__index__")().cast<int64_t>());
  if (py::isinstance<py::bool_>(value)) return AttrType::BOOLEAN;
  return integer == static_cast<int32_t>(integer) ? AttrType::INT : AttrType::LONG;
}

}  // namespace

Attribute ToAttribute(py::object value) {
  if (py::isinstance<py::array>(value)) value = value.attr("tolist")();
  Attribute attribute;
  if (!py::isinstance<py::sequence>(value) || py::isinstance<py::str>(value) || py::isinstance<py::bytes>(value)) {
    attribute.type = AppendValue(value, attribute);
    return attribute;
  }
  std::set<AttrType> types;
  for (const py::handle item : value) {
    types.insert(AppendValue(item, attribute));
    // One float makes floats of all.
    if (attribute.reals.empty()) continue;
    const auto before = attribute.reals.end() - (attribute.type == AttrType::FLOAT64S ? 0 : 1);
    attribute.reals.insert(before, attribute.integers.begin(), attribute.integers.end());
    attribute.integers.clear();
    attribute.type = AttrType::FLOAT64S;
  }
  OARLOCK_CHECK(!types.contains(AttrType::STRING) || types.size() == 1, "a list attribute mixes strings and numbers");
  if (types.contains(AttrType::STRING)) attribute.type = AttrType::STRINGS;
  if (types == std::set{AttrType::BOOLEAN}) attribute.type = AttrType::BOOLEANS;
  if (types.contains(AttrType::BLOCK)) attribute.type = AttrType::BLOCKS;
  if (types.contains(AttrType::LONG) && attribute.reals.empty()) attribute.type = AttrType::LONGS;
  return attribute;
}

py::object FromAttribute(const Attribute& attribute) {
  py::list values;
  const bool truths = attribute.type == AttrType::BOOLEAN || attribute.type == AttrType::BOOLEANS;
  for (const int64_t integer : attribute.integers) truths ? values.append(integer != 0) : values.append(integer);
  for (const double real : attribute.reals) values.append(real);
  for (const std::string& text : attribute.strings) values.append(text);
  return attribute.IsList() ? py::object(values) : py::object(values[0]);
}

}  // namespace oarlock::python
