// Undoing a max pool, and pooling at several scales.
#include "paddle/device/along_axis.h"
#include "paddle/device/pooling.h"
#include "paddle/ops/common/functors.h"
#include "paddle/ops/common/windows.h"
#include "paddle/ops/losses/losses.h"

namespace oarlock {
namespace {

class Unpool final : public WithGradient {
 public:
  Unpool(Binder& binder, bool gradient, int axes)
      : WithGradient(binder, gradient),
        taps_(Steps(*this, "ksize", axes)),
        strides_(Steps(*this, "strides", axes)),
        paddings_(Attr("paddings", std::vector<int>(axes))) {
    DeclareResult("Out", "Out@GRAD");
    Choice("unpooling_type", "max", {"max"});
    OARLOCK_CHECK(!ChannelsLast(*this, "data_format", axes == 2 ? "NCHW" : "NCDHW"), "the channels must come first");
    OARLOCK_CHECK(std::ssize(paddings_) == axes, "paddings must have ", axes, " elements");
  }

  void Infer(Context& c) const override {
    const int axes = static_cast<int>(taps_.size());
    c.CheckRank(x_, 2 + axes);
    DDim dims = c[x_].dims();
    c.CheckShape(places_, dims);
    const bool given = std::ranges::any_of(sizes_, [](int size) { return size != 0; });
    OARLOCK_CHECK(!given || std::ssize(sizes_) == axes, "output_size must have ", axes, " elements");
    for (int i = 0; i < axes; ++i) {
      int64_t& size = dims[2 + i];
      if (size < 0 && !given) continue;
      size = given ? sizes_[i] : (size - 1) * strides_[i] - 2 * int64_t{paddings_[i]} + taps_[i];
      OARLOCK_CHECK(size > 0 || (c.building() && size == kUnknown), "the result would have the size ", size);
    }
    ShapeResult(c, dims);
  }

  void Compute(Context& c) const override {
    Tensor* target = gradient_ ? Slope(c, x_) : &c[out_];
    if (target == nullptr || target->numel() == 0) return;
    const int64_t planes = Extent(c[x_].dims(), 0, 2);
    const int64_t small = Extent(c[x_].dims(), 2);
    const int64_t large = Extent(Result(c).dims(), 2);
    const std::vector<int64_t> places = c.Integers(places_);
    CheckLabels(places, large, "index");
    // Of the elements that name one place, the last stays.
    std::vector<int64_t> sources(planes * large, -1);
    for (int64_t plane = 0; plane < planes; ++plane) {
      for (int64_t i = 0; i < small; ++i) sources[plane * large + places[plane * small + i]] = i;
    }
    const Temporary indices(c, sources);
    const Positions positions{&indices, large, false, true};
    if (!gradient_) return c.device().Run(GatherAlong{&c[x_], {planes, small, 1}, positions, target});
    c.device().Fill(*target, 0);
    c.device().Run(AddAlong{&c[upstream_], {planes, small, 1}, positions, target});
  }

 private:
  Varying x_ = VaryingIn("X", "X@GRAD");
  Input places_ = In("Indices", kIndices);
  std::vector<int> taps_, strides_, paddings_;
  std::vector<int> sizes_ = Optional<std::vector<int>>("output_size");
};

class Pyramid final : public WithGradient {
 public:
  Pyramid(Binder& binder, bool gradient) : WithGradient(binder, gradient) {
    DeclareResult("Out", "Out@GRAD");
    OARLOCK_CHECK(levels_ <= 12, "pyramid_height can be 12 at most, not ", levels_);
  }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 4);
    const DDim& x = c[x_].dims();
    OARLOCK_CHECK(Extent(x, 2) != 0 && Extent(x, 2) < int64_t{1} << 31, "a plane must have 1 to 2^31 pixels");
    ShapeResult(c, {x[0], x[1] < 0 ? kUnknown : ((int64_t{1} << 2 * levels_) - 1) / 3 * x[1]});
  }

  void Compute(Context& c) const override {
    Tensor* slope = Slope(c, x_);
    if (c[x_].numel() == 0 || (gradient_ && slope == nullptr)) return;
    const DDim& x = c[x_].dims();
    const DType type = c[x_].type();
    char* joined = BytesOf(Result(c));
    const int64_t pitch = RowBytes(Result(c));
    for (int64_t bins = 1; bins < int64_t{1} << levels_; bins *= 2) {
      const auto over = [&](int64_t size) {
        const int64_t taps = (size + bins - 1) / bins;
        return Window{size, bins, taps, taps, 1, (taps * bins - size + 1) / 2};
      };
      const Temporary level(c, type, {x[0], x[1], bins, bins});
      const int64_t bytes = RowBytes(level);
      Pooling pooling{kind_, x[0] * x[1], {{{}, {}, over(x[2]), over(x[3])}}};
      pooling.input = &c[x_];
      pooling.output = &level;
      const auto copy = [&](const RowCopy& rows) { c.device().Run(std::span<const RowCopy>(&rows, 1)); };
      if (gradient_) {
        Temporary part(c, type, x);
        copy({joined, level.raw(), bytes, x[0], pitch, bytes});
        pooling.input_gradient = bins == 1 ? slope : &part;
        c.device().Run(pooling);
        if (bins > 1) c.Apply(sum_, {{slope}, {&part}}, {slope});
      } else {
        c.device().Run(pooling);
        copy({level.raw(), joined, bytes, x[0], bytes, pitch});
      }
      joined += bytes;
    }
  }

 private:
  Varying x_ = VaryingIn("X", "X@GRAD");
  int levels_ = PositiveAttr(*this, "pyramid_height");
  Pooling::Kind kind_ = Choice("pooling_type", "max", {"max", "avg"}) == 0 ? Pooling::kMax : Pooling::kMeanInside;
  Expression sum_ = Term::Input(0) + Term::Input(1);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  RegisterWithGradient<Unpool>("unpool", "Puts each element at its place in a plane of zeros.", 2);
  RegisterWithGradient<Unpool>("unpool3d", "Puts each element at its place in a volume of zeros.", 3);
  RegisterWithGradient<Pyramid>("spp", "Pools to 1, 4, 16 and more bins, side by side.");
}

}  // namespace oarlock
