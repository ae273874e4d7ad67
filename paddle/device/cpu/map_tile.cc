#include "paddle/device/cpu/map_tile.h"

#include <utility>

#include "paddle/core/convert.h"
#include "paddle/core/error.h"
#include "paddle/core/small_list.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/division.h"
#include "paddle/device/cpu/rows.h"
#include "paddle/device/cpu/truths.h"

namespace oarlock::cpu {
namespace {

// An input's place in each axis of the output, innermost first, with neighbours that step alike merged.
struct Walk {
  Walk(const Map::Input& input, const DDim& dims) {
    const DDim& own = input.tensor->dims();
    int64_t dense = 1;
    for (int axis = dims.size() - 1; axis >= 0; --axis) {
      if (dims[axis] == 1) continue;
      const int own_axis = axis - input.axis;
      const bool moves = own_axis >= 0 && own_axis < own.size() && own[own_axis] != 1;
      if (rank > 0 && moves == (strides[rank - 1] != 0)) {
        sizes[rank - 1] *= dims[axis];
      } else {
        sizes[rank] = dims[axis];
        strides[rank++] = moves ? dense : 0;
      }
      if (moves) dense *= dims[axis];
    }
    for (; rank < 2; ++rank) {
      sizes[rank] = 1;
      strides[rank] = 0;
    }
  }

  int rank = 0;
  int64_t sizes[DDim::kMaxRank];
  int64_t strides[DDim::kMaxRank];
};

// Returns the elements in the input's own type.
const void* Expand(const Map::Input& input, const DDim& dims, int64_t begin, int64_t count, char* buffer) {
  const Walk walk(input, dims);
  const auto size = static_cast<int64_t>(SizeOfType(input.tensor->type()));
  for (int64_t done = 0; done < count;) {
    int64_t index[DDim::kMaxRank] = {};
    int64_t offset = 0;
    int64_t rest = begin + done;
    for (int axis = 0; rest != 0 && axis < walk.rank; ++axis) {
      index[axis] = rest % walk.sizes[axis];
      rest /= walk.sizes[axis];
      offset += index[axis] * walk.strides[axis];
    }
    const char* from = static_cast<const char*>(input.tensor->raw()) + offset * size;
    const int64_t run = std::min(walk.sizes[0] - index[0], count - done);
    if (run == count && walk.strides[0] != 0) return from;
    // Whole runs go together, as far as the next axis reaches.
    const int64_t rows = run < walk.sizes[0] ? 1 : std::min(walk.sizes[1] - index[1], (count - done) / run);
    if (walk.strides[0] != 0) {
      CopyRows({from, buffer + done * size, run * size, rows, 0, run * size});
    } else {
      RepeatElements(from, size, rows, run, buffer + done * size);
    }
    done += run * rows;
  }
  return buffer;
}

void CheckDivisor(Code code, int64_t divisor) {
  OARLOCK_CHECK((code != Code::kDivide && code != Code::kModulo) || divisor != 0, "an integer is divided by zero");
}

template <typename T, Code code>
void Loop(const T* a, const T* b, const T* c, T* result, int64_t count) {
  int64_t i = 0;
  if constexpr (std::is_same_v<T, float> && code == Code::kModulo) i = FloatRemainders(a, b, result, count);
  if constexpr (std::is_integral_v<T> && (code == Code::kDivide || code == Code::kModulo)) {
    i = DivideIntegers(a, b, result, count, code == Code::kModulo);
  }
  for (; i < count; ++i) {
    if constexpr (std::is_integral_v<T>) CheckDivisor(code, b[i]);
    result[i] = Evaluate(code, a[i], b[i], c[i]);
  }
}

template <typename T, size_t... codes>
constexpr auto LoopTable(std::index_sequence<codes...> /*unused*/) {
  return std::array{&Loop<T, static_cast<Code>(codes)>...};
}

void SetInteger(const Tensor& tensor, int64_t value) {
  switch (tensor.type()) {
    case DType::INT64: *static_cast<int64_t*>(tensor.raw()) = value; break;
    case DType::BOOL: *static_cast<bool*>(tensor.raw()) = value != 0; break;
    default: Convert(&value, DType::INT64, tensor.raw(), tensor.type(), 1);
  }
}

}  // namespace

const void* LoadTile(const Map::Input& input, const DDim& dims, int64_t begin, int64_t count, DType type,
                     void* buffer) {
  const DType own = input.tensor->type();
  if (own == type) return Expand(input, dims, begin, count, static_cast<char*>(buffer));
  alignas(Allocator::kAlignment) char unconverted[2 * kTileBytes];
  ConvertTile(Expand(input, dims, begin, count, unconverted), own, buffer, type, count);
  return buffer;
}

int64_t RunOfEquals(const Map::Input& input, const DDim& dims) {
  const Walk walk(input, dims);
  return walk.strides[0] == 0 && walk.rank <= 3 ? walk.sizes[0] : 1;
}

DType WorkingType(const Map& map, DType logic) {
  const auto is_logic = [&](const Expression::Step& step) {
    if (step.input >= 0) return map.inputs[step.input].tensor->type() == DType::BOOL;
    if (step.code == Code::kConstant) return step.constant == 0 || step.constant == 1;
    return step.code == Code::kInput || (step.code >= Code::kMax && step.code <= Code::kSelect);
  };
  const bool truths = map.type == DType::BOOL && std::ranges::all_of(map.expression->steps(), is_logic);
  return truths ? logic : ArithmeticType(map.type);
}

template <typename T>
void ApplyToScalars(Code code, const T* a, const T* b, const T* c, T* result, int64_t count) {
  static constexpr auto kLoops = LoopTable<T>(std::make_index_sequence<static_cast<size_t>(Code::kCount)>());
  kLoops[static_cast<size_t>(code)](a, b, c, result, count);
}

[[gnu::flatten]] void MapOneInteger(const Map& map) {
  const std::vector<Expression::Step>& steps = map.expression->steps();
  const SmallList<int64_t, 32> values(steps.size());
  int64_t* value = values.begin();
  for (const Expression::Step& step : steps) {
    const auto operand = [&](int i) { return values[step.operands[i]]; };
    if (step.input >= 0) {
      *value = IntegerIn(*map.inputs[step.input].tensor);
    } else if (step.code == Code::kConstant) {
      *value = ConstantAs<int64_t>(step.constant);
    } else if (step.code == Code::kInput) {
      *value = operand(0);
    } else {
      CheckDivisor(step.code, operand(1));
      *value = EvaluateInteger(step.code, operand(0), operand(1), operand(2));
    }
    if (step.result >= 0) SetInteger(*map.outputs[step.result], *value);
    ++value;
  }
}

template void ApplyToScalars(Code, const float*, const float*, const float*, float*, int64_t);
template void ApplyToScalars(Code, const double*, const double*, const double*, double*, int64_t);
template void ApplyToScalars(Code, const int64_t*, const int64_t*, const int64_t*, int64_t*, int64_t);

}  // namespace oarlock::cpu
