// Launching the functors of device/kernels/ from ops.
#pragma once

#include "paddle/device/for_each.h"
#include "paddle/device/kernels/sampling.h"
#include "paddle/ops/common/selection.h"

namespace oarlock {

// Calls task(T()) with the C++ type of a float32 or float64 tensor.
template <typename Task>
void WithRealType(const Tensor& tensor, const Task& task) {
  tensor.type() == DType::FP32 ? task(0.0F) : task(0.0);
}

// Hands a functor its pointers, and tells the device which tensors those are. Null gives null.
class Launcher {
 public:
  explicit Launcher(const Context& c) : context_(c) {}

  template <typename T>
  const T* In(const Tensor* tensor) {
    return tensor != nullptr ? static_cast<const T*>(reads_.emplace_back(tensor)->raw()) : nullptr;
  }
  template <typename T>
  T* Out(const Tensor* tensor) {
    return tensor != nullptr ? static_cast<T*>(writes_.emplace_back(tensor)->raw()) : nullptr;
  }
  template <typename T>
  const T* In(Input input) {
    return In<T>(context_.IfGiven(input));
  }
  template <typename T>
  T* Out(Output output) {
    return Out<T>(&context_[output]);
  }

  template <typename Kernel>
  void Run(const Kernel& kernel, std::array<int64_t, 3> counts, int64_t cycles, bool accumulates = false) const {
    context_.device().Run(
        ForEach<Kernel>{kernel, {counts[0], counts[1], counts[2]}, cycles, accumulates, reads_, writes_});
  }

  const Context& context() const { return context_; }

 private:
  const Context& context_;
  std::vector<const Tensor*> reads_, writes_;
};

// The tensors of a sampler, or of its gradient.
struct Sampled {
  const Tensor* input;
  std::array<const Tensor*, 2> parameters{};
  const Tensor* output =
      nullptr;  // With `gradient`, it holds the output's gradient, and these are written if not null:
  bool gradient = false;
  Tensor* input_gradient = nullptr;
  std::array<Tensor*, 2> parameter_gradients{};
};

// Copies between planes and their interleaved form: see Sampling.
inline void Interleave(const Context& c, const ChannelBlocks& blocks, const Tensor& from, Tensor& to, bool back) {
  const Tensor& planes = back ? to : from;
  const int64_t plane = Extent(planes.dims(), 2), block = kChannelBlock * plane;
  const int64_t groups = planes.numel() / (blocks.per_group * plane), whole = blocks.per_group / kChannelBlock;
  const auto copy = [&](int64_t first, int64_t count, int64_t channels) {
    if (count == 0 || channels == 0) return;
    const Walk apart{
        first * block, 4, {{groups, blocks.per_group * plane}, {count, block}, {plane, 1}, {channels, plane}}};
    const Walk together{
        first * block,
        4,
        {{groups, blocks.blocks_per_group * block}, {count, block}, {plane, kChannelBlock}, {channels, 1}}};
    c.device().Run(StridedCopy{&from, back ? &together : &apart, &to, back ? &apart : &together});
  };
  copy(0, whole, kChannelBlock);
  copy(whole, 1, blocks.per_group % kChannelBlock);
}

// `taps` is about how many pixels a bin reads. `launcher` has given the sampler its pointers.
template <typename T, typename Sampler>
void RunSampler(Launcher launcher, const Sampler& sampler, const Sampled& with, int64_t taps = 4) {
  const Context& c = launcher.context();
  const ChannelBlocks& blocks = sampler.blocks;
  const std::array counts{blocks.count, sampler.units, sampler.bins};
  const int64_t cycles = 40 + taps * std::min(blocks.per_group, kChannelBlock);
  // Interleaving each block's channels costs a pass over the input, and makes each tap one vector.
  const bool interleaved = !Sampler::kOwnMaps && 2 * blocks.per_group >= kChannelBlock && with.input->numel() > 0 &&
                           with.output->numel() * taps >= 4 * with.input->numel();
  const int64_t padded = blocks.blocks_per_group * kChannelBlock, padding = interleaved ? padded - blocks.per_group : 0;
  Temporary copy(c, with.input->type(), {interleaved ? with.input->numel() / blocks.per_group * padded : 0});
  const auto input = [&] {
    if (padding > 0) c.device().Fill(copy, 0);
    if (interleaved) Interleave(c, blocks, *with.input, copy, false);
    return launcher.In<T>(interleaved ? &copy : with.input);
  };
  const Sampling<T, Sampler> sampling{
      sampler, {launcher.In<T>(with.parameters[0]), launcher.In<T>(with.parameters[1])}, interleaved, padding};
  if (!with.gradient)
    return launcher.Run(Sample<T, Sampler>{sampling, input(), launcher.Out<T>(with.output)}, counts, cycles);
  const T* upstream = launcher.In<T>(with.output);
  if (with.input_gradient != nullptr) {
    Tensor& sums = interleaved ? copy : *with.input_gradient;
    c.device().Fill(sums, 0);
    launcher.Run(SampleInputGradient<T, Sampler>{sampling, upstream, launcher.Out<T>(&sums)}, counts, cycles, true);
    if (interleaved) Interleave(c, blocks, sums, *with.input_gradient, true);
  }
  if constexpr (Sampler::kParameters > 0) {
    const auto [first, second] = with.parameter_gradients;
    if (first == nullptr && second == nullptr) return;
    for (Tensor* gradient : with.parameter_gradients) {
      if (gradient != nullptr) c.device().Fill(*gradient, 0);
    }
    launcher.Run(
        SampleParameterGradient<T, Sampler>{
            sampling, input(), upstream, {launcher.Out<T>(first), launcher.Out<T>(second)}},
        {sampler.units, blocks.count, sampler.bins}, 2 * cycles, true);
  }
}

// One class for an op and for its <type>_grad, which takes the same inputs and the gradient of the result.
class WithGradient : public Op {
 public:
  WithGradient(Binder& binder, bool gradient) : Op(binder), gradient_(gradient) {}

 protected:
  // An input that has a gradient, which `slope` gets in the gradient op.
  struct Varying : Input {
    Output slope;
  };

  Varying VaryingIn(const char* slot, const char* gradient_slot, Arity arity = kOne, TypeSet types = kReals) {
    varying_.push_back({In(slot, types, arity), gradient_ ? Out(gradient_slot, kOptional) : Output()});
    return varying_.back();
  }

  void DeclareResult(const char* slot, const char* gradient_slot) {
    if (gradient_) upstream_ = In(gradient_slot, kReals);
    if (!gradient_) out_ = Out(slot);
  }

  // In Infer. The result has the type of the first varying input, as must the others.
  void ShapeResult(const Context& c, const DDim& dims, const Tensor* lod = nullptr) const {
    for (const Varying& input : varying_) {
      c.CheckSameType(varying_[0], input);
      if (gradient_) input ? c.ShapeLike(input.slope, c[input]) : c.Shape(input.slope, DType::FP32, {0});
    }
    c.CheckSameType(varying_[0], upstream_);
    c.CheckShape(upstream_, dims);
    if (gradient_) return;
    Tensor& out = c.Shape(out_, c[varying_[0]].type(), dims);
    if (lod != nullptr) out.ShareLoDWith(*lod);
  }

  // In Compute: the result, or in the gradient op its gradient.
  const Tensor& Result(const Context& c) const { return gradient_ ? c[upstream_] : c[out_]; }
  Tensor* Slope(const Context& c, const Varying& input) const {
    return gradient_ && input ? c.IfWanted(input.slope) : nullptr;
  }

  // For a sampler whose input and parameters are the first varying inputs.
  Sampled Tensors(const Context& c) const {
    Sampled with{&c[varying_[0]], {}, &Result(c), gradient_, Slope(c, varying_[0])};
    for (size_t i = 1; i < std::min<size_t>(varying_.size(), 3); ++i) {
      with.parameters[i - 1] = c.IfGiven(varying_[i]);
      with.parameter_gradients[i - 1] = Slope(c, varying_[i]);
    }
    return with;
  }

  bool gradient_;
  Input upstream_;
  Output out_;

 private:
  std::vector<Varying> varying_;
};

template <typename T, typename... Arguments>
void RegisterWithGradient(const std::string& type, const char* summary, Arguments... arguments) {
  Register<T>(type.c_str(), summary, false, arguments...);
  Register<T>((type + "_grad").c_str(), "The gradients of the inputs.", true, arguments...);
}

// Declares an attribute that must be above zero.
inline int PositiveAttr(Op& op, const char* name, int fallback = 1) {
  const int value = op.Attr(name, fallback);
  OARLOCK_CHECK(value > 0, name, " must be positive, not ", value);
  OARLOCK_CHECK(value <= 1 << 20, name, " can be 2^20 at most, not ", value);
  return value;
}

}  // namespace oarlock
