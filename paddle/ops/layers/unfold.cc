// The patches of images as columns.
#include "paddle/device/along_axis.h"
#include "paddle/ops/common/selection.h"

namespace oarlock {
namespace {

class Patches : public Op {
 public:
  using Op::Op;

 protected:
  DDim ColumnDims(const DDim& images) const {
    OARLOCK_CHECK(images.size() == 4, "X must have 4 axes");
    for (const std::vector<int>* list : {&taps_, &strides_, &dilations_}) {
      OARLOCK_CHECK(list->size() == 2 && std::ranges::min(*list) > 0,
                    "kernel_sizes, strides and dilations must each be 2 positive numbers");
    }
    OARLOCK_CHECK(paddings_.size() == 4 && std::ranges::min(paddings_) >= 0,
                  "paddings must be 4 numbers, none negative");
    return {images[0], Times(images[1], Times(taps_[0], taps_[1])), Times(Places(images, 0), Places(images, 1))};
  }

  int64_t Places(const DDim& images, int i) const {
    if (images[2 + i] < 0) return kUnknown;
    const int64_t padded = images[2 + i] + paddings_[i] + paddings_[2 + i];
    const int64_t span = int64_t{dilations_[i]} * (taps_[i] - 1) + 1;
    OARLOCK_CHECK(span <= padded, "a patch of ", span, " does not fit into a padded size of ", padded);
    return (padded - span) / strides_[i] + 1;
  }

  std::vector<int> taps_ = Required<std::vector<int>>("kernel_sizes");
  std::vector<int> strides_ = Required<std::vector<int>>("strides");
  std::vector<int> paddings_ = Required<std::vector<int>>("paddings");  // Top, left, bottom, right.
  std::vector<int> dilations_ = Required<std::vector<int>>("dilations");
};

class Unfold final : public Patches {
 public:
  using Patches::Patches;
  void Infer(Context& c) const override { c.Shape(out_, c[x_].type(), ColumnDims(c[x_].dims())); }

  void Compute(Context& c) const override {
    if (c[out_].numel() == 0) return;
    const DDim& images = c[x_].dims();
    const int64_t planes = Extent(images, 0, 2);
    const int64_t width = images[3] + paddings_[1] + paddings_[3];
    Temporary padded(c, c[x_].type(), {planes, images[2] + paddings_[0] + paddings_[2], width});
    const Walk all = Walk::Over(padded.dims());
    c.device().Fill(padded, 0);
    Write(c, c[x_], Narrowed(Narrowed(all, 1, paddings_[0], images[2]), 2, paddings_[1], images[3]), padded);
    Walk patches;
    patches.Add(all.axes[0]);
    for (const int i : {0, 1}) patches.Add({taps_[i], Times(dilations_[i], all.axes[1 + i].stride)});
    for (const int i : {0, 1}) patches.Add({Places(images, i), Times(strides_[i], all.axes[1 + i].stride)});
    Read(c, padded, patches, c[out_]);
  }

 private:
  Input x_ = In("X");
  Output out_ = Out("Y");
};

// As the gradient of unfold, it gets the images' shape from X.
class Fold final : public Patches {
 public:
  Fold(Binder& binder, bool gradient)
      : Patches(binder),
        like_(gradient ? ShapeIn("X") : Input()),
        columns_(In(gradient ? "Y@GRAD" : "X", kReals)),
        out_(Out(gradient ? "X@GRAD" : "Y")) {
    if (!gradient) sizes_ = Required<std::vector<int>>("output_sizes");
  }

  void Infer(Context& c) const override {
    c.Shape(out_, c[columns_].type(), like_ ? c[like_].dims() : Images(c));
    if (like_) c[out_].ShareLoDWith(c[like_]);
    c.CheckShape(columns_, ColumnDims(c[out_].dims()));
  }

  void Compute(Context& c) const override {
    if (c[out_].numel() == 0) return;
    c.device().Fill(c[out_], 0);
    const Temporary pixels(c, Pixels(c[out_].dims()));
    c.device().Run(AddAlong{&c[columns_], Planes(c[out_].dims()), {&pixels, pixels.numel(), true, true}, &c[out_]});
  }

  void Gradient(Backward& b) const override {
    b.Set(columns_, b.Call("unfold", {{"X", b.Grad(out_)}}, b.attrs(), "Y"));
  }

 private:
  DDim Images(const Context& c) const {
    c.CheckRank(columns_, 3);
    OARLOCK_CHECK(sizes_.size() == 2 && std::ranges::min(sizes_) >= 0, "output_sizes must be 2 sizes");
    const DDim& dims = c[columns_].dims();
    const int64_t taps = ColumnDims({1, 1, kUnknown, kUnknown})[1];
    return {dims[0], dims[1] < 0 ? kUnknown : dims[1] / taps, sizes_[0], sizes_[1]};
  }

  static Lines Planes(const DDim& images) { return {Extent(images, 0, 2), Extent(images, 2), 1}; }

  // For each tap and place, the pixel; or -1 in the padding.
  std::vector<int64_t> Pixels(const DDim& images) const {
    const int64_t rows = Places(images, 0);
    const int64_t columns = Places(images, 1);
    std::vector<int64_t> pixels;
    for (int64_t tap = 0; tap < int64_t{taps_[0]} * taps_[1]; ++tap) {
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t y = row * strides_[0] + tap / taps_[1] * dilations_[0] - paddings_[0];
        int64_t x = tap % taps_[1] * dilations_[1] - paddings_[1];
        for (int64_t column = 0; column < columns; ++column, x += strides_[1]) {
          pixels.push_back(y >= 0 && y < images[2] && x >= 0 && x < images[3] ? y * images[3] + x : -1);
        }
      }
    }
    return pixels;
  }

  Input like_, columns_;
  Output out_;
  std::vector<int> sizes_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Unfold>("unfold", "Each patch of NCHW images as a column.");
  Register<Fold>("unfold_grad", "Adds each column to its patch.", true);
  Register<Fold>("fold", "Adds each column to its patch of NCHW images.", false);
}

}  // namespace oarlock
