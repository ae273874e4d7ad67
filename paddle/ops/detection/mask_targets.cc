// Mask R-CNN's training targets: each region's object, drawn from its polygons.
#include "paddle/ops/common/functors.h"
#include "paddle/ops/detection/suppression.h"
#include "paddle/ops/losses/losses.h"

namespace oarlock {
namespace {

// Fills polygons by COCO's rule, which models are trained and scored with: the outline is a digital line on a grid five
// times as fine, and a column changes between outside and inside where that line steps over its middle.
class Canvas {
 public:
  Canvas(int32_t* pixels, int64_t side) : pixels_(pixels), side_(side), changes_(side * (side + 1)) {
    std::fill_n(pixels, side * side, 0);
  }

  void AddEdge(float x0, float y0, float x1, float y1) {
    std::array<int64_t, 2> a{Fine(x0), Fine(y0)}, b{Fine(x1), Fine(y1)};
    const int along = std::abs(a[0] - b[0]) >= std::abs(a[1] - b[1]) ? 0 : 1;
    if (a[along] > b[along]) std::swap(a, b);
    const int64_t steps = b[along] - a[along];
    const double slope = static_cast<double>(b[1 - along] - a[1 - along]) / steps;
    const auto across = [&](int64_t step) { return Snap(a[1 - along] + slope * step); };
    for (int64_t column = 0; column < side_; ++column) {
      const int64_t before = kFine * column + kFine / 2;
      if ((a[0] <= before) == (b[0] <= before)) continue;
      int64_t y = 0;
      if (along == 0) {
        y = std::min(across(before - a[0]), across(before + 1 - a[0]));
      } else {
        int64_t last = 0;  // The last step on the side where the edge starts.
        for (int64_t past = steps; past - last > 1;) {
          const int64_t middle = (last + past) / 2;
          ((across(middle) <= before) == (a[0] <= before) ? last : past) = middle;
        }
        y = a[1] + last;
      }
      changes_[CeilWithin((y + 0.5) / kFine - 0.5, 0, side_) * side_ + column] ^= 1;
    }
  }

  // Adds the polygon whose edges have been given.
  void Close() {
    for (int64_t at = 0; at < side_ * side_; ++at) {
      pixels_[at] |= changes_[at];
      changes_[at + side_] ^= changes_[at];
    }
    std::ranges::fill(changes_, 0);
  }

 private:
  static constexpr int64_t kFine = 5;

  // COCO's rounding, which is one too high for most negative numbers.
  static int64_t Snap(double x) { return static_cast<int64_t>(std::trunc(x + 0.5)); }
  static int64_t Fine(float x) { return std::abs(x) < 1e8F ? Snap(kFine * double{x}) : 0; }

  int32_t* pixels_;
  int64_t side_;
  std::vector<int32_t> changes_;
};

class MaskLabels final : public HostOp {
 public:
  using HostOp::HostOp;

  void Infer(Context& c) const override {
    c.CheckShape(sizes_, {kUnknown, 3});
    c.CheckShape(points_, {kUnknown, 2});
    c.CheckShape(regions_, {kUnknown, 4});
    const int64_t width = CheckedBytes({classes_, side_, side_}, DType::UINT8);
    OARLOCK_CHECK(width <= 1 << 26, "num_classes masks of that resolution can have 2^26 pixels at most");
    Results to;
    if (!c.building()) Assign(c, to);
    to.boxes.Publish(c, boxes_, c[regions_].type());
    to.indices.Publish(c, indices_, DType::INT32);
    const int64_t rows = c.building() ? kUnknown : to.boxes.size();
    Publish(c, masks_, DType::INT32, {rows, width}, to.masks).ShareLoDWith(c[boxes_]);
  }

 private:
  struct Results {
    HostRows boxes{4}, indices{1};
    std::vector<int32_t> masks;
  };

  void Assign(const Context& c, Results& to) const {
    const int64_t images = c[sizes_].dims()[0];
    const std::vector<int64_t> classes = c.Integers(true_classes_), crowds = c.Integers(crowds_);
    const std::vector<int64_t> labels = c.Integers(labels_);
    const LoD& lod = c[points_].lod();
    OARLOCK_CHECK(lod.size() == 3 && std::ssize(lod[0]) == images + 1 && lod[0].back() == classes.size() &&
                      crowds.size() == classes.size(),
                  "GtSegms must have LoD levels for the images, their ", classes.size(), " objects and the polygons");
    RowsOfImages(c, points_);
    OARLOCK_CHECK(std::ssize(labels) == c[regions_].dims()[0], "each region must have one label");
    CheckLabels(labels, classes_);
    const std::vector<size_t> offsets = RowsOfImages(c, regions_, {}, images);
    const HostReals points(c, points_), regions(c, regions_), sizes(c, sizes_);
    const auto add = [&](size_t row, size_t index) {
      HostBox::At(regions, 4 * row).Store(to.boxes.AddRow(0));
      to.indices.Add(index);
      to.masks.resize(to.masks.size() + classes_ * side_ * side_, -1);
      return &*(to.masks.end() - classes_ * side_ * side_);
    };
    for (int64_t image = 0; image < images; ++image) {
      std::vector<std::pair<size_t, HostBox>> objects;
      for (size_t object = lod[0][image]; object < lod[0][image + 1]; ++object) {
        if (classes[object] <= 0 || crowds[object] != 0) continue;
        objects.emplace_back(object, BoundsOf(points, lod[2][lod[1][object]], lod[2][lod[1][object + 1]]));
      }
      const int64_t before = to.boxes.size();
      const size_t first = offsets[image];
      for (size_t row = first; row < offsets[image + 1] && !objects.empty(); ++row) {
        if (labels[row] == 0) continue;
        const auto unscaled = [&](int i) { return static_cast<float>(regions[4 * row + i] / sizes[3 * image + 2]); };
        const HostBox box{unscaled(0), unscaled(1), unscaled(2), unscaled(3)};
        const auto overlap = [&](const auto& object) { return static_cast<float>(box.Overlap(object.second, 1)); };
        Draw(points, lod, std::ranges::max_element(objects, {}, overlap)->first, box,
             add(row, row - first) + labels[row] * side_ * side_);
      }
      // Later ops expect a region in each image. None of its pixels counts.
      if (to.boxes.size() == before && first < offsets[image + 1]) add(first, 0);
      to.boxes.EndImage();
      to.indices.EndImage();
    }
  }

  void Draw(const HostReals& points, const LoD& lod, size_t object, const HostBox& box, int32_t* pixels) const {
    const auto place = [&](double x, double start, double extent) {
      return static_cast<float>(x - start) * side_ / std::max(static_cast<float>(extent), 1.0F);
    };
    const auto x = [&](size_t i) { return place(points[2 * i], box.left, box.Width(0)); };
    const auto y = [&](size_t i) { return place(points[2 * i + 1], box.top, box.Height(0)); };
    Canvas canvas(pixels, side_);
    for (size_t polygon = lod[1][object]; polygon < lod[1][object + 1]; ++polygon) {
      const size_t end = lod[2][polygon + 1];
      for (size_t i = lod[2][polygon], last = end - 1; i < end; last = i++)
        canvas.AddEdge(x(last), y(last), x(i), y(i));
      canvas.Close();
    }
  }

  Input sizes_ = In("ImInfo", kReals);
  Input true_classes_ = In("GtClasses", kIndices);
  Input crowds_ = In("IsCrowd", kIndices);
  Input points_ = In("GtSegms", kReals);
  Input regions_ = In("Rois", kReals);
  Input labels_ = In("LabelsInt32", kIndices);
  Output boxes_ = Out("MaskRois");
  Output indices_ = Out("RoiHasMaskInt32");
  Output masks_ = Out("MaskInt32");
  int64_t classes_ = PositiveAttr(*this, "num_classes");
  int64_t side_ = PositiveAttr(*this, "resolution");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<MaskLabels>("generate_mask_labels", "Each positive region's mask, in its class's part; -1 elsewhere.");
}

}  // namespace oarlock
