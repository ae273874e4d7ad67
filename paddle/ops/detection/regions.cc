// Pooling regions of interest.
#include "paddle/device/kernels/perspective.h"
#include "paddle/ops/common/functors.h"
#include "paddle/ops/common/host_arrays.h"
#include "paddle/ops/common/windows.h"

namespace oarlock {
namespace {

int CheckedSamples(int count) {
  OARLOCK_CHECK(count <= 256, "a bin can have 256 samples along each side at most, not ", count);
  return count;
}

class RegionOp : public WithGradient {
 public:
  using WithGradient::WithGradient;

 protected:
  void DeclareGrid(const char* height = "pooled_height", const char* width = "pooled_width") {
    rows_ = PositiveAttr(*this, height);
    columns_ = PositiveAttr(*this, width);
    OARLOCK_CHECK(rows_ * columns_ < int64_t{1} << 31, "a grid of ", rows_, " by ", columns_, " bins is too large");
  }

  // The usual slots. Fluid divides the regions between the images by offsets, and Paddle 2 by counts.
  void DeclareSlots() {
    x_ = VaryingIn("X", "X@GRAD");
    boxes_ = In("ROIs", kReals);
    offsets_ = In("RoisLod", kIndices, kOptional);
    counts_ = In("RoisNum", kIndices, kOptional);
    DeclareResult("Out", "Out@GRAD");
    DeclareGrid();
  }

  // `channels` is -1 for as many as the input has.
  void ShapeBins(const Context& c, int64_t channels = -1, int64_t coordinates = 4) const {
    c.CheckRank(x_, 4);
    c.CheckSameType(x_, boxes_);
    c.CheckShape(boxes_, {kUnknown, coordinates});
    const DDim& x = c[x_].dims();
    OARLOCK_CHECK(Extent(x, 2) != 0, "the images have no pixels");
    ShapeResult(c, {c[boxes_].dims()[0], channels < 0 ? x[1] : channels, rows_, columns_},
                coordinates == 8 ? &c[boxes_] : nullptr);
  }

  // Calls task(RegionBins<T>, Launcher&).
  template <typename Task>
  void WithBins(const Context& c, const Task& task, int64_t groups = 1) const {
    const DDim& x = c[x_].dims();
    const Temporary images(c, ImageOfRows(Offsets(c)));
    const ChannelBlocks blocks(groups, Result(c).dims()[1]);
    Launcher launcher(c);
    WithRealType(c[x_], [&]<typename T>(T) {
      task(RegionBins<T>{blocks, images.numel(), rows_ * columns_, rows_, columns_, x[1], x[2], x[3],
                         launcher.In<T>(boxes_), launcher.In<int64_t>(&images), scale_},
           launcher);
    });
  }

  Varying x_;
  Input boxes_, offsets_, counts_;
  int64_t rows_ = 1, columns_ = 1;

 private:
  std::vector<size_t> Offsets(const Context& c) const {
    const int64_t images = c[x_].dims()[0];
    if (!offsets_) return RowsOfImages(c, boxes_, counts_, images);
    std::vector<int64_t> offsets = c.Integers(offsets_);
    // generate_proposals gives only the ends.
    if (std::ssize(offsets) == images) offsets.insert(offsets.begin(), 0);
    OARLOCK_CHECK(std::ssize(offsets) == images + 1 && offsets[0] == 0 && std::ranges::is_sorted(offsets) &&
                      offsets.back() == c[boxes_].dims()[0],
                  "RoisLod must be ", images + 1, " offsets that rise from 0 to the number of ROIs");
    return {offsets.begin(), offsets.end()};
  }

  float scale_ = Attr("spatial_scale", 1.0F);
};

class RoiAlign final : public RegionOp {
 public:
  RoiAlign(Binder& binder, bool gradient) : RegionOp(binder, gradient) { DeclareSlots(); }
  void Infer(Context& c) const override { ShapeBins(c); }

  void Compute(Context& c) const override {
    WithBins(c, [&]<typename T>(const RegionBins<T>& bins, Launcher& launcher) {
      RunSampler<T>(launcher, AlignedRegionSampler<T>{bins, std::max(samples_, 0), centred_}, Tensors(c), 12);
    });
  }

 private:
  int samples_ = CheckedSamples(Attr("sampling_ratio", -1));
  bool centred_ = Optional<bool>("aligned");
};

class RoiPool final : public RegionOp {
 public:
  RoiPool(Binder& binder, bool gradient) : RegionOp(binder, gradient) {
    DeclareSlots();
    if (!gradient) positions_ = Out("Argmax", kOptional);
  }

  void Infer(Context& c) const override {
    ShapeBins(c);
    if (positions_) c.Shape(positions_, DType::INT64, c[out_].dims());
  }

  void Compute(Context& c) const override {
    Tensor* output = gradient_ ? Slope(c, x_) : &c[out_];
    if (output == nullptr) return;
    if (gradient_) c.device().Fill(*output, 0);
    WithBins(c, [&]<typename T>(const RegionBins<T>& bins, Launcher& launcher) {
      const RegionMaximum<T> kernel{bins, launcher.In<T>(x_), launcher.In<T>(upstream_), launcher.Out<T>(output),
                                    launcher.Out<int64_t>(positions_ ? c.IfWanted(positions_) : nullptr)};
      launcher.Run(kernel, {bins.blocks.count, bins.units, bins.bins}, 300, gradient_);
    });
  }

 private:
  Output positions_;
};

class PositionSensitivePool final : public RegionOp {
 public:
  PositionSensitivePool(Binder& binder, bool gradient) : RegionOp(binder, gradient) { DeclareSlots(); }

  void Infer(Context& c) const override {
    ShapeBins(c, channels_);
    c.CheckShape(x_, {kUnknown, channels_ * rows_ * columns_, kUnknown, kUnknown});
  }

  void Compute(Context& c) const override {
    WithBins(c, [&]<typename T>(const RegionBins<T>& bins, Launcher& launcher) {
      RunSampler<T>(launcher, PositionSensitiveSampler<T>{bins}, Tensors(c), 12);
    });
  }

 private:
  int channels_ = PositiveAttr(*this, "output_channels");
};

class PrecisePool final : public RegionOp {
 public:
  PrecisePool(Binder& binder, bool gradient) : RegionOp(binder, gradient) {
    x_ = VaryingIn("X", "X@GRAD");
    boxes_ = VaryingIn("ROIs", "ROIs@GRAD");
    counts_ = In("BatchRoINums", kIndices, kOptional);
    DeclareResult("Out", "Out@GRAD");
    DeclareGrid();
  }

  void Infer(Context& c) const override { ShapeBins(c); }

  void Compute(Context& c) const override {
    WithBins(c, [&]<typename T>(const RegionBins<T>& bins, Launcher& launcher) {
      RunSampler<T>(launcher, PreciseRegionSampler<T>{bins}, Tensors(c), 16);
    });
  }
};

class DeformablePool final : public RegionOp {
 public:
  DeformablePool(Binder& binder, bool gradient) : RegionOp(binder, gradient) {
    x_ = VaryingIn("Input", "Input@GRAD");
    shifts_ = VaryingIn("Trans", "Trans@GRAD");
    boxes_ = In("ROIs", kReals);
    DeclareResult("Output", "Output@GRAD");
    IgnoreOutputs({"TopCount"});
    DeclareGrid();
  }

  void Infer(Context& c) const override {
    ShapeBins(c, channels_);
    const int64_t given = c[x_].dims()[1];
    OARLOCK_CHECK(given < 0 || given / maps_[0] / maps_[1] >= channels_, "Input has ", given,
                  " channels, fewer than output_dim for each cell of group_size");
    if (fixed_) return;
    c.CheckShape(shifts_, {c[boxes_].dims()[0], kUnknown, parts_[0], parts_[1]});
    const int64_t pairs = c[shifts_].dims()[1];
    OARLOCK_CHECK(pairs < 0 || (pairs > 0 && pairs % 2 == 0 && channels_ % (pairs / 2) == 0),
                  "Trans must have two channels for each of some groups that divide the ", channels_, " of the result");
  }

  void Compute(Context& c) const override {
    Sampled with = Tensors(c);
    if (fixed_) {
      if (Tensor* slope = Slope(c, shifts_)) c.device().Fill(*slope, 0);
      with.parameters = {};
      with.parameter_gradients = {};
    }
    const auto pool = [&]<typename T>(const RegionBins<T>& bins, Launcher& launcher) {
      const DeformedRegionSampler<T> sampler{
          bins, {maps_[0], maps_[1]}, {parts_[0], parts_[1]}, samples_, fixed_ ? 0 : shift_scale_};
      RunSampler<T>(launcher, sampler, with, 4 * samples_);
    };
    WithBins(c, pool, fixed_ ? 1 : c[shifts_].dims()[1] / 2);
  }

 private:
  Varying shifts_;
  bool fixed_ = Attr("no_trans", false);
  int channels_ = PositiveAttr(*this, "output_dim");
  std::vector<int> maps_ = Steps(*this, "group_size", 2);
  std::vector<int> parts_ = Steps(*this, "part_size", 2);
  int samples_ = CheckedSamples(PositiveAttr(*this, "sample_per_part"));
  float shift_scale_ = Attr("trans_std", 0.1F);
};

class PerspectiveTransform final : public RegionOp {
 public:
  PerspectiveTransform(Binder& binder, bool gradient) : RegionOp(binder, gradient) {
    x_ = VaryingIn("X", "X@GRAD");
    boxes_ = In("ROIs", kReals);
    DeclareResult("Out", "Out@GRAD");
    DeclareGrid("transformed_height", "transformed_width");
    if (gradient) {
      given_mask_ = In("Mask", Only(DType::INT32));
      given_matrices_ = In("TransformMatrix", kReals);
      return;
    }
    mask_ = Out("Mask");
    matrices_ = Out("TransformMatrix");
    IgnoreOutputs({"Out2InIdx", "Out2InWeights"});
  }

  void Infer(Context& c) const override {
    ShapeBins(c, -1, 8);
    const int64_t regions = c[boxes_].dims()[0];
    c.CheckShape(given_mask_, {regions, 1, rows_, columns_});
    c.CheckShape(given_matrices_, {regions, 9});
    c.CheckSameType(x_, given_matrices_);
    if (gradient_) return;
    c.Shape(mask_, DType::INT32, {regions, 1, rows_, columns_});
    c.Shape(matrices_, c[x_].type(), {regions, 9});
  }

  void Compute(Context& c) const override {
    WithBins(c, [&]<typename T>(const RegionBins<T>& bins, Launcher& launcher) {
      if (!gradient_) {
        launcher.Run(PerspectiveMask<T>{{bins}, launcher.Out<T>(matrices_), launcher.Out<int32_t>(mask_)},
                     {1, bins.units, bins.bins}, 200);
      }
      const T* matrices = launcher.In<T>(gradient_ ? &c[given_matrices_] : &c[matrices_]);
      const auto* mask = launcher.In<int32_t>(gradient_ ? &c[given_mask_] : &c[mask_]);
      RunSampler<T>(launcher, PerspectiveSampler<T>{{bins}, matrices, mask}, Tensors(c));
    });
  }

 private:
  Input given_mask_, given_matrices_;
  Output mask_, matrices_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  RegisterWithGradient<RoiAlign>("roi_align", "The mean of bilinear samples in each bin of each region.");
  RegisterWithGradient<RoiPool>("roi_pool", "The maximum in each bin of each region.");
  RegisterWithGradient<PositionSensitivePool>("psroi_pool", "The mean of each bin of each region, in its own map.");
  RegisterWithGradient<PrecisePool>("prroi_pool", "The exact mean of the bilinear surface over each bin.");
  RegisterWithGradient<DeformablePool>("deformable_psroi_pooling", "Pools bins that Trans has shifted.");
  RegisterWithGradient<PerspectiveTransform>("roi_perspective_transform", "Straightens quadrilaterals.");
}

}  // namespace oarlock
