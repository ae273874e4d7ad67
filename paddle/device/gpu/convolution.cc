// Convolution, as a call of cuDNN, with a direct kernel for what that has no algorithm for.
#include "paddle/device/convolution.h"

#include "paddle/device/gpu/launch.h"
#include "paddle/device/gpu/settings.h"
#include "paddle/device/precision.h"
#include "paddle/device/strided_copy.h"

namespace oarlock::gpu {
namespace {

using Sizes = std::array<int64_t, 3>;

// One of the three operands, as [count, channels, depth, height, width] whatever its layout.
struct Volume {
  Volume(int64_t count, int64_t channels, const Sizes& sizes, bool channels_last)
      : size{count, channels, sizes[0], sizes[1], sizes[2]} {
    int64_t next = 1;
    for (const int axis : channels_last ? std::array{1, 4, 3, 2, 0} : std::array{4, 3, 2, 1, 0}) {
      stride[axis] = std::exchange(next, next * size[axis]);
    }
  }

  constexpr int64_t Count() const { return size[0] * stride[0]; }
  constexpr int64_t Coordinate(int64_t element, int axis) const { return element / stride[axis] % size[axis]; }

  int64_t size[5], stride[5];
};

// Each thread sums one element of the operand that is written, over the output's places or the filter's taps.
struct ConvolveDirectly {
  OARLOCK_KERNEL void operator()(int64_t element) const {
    const Volume& own = volumes[writes];
    const int64_t first = own.Coordinate(element, 0);
    const int64_t second = own.Coordinate(element, 1);
    const Volume& filter = volumes[Convolution::kFilter];
    const int64_t depth = filter.size[1];
    const int64_t filters = filter.size[0] / groups;
    double sum = 0;
    if (writes == Convolution::kOutput) {
      for (int64_t c = 0; c < depth; ++c) sum += Correlate(element, first, second, second / filters * depth + c);
    } else if (writes == Convolution::kInput) {
      for (int64_t f = 0; f < filters; ++f) sum += Correlate(element, first, second / depth * filters + f, second);
    } else {
      for (int64_t n = 0; n < volumes[0].size[0]; ++n)
        sum += Correlate(element, n, first, first / filters * depth + second);
    }
    StoreAs(type, const_cast<void*>(data[writes]), element, sum);
  }

  // The terms of one image, filter and channel.
  OARLOCK_KERNEL double Correlate(int64_t element, int64_t image, int64_t filter, int64_t channel) const {
    const Volume& summed = volumes[writes == Convolution::kFilter ? Convolution::kOutput : Convolution::kFilter];
    const int64_t outer[3][2] = {{image, channel}, {filter, channel % volumes[1].size[1]}, {image, filter}};
    double sum = 0;
    for (int64_t term = 0; term < summed.size[2] * summed.size[3] * summed.size[4]; ++term) {
      int64_t offsets[3];
      for (int part = 0; part < 3; ++part) {
        offsets[part] = outer[part][0] * volumes[part].stride[0] + outer[part][1] * volumes[part].stride[1];
      }
      bool inside = true;
      for (int64_t axis = 4, rest = term; axis >= 2; rest /= summed.size[axis--]) {
        const Window& window = axes[axis - 2];
        const int64_t own = volumes[writes].Coordinate(element, static_cast<int>(axis));
        const int64_t tap = writes == Convolution::kFilter ? own : rest % summed.size[axis];
        const int64_t place = writes == Convolution::kFilter   ? rest % summed.size[axis]
                              : writes == Convolution::kOutput ? own
                                                               : (own - window.At(0, tap)) / window.stride;
        const int64_t at = window.At(place, tap);
        inside &= at >= 0 && at < window.size && place >= 0 && place < window.places;
        inside &= writes != Convolution::kInput || at == own;
        offsets[0] += at * volumes[0].stride[axis];
        offsets[1] += tap * volumes[1].stride[axis];
        offsets[2] += place * volumes[2].stride[axis];
      }
      if (inside) sum += Element((writes + 1) % 3, offsets) * Element((writes + 2) % 3, offsets);
    }
    return sum;
  }

  OARLOCK_KERNEL double Element(int part, const int64_t* offsets) const {
    double value = 0;
    WithStored(type, [&](auto stored) {
      value = Converted<double>(static_cast<const decltype(stored)*>(data[part])[offsets[part]]);
    });
    return value;
  }

  int writes;
  DType type;
  int64_t groups;
  Window axes[3];
  Volume volumes[3];  // In the order of Convolution::Part, like the next.
  const void* data[3];
};

Sizes Along(const std::array<Window, 3>& axes, int64_t Window::*member) {
  return {axes[0].*member, axes[1].*member, axes[2].*member};
}

// An operand in the form that the library needs: the tensor itself, or a copy with margins or in another layout.
class Operand {
 public:
  Operand(Gpu& gpu, const Tensor& given, const Volume& has, const Volume& needs, const Sizes& margins, bool written)
      : gpu_(gpu), given_(given), own_(given), written_(written) {
    for (int axis = 0; axis < 5; ++axis) {
      const int64_t margin = axis < 2 ? 0 : margins[axis - 2];
      const int64_t skipped = std::max<int64_t>(-margin, 0);
      const int64_t shared = std::max<int64_t>(std::min(has.size[axis], needs.size[axis] - margin) - skipped, 0);
      copies_ |=
          margin != 0 || has.size[axis] != needs.size[axis] || (shared > 1 && has.stride[axis] != needs.stride[axis]);
      partial_ |= shared != (written ? has : needs).size[axis];
      given_walk_.Add({shared, has.stride[axis]});
      own_walk_.Add({shared, needs.stride[axis]});
      given_walk_.offset += skipped * has.stride[axis];
      own_walk_.offset += (skipped + margin) * needs.stride[axis];
    }
    // cuDNN's kernels may load 16 bytes at a time, and a view of some rows can start anywhere.
    copies_ |= Bits(given.raw()) % 16 != 0;
    if (copies_) own_ = gpu.Scratch(given.type(), {needs.Count()});
    if (copies_ && !written) Copy(given_, given_walk_, own_, own_walk_);
  }

  const void* data() { return written_ ? gpu_.Out(&own_) : gpu_.In(&own_); }
  void Finish() {
    if (copies_ && written_) Copy(own_, own_walk_, given_, given_walk_);
  }

 private:
  void Copy(const Tensor& from, const Walk& from_walk, Tensor& to, const Walk& to_walk) const {
    if (partial_) gpu_.Fill(to, 0);
    gpu_.Run(StridedCopy{&from, &from_walk, &to, &to_walk});
  }

  Gpu& gpu_;
  Tensor given_, own_;
  Walk given_walk_, own_walk_;
  bool written_;
  bool copies_ = false, partial_ = false;
};

void Convolve(Gpu& gpu, const Convolution& c) {
  const Tensor* tensors[] = {c.input, c.filter, c.output};
  Tensor written = *tensors[c.writes];
  if (c.input->numel() == 0 || c.filter->numel() == 0 || c.output->numel() == 0) return gpu.Fill(written, 0);

  const Settings& settings = CurrentSettings();
  const DType type = written.type();
  ConvolutionCall call{{type, type == DType::FP32 && settings.tf32, settings.deterministic, settings.search, c.writes,
                        c.channels_last, c.batch, c.channels, c.filters, c.groups}};
  ConvolutionCall::Shape& shape = call.shape;
  Sizes sizes{}, margins{};
  for (int i = 0; i < 3; ++i) {
    const Window& axis = c.axes[i];
    const int64_t spare = axis.size + 2 * axis.padding - (axis.taps - 1) * axis.dilation - 1;
    const bool even = axis.padding >= 0 && spare >= 0 && spare / axis.stride + 1 == axis.places;
    margins[i] = even ? 0 : axis.padding;
    shape.size[i] = sizes[i] = even ? axis.size : axis.At(axis.places - 1, axis.taps - 1) + axis.padding + 1;
    shape.places[i] = axis.places;
    shape.taps[i] = axis.taps;
    shape.stride[i] = axis.stride;
    shape.dilation[i] = axis.dilation;
    shape.padding[i] = axis.padding - margins[i];
  }
  const Volume input(c.batch, c.channels, Along(c.axes, &Window::size), c.channels_last);
  const Volume filter(c.filters, c.channels / c.groups, Along(c.axes, &Window::taps), false);
  const Volume output(c.batch, c.filters, Along(c.axes, &Window::places), c.channels_last);

  const std::optional<size_t> workspace = gpu.driver().Workspace(shape);
  if (!workspace) {
    ConvolveDirectly kernel{c.writes, type, c.groups, {c.axes[0], c.axes[1], c.axes[2]}, {input, filter, output}};
    for (int part = 0; part < 3; ++part)
      kernel.data[part] = part == c.writes ? gpu.Out(&written) : gpu.In(tensors[part]);
    return ForEach(gpu, written.numel(), kernel);
  }
  Operand operands[] = {
      {gpu, *c.input, input, {c.batch, c.channels, sizes, c.channels_last}, margins, c.writes == Convolution::kInput},
      {gpu,
       *c.filter,
       filter,
       {c.filters, filter.size[1], Along(c.axes, &Window::taps), c.channels_last},
       {},
       c.writes == Convolution::kFilter},
      {gpu, *c.output, output, output, {}, c.writes == Convolution::kOutput}};
  call.input = operands[0].data();
  call.filter = operands[1].data();
  call.output = operands[2].data();
  call.workspace_bytes = *workspace;
  call.workspace = gpu.Scratch<char>(static_cast<int64_t>(*workspace));
  gpu.queue().Push(call);
  operands[c.writes].Finish();
}

void Launch(Gpu& gpu, const Convolution& convolution) {
  const DType type = FactorType();
  if (convolution.input->type() != DType::FP32 || type == DType::FP32) return Convolve(gpu, convolution);
  Convolution rounded = convolution;
  const Tensor** operands[] = {&rounded.input, &rounded.filter, &rounded.output};
  Tensor written = **operands[convolution.writes];
  Tensor halves[3];
  for (int part = 0; part < 3; ++part) {
    halves[part] =
        part == convolution.writes ? gpu.Scratch(type, written.dims()) : gpu.Converted(**operands[part], type);
    *operands[part] = &halves[part];
  }
  Convolve(gpu, rounded);
  gpu.Assign(halves[convolution.writes], written);
}
OARLOCK_ON_GPU(Convolution);

}  // namespace
}  // namespace oarlock::gpu
