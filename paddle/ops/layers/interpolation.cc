// Resizing signals, images and volumes.
#include "paddle/core/convert.h"
#include "paddle/device/kernels/resizing.h"
#include "paddle/device/resampling.h"
#include "paddle/ops/common/functors.h"
#include "paddle/ops/common/host_arrays.h"
#include "paddle/ops/common/selection.h"
#include "paddle/ops/common/windows.h"
#include "paddle/program/image_op.h"

namespace oarlock {
namespace {

using Axis = Resampling::Axis;

// The weight of an element at that distance: Keys' cubic, with a = -0.75.
double CubicWeight(double distance) {
  constexpr double kA = -0.75;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return ((kA * distance - 5 * kA) * distance + 8 * kA) * distance - 4 * kA;
}

// The map that takes each place back to its sources, with the same weights.
Axis Transposed(const Axis& axis) {
  std::vector<int64_t> used(axis.size);
  for (const int32_t source : axis.sources) ++used[source];
  Axis back{axis.places, axis.size, std::ranges::max(used)};
  back.sources.resize(back.taps * back.places);
  back.weights.resize(back.sources.size());
  std::ranges::fill(used, 0);
  for (int64_t at = 0; at < std::ssize(axis.sources); ++at) {
    const int64_t to = used[axis.sources[at]]++ * back.places + axis.sources[at];
    back.sources[to] = static_cast<int32_t>(at % axis.places);
    back.weights[to] = axis.weights.empty() ? 1 : axis.weights[at];
  }
  // Unused taps point where a neighbour does, which keeps the sources of adjacent places close together.
  int32_t recent = 0;
  for (int64_t place = 0; place < back.places; ++place) {
    if (used[place] > 0) recent = back.sources[place];
    for (int64_t tap = used[place]; tap < back.taps; ++tap) back.sources[tap * back.places + place] = recent;
  }
  return back;
}

void InterpolateBytes(const Context& c, const Resampling& job) {
  ResizeBytes kernel{static_cast<int>(job.axes.size()), {}, {}, job.output->numel() / job.outer / job.inner, job.inner};
  std::vector<int64_t> sources;
  std::vector<double> weights;
  for (int i = 0; const Axis& axis : job.axes) {
    kernel.sizes[i] = axis.size;
    kernel.places[i++] = axis.places;
    sources.insert(sources.end(), axis.sources.begin(), axis.sources.end());
    weights.insert(weights.end(), axis.weights.begin(), axis.weights.end());
  }
  const Temporary indices(c, sources);
  Temporary factors(c, DType::FP32, indices.dims());
  UploadElements(c, weights, factors);
  Launcher launcher(c);
  kernel.sources = launcher.In<int64_t>(&indices);
  kernel.weights = launcher.In<float>(&factors);
  kernel.input = launcher.In<uint8_t>(job.input);
  kernel.output = launcher.Out<uint8_t>(job.output);
  launcher.Run(kernel, {job.outer, kernel.count, job.inner}, 200);
}

// An interpolation, or its gradient.
class Interpolation final : public Op, public ImageOp {
 public:
  Interpolation(Binder& binder, bool gradient, bool v2)
      : Op(binder),
        v2_(v2),
        x_(gradient ? ShapeIn("X") : In("X", kNumbers)),
        upstream_(gradient ? In("Out@GRAD", kFloats) : Input()),
        out_(Out(gradient ? "X@GRAD" : "Out")),
        scales_(v2 ? Attr("scale", std::vector<float>()) : std::vector{Attr("scale", 0.0F)}) {}

  void Infer(Context& c) const override {
    const Tensor& x = c[x_];
    const DDim dims = ResultDims(c);
    c.CheckShape(upstream_, dims);
    const Tensor& source = c[upstream_ ? upstream_ : x_];
    if (!c.building() && dims == x.dims()) return c.Alias(out_, source).ShareLoDWith(x);
    c.Shape(out_, source.type(), upstream_ ? x.dims() : dims).ShareLoDWith(x);
  }

  void Compute(Context& c) const override {
    const Tensor& source = c[upstream_ ? upstream_ : x_];
    if (c[out_].numel() == 0) return;
    const DDim& small = c[x_].dims();
    const DDim& large = upstream_ ? source.dims() : c[out_].dims();
    const int count = small.size() - 2;
    const std::vector<float> scales = Scales(c, count);
    std::vector<Axis> axes;
    for (int i = 0; i < count; ++i) {
      Axis axis = Taps(small[First() + i], large[First() + i], v2_ && !scales.empty() ? scales[i] : 0, source.type());
      axes.push_back(upstream_ ? Transposed(axis) : std::move(axis));
    }
    Resampling job{Extent(small, 0, First()), channels_last_ ? small.back() : 1, axes, &source, &c[out_]};
    if (Contains(kReals, source.type())) return c.device().Run(job);
    if (source.type() == DType::UINT8 && axes[0].taps == 2) return InterpolateBytes(c, job);
    const DType type = Contains(kFloats, source.type()) ? DType::FP32 : DType::FP64;
    Temporary from(c, type, source.dims());
    Temporary to(c, type, c[out_].dims());
    c.Apply(copy_, {{&source}}, {&from});
    job.input = &from;
    job.output = &to;
    c.device().Run(job);
    c.Apply(copy_, {{&to}}, {&c[out_]});
  }

  void Gradient(Backward& b) const override {
    if (!upstream_) return b.Delegate();
    b.Set(upstream_, CallForward(b, b.Grad(out_), b.attrs()));
  }

  Form ImageForm() const override {
    return {method_ == kNearest && !channels_last_ && !upstream_ ? Form::kNearest : Form::kNone};
  }

  std::vector<int32_t> NearestPlaces(const Context& c, int axis) const override {
    const std::vector<float> scales = Scales(c, 2);
    const float scale = v2_ && !scales.empty() && c[x_].dims() != c[out_].dims() ? scales[axis] : 0;
    return Taps(c[x_].dims()[axis + 2], c[out_].dims()[axis + 2], scale, DType::FP32).sources;
  }

 private:
  enum Method : uint8_t { kNearest, kCubic };  // The others are linear.

  int First() const { return channels_last_ ? 1 : 2; }

  // One for each axis, or none. While building, those of a tensor are NaN.
  std::vector<float> Scales(const Context& c, int axes) const {
    if (each_size_) return {};
    std::vector<float> scales = scales_;
    if (scale_ && c.building()) {
      scales.assign(1, NAN);
    } else if (scale_) {
      scales.resize(c[scale_].numel());
      Convert(c.device().OnHost(c[scale_]).raw(), c[scale_].type(), scales.data(), DType::FP32, std::ssize(scales));
    }
    if (std::ranges::all_of(scales, [](float scale) { return scale <= 0; })) return {};
    if (scales.size() == 1) scales.resize(axes, scales[0]);
    OARLOCK_CHECK(std::ssize(scales) == axes, "there are ", scales.size(), " scales for ", axes, " axes");
    for (const float scale : scales) {
      OARLOCK_CHECK(scale > 0 || (scale_ && c.building()), "a scale must be positive, not ", scale);
    }
    return scales;
  }

  DDim ResultDims(const Context& c) const {
    constexpr int64_t kLimit = int64_t{1} << 24;  // Positions are float32.
    DDim dims = c[x_].dims();
    const int axes = dims.size() - 2;
    OARLOCK_CHECK(axes >= 1 && axes <= 3, "X must have 3, 4 or 5 axes");
    const std::vector<float> scales = Scales(c, axes);
    const Input given = each_size_ ? each_size_ : out_size_;
    std::vector<int64_t> sizes(sizes_.end() - axes, sizes_.end());
    for (int i = 0; i < std::ssize(scales); ++i) {
      const float size = static_cast<float>(dims[First() + i]) * scales[i];
      sizes[i] = size >= 0 ? static_cast<int64_t>(std::min(size, 1e18F)) : kUnknown;
    }
    // While building, the attributes stand for the tensors.
    if (given && !c.building()) sizes = c.Integers(given);
    OARLOCK_CHECK(std::ssize(sizes) == axes, "there are ", sizes.size(), " sizes for ", axes, " axes");
    for (int i = 0; i < axes; ++i) {
      int64_t& size = dims[First() + i];
      OARLOCK_CHECK(size != 0 && size <= kLimit, "spatial axis ", i, " must have 1 to 2^24 elements");
      const bool open = c.building() && sizes[i] <= 0 && (given || sizes[i] < 0);
      OARLOCK_CHECK(open || (sizes[i] > 0 && sizes[i] <= kLimit), "the result must have 1 to 2^24 elements on spatial",
                    " axis ", i, ", not ", sizes[i]);
      size = open ? kUnknown : sizes[i];
    }
    return dims;
  }

  // Positions round to float32 where Paddle's do, since that decides which element is the nearest.
  Axis Taps(int64_t size, int64_t places, float scale, DType type) const {
    const int corner = align_corners_ ? 1 : 0;
    const float ratio = places == 1                    ? 0
                        : scale > 0 && !align_corners_ ? 1 / scale
                                                       : static_cast<float>(size - corner) / (places - corner);
    Axis axis{size, places, method_ == kNearest ? 1 : method_ == kCubic ? 4 : 2};
    axis.sources.resize(axis.taps * places);
    axis.weights.resize(method_ == kNearest ? 0 : axis.sources.size());
    const bool centred = !align_corners_ && method_ != kNearest && (method_ == kCubic || align_mode_ == 0);
    for (int64_t place = 0; place < places; ++place) {
      double at = centred ? ratio * (place + 0.5) - 0.5 : ratio * static_cast<float>(place);
      if (method_ != kCubic || type != DType::FP64) at = static_cast<float>(at);
      if (method_ != kCubic) at = std::clamp<double>(at + (method_ == kNearest ? corner * 0.5 : 0), 0, size - 1);
      const int64_t first = static_cast<int64_t>(std::floor(at)) - (method_ == kCubic ? 1 : 0);
      for (int64_t tap = 0; tap < axis.taps; ++tap) {
        axis.sources[tap * places + place] = static_cast<int32_t>(std::clamp<int64_t>(first + tap, 0, size - 1));
        if (method_ == kNearest) continue;
        const double distance = std::abs(at - (first + tap));
        axis.weights[tap * places + place] = method_ == kCubic ? CubicWeight(distance) : 1 - distance;
      }
    }
    return axis;
  }

  bool v2_;  // Whether a scale also sets the spacing of the samples, and not only their number.
  Input x_;
  Input out_size_ = In("OutSize", kIndices, kOptional);
  Input each_size_ = In("SizeTensor", kIndices, kAnyNumber);
  Input scale_ = In("Scale", kNumbers, kOptional);
  Input upstream_;
  Output out_;
  std::vector<float> scales_;
  std::array<int, 3> sizes_{Attr("out_d", 0), Attr("out_h", 0), Attr("out_w", 0)};
  int method_ = Choice("interp_method", "bilinear", {"nearest", "bicubic", "linear", "bilinear", "trilinear"});
  bool align_corners_ = Attr("align_corners", true);
  int align_mode_ = Attr("align_mode", 1);
  bool channels_last_ = ChannelsLast(*this, "data_layout", "NCHW");
  Expression copy_ = Term::Input(0);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  for (const std::string method : {"nearest", "linear", "bilinear", "bicubic", "trilinear"}) {
    for (const bool v2 : {false, true}) {
      const std::string type = method + (v2 ? "_interp_v2" : "_interp");
      Register<Interpolation>(type.c_str(), "Resizes the spatial axes by `interp_method`.", false, v2);
      Register<Interpolation>((type + "_grad").c_str(), "Shares a gradient out as the resizing weighed.", true, v2);
    }
  }
}

}  // namespace oarlock
