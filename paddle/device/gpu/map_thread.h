// What one thread of a Map does. NVRTC compiles a list of these calls with constant arguments into straight code.
#pragma once

#include "paddle/device/gpu/element.h"
#include "paddle/device/kernels/scalar.h"

namespace oarlock::gpu {

// How an input lines up with the outputs.
enum class Access : int {
  kWhole,     // It has their shape.
  kOne,       // It has one element.
  kRows,      // It has strides, and moves along the last axis.
  kRepeated,  // It has strides, and stays along the last axis.
};

// `words` has the sizes of the axes, last first, and then the operands: an address and any strides, or a constant.
template <typename T, typename Index, int kLanes>
class MapThread {
 public:
  using Value = Pack<T, kLanes>;
  static constexpr int kMostAxes = 9;

  OARLOCK_KERNEL MapThread(Fault* fault, const int64_t* words, int rank, int64_t task)
      : fault_(fault), words_(words), rank_(rank), first_(static_cast<Index>(task) * kLanes) {
    Index rest = first_;
    OARLOCK_UNROLL(9)
    for (int axis = 0; axis < kMostAxes; ++axis) {
      const bool divides = axis + 1 < rank;
      place_[axis] = divides ? rest % static_cast<Index>(words[axis]) : rest;
      if (divides) rest /= static_cast<Index>(words[axis]);
    }
  }

  OARLOCK_KERNEL Value Read(int word, DType type, Access access) const {
    Index offset = access == Access::kWhole ? first_ : 0;
    OARLOCK_UNROLL(9)
    for (int axis = 0; axis < kMostAxes; ++axis) {
      if (access >= Access::kRows && axis < rank_) offset += place_[axis] * static_cast<Index>(words_[word + 1 + axis]);
    }
    Value value;
    WithStored(type, [&](auto stored) {
      using Stored = decltype(stored);
      const Stored* from = Address<Stored>(word) + offset;
      if (access == Access::kOne || access == Access::kRepeated) {
        value = Splat(Converted<T>(*from));
      } else {
        const Pack<Stored, kLanes> pack = *reinterpret_cast<const Pack<Stored, kLanes>*>(from);
        for (int lane = 0; lane < kLanes; ++lane) value.lanes[lane] = Converted<T>(pack.lanes[lane]);
      }
    });
    return value;
  }

  // It is in the word's first bytes.
  OARLOCK_KERNEL Value Constant(int word) const { return Splat(BitCast<T>(words_[word])); }

  OARLOCK_KERNEL Value Apply(Code code, const Value& a, const Value& b, const Value& c) const {
    Value value;
    OARLOCK_UNROLL(4)
    for (int lane = 0; lane < kLanes; ++lane) {
      const bool fails =
          std::is_integral_v<T> && (code == Code::kDivide || code == Code::kModulo) && b.lanes[lane] == 0;
      if (fails) fault_->Report(Fault::kDivision);
      value.lanes[lane] = fails ? 0 : Evaluate(code, a.lanes[lane], b.lanes[lane], c.lanes[lane]);
    }
    return value;
  }

  OARLOCK_KERNEL Value Write(int word, DType type, const Value& value) const {
    WithStored(type, [&](auto stored) {
      using Stored = decltype(stored);
      Pack<Stored, kLanes> pack;
      for (int lane = 0; lane < kLanes; ++lane) pack.lanes[lane] = Converted<Stored>(value.lanes[lane]);
      *reinterpret_cast<Pack<Stored, kLanes>*>(Address<Stored>(word) + first_) = pack;
    });
    return value;
  }

 private:
  template <typename Stored>
  OARLOCK_KERNEL Stored* Address(int word) const {
    return BitCast<Stored*>(words_[word]);
  }
  static OARLOCK_KERNEL Value Splat(T each) {
    Value value;
    for (int lane = 0; lane < kLanes; ++lane) value.lanes[lane] = each;
    return value;
  }

  Fault* fault_;
  const int64_t* words_;
  int rank_;
  Index first_;
  Index place_[kMostAxes];
};

}  // namespace oarlock::gpu
