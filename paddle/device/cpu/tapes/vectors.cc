#include <utility>

#include "paddle/device/cpu/tapes/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/device/cpu/tapes/vectors.cc"
#include <hwy/foreach_target.h>

#include "paddle/device/cpu/simd_runs.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::HWY_NAMESPACE {

template <Code code>
const Instruction* OnVectors(const Instruction* self) {
  const Instruction own = *self;  // A copy, which the stores below cannot change.
  int64_t i = 0;
  do {
    const auto load = [&](const void* data, int64_t mask)
                          OARLOCK_INLINE { return Load(static_cast<const float*>(data) + (i & mask)); };
    Floats x = load(own.a, own.a_mask);
    if constexpr (code >= Code::kAdd) x = Apply<code>(x, load(own.b, own.b_mask), load(own.c, own.c_mask));
    Store(x, static_cast<float*>(own.out) + i);
  } while ((i += kLanes<float>) < own.count);
  return self->Next();
}

const Instruction* SplatFloat(const Instruction* self) {
  Store(Splat(*static_cast<const float*>(self->a)), static_cast<float*>(self->out));
  return self->Next();
}

template <Code code, Reduction::Kind kind>
const Instruction* OnRun(const Instruction* self) {
  const auto* from = static_cast<const float*>(self->a);
  const float value = CombineRun<code>(from, self->count);
  if constexpr (kind == Reduction::kArgMax || kind == Reduction::kArgMin) {
    *static_cast<int64_t*>(self->out) = FindExtreme(from, self->count, 1, value);
  } else {
    *static_cast<float*>(self->out) = kind == Reduction::kMean ? value / static_cast<float>(self->count) : value;
  }
  return self->Next();
}

template <Code code>
constexpr Instruction::Kernel KernelOf() {
  if constexpr (HasVectorStep<float>(code)) return OnVectors<code>;
  return nullptr;
}

template <size_t... codes>
constexpr auto VectorKernels(std::index_sequence<codes...> /*unused*/) {
  return std::array{KernelOf<static_cast<Code>(codes)>()...};
}

Instruction::Kernel VectorKernelImpl(Code code) {
  static constexpr auto kKernels = VectorKernels(std::make_index_sequence<static_cast<size_t>(Code::kCount)>());
  return kKernels[static_cast<size_t>(code)];
}

Instruction::Kernel SplatKernelImpl() { return SplatFloat; }

Instruction::Kernel RunKernelImpl(Reduction::Kind kind) {
  switch (kind) {
    case Reduction::kSum: return OnRun<Code::kAdd, Reduction::kSum>;
    case Reduction::kMean: return OnRun<Code::kAdd, Reduction::kMean>;
    case Reduction::kMax: return OnRun<Code::kMax, Reduction::kMax>;
    case Reduction::kMin: return OnRun<Code::kMin, Reduction::kMin>;
    case Reduction::kArgMax: return OnRun<Code::kMax, Reduction::kArgMax>;
    case Reduction::kArgMin: return OnRun<Code::kMin, Reduction::kArgMin>;
    default: return nullptr;
  }
}

}  // namespace oarlock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::cpu {

HWY_EXPORT(VectorKernelImpl);
HWY_EXPORT(SplatKernelImpl);
HWY_EXPORT(RunKernelImpl);

Instruction::Kernel VectorKernel(Code code) { return HWY_DYNAMIC_DISPATCH(VectorKernelImpl)(code); }
Instruction::Kernel SplatKernel() { return HWY_DYNAMIC_DISPATCH(SplatKernelImpl)(); }
Instruction::Kernel RunKernel(Reduction::Kind kind) { return HWY_DYNAMIC_DISPATCH(RunKernelImpl)(kind); }

}  // namespace oarlock::cpu
#endif
