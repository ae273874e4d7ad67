// Runs an expression a tile at a time, one vector loop for each step.

#include <utility>

#include "paddle/core/convert.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/map_tile.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/map.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

template <typename T, Code code>
void VectorLoop(const Lane<T>& first, const Lane<T>& second, const Lane<T>& third, T* result, int64_t count) {
  constexpr bool kHasVectors = std::is_same_v<T, float> || (std::is_same_v<T, double> && code < Code::kExp);
  if constexpr (kHasVectors && code >= Code::kAdd && code < Code::kFirstScalar) {
    ForEachVector<T>(count, [a = first, b = second, c = third, result](int64_t i, int64_t lanes) OARLOCK_INLINE {
      Store(Apply<code>(Load(a.data + (i & a.mask), lanes), Load(b.data + (i & b.mask), lanes),
                        Load(c.data + (i & c.mask), lanes)),
            result + i, lanes);
    });
  } else {
    ApplyToScalars(code, first, second, third, result, count);
  }
}

template <typename T, size_t... codes>
constexpr auto VectorLoops(std::index_sequence<codes...> /*unused*/) {
  return std::array{&VectorLoop<T, static_cast<Code>(codes)>...};
}

template <typename T>
HWY_INLINE Lane<T> Repeated(T value, T* buffer) {
  Store(Splat(value), buffer);
  return {buffer, 0};
}

template <typename T>
HWY_INLINE T ConstantAs(double constant) {
  if constexpr (std::is_integral_v<T>)
    constant = std::isnan(constant) ? 0 : std::clamp(constant, -0x1p63, 0x1p63 - 1024);
  return static_cast<T>(constant);
}

template <typename T>
HWY_INLINE Lane<T> LoadInput(const Map::Input& input, const DDim& dims, int64_t total, int64_t begin, int64_t count,
                             T* buffer) {
  const Tensor& tensor = *input.tensor;
  const int64_t own = tensor.numel();
  if (own == total && tensor.type() == kDTypeOf<T>) return {static_cast<const T*>(tensor.raw()) + begin, -1};
  if (own == 1) return Repeated(ElementAs<T>(tensor, 0), buffer);
  return {static_cast<const T*>(LoadTile(input, dims, begin, count, kDTypeOf<T>, buffer)), -1};
}

template <typename T>
void RunTiles(const Map& map, int64_t total, int64_t begin, int64_t end) {
  static constexpr auto kLoops = VectorLoops<T>(std::make_index_sequence<static_cast<size_t>(Code::kCount)>());
  constexpr int64_t kTile = kTileBytes / sizeof(T);
  // The spare vector keeps the registers from falling on the same cache sets.
  HWY_ALIGN T buffers[Expression::kRegisters][kTile + 64 / sizeof(T)];
  Lane<T> registers[Expression::kRegisters];
  const std::vector<Expression::Step>& steps = map.expression->steps();
  const Tensor& first = *map.outputs[0];
  // Several results are stored last, since one may overwrite an input that another still needs.
  const bool direct = map.outputs.size() == 1 && first.type() == kDTypeOf<T> && steps.back().code >= Code::kAdd;

  for (; begin < end; begin += kTile) {
    const int64_t count = std::min(kTile, end - begin);
    for (const Expression::Step& step : steps) {
      T* target = buffers[step.target];
      if (step.code == Code::kInput) {
        registers[step.target] = LoadInput(map.inputs[step.input], first.dims(), total, begin, count, target);
      } else if (step.code == Code::kConstant) {
        registers[step.target] = Repeated(ConstantAs<T>(step.constant), target);
      } else {
        const Lane<T>& a = registers[step.operands[0]];
        const Lane<T>& b = registers[step.operands[1]];
        const Lane<T>& c = registers[step.operands[2]];
        const bool last = direct && &step == &steps.back();
        const int64_t mask = last ? -1 : a.mask | b.mask | c.mask;
        if (last) target = static_cast<T*>(first.raw()) + begin;
        kLoops[static_cast<size_t>(step.code)](a, b, c, target, mask == 0 ? kLanes<T> : count);
        registers[step.target] = {target, mask};
      }
    }
    for (size_t i = 0; !direct && i < map.outputs.size(); ++i) {
      const uint8_t index = map.expression->results()[i];
      const Lane<T> result = registers[index];
      const Tensor& output = *map.outputs[i];
      if (result.mask == 0) std::fill_n(buffers[index], count, T{result.data[0]});
      Convert(result.data, kDTypeOf<T>, BytesOf(output) + begin * SizeOfType(output.type()), output.type(), count);
    }
  }
}

void MapRange(const Map& map, int64_t total, int64_t begin, int64_t end) {
  switch (ArithmeticType(map.type)) {
    case DType::FP32: return RunTiles<float>(map, total, begin, end);
    case DType::FP64: return RunTiles<double>(map, total, begin, end);
    default: return RunTiles<int64_t>(map, total, begin, end);
  }
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(MapRange);

void Launch(Cpu /*on*/, const Map& map) {
  constexpr int64_t kShare = 256;  // Threads meet at multiples of this many elements, on cache-line boundaries.
  const int64_t total = map.outputs[0]->numel();
  ParallelFor(DivideUp(total, kShare), total / 16 * map.expression->cycles_per_vector(),
              [&](int64_t begin, int64_t end) {
                HWY_DYNAMIC_DISPATCH(MapRange)(map, total, begin * kShare, std::min(total, end * kShare));
              });
}

}  // namespace oarlock::cpu
#endif
