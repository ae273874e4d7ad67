// Runs an expression on a few vectors at a time. The latest result stays in registers, so a chain of steps costs
// little more than compiled code would, and memory is read once.
#include <utility>

#include "paddle/core/convert.h"
#include "paddle/core/small_list.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/generated_map.h"
#include "paddle/device/cpu/map_tile.h"
#include "paddle/device/cpu/scratch.h"
#include "paddle/device/cpu/truths.h"
#include "paddle/device/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/map.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "paddle/device/cpu/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

constexpr int kWidest = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 8 : 4;

// One step's place in a run.
template <typename T>
struct Instruction {
  const T* data;  // Where later steps find its elements: element i of the tile is at data[i & mask].
  int64_t mask;
  const Instruction *a, *b, *c;
  const Instruction* next;
  T* output;  // For a result: where the tile goes.
  T* buffer;  // For an operand that must be expanded or converted.
  Code code;
  bool loads;  // Its first operand is not in the registers.
  bool kept;
  bool uniform;                         // All its elements are equal, and have been worked out.
  const Instruction* stream = nullptr;  // An operand whose later elements it fetches ahead.
  int64_t run = 0;         // For an operand that has one value in each tile: over how many elements it stays.
  char* truths = nullptr;  // The bools of a whole operand or result, which generated code takes as they are.
};

template <typename T, int kVectors, typename Body>
HWY_INLINE void Unrolled(const Body& body) {
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) body(v, v * kLanes<T>);
}

// Calls apply<code>(), with kCount for the codes that have no vector version. kInput needs nothing done.
template <typename Action>
HWY_INLINE void WithCode(Code code, const Action& apply) {
#define OARLOCK_CASE(name) \
  case Code::name: apply.template operator()<Code::name>(); break
  switch (code) {
    case Code::kInput:
      break;
      OARLOCK_CASE(kAdd);
      OARLOCK_CASE(kSubtract);
      OARLOCK_CASE(kMultiply);
      OARLOCK_CASE(kDivide);
      OARLOCK_CASE(kMax);
      OARLOCK_CASE(kMin);
      OARLOCK_CASE(kLess);
      OARLOCK_CASE(kLessEqual);
      OARLOCK_CASE(kEqual);
      OARLOCK_CASE(kSelect);
      OARLOCK_CASE(kNegate);
      OARLOCK_CASE(kAbs);
      OARLOCK_CASE(kFloor);
      OARLOCK_CASE(kCeil);
      OARLOCK_CASE(kSqrt);
      OARLOCK_CASE(kExp);
      OARLOCK_CASE(kExpm1);
      OARLOCK_CASE(kLog);
      OARLOCK_CASE(kLog1p);
      OARLOCK_CASE(kTanh);
      OARLOCK_CASE(kSigmoid);
      OARLOCK_CASE(kErf);
      OARLOCK_CASE(kSin);
      OARLOCK_CASE(kCos);
    default: apply.template operator()<Code::kCount>();
  }
#undef OARLOCK_CASE
}

// Elements [begin, end) of the tile: whole groups of kVectors vectors, or with kVectors == 1, any number.
template <typename T, int kVectors>
HWY_NOINLINE void Interpret(const Instruction<T>* first, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; i += kVectors * kLanes<T>) {
    const int64_t lanes = kVectors == 1 ? std::min(kLanes<T>, end - i) : kLanes<T>;
    const auto load = [&](const T* from) OARLOCK_INLINE { return Load(from, lanes); };
    Vec<T> x[kVectors];
    Unrolled<T, kVectors>([&](int v, int64_t) OARLOCK_INLINE { x[v] = Splat(T{0}); });
    for (const Instruction<T>* step = first; step != nullptr; step = step->next) {
      const T* a = step->a->data + (i & step->a->mask);
      const T* b = step->b->data + (i & step->b->mask);
      auto* own = const_cast<T*>(step->data);
      if (kVectors > 1 && step->stream != nullptr) {
        const T* later = step->stream->data + i + 2 * kVectors * kLanes<T>;
        for (size_t at = 0; at < kVectors * kLanes<T>; at += 64 / sizeof(T)) __builtin_prefetch(later + at);
      }
      if (step->loads) Unrolled<T, kVectors>([&](int v, int64_t at) OARLOCK_INLINE { x[v] = load(a + at); });
      const auto apply = [&]<Code code>() OARLOCK_INLINE {
        const T* c = step->c->data + (i & step->c->mask);
        if constexpr (HasVectorStep<T>(code)) {
          Unrolled<T, kVectors>([&](int v, int64_t at)
                                    OARLOCK_INLINE { x[v] = Apply<code>(x[v], load(b + at), load(c + at)); });
        } else {
          Unrolled<T, kVectors>([&](int v, int64_t at) OARLOCK_INLINE { Store(x[v], own + at); });
          ApplyToScalars<T>(step->code, own, b, c, own, kVectors * lanes);
          Unrolled<T, kVectors>([&](int v, int64_t at) OARLOCK_INLINE { x[v] = Load(own + at); });
        }
      };
      WithCode(HasVectorStep<T>(step->code) ? step->code : Code::kCount, apply);
      if (step->kept) Unrolled<T, kVectors>([&](int v, int64_t at) OARLOCK_INLINE { Store(x[v], own + at); });
      if (T* output = step->output) {
        Unrolled<T, kVectors>([&](int v, int64_t at) OARLOCK_INLINE { Store(x[v], output + i + at, lanes); });
      }
    }
  }
}

template <typename T>
class Machine {
 public:
  static constexpr int64_t kGroup = kWidest * kLanes<T>;
  static constexpr int64_t kTile = kTileBytes / sizeof(T);

  // The most that Machine can need.
  static size_t Bytes(const Map& map) {
    return map.expression->steps().size() * (sizeof(Instruction<T>) + kGroup * sizeof(T)) +
           (map.expression->operand_count() + map.outputs.size()) * (kTileBytes + 64);
  }

  // It will be given `count` of the `total` elements.
  HWY_INLINE Machine(const Map& map, int64_t total, int64_t count, char* memory)
      : map_(map), steps_(map.expression->steps()), free_(reinterpret_cast<T*>(memory)) {
    T* slots = Take(std::ssize(steps_) * kGroup);
    code_ = reinterpret_cast<Instruction<T>*>(memory + Bytes(map)) - steps_.size();
    const Instruction<T>** link = &first_;
    const Instruction<T>* previous = nullptr;
    for (size_t s = 0; s < steps_.size(); ++s, slots += kGroup) {
      const Expression::Step& step = steps_[s];
      Instruction<T>& own = code_[s];
      own = {slots,
             0,
             code_ + step.operands[0],
             code_ + step.operands[1],
             code_ + step.operands[2],
             nullptr,
             nullptr,
             nullptr,
             step.code,
             true,
             true,
             true};
      const Tensor* tensor = step.input >= 0 ? map.inputs[step.input].tensor : nullptr;
      if (step.code == Code::kConstant || (tensor != nullptr && tensor->numel() == 1)) {
        *slots = tensor != nullptr ? ElementAs<T>(*tensor, 0) : ConstantAs<T>(step.constant);
      } else if (tensor != nullptr) {
        own.uniform = false;
        const int64_t run =
            tensor->numel() * kShortestRun <= total ? RunOfEquals(map.inputs[step.input], map.outputs[0]->dims()) : 1;
        if (run >= kShortestRun) {
          own.run = run;
          run_ = std::min(run_, run);
          continue;
        }
        own.mask = -1;
        if (tensor->numel() != total || tensor->type() != kDTypeOf<T>) own.buffer = Take(kTile + 64 / sizeof(T));
      } else if (step.result < 0 && own.a->uniform && own.b->uniform && own.c->uniform) {
        Interpret<T, 1>(&own, 0, 1);
      } else {
        own.uniform = false;
        own.loads = own.a != previous;
        own.kept = step.kept;
        if (step.result >= 0 && map.outputs[step.result]->type() != kDTypeOf<T>)
          own.buffer = Take(kTile + 64 / sizeof(T));
        previous = *link = &own;
        link = &own.next;
      }
      if (!own.uniform) continue;
      const Vec<T> repeated = Splat(*slots);
      for (int64_t at = 0; at < std::min(kGroup, total); at += kLanes<T>) Store(repeated, slots + at);
    }
    if (count >= kLeastGenerated) FindGenerated(total);
    if (generated_ == nullptr && total >= kLeastStreamed) AssignStreams();
  }

  HWY_INLINE void RunTile(int64_t begin, int64_t count) {
    const bool generated = generated_ != nullptr && count >= kLanes<T>;
    for (size_t s = 0; s < steps_.size(); ++s) {
      Instruction<T>& own = code_[s];
      if (generated && own.truths != nullptr) continue;
      if (own.mask != 0) {
        const Map::Input& input = map_.inputs[steps_[s].input];
        own.data = own.buffer == nullptr ? static_cast<const T*>(input.tensor->raw()) + begin
                                         : static_cast<const T*>(LoadTile(input, map_.outputs[0]->dims(), begin, count,
                                                                          kDTypeOf<T>, own.buffer));
      } else if (own.run > 0) {
        T* slots = const_cast<T*>(own.data);
        const Tensor& tensor = *map_.inputs[steps_[s].input].tensor;
        const Vec<T> repeated = Splat(ElementAs<T>(tensor, begin / own.run % tensor.numel()));
        for (int64_t at = 0; at < kGroup; at += kLanes<T>) Store(repeated, slots + at);
      } else if (steps_[s].result >= 0) {
        own.output =
            own.buffer != nullptr ? own.buffer : static_cast<T*>(map_.outputs[steps_[s].result]->raw()) + begin;
      }
    }
    const int64_t grain = generated ? kLanes<T> : kGroup;
    int64_t done = count / grain * grain;
    if (done > 0) generated ? RunGenerated(begin, done) : Interpret<T, kWidest>(first_, 0, done);
    if (std::is_same_v<T, float> && kWidest > 4 && count - done >= kGroup / 2) {
      Interpret<T, 4>(first_, done, done + kGroup / 2);
      done += kGroup / 2;
    }
    if (done < count) Interpret<T, 1>(first_, done, count);
    for (size_t s = 0; s < steps_.size(); ++s) {
      if (steps_[s].result < 0 || code_[s].buffer == nullptr || (generated && code_[s].truths != nullptr)) continue;
      const Tensor& output = *map_.outputs[steps_[s].result];
      ConvertTile(code_[s].buffer, kDTypeOf<T>, BytesOf(output) + begin * SizeOfType(output.type()), output.type(),
                  count);
    }
  }

  // The size of the tile from `begin`. A buffer holds kTile elements, and bools are converted only for a last few.
  int64_t TileAt(int64_t begin, int64_t end) const {
    int64_t count = std::min(buffers_ - truths_ > 1 ? kTile : kEndless, end - begin);
    if (run_ != kEndless) count = std::min(count, run_ - begin % run_);
    return truths_ > 0 && count > kLanes<T> ? count - count % kLanes<T> : count;
  }

 private:
  static constexpr int64_t kLeastStreamed = 1 << 15;
  static constexpr int64_t kLeastGenerated = 1024;
  static constexpr int64_t kShortestRun = 512;
  static constexpr int64_t kEndless = std::numeric_limits<int64_t>::max();

  void FindGenerated([[maybe_unused]] int64_t total) {
    if constexpr (HWY_ARCH_X86_64 && kLanes<T> >= 8 && std::is_same_v<T, float>) {
      const SmallList<Role, 64> roles(steps_.size());
      for (size_t s = 0; s < steps_.size(); ++s) {
        Instruction<T>& own = code_[s];
        const Tensor* tensor = own.mask != 0           ? map_.inputs[steps_[s].input].tensor
                               : steps_[s].result >= 0 ? map_.outputs[steps_[s].result]
                                                       : nullptr;
        const bool truths = tensor != nullptr && tensor->type() == DType::BOOL && tensor->numel() == total;
        if (truths) own.truths = BytesOf(*tensor);
        roles[s] = own.uniform && !std::isnan(*own.data) ? Role::kNumber
                   : own.uniform || own.run > 0          ? Role::kUniform
                   : own.mask != 0                       ? (truths ? Role::kTruths : Role::kStream)
                                                         : (truths ? Role::kTested : Role::kComputed);
        truths_ += truths ? 1 : 0;
      }
      generated_ = GeneratedFor(*map_.expression, {roles.begin(), roles.end()}, kLanes<uint8_t>);
      if (generated_ == nullptr) truths_ = 0;
    }
  }

  void RunGenerated(int64_t begin, int64_t count) const {
    const SmallList<const void*, 64> addresses(steps_.size());
    for (size_t s = 0; s < steps_.size(); ++s) {
      const Instruction<T>& own = code_[s];
      addresses[s] = own.output != nullptr ? own.output : own.data;
      if (own.truths != nullptr) addresses[s] = own.truths + begin;
    }
    generated_(addresses.begin(), count);
  }

  // A step reads its group in one burst, which the processor's own prefetcher does not keep up with. Each operand goes
  // to another step, so that the fetches overlap the arithmetic.
  void AssignStreams() {
    const Instruction<T>* step = first_;
    for (size_t s = 0; s < steps_.size() && step != nullptr; ++s) {
      if (code_[s].mask == 0 || code_[s].buffer != nullptr) continue;
      code_[step - code_].stream = code_ + s;
      step = step->next != nullptr && step->next->next != nullptr ? step->next->next : step->next;
    }
  }

  T* Take(int64_t count) { return ++buffers_, std::exchange(free_, free_ + count); }

  const Map& map_;
  const std::vector<Expression::Step>& steps_;
  T* free_;
  int buffers_ = 0;
  int truths_ = 0;  // Of those, the ones that generated code does without.
  Instruction<T>* code_;
  const Instruction<T>* first_ = nullptr;
  int64_t run_ = kEndless;  // The operands' shortest, which divides the others.
  GeneratedMap generated_ = nullptr;
};

template <typename T>
void RunTiles(const Map& map, int64_t total, int64_t begin, int64_t end) {
  HWY_ALIGN char few[24 * kTileBytes];
  Scratch many;
  const auto bytes = static_cast<int64_t>(Machine<T>::Bytes(map));
  Machine<T> machine(map, total, end - begin,
                     bytes <= std::ssize(few) ? few : static_cast<char*>(many.Allocate(bytes)));
  for (int64_t count = 0; begin < end; begin += count) {
    count = machine.TileAt(begin, end);
    machine.RunTile(begin, count);
  }
}

// A few floats, for which setting up a Machine would take longer than the arithmetic. Several vectors overlap where
// they must. It gives up, with nothing written, at an operand that is converted or broadcast, or at a scalar step.
template <int kVectors>
bool MapFewFloats(const Map& map, int64_t total) {
  constexpr size_t kMostSteps = 64;
  const std::vector<Expression::Step>& steps = map.expression->steps();
  const auto is_float = [](const Tensor* tensor) { return tensor->type() == DType::FP32; };
  if (steps.size() > kMostSteps || !std::ranges::all_of(map.outputs, is_float)) return false;
  const int64_t lanes = kVectors == 1 ? total : kLanes<float>;
  const auto each = [&](const auto& body) OARLOCK_INLINE {
    Unrolled<float, kVectors>([&](int v, int64_t at) OARLOCK_INLINE { body(v, std::min(at, total - lanes)); });
  };
  Vec<float> values[kMostSteps][kVectors];
  auto* own = values;
  for (const Expression::Step& step : steps) {
    auto& x = *own++;
    const Tensor* input = step.input >= 0 ? map.inputs[step.input].tensor : nullptr;
    const int64_t count = input != nullptr ? input->numel() : 1;
    if (step.code >= Code::kFirstScalar || (input != nullptr && !is_float(input))) return false;
    if (input != nullptr && count == total) {
      each([&](int v, int64_t at) OARLOCK_INLINE { x[v] = Load(static_cast<const float*>(input->raw()) + at, lanes); });
    } else if (input != nullptr || step.code == Code::kConstant) {
      if (count != 1) return false;
      const float value = input != nullptr ? ElementAs<float>(*input, 0) : ConstantAs<float>(step.constant);
      each([&](int v, int64_t) OARLOCK_INLINE { x[v] = Splat(value); });
    } else {
      const auto &a = values[step.operands[0]], &b = values[step.operands[1]], &c = values[step.operands[2]];
      if (step.code == Code::kInput) each([&](int v, int64_t) OARLOCK_INLINE { x[v] = a[v]; });
      WithCode(step.code, [&]<Code code>() OARLOCK_INLINE {
        if constexpr (code < Code::kFirstScalar)
          each([&](int v, int64_t) OARLOCK_INLINE { x[v] = Apply<code>(a[v], b[v], c[v]); });
      });
    }
    if (step.result < 0) continue;
    auto* output = static_cast<float*>(map.outputs[step.result]->raw());
    each([&](int v, int64_t at) OARLOCK_INLINE { Store(x[v], output + at, lanes); });
  }
  return true;
}

void MapRange(const Map& map, int64_t total, int64_t begin, int64_t end) {
  if (map.type == DType::FP32 && total <= 4 * kLanes<float>) {
    if (total <= kLanes<float> ? MapFewFloats<1>(map, total) : MapFewFloats<4>(map, total)) return;
  }
  switch (WorkingType(map, DType::FP32)) {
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

void MapPart(const Map& map, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(MapRange)(map, map.outputs[0]->numel(), begin, end);
}

void Launch(Cpu /*on*/, const Map& map) {
  constexpr int64_t kShare = 256;  // Threads meet at multiples of this many elements, on cache-line boundaries.
  const int64_t total = map.outputs[0]->numel();
  if (total == 0) return;
  if (total == 1 && ArithmeticType(map.type) == DType::INT64) return MapOneInteger(map);
  ParallelFor(DivideUp(total, kShare), total / 16 * map.expression->cycles_per_vector(),
              [&](int64_t begin, int64_t end) {
                HWY_DYNAMIC_DISPATCH(MapRange)(map, total, begin * kShare, std::min(total, end * kShare));
              });
}

}  // namespace oarlock::cpu
#endif
