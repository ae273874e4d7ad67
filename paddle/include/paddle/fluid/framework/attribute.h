#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace paddle {
namespace framework {
namespace proto {

// Numbered as in saved programs.
enum AttrType : int {
  INT = 0,
  FLOAT = 1,
  STRING = 2,
  INTS = 3,
  FLOATS = 4,
  STRINGS = 5,
  BOOLEAN = 6,
  BOOLEANS = 7,
  BLOCK = 8,
  LONG = 9,
  BLOCKS = 10,
  LONGS = 11,
  FLOAT64S = 12,
  VAR = 13,
  VARS = 14,
  FLOAT64 = 15,
  SCALAR = 16,
  SCALARS = 17,
};

}  // namespace proto

// The value of an op's attribute. One of the three lists holds it; a single value is a list of one.
struct Attribute {
  Attribute() = default;
  Attribute(bool value) : type(proto::BOOLEAN), integers{value} {}
  Attribute(int value) : type(proto::INT), integers{value} {}
  Attribute(int64_t value) : type(proto::LONG), integers{value} {}
  Attribute(float value) : type(proto::FLOAT), reals{value} {}
  Attribute(double value) : type(proto::FLOAT64), reals{value} {}
  Attribute(const char* value) : type(proto::STRING), strings{value} {}
  Attribute(const std::string& value) : type(proto::STRING), strings{value} {}
  Attribute(const std::vector<bool>& values) : type(proto::BOOLEANS), integers(values.begin(), values.end()) {}
  Attribute(const std::vector<int>& values) : integers(values.begin(), values.end()) {}
  Attribute(const std::vector<int64_t>& values) : type(proto::LONGS), integers(values) {}
  Attribute(const std::vector<float>& values) : type(proto::FLOATS), reals(values.begin(), values.end()) {}
  Attribute(const std::vector<double>& values) : type(proto::FLOAT64S), reals(values) {}
  Attribute(const std::vector<std::string>& values) : type(proto::STRINGS), strings(values) {}

  bool IsList() const;

  // The same value as another type, since programs of different years store one attribute in different ways.
  // Throws if that would change the value.
  Attribute ConvertTo(proto::AttrType wanted) const;

  // T is any type that a constructor takes by value or reference.
  template <typename T>
  T As() const;

  proto::AttrType type = proto::INTS;
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::vector<std::string> strings;
};

}  // namespace framework
}  // namespace paddle
