// The head of YOLOv3.
#include "paddle/device/kernels/yolo.h"

#include "paddle/ops/common/functors.h"
#include "paddle/ops/common/host_arrays.h"
#include "paddle/ops/losses/losses.h"

namespace oarlock {
namespace {

// The attributes that describe a head.
struct Head {
  explicit Head(Op& op)
      : classes(PositiveAttr(op, "class_num")),
        stride(PositiveAttr(op, "downsample_ratio", 32)),
        spread(op.Attr("scale_x_y", 1.0F)) {
    const auto given = op.Attr("anchors", std::vector<int>());
    sizes.assign(given.begin(), given.end());
  }

  void Check(const Context& c, Input x, int64_t anchors, int64_t leading) const {
    OARLOCK_CHECK(anchors > 0 && sizes.size() % 2 == 0, "anchors must be pairs of a width and a height, at least one");
    c.CheckShape(x, {kUnknown, anchors * (5 + classes) + leading, kUnknown, kUnknown});
  }

  template <typename T>
  YoloHead<T> Over(Launcher& launcher, const Tensor& x, const Tensor& used, int64_t leading) const {
    return {launcher.In<T>(&x),
            launcher.In<int64_t>(&used),
            used.numel() / 2,
            classes,
            x.dims()[2],
            x.dims()[3],
            leading,
            stride,
            spread};
  }

  int64_t classes, stride;
  float spread;
  std::vector<int64_t> sizes;
};

class YoloBox final : public Op {
 public:
  explicit YoloBox(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    head_.Check(c, x_, anchors_, leading_);
    const DDim& x = c[x_].dims();
    c.CheckShape(image_sizes_, {x[0], 2});
    const int64_t count = Extent(x, 2) < 0 ? kUnknown : anchors_ * Extent(x, 2);
    c.Shape(boxes_, c[x_].type(), {x[0], count, 4});
    c.Shape(scores_, c[x_].type(), {x[0], count, head_.classes});
  }

  void Compute(Context& c) const override {
    for (const Output output : {boxes_, scores_}) c.device().Fill(c[output], 0);
    const Temporary sizes(c, head_.sizes);
    Temporary image_sizes(c, DType::INT32, c[image_sizes_].dims());
    c.Apply(copy_, {{&c[image_sizes_]}}, {&image_sizes});
    Launcher launcher(c);
    WithRealType(c[x_], [&]<typename T>(T) {
      const YoloDecoding<T> kernel{head_.Over<T>(launcher, c[x_], sizes, leading_),
                                   launcher.In<int32_t>(&image_sizes),
                                   launcher.Out<T>(boxes_),
                                   launcher.Out<T>(scores_),
                                   threshold_,
                                   overlap_share_,
                                   clip_};
      launcher.Run(kernel, {c[x_].dims()[0], anchors_, kernel.cells()}, 30 + head_.classes);
    });
  }

 private:
  Input x_ = In("X", kReals);
  Input image_sizes_ = In("ImgSize", kNumbers);
  Output boxes_ = Out("Boxes");
  Output scores_ = Out("Scores");
  Head head_{*this};
  int64_t anchors_ = std::ssize(head_.sizes) / 2;
  int64_t leading_ = Optional<bool>("iou_aware") ? anchors_ : 0;
  float overlap_share_ = Attr("iou_aware_factor", 0.5F);
  float threshold_ = Attr("conf_thresh", 0.01F);
  bool clip_ = Attr("clip_bbox", true);
  Expression copy_ = Term::Input(0);
};

class Yolov3Loss final : public WithGradient {
 public:
  Yolov3Loss(Binder& binder, bool gradient) : WithGradient(binder, gradient) {
    DeclareResult("Loss", "Loss@GRAD");
    IgnoreOutputs({"ObjectnessMask", "GTMatchMask"});
    for (const int anchor : used_) {
      OARLOCK_CHECK(anchor >= 0 && anchor < std::ssize(head_.sizes) / 2, "anchor_mask names the missing anchor ",
                    anchor);
      used_sizes_.insert(used_sizes_.end(), {head_.sizes[2 * anchor], head_.sizes[2 * anchor + 1]});
    }
  }

  void Infer(Context& c) const override {
    head_.Check(c, x_, std::ssize(used_), 0);
    OARLOCK_CHECK(Extent(c[x_].dims(), 2) != 0, "X has no cells");
    const int64_t images = c[x_].dims()[0];
    c.CheckShape(truths_, {images, kUnknown, 4});
    for (const Input input : {labels_, scores_}) c.CheckShape(input, {images, c[truths_].dims()[1]});
    for (const Input input : {truths_, scores_}) c.CheckSameType(x_, input);
    ShapeResult(c, {images});
  }

  void Compute(Context& c) const override {
    const DDim& x = c[x_].dims();
    Tensor* slope = Slope(c, x_);
    if (gradient_ && slope == nullptr) return;
    if (gradient_) c.device().Fill(*slope, 0);
    std::vector<int64_t> classes = c.Integers(labels_);
    const Temporary owners(c, Owners(c, classes));
    CheckLabels(classes, head_.classes);
    const Temporary labels(c, classes);
    const Temporary sizes(c, used_sizes_);
    const int64_t each = std::ssize(used_) * Extent(x, 2);
    Temporary losses(c, c[x_].type(), {gradient_ ? 0 : x[0] * each});
    Launcher launcher(c);
    WithRealType(c[x_], [&]<typename T>(T) {
      const YoloLoss<T> kernel{head_.Over<T>(launcher, c[x_], sizes, 0),
                               c[truths_].dims()[1],
                               launcher.In<T>(truths_),
                               launcher.In<T>(scores_),
                               launcher.In<int64_t>(&labels),
                               launcher.In<int64_t>(&owners),
                               ignored_overlap_,
                               smooth_ ? T{1} / std::max<int64_t>(head_.classes, 40) : 0,
                               launcher.In<T>(upstream_),
                               launcher.Out<T>(gradient_ ? slope : &losses)};
      launcher.Run(kernel, {x[0], kernel.anchors, kernel.cells()}, 150 + 5 * kernel.count);
    });
    if (!gradient_) c.device().Run(Reduction{Reduction::kSum, &losses, Segments::Even(x[0], each), 1, &c[out_]});
  }

 private:
  // A box belongs to the anchor of the most similar size, in the cell of its centre. Padding gets the label 0.
  std::vector<int64_t> Owners(const Context& c, std::vector<int64_t>& labels) const {
    const int64_t rows = c[x_].dims()[2];
    const int64_t columns = c[x_].dims()[3];
    std::vector<int64_t> owners(labels.size(), YoloLoss<float>::kElsewhere);
    HostReals(c, truths_).Typed([&]<typename T>(const T* truth) {
      for (size_t i = 0; i < owners.size(); ++i, truth += 4) {
        if (truth[2] < 1e-6 || truth[3] < 1e-6) {
          owners[i] = YoloLoss<T>::kPadding;
          labels[i] = 0;
          continue;
        }
        const Box<T> size{0, 0, truth[2] * (columns * head_.stride), truth[3] * (rows * head_.stride)};
        std::vector<T> overlaps;
        for (size_t at = 0; at < head_.sizes.size(); at += 2) {
          overlaps.push_back(size.Overlap({0, 0, T(head_.sizes[at]), T(head_.sizes[at + 1])}, 0));
        }
        const auto anchor = std::ranges::find(used_, std::ranges::max_element(overlaps) - overlaps.begin());
        if (anchor == used_.end()) continue;
        owners[i] = ((anchor - used_.begin()) * rows + FloorWithin(truth[1] * rows, 0, rows - 1)) * columns +
                    FloorWithin(truth[0] * columns, 0, columns - 1);
      }
    });
    return owners;
  }

  Varying x_ = VaryingIn("X", "X@GRAD");
  Input truths_ = In("GTBox", kReals);
  Input labels_ = In("GTLabel", kIndices);
  Input scores_ = In("GTScore", kReals, kOptional);
  Head head_{*this};
  std::vector<int> used_ = Attr("anchor_mask", std::vector<int>());
  std::vector<int64_t> used_sizes_;
  float ignored_overlap_ = Attr("ignore_thresh", 0.7F);
  bool smooth_ = Attr("use_label_smooth", true);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<YoloBox>("yolo_box", "The boxes and class scores that a YOLOv3 head predicts.");
  RegisterWithGradient<Yolov3Loss>("yolov3_loss", "Each image's loss of place, size, objectness and class.");
}

}  // namespace oarlock
