// Arithmetic on boxes. No gradient passes through it.
#include <numeric>

#include "paddle/device/kernels/box.h"
#include "paddle/ops/common/functors.h"
#include "paddle/ops/common/host_arrays.h"

namespace oarlock {
namespace {

class BoxOp : public Op {
 public:
  explicit BoxOp(Binder& binder) : Op(binder) { Add(kFlat); }
};

class IouSimilarity final : public BoxOp {
 public:
  using BoxOp::BoxOp;

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    for (const Input input : {x_, y_}) c.CheckShape(input, {kUnknown, 4});
    c.ShapeLike(out_, c[x_]).Resize({c[x_].dims()[0], c[y_].dims()[0]});
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[out_].dims();
    Launcher launcher(c);
    WithRealType(c[x_], [&]<typename T>(T) {
      launcher.Run(BoxOverlaps<T>{launcher.In<T>(x_), launcher.In<T>(y_), launcher.Out<T>(out_), dims[1], pixel_},
                   {1, dims[0], dims[1]}, 8);
    });
  }

 private:
  Input x_ = In("X", kReals);
  Input y_ = In("Y", kReals);
  Output out_ = Out("Out");
  float pixel_ = Attr("box_normalized", true) ? 0 : 1;
};

class BoxCoder final : public BoxOp {
 public:
  explicit BoxCoder(Binder& binder) : BoxOp(binder) {
    OARLOCK_CHECK(axis_ == 0 || axis_ == 1, "axis must be 0 or 1, not ", axis_);
    OARLOCK_CHECK(variance_.empty() || (variance_.size() == 4 && !variances_),
                  "variance must be 4 numbers, and cannot be given with PriorBoxVar");
  }

  void Infer(Context& c) const override {
    for (const Input input : {variances_, target_}) c.CheckSameType(priors_, input);
    c.CheckShape(priors_, {kUnknown, 4});
    c.CheckShape(variances_, c[priors_].dims());
    const int64_t priors = c[priors_].dims()[0];
    const bool by_row = !encode_ && axis_ == 1;
    c.CheckShape(target_, encode_ ? DDim{kUnknown, 4} : by_row ? DDim{priors, kUnknown, 4} : DDim{kUnknown, priors, 4});
    const DDim& target = c[target_].dims();
    c.ShapeLike(out_, c[by_row ? priors_ : target_]).Resize({target[0], by_row ? target[1] : priors, 4});
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[out_].dims();
    Launcher launcher(c);
    WithRealType(c[out_], [&]<typename T>(T) {
      BoxCoding<T> kernel{launcher.In<T>(priors_),
                          launcher.In<T>(variances_),
                          launcher.In<T>(target_),
                          launcher.Out<T>(out_),
                          dims[1],
                          pixel_,
                          encode_,
                          !encode_ && axis_ == 1};
      if (!variance_.empty()) kernel.variance = Deltas<T>::At(variance_, 0);
      launcher.Run(kernel, {1, dims[0], dims[1]}, 50);
    });
  }

 private:
  Input priors_ = In("PriorBox", kReals);
  Input variances_ = In("PriorBoxVar", kReals, kOptional);
  Input target_ = In("TargetBox", kReals);
  Output out_ = Out("OutputBox");
  bool encode_ = Choice("code_type", "encode_center_size", {"encode_center_size", "decode_center_size"}) == 0;
  float pixel_ = Attr("box_normalized", true) ? 0 : 1;
  int axis_ = Attr("axis", 0);
  std::vector<float> variance_ = Attr("variance", std::vector<float>());
};

class DecodeAndAssign final : public BoxOp {
 public:
  using BoxOp::BoxOp;

  void Infer(Context& c) const override {
    for (const Input input : {variance_, deltas_, scores_}) c.CheckSameType(priors_, input);
    c.CheckShape(priors_, {kUnknown, 4});
    c.CheckShape(variance_, {4});
    const int64_t rows = c[priors_].dims()[0];
    c.CheckShape(scores_, {rows, kUnknown});
    const int64_t classes = c[scores_].dims()[1];
    c.CheckShape(deltas_, {rows, classes < 0 ? kUnknown : 4 * classes});
    c.ShapeLike(decoded_, c[deltas_]);
    c.ShapeLike(assigned_, c[priors_]);
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[scores_].dims();
    Launcher launcher(c);
    WithRealType(c[priors_], [&]<typename T>(T) {
      const T* priors = launcher.In<T>(priors_);
      T* decoded = launcher.Out<T>(decoded_);
      BoxCoding<T> decode{priors, launcher.In<T>(variance_), launcher.In<T>(deltas_), decoded, dims[1], 1, false, true,
                          true};
      decode.growth = growth_;
      launcher.Run(decode, {1, dims[0], dims[1]}, 50);
      launcher.Run(BestClassBox<T>{priors, decoded, launcher.In<T>(scores_), launcher.Out<T>(assigned_), dims[1]},
                   {1, dims[0], 1}, 2 * dims[1]);
    });
  }

 private:
  Input priors_ = In("PriorBox", kReals);
  Input variance_ = In("PriorBoxVar", kReals, kOptional);
  Input deltas_ = In("TargetBox", kReals);
  Input scores_ = In("BoxScore", kReals);
  Output decoded_ = Out("DecodeBox");
  Output assigned_ = Out("OutputAssignBox");
  float growth_ = Attr("box_clip", 4.135F);
};

class BoxClip final : public BoxOp {
 public:
  using BoxOp::BoxOp;

  void Infer(Context& c) const override {
    c.CheckSameType(input_, sizes_);
    c.CheckRankAtLeast(input_, 2);
    OARLOCK_CHECK(Agree(c[input_].dims().back(), 4), "the last axis of Input must have 4 coordinates");
    c.CheckShape(sizes_, {kUnknown, 3});
    c.ShapeLike(out_, c[input_]);
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[input_].dims();
    const int64_t count = c[sizes_].dims()[0];
    std::vector<int64_t> rows(dims[0]);
    std::iota(rows.begin(), rows.end(), 0);
    const bool row_each = c[input_].NumLevels() == 0 && dims.size() > 2 && dims[0] == count;
    const Temporary images(c, row_each ? rows : ImageOfRows(RowsOfImages(c, input_, {}, count)));
    Launcher launcher(c);
    WithRealType(c[input_], [&]<typename T>(T) {
      const BoxClipping<T> kernel{launcher.In<T>(input_), launcher.In<T>(sizes_), launcher.In<int64_t>(&images),
                                  launcher.Out<T>(out_), Extent(dims, 1) / 4};
      launcher.Run(kernel, {1, dims[0], kernel.columns}, 30);
    });
  }

 private:
  Input input_ = In("Input", kReals);
  Input sizes_ = In("ImInfo", kReals);
  Output out_ = Out("Output");
};

class PolygonBoxTransform final : public BoxOp {
 public:
  using BoxOp::BoxOp;

  void Infer(Context& c) const override {
    c.CheckRank(input_, 4);
    const DDim& dims = c[input_].dims();
    OARLOCK_CHECK(dims[1] < 0 || dims[1] % 2 == 0, "the channels must be pairs of x and y, but there are ", dims[1]);
    c.Shape(out_, c[input_].type(), dims);
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[input_].dims();
    std::vector<int64_t> numbers(std::max({dims[1], dims[2], dims[3]}));
    std::iota(numbers.begin(), numbers.end(), 0);
    const Temporary all(c, numbers);
    const auto along = [&](int axis) { return all.Slice(0, dims[axis]); };
    const Tensor channels = along(1), rows = along(2), columns = along(3);
    c.Apply(corner_, {{&c[input_]}, {&channels, 1}, {&rows, 2}, {&columns, 3}}, {&c[out_]});
  }

 private:
  Input input_ = In("Input", kReals);
  Output out_ = Out("Output");
  Expression corner_ =
      4 * Select(Term(Code::kModulo, {Term::Input(1), 2}), Term::Input(2), Term::Input(3)) - Term::Input(0);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<IouSimilarity>("iou_similarity", "The intersection over union of each box of X with each of Y.");
  Register<BoxCoder>("box_coder", "Boxes as deltas from priors, or the reverse.");
  Register<DecodeAndAssign>("box_decoder_and_assign", "Decodes each class's box, and picks the best class's.");
  Register<BoxClip>("box_clip", "Clips boxes to their unscaled image.");
  Register<PolygonBoxTransform>("polygon_box_transform", "EAST's offsets as coordinates, at 4 pixels to a cell.");
}

}  // namespace oarlock
