#include "paddle/core/error.h"

#include <array>
#include <charconv>

namespace oarlock {
namespace {

template <typename Items, typename Format>
std::string List(const Items& items, Format format) {
  constexpr int kShown = 16;
  std::string text;
  int count = 0;
  for (const auto& item : items) {
    if (count++ == kShown) return "[" + text + ", ..., " + format(*(items.end() - 1)) + "]";
    text += (text.empty() ? "" : ", ") + format(item);
  }
  return "[" + text + "]";
}

template <typename Items>
std::string Numbers(const Items& items) {
  return List(items, [](auto number) { return std::to_string(number); });
}

std::string Describe(const Variable& variable) {
  if (variable.IsType<Tensor>()) return Join({variable.Get<Tensor>()});
  if (variable.IsType<TensorArray>()) return Join({"an array of ", variable.Get<TensorArray>().size(), " tensors"});
  if (variable.IsType<RankTable>()) {
    return Join({"a rank table of ", variable.Get<RankTable>().items().size(), " sequences"});
  }
  if (variable.IsType<SelectedRows>()) return Join({"selected rows, ", variable.Get<SelectedRows>().value()});
  return "no value";
}

std::string Describe(const Tensor& tensor) {
  std::string text = Join({tensor.type(), " ", tensor.dims()});
  if (tensor.NumLevels() == 0) return text;
  // While a program is being built the levels are there, but empty.
  return text + (tensor.lod()[0].empty() ? Join({", LoD level ", tensor.NumLevels()}) : Join({", LoD ", tensor.lod()}));
}

}  // namespace

std::string Text::ToString() const {
  switch (kind_) {
    case kString: return {static_cast<const char*>(pointer_), static_cast<size_t>(integer_)};
    case kInteger: return std::to_string(integer_);
    case kReal: {
      std::array<char, 32> digits{};
      return {digits.data(), std::to_chars(digits.begin(), digits.end(), *static_cast<const double*>(pointer_)).ptr};
    }
    case kType: return TypeName(static_cast<DType>(integer_));
    case kDims: return Numbers(*static_cast<const DDim*>(pointer_));
    case kLoD: return List(*static_cast<const LoD*>(pointer_), Numbers<std::vector<size_t>>);
    case kTensor: return Describe(*static_cast<const Tensor*>(pointer_));
    case kVariable: return Describe(*static_cast<const Variable*>(pointer_));
    case kNames: break;
  }
  std::string text;
  for (const auto& name : *static_cast<const std::vector<std::string>*>(pointer_)) {
    text += (text.empty() ? "" : ", ") + name;
  }
  return text;
}

std::string Join(std::initializer_list<Text> parts) {
  std::string text;
  for (const Text& part : parts) text += part.ToString();
  return text;
}

void Fail(std::initializer_list<Text> parts, ErrorCode code) { throw EnforceNotMet(Join(parts), code); }

}  // namespace oarlock
