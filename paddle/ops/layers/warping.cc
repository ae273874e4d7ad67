// Reading images at positions that a tensor gives.
#include "paddle/device/kernels/warping.h"

#include <deque>

#include "paddle/ops/common/functors.h"
#include "paddle/ops/common/host_arrays.h"
#include "paddle/ops/common/windows.h"

namespace oarlock {
namespace {

class AffineGrid final : public WithGradient {
 public:
  AffineGrid(Binder& binder, bool gradient) : WithGradient(binder, gradient) { DeclareResult("Output", "Output@GRAD"); }

  void Infer(Context& c) const override {
    c.CheckRank(theta_, 3);
    const DDim& theta = c[theta_].dims();
    const std::vector<int64_t> shape = shape_.Get(c);
    const int64_t axes = theta[1] > 0 ? theta[1] : std::ssize(shape) - 2;
    OARLOCK_CHECK((axes == 2 || axes == 3) && Agree(theta, {kUnknown, axes, axes + 1}),
                  "Theta must be [N, 2, 3] or [N, 3, 4]");
    const bool open = c.building() && shape_.FromTensors();
    OARLOCK_CHECK(open || std::ssize(shape) == axes + 2, "the output shape must have ", axes + 2, " sizes, not ",
                  shape.size());
    DDim dims{theta[0]};
    for (int i = 0; i < axes; ++i) {
      OARLOCK_CHECK(open || shape[2 + i] > 0, "the output shape has the size ", shape[2 + i]);
      dims.push_back(open ? kUnknown : shape[2 + i]);
    }
    dims.push_back(axes);
    ShapeResult(c, dims);
  }

  void Compute(Context& c) const override {
    const Tensor& grid = Result(c);
    Tensor* slope = Slope(c, theta_);
    if (grid.numel() == 0 || (gradient_ && slope == nullptr)) return;
    const int64_t axes = grid.dims().back();
    const int64_t points = Extent(grid.dims(), 1) / axes;
    Temporary base(c, grid.type(), {points, axes + 1});
    UploadElements(c, BaseGrid(grid.dims()), base);
    const Matrix plain{base.raw(), axes + 1};
    Gemm gemm =
        gradient_ ? Gemm{grid.type(), axes, points, axes + 1, {grid.raw(), 1, axes}, plain, slope->raw(), axes + 1}
                  : Gemm{grid.type(), points, axes + 1, axes, plain, {c[theta_].raw(), 1, axes + 1}, grid.raw(), axes};
    gemm.batch = grid.dims()[0];
    (gradient_ ? gemm.a_step : gemm.c_step) = points * axes;
    (gradient_ ? gemm.c_step : gemm.b_step) = axes * (axes + 1);
    c.device().Run(gemm);
  }

 private:
  // (x, y, 1) or (x, y, z, 1) for each point.
  std::vector<double> BaseGrid(const DDim& dims) const {
    const int axes = dims.size() - 2;
    std::vector<double> base;
    for (int64_t point = 0; point < Extent(dims, 1, axes + 1); ++point) {
      for (int64_t axis = axes, rest = point; axis > 0; rest /= dims[axis--]) {
        const int64_t size = dims[axis];
        base.push_back((2.0 * (rest % size) + 1 - size) / (align_corners_ ? std::max<int64_t>(size - 1, 1) : size));
      }
      base.push_back(1);
    }
    return base;
  }

  Varying theta_ = VaryingIn("Theta", "Theta@GRAD");
  SizeList shape_{*this, "output_shape", std::vector<int>(), "OutputShape", nullptr};
  bool align_corners_ = Attr("align_corners", true);
};

class GridSample final : public WithGradient {
 public:
  GridSample(Binder& binder, bool gradient) : WithGradient(binder, gradient) { DeclareResult("Output", "Output@GRAD"); }

  void Infer(Context& c) const override {
    DDim dims = c[x_].dims();
    OARLOCK_CHECK(dims.size() == 4 || dims.size() == 5, "X must have 4 or 5 axes");
    OARLOCK_CHECK(Extent(dims, 2) != 0, "the images have no pixels");
    c.CheckRank(grid_, dims.size());
    DDim grid = WithRows(c[grid_].dims(), dims[0]);
    grid[dims.size() - 1] = dims.size() - 2;
    c.CheckShape(grid_, grid);
    for (int axis = 2; axis < dims.size(); ++axis) dims[axis] = grid[axis - 1];
    ShapeResult(c, dims, &c[x_]);
  }

  void Compute(Context& c) const override { c[x_].dims().size() == 4 ? Run<2>(c) : Run<3>(c); }

 private:
  template <int kAxes>
  void Run(const Context& c) const {
    const DDim& x = c[x_].dims();
    const GridSampler<kAxes> sampler{{1, x[1]},
                                     x[0],
                                     Extent(Result(c).dims(), 2),
                                     {x[kAxes + 1], x[kAxes], kAxes == 3 ? x[2] : 1},
                                     nearest_,
                                     align_corners_,
                                     static_cast<typename GridSampler<kAxes>::Padding>(padding_)};
    WithRealType(c[x_], [&]<typename T>(T) { RunSampler<T>(Launcher(c), sampler, Tensors(c)); });
  }

  Varying x_ = VaryingIn("X", "X@GRAD");
  Varying grid_ = VaryingIn("Grid", "Grid@GRAD");
  bool nearest_ = Choice("mode", "bilinear", {"bilinear", "nearest"}) == 1;
  int padding_ = Choice("padding_mode", "zeros", {"zeros", "border", "reflection"});
  bool align_corners_ = Attr("align_corners", true);
};

class DeformableConvolution final : public WithGradient {
 public:
  DeformableConvolution(Binder& binder, bool gradient) : WithGradient(binder, gradient) {
    DeclareResult("Output", "Output@GRAD");
  }

  void Infer(Context& c) const override {
    for (const Input input : {x_, filter_}) c.CheckRank(input, 4);
    const DDim& x = c[x_].dims();
    const DDim& filter = c[filter_].dims();
    OARLOCK_CHECK(x[1] != 0 && (x[1] < 0 || filter[1] < 0 || x[1] == filter[1] * groups_), "Input has ", x[1],
                  " channels, but Filter takes ", filter[1], " in each of ", groups_, " groups");
    OARLOCK_CHECK(filter[0] != 0 && (filter[0] < 0 || filter[0] % groups_ == 0), "the ", filter[0],
                  " filters do not divide into ", groups_, " groups");
    OARLOCK_CHECK(x[1] < 0 || x[1] % offset_groups_ == 0, "the ", x[1], " channels do not divide into ", offset_groups_,
                  " deformable groups");
    const int64_t rows = Over(c, 0).places;
    const int64_t columns = Over(c, 1).places;
    const int64_t lines = Extent(filter, 2) * offset_groups_;
    c.CheckShape(offset_, {x[0], lines < 0 ? kUnknown : 2 * lines, rows, columns});
    c.CheckShape(mask_, {x[0], lines < 0 ? kUnknown : lines, rows, columns});
    ShapeResult(c, {x[0], filter[0], rows, columns});
  }

  // Each image's patches become columns, which the filters multiply.
  void Compute(Context& c) const override {
    const DDim& x = c[x_].dims();
    const DeformedPatchSampler sampler{
        {offset_groups_, x[1]}, Extent(c[filter_].dims(), 2), Extent(Result(c).dims(), 2), Over(c, 0), Over(c, 1)};
    Tensor* filter_slope = Slope(c, filter_);
    if (filter_slope != nullptr) c.device().Fill(*filter_slope, 0);
    const Temporary columns(c, c[x_].type(), {x[1], sampler.units, sampler.bins});
    const int64_t filters = c[filter_].dims()[0] / groups_;
    const int64_t depth = Extent(c[filter_].dims(), 1);
    const int64_t places = sampler.bins;
    const Matrix weights{c[filter_].raw(), depth};
    const Matrix patches{columns.raw(), places};
    const auto multiply = [&](int64_t m, int64_t k, int64_t n, Matrix a, Matrix b, void* to, bool add = false) {
      c.device().Run(Gemm{.type = columns.type(),
                          .m = m,
                          .k = k,
                          .n = n,
                          .a = a,
                          .b = b,
                          .c = to,
                          .c_stride = n,
                          .addend = add ? to : nullptr,
                          .addend_stride = n,
                          .batch = groups_,
                          .a_step = m * k,
                          .b_step = k * n,
                          .c_step = m * n});
    };
    const auto sample = [&](const Sampled& with) {
      WithRealType(columns, [&]<typename T>(T) { RunSampler<T>(Launcher(c), sampler, with); });
    };
    for (int64_t image = 0; image < x[0]; ++image) {
      std::deque<Tensor> views;
      const auto of_image = [&](const Tensor* all) {
        return all != nullptr ? &views.emplace_back(all->Slice(image, image + 1)) : nullptr;
      };
      Sampled with{of_image(&c[x_]), {of_image(&c[offset_]), of_image(c.IfGiven(mask_))}, &columns};
      void* result = of_image(&Result(c))->raw();
      if (!gradient_ || filter_slope != nullptr) sample(with);
      if (!gradient_) {
        multiply(filters, depth, places, weights, patches, result);
        continue;
      }
      const Matrix upstream{result, places};
      if (filter_slope != nullptr)
        multiply(filters, places, depth, upstream, patches.Transposed(), filter_slope->raw(), true);
      multiply(depth, filters, places, weights.Transposed(), upstream, columns.raw());
      with.gradient = true;
      with.input_gradient = of_image(Slope(c, x_));
      with.parameter_gradients = {of_image(Slope(c, offset_)), of_image(Slope(c, mask_))};
      sample(with);
    }
  }

 private:
  Window Over(const Context& c, int axis) const {
    return sliding_.Over(axis, c[x_].dims()[2 + axis], c[filter_].dims()[2 + axis], dilations_[axis]);
  }

  Varying x_ = VaryingIn("Input", "Input@GRAD");
  Varying offset_ = VaryingIn("Offset", "Offset@GRAD");
  Varying mask_ = VaryingIn("Mask", "Mask@GRAD", kOptional);
  Varying filter_ = VaryingIn("Filter", "Filter@GRAD");
  Sliding sliding_{*this, 2};
  std::vector<int> dilations_ = Steps(*this, "dilations", 2);
  int groups_ = PositiveAttr(*this, "groups");
  int offset_groups_ = PositiveAttr(*this, "deformable_groups");
  int images_at_once_ = Attr("im2col_step", 64);  // Paddle requires it; it changes no result.
};

}  // namespace

OARLOCK_REGISTER_OPS {
  RegisterWithGradient<AffineGrid>("affine_grid", "Theta applied to an even grid from -1 to 1.");
  RegisterWithGradient<GridSample>("grid_sampler", "X at the points of Grid, which go from -1 to 1.");
  RegisterWithGradient<DeformableConvolution>("deformable_conv",
                                              "A convolution whose taps Offset moves and Mask weighs.");
  RegisterWithGradient<DeformableConvolution>("deformable_conv_v1", "A convolution whose taps Offset moves.");
}

}  // namespace oarlock
