// The default boxes of a feature map. They depend only on shapes.
#include "paddle/device/kernels/box.h"
#include "paddle/ops/common/host_arrays.h"

namespace oarlock {
namespace {

using Floats = std::vector<float>;

// Repeats a pattern of boxes in each cell.
class Tiling : public Op {
 public:
  Tiling(Binder& binder, const char* slot) : Op(binder), boxes_(Out(slot)) { Add(kFlat); }

  void Infer(Context& c) const override {
    c.CheckRank(input_, 4);
    c.CheckShape(image_, {kUnknown, kUnknown, kUnknown, kUnknown});
    OARLOCK_CHECK(variance_.size() == 4, "variances must be 4 numbers, not ", variance_.size());
    const DDim& map = c[input_].dims();
    DDim dims{map[2], map[3], std::ssize(Pattern(1, 1)), 4};
    if (flatten_) dims = {Extent(dims, 0, 3), 4};
    const DType type = c[input_].type() == DType::FP64 ? DType::FP64 : DType::FP32;
    for (const Output output : {boxes_, variances_}) c.Shape(output, type, dims);
  }

  void Compute(Context& c) const override {
    if (c[boxes_].numel() == 0) return;
    const DDim& map = c[input_].dims();
    const double height = image_ ? c[image_].dims()[2] : 1;
    const double width = image_ ? c[image_].dims()[3] : 1;
    const bool given = step_x_ != 0 && step_y_ != 0;
    const double step_x = given ? step_x_ : width / map[3];
    const double step_y = given ? step_y_ : height / map[2];
    const std::vector<Box<double>> pattern = Pattern(step_x, step_y);
    std::vector<double> values(c[boxes_].numel());
    double* to = values.data();
    for (int64_t row = 0; row < map[2]; ++row) {
      for (int64_t column = 0; column < map[3]; ++column) {
        const double x = (column + offset_) * step_x;
        const double y = (row + offset_) * step_y;
        for (const Box<double>& each : pattern) {
          auto box =
              Box<double>{x + each.left, y + each.top, x + each.right, y + each.bottom}.Scaled(1 / width, 1 / height);
          if (cut_) box = box.Common({0, 0, 1, 1});
          (clip_ ? box.Within(1, 1) : box).Store(to);
          to += 4;
        }
      }
    }
    UploadElements(c, values, c[boxes_]);
    for (size_t i = 0; i < values.size(); ++i) values[i] = variance_[i % 4];
    UploadElements(c, values, c[variances_]);
  }

 protected:
  // In pixels, around the cell's origin plus `offset` steps.
  virtual std::vector<Box<double>> Pattern(double step_x, double step_y) const = 0;

  Floats Positives(const char* name) {
    Floats values = Attr(name, Floats());
    for (const float value : values) OARLOCK_CHECK(value > 0, name, " must be positive, not ", value);
    return values;
  }

  // The boxes become fractions of an image.
  void DeclareImage() {
    image_ = ShapeIn("Image");
    step_x_ = Attr("step_w", 0.0F);
    step_y_ = Attr("step_h", 0.0F);
    clip_ = Attr("clip", true);
  }

  double offset_ = Attr("offset", 0.5F);
  double step_x_ = 0, step_y_ = 0;
  bool flatten_ = false;
  bool cut_ = false;  // Clips each side only where it leaves the image outwards.

 private:
  Input input_ = ShapeIn("Input");
  Input image_;
  Output boxes_;
  Output variances_ = Out("Variances");
  Floats variance_ = Attr("variances", Floats{0.1F, 0.1F, 0.2F, 0.2F});
  bool clip_ = false;
};

Box<double> OfRatio(double x, double y, double size, double ratio) {
  return Box<double>::Around(x, y, size * std::sqrt(ratio), size / std::sqrt(ratio));
}

class PriorBox final : public Tiling {
 public:
  explicit PriorBox(Binder& binder) : Tiling(binder, "Boxes") {
    DeclareImage();
    const bool flip = Attr("flip", true);
    for (const float ratio : Positives("aspect_ratios")) {
      if (std::ranges::any_of(ratios_, [&](float known) { return std::abs(ratio - known) < 1e-6; })) continue;
      ratios_.push_back(ratio);
      if (flip) ratios_.push_back(1 / ratio);
    }
    OARLOCK_CHECK(large_.empty() || large_.size() == small_.size(), "there are ", small_.size(), " min_sizes but ",
                  large_.size(), " max_sizes");
  }

 private:
  std::vector<Box<double>> Pattern(double /*step_x*/, double /*step_y*/) const override {
    std::vector<Box<double>> pattern;
    for (size_t i = 0; i < small_.size(); ++i) {
      for (const float ratio : ratios_) pattern.push_back(OfRatio(0, 0, small_[i], ratio));
      if (large_.empty()) continue;
      pattern.insert(pattern.end() - (large_second_ ? std::ssize(ratios_) - 1 : 0),
                     OfRatio(0, 0, std::sqrt(small_[i] * large_[i]), 1));
    }
    return pattern;
  }

  Floats small_ = Positives("min_sizes");
  Floats large_ = Positives("max_sizes");
  Floats ratios_{1};
  bool large_second_ = Attr("min_max_aspect_ratios_order", false);
};

class DensityPriorBox final : public Tiling {
 public:
  explicit DensityPriorBox(Binder& binder) : Tiling(binder, "Boxes") {
    DeclareImage();
    flatten_ = Attr("flatten_to_2d", false);
    cut_ = true;
    OARLOCK_CHECK(sizes_.size() == densities_.size(), "there are ", sizes_.size(), " fixed_sizes but ",
                  densities_.size(), " densities");
    for (const int density : densities_) {
      OARLOCK_CHECK(density > 0 && density <= 1024, "densities must be from 1 to 1024, not ", density);
    }
  }

 private:
  std::vector<Box<double>> Pattern(double step_x, double step_y) const override {
    const double step = std::trunc(static_cast<float>((step_x + step_y) / 2));
    std::vector<Box<double>> pattern;
    for (size_t i = 0; i < sizes_.size(); ++i) {
      const int density = densities_[i];
      const auto place = [&](int index) { return (index + 0.5) * std::trunc(step / density) - step / 2; };
      for (const float ratio : ratios_) {
        for (int j = 0; j < density * density; ++j) {
          pattern.push_back(OfRatio(place(j % density), place(j / density), sizes_[i], ratio));
        }
      }
    }
    return pattern;
  }

  Floats sizes_ = Positives("fixed_sizes");
  Floats ratios_ = Positives("fixed_ratios");
  std::vector<int> densities_ = Attr("densities", std::vector<int>());
};

class AnchorGenerator final : public Tiling {
 public:
  explicit AnchorGenerator(Binder& binder) : Tiling(binder, "Anchors") {
    const Floats stride = Attr("stride", Floats{16, 16});
    OARLOCK_CHECK(stride.size() == 2 && stride[0] > 0 && stride[1] > 0, "stride must be 2 positive numbers");
    step_x_ = stride[0];
    step_y_ = stride[1];
  }

 private:
  // A cell's area, reshaped to whole pixels of each ratio, and then scaled.
  std::vector<Box<double>> Pattern(double step_x, double step_y) const override {
    std::vector<Box<double>> pattern;
    for (const float ratio : ratios_) {
      const float width = std::round(std::sqrt(static_cast<float>(step_x * step_y) / ratio));
      const float height = std::round(width * ratio);
      for (const float size : sizes_) {
        pattern.push_back(
            Box<double>::Around(-offset_, -offset_, size / step_x * width - 1, size / step_y * height - 1));
      }
    }
    return pattern;
  }

  Floats sizes_ = Positives("anchor_sizes");
  Floats ratios_ = Positives("aspect_ratios");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<PriorBox>("prior_box", "SSD's default boxes, as fractions of the image.");
  Register<DensityPriorBox>("density_prior_box", "Default boxes on a finer grid within each cell.");
  Register<AnchorGenerator>("anchor_generator", "Faster R-CNN's anchors, in pixels.");
}

}  // namespace oarlock
