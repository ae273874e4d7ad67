#include <cmath>

#include "paddle/program/messages.h"

namespace oarlock {
namespace {

template <typename... Types>
bool IsOneOf(AttrType type, Types... types) {
  return ((type == types) || ...);
}

void ReadScalar(const proto::Scalar& scalar, Attribute& value) {
  OARLOCK_CHECK(scalar.type() != proto::Scalar::COMPLEX128, "complex attributes are not supported");
  if (scalar.type() == proto::Scalar::FLOAT64) {
    value.reals.push_back(scalar.r());
  } else {
    value.integers.push_back(scalar.type() == proto::Scalar::LONG ? scalar.i() : int64_t{scalar.b()});
  }
}

template <typename From, typename To>
void Append(const From& values, To* field) {
  for (const auto& value : values) field->Add(static_cast<typename To::value_type>(value));
}

}  // namespace

Attribute ReadAttribute(const proto::OpDesc::Attr& stored) {
  Attribute value;
  value.type = static_cast<AttrType>(stored.type());
  const auto assign = [](auto& list, const auto& field) { list.assign(field.begin(), field.end()); };
  switch (stored.type()) {
    case proto::INT: value.integers = {stored.i()}; break;
    case proto::LONG: value.integers = {stored.l()}; break;
    case proto::BOOLEAN: value.integers = {int64_t{stored.b()}}; break;
    case proto::BLOCK: value.integers = {stored.block_idx()}; break;
    case proto::FLOAT: value.reals = {stored.f()}; break;
    case proto::FLOAT64: value.reals = {stored.float64()}; break;
    case proto::STRING: value.strings = {stored.s()}; break;
    case proto::VAR: value.strings = {stored.var_name()}; break;
    case proto::INTS: assign(value.integers, stored.ints()); break;
    case proto::LONGS: assign(value.integers, stored.longs()); break;
    case proto::BOOLEANS: assign(value.integers, stored.bools()); break;
    case proto::BLOCKS: assign(value.integers, stored.blocks_idx()); break;
    case proto::FLOATS: assign(value.reals, stored.floats()); break;
    case proto::FLOAT64S: assign(value.reals, stored.float64s()); break;
    case proto::STRINGS: assign(value.strings, stored.strings()); break;
    case proto::VARS: assign(value.strings, stored.vars_name()); break;
    case proto::SCALAR: ReadScalar(stored.scalar(), value); break;
    case proto::SCALARS:
      for (const proto::Scalar& scalar : stored.scalars()) ReadScalar(scalar, value);
      OARLOCK_CHECK(value.integers.empty() || value.reals.empty(), "a list of scalars mixes integers and floats");
  }
  return value;
}

void WriteAttribute(const Attribute& value, proto::OpDesc::Attr& stored) {
  stored.set_type(static_cast<proto::AttrType>(value.type));
  switch (stored.type()) {
    case proto::INT: return stored.set_i(static_cast<int32_t>(value.integers.at(0)));
    case proto::LONG: return stored.set_l(value.integers.at(0));
    case proto::BOOLEAN: return stored.set_b(value.integers.at(0) != 0);
    case proto::BLOCK: return stored.set_block_idx(static_cast<int32_t>(value.integers.at(0)));
    case proto::FLOAT: return stored.set_f(static_cast<float>(value.reals.at(0)));
    case proto::FLOAT64: return stored.set_float64(value.reals.at(0));
    case proto::STRING: return stored.set_s(value.strings.at(0));
    case proto::INTS: return Append(value.integers, stored.mutable_ints());
    case proto::LONGS: return Append(value.integers, stored.mutable_longs());
    case proto::BOOLEANS: return Append(value.integers, stored.mutable_bools());
    case proto::BLOCKS: return Append(value.integers, stored.mutable_blocks_idx());
    case proto::FLOATS: return Append(value.reals, stored.mutable_floats());
    case proto::FLOAT64S: return Append(value.reals, stored.mutable_float64s());
    case proto::STRINGS: return Append(value.strings, stored.mutable_strings());
    default: Fail({"an attribute of type ", proto::AttrType_Name(stored.type()), " can be read but not set"});
  }
}

}  // namespace oarlock

namespace paddle::framework {

using oarlock::IsOneOf;

bool Attribute::IsList() const {
  return IsOneOf(type, proto::INTS, proto::LONGS, proto::BOOLEANS, proto::BLOCKS, proto::FLOATS, proto::FLOAT64S,
                 proto::STRINGS, proto::VARS, proto::SCALARS);
}

Attribute Attribute::ConvertTo(proto::AttrType wanted) const {
  if (wanted == type) return *this;
  Attribute result;
  result.type = wanted;
  const size_t count = integers.size() + reals.size() + strings.size();
  bool faithful = (result.IsList() || count == 1) && !IsOneOf(type, proto::VAR, proto::VARS);
  if (IsOneOf(wanted, proto::STRING, proto::STRINGS)) {
    result.strings = strings;
    faithful &= strings.size() == count;
  } else if (IsOneOf(wanted, proto::FLOAT, proto::FLOATS, proto::FLOAT64, proto::FLOAT64S)) {
    result.reals = reals;
    result.reals.insert(result.reals.end(), integers.begin(), integers.end());
    faithful &= strings.empty();
  } else {
    result.integers = integers;
    for (const double real : reals) {
      faithful &= real == std::trunc(real) && std::abs(real) < 0x1p63;
      if (faithful) result.integers.push_back(static_cast<int64_t>(real));
    }
    for (const int64_t integer : result.integers) {
      faithful &= IsOneOf(wanted, proto::LONG, proto::LONGS) || integer == static_cast<int32_t>(integer);
    }
    faithful &= strings.empty();
  }
  const auto name = [](proto::AttrType of) { return oarlock::proto::AttrType_Name(static_cast<int>(of)); };
  OARLOCK_CHECK(faithful, "this value of type ", name(type), " cannot stand for one of type ", name(wanted));
  return result;
}

template <typename T>
T Attribute::As() const {
  const Attribute same = ConvertTo(Attribute(T{}).type);
  const auto all = [&]<typename Element>(std::type_identity<Element>) -> std::vector<Element> {
    if constexpr (std::is_integral_v<Element>) return {same.integers.begin(), same.integers.end()};
    else if constexpr (std::is_floating_point_v<Element>) return {same.reals.begin(), same.reals.end()};
    else return same.strings;
  };
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return all(std::type_identity<T>()).at(0);
  } else {
    return all(std::type_identity<typename T::value_type>());
  }
}

template bool Attribute::As() const;
template int Attribute::As() const;
template int64_t Attribute::As() const;
template float Attribute::As() const;
template double Attribute::As() const;
template std::string Attribute::As() const;
template std::vector<bool> Attribute::As() const;
template std::vector<int> Attribute::As() const;
template std::vector<int64_t> Attribute::As() const;
template std::vector<float> Attribute::As() const;
template std::vector<double> Attribute::As() const;
template std::vector<std::string> Attribute::As() const;

}  // namespace paddle::framework
