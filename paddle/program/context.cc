#include "paddle/program/context.h"

#include "paddle/core/convert.h"

namespace oarlock {

const TensorArray& Context::Array(Input input) const {
  static const TensorArray empty;
  return Var(input).IsInitialized() ? Var(input).Get<TensorArray>() : empty;
}

int64_t Context::Integer(Input input) const {
  CheckOneElement(input);
  return building() ? kUnknown : IntegerIn(device().OnHost((*this)[input]));
}

std::vector<int64_t> Context::Integers(Input input) const {
  constexpr int64_t kMostUnknown = 1 << 16;
  std::vector<int64_t> values;
  for (int i = 0; i < input.count; ++i) {
    const Tensor& tensor = (*this)[input[i]];
    const size_t begin = values.size();
    const int64_t count = Extent(tensor.dims());
    if (building()) {
      values.resize(begin + std::clamp<int64_t>(count, 1, kMostUnknown), kUnknown);
    } else if (const void* host = device().OnHost(tensor).raw(); tensor.type() == DType::INT64) {
      values.insert(values.end(), static_cast<const int64_t*>(host), static_cast<const int64_t*>(host) + count);
    } else {
      values.resize(begin + count);
      Convert(host, tensor.type(), values.data() + begin, DType::INT64, count);
    }
  }
  return values;
}

const std::vector<size_t>& Context::Sequences(Input input) const {
  const Tensor& tensor = (*this)[input];
  OARLOCK_CHECK(tensor.NumLevels() > 0, SlotName(input), " (", op_.inputs()[input.first].variable,
                ") has no LoD, so no sequences; feed a LoDTensor that has their lengths");
  const auto end = static_cast<int64_t>(tensor.lod().back().back());
  const int64_t rows = tensor.dims().size() > 0 ? tensor.dims()[0] : kUnknown;
  // Paddle marks an empty result by one row that is in no sequence.
  OARLOCK_CHECK(end == rows || (end == 0 && rows == 1), "the sequences of ", SlotName(input), " end at row ", end,
                " but it has the shape ", tensor.dims());
  return tensor.lod().back();
}

void Context::CheckTypes() const {
  for (int i = 0; i < std::ssize(op_.inputs()); ++i) {
    const Operand& operand = op_.inputs()[i];
    if (operand.types == 0) continue;
    const DType type = TypeOf(Var(Input{i, 1}));
    OARLOCK_CHECK(Contains(operand.types, type), operand.slot, " must be ", TypeNames(operand.types), ", not ", type);
  }
}

void Context::CheckShape(Input input, const DDim& expected) const {
  OARLOCK_CHECK(!input || Agree((*this)[input].dims(), expected), SlotName(input), " must have the shape ", expected,
                ", not ", (*this)[input].dims());
}

}  // namespace oarlock
