// Evenly spaced numbers.
#include "paddle/core/convert.h"
#include "paddle/ops/ops.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

template <typename T>
T Number(const Context& c, Input input) {
  return ElementAs<T>(c.device().OnHost(c[input]), 0);
}

// Sets element i to term(i).
template <typename Formula>
void FillSeries(const Context& c, Tensor& out, const Formula& term) {
  using T = decltype(term(0));
  constexpr int64_t kBlock = 512;
  const size_t size = SizeOfType(out.type());
  T terms[kBlock];
  int64_t converted[kBlock];
  for (int64_t begin = 0; begin < out.numel(); begin += kBlock) {
    const int64_t count = std::min(kBlock, out.numel() - begin);
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; ++i) terms[i] = term(begin + i);
    const bool ready = out.type() == kDTypeOf<T>;
    if (!ready) Convert(terms, kDTypeOf<T>, converted, out.type(), count);
    c.device().Upload(ready ? static_cast<void*>(terms) : converted, BytesOf(out) + begin * size, count * size);
  }
}

class Range final : public Op {
 public:
  explicit Range(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    for (const Input input : {start_, end_, step_}) {
      c.CheckOneElement(input);
      c.CheckSameType(start_, input);
    }
    c.Shape(out_, c[start_].type(), {c.building() ? kUnknown : Count(c)});
  }

  void Compute(Context& c) const override {
    if (Contains(kIndices, c[out_].type())) {
      // Unsigned, since only the sum is sure to fit.
      const uint64_t start = Number<int64_t>(c, start_);
      const uint64_t step = Number<int64_t>(c, step_);
      return FillSeries(c, c[out_], [=](int64_t i) { return static_cast<int64_t>(start + i * step); });
    }
    const auto start = Number<double>(c, start_);
    const auto step = Number<double>(c, step_);
    FillSeries(c, c[out_], [=](int64_t i) { return start + static_cast<double>(i) * step; });
  }

 private:
  int64_t Count(const Context& c) const {
    const auto step = Number<double>(c, step_);
    OARLOCK_CHECK(step != 0, "Step cannot be 0");
    double count = 0;
    if (c[start_].type() == DType::FP32) {
      count = std::ceil((Number<float>(c, end_) - Number<float>(c, start_)) / Number<float>(c, step_));
    } else if (c[start_].type() == DType::FP64) {
      count = std::ceil((Number<double>(c, end_) - Number<double>(c, start_)) / step);
    } else {
      const auto [low, high] = step > 0 ? std::pair(start_, end_) : std::pair(end_, start_);
      if (c.Integer(high) <= c.Integer(low)) return 0;
      const uint64_t stride = c.Integer(step_);
      const uint64_t steps =
          (static_cast<uint64_t>(c.Integer(high)) - c.Integer(low) - 1) / (step > 0 ? stride : -stride);
      count = static_cast<double>(steps) + 1;
    }
    OARLOCK_CHECK(count < 0x1p53, "the range cannot have ", count, " elements");
    return static_cast<int64_t>(std::max(count, 0.0));
  }

  Input start_ = In("Start", kReals | kIndices);
  Input end_ = In("End", kReals | kIndices);
  Input step_ = In("Step", kReals | kIndices);
  Output out_ = Out("Out");
};

class Linspace final : public Op {
 public:
  explicit Linspace(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    c.CheckOneElement(start_);
    c.CheckOneElement(stop_);
    const int64_t count = c.Integer(count_);
    OARLOCK_CHECK(c.building() || count >= 0, "Num cannot be ", count);
    c.Shape(out_, generation_.IsSecond() ? type_ : c[start_].type(), {count});
  }

  void Compute(Context& c) const override {
    const auto start = Number<double>(c, start_);
    const auto stop = Number<double>(c, stop_);
    const int64_t last = c[out_].numel() - 1;
    const double step = (stop - start) / static_cast<double>(std::max<int64_t>(last, 1));
    FillSeries(c, c[out_],
               [=](int64_t i) { return i == last && i > 0 ? stop : start + static_cast<double>(i) * step; });
  }

 private:
  Input start_ = In("Start", kNumbers);
  Input stop_ = In("Stop", kNumbers);
  Input count_ = In("Num", kIndices);
  Output out_ = Out("Out");
  DType type_ = TypeAttr("dtype");
  Generation generation_{*this};
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Range>("range", "The numbers from Start, in steps of Step, that come before End.");
  Register<Linspace>("linspace", "Num evenly spaced numbers from Start to Stop.");
}

}  // namespace oarlock
