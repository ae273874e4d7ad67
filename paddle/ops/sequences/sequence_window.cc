// Ops that slide a window along each sequence, or over an image to make a sequence of it.
#include "paddle/device/sequence_rows.h"
#include "paddle/ops/common/ragged.h"

namespace oarlock {
namespace {

// Each row's window of contextLength rows, side by side, is multiplied by the filter.
class ContextWindows : public Op {
 public:
  explicit ContextWindows(Binder& binder) : Op(binder) {
    OARLOCK_CHECK(stride_ == 1, "contextStride can only be 1, not ", stride_);
  }

 protected:
  DDim ResultDims(const Context& c) const {
    OARLOCK_CHECK(length_ > 0, "contextLength must be positive, not ", length_);
    c.CheckRank(x_, 2);
    const int64_t width = c[x_].dims()[1];
    c.CheckShape(filter_, {width < 0 ? kUnknown : length_ * width, kUnknown});
    for (const Input other : {filter_, padding_}) c.CheckSameType(x_, other);
    OARLOCK_CHECK(padding_ || !learns_padding_, "paddingTrainable needs PaddingData");
    if (learns_padding_) c.CheckShape(padding_, {rows_before_ + std::max<int64_t>(0, start_ + length_ - 1), width});
    CountSequences(c, x_);
    return {c[x_].dims()[0], c[filter_].dims()[1]};
  }

  // The row of X at each place of each window. The rows of PaddingData follow those of X, and -1 is a row of zeros.
  std::vector<int64_t> Sources(const Context& c) const {
    const int64_t rows = c[x_].dims()[0];
    std::vector<int64_t> sources(rows * length_, -1);
    for (const auto [first, length] : Spans(c, x_)) {
      for (int64_t step = 0; step < length; ++step) {
        for (int64_t place = 0; place < length_; ++place) {
          const int64_t at = step + start_ + place;
          const int64_t outside = learns_padding_ ? rows + rows_before_ + (at < 0 ? at : at - length) : -1;
          sources[(first + step) * length_ + place] = at >= 0 && at < length ? first + at : outside;
        }
      }
    }
    return sources;
  }

  DDim WindowsDims(const Context& c) const { return {c[x_].dims()[0], c[filter_].dims()[0]}; }
  DDim TableDims(const Context& c) const { return WithRows(c[x_].dims(), c[x_].dims()[0] + c[padding_].dims()[0]); }

  void Unfold(const Context& c, const Tensor& sources, Tensor& windows) const {
    if (!learns_padding_) return c.device().Run(Gather{&c[x_], &sources, &windows, -1});
    Temporary table(c, c[x_].type(), TableDims(c));
    const auto bytes = static_cast<int64_t>(Bytes(c[x_]));
    Copier copier(c.device());
    copier.Add({c[x_].raw(), table.raw(), bytes});
    copier.Add({c[padding_].raw(), BytesOf(table) + bytes, static_cast<int64_t>(Bytes(c[padding_]))});
    copier.Flush();
    c.device().Run(Gather{&table, &sources, &windows, -1});
  }

  Input x_ = In("X", kReals);
  Input padding_ = In("PaddingData", kReals, kOptional);
  Input filter_ = In("Filter", kReals);
  bool learns_padding_ = Attr("paddingTrainable", false);

 private:
  int64_t length_ = Required<int>("contextLength");
  int64_t start_ = Attr("contextStart", 0);
  int stride_ = Attr("contextStride", 1);
  int64_t rows_before_ = std::max<int64_t>(0, -start_);
};

class SequenceConv final : public ContextWindows {
 public:
  using ContextWindows::ContextWindows;

  void Infer(Context& c) const override { c.ShapeLike(out_, c[x_]).Resize(ResultDims(c)); }

  void Compute(Context& c) const override {
    const Tensor& filter = c[filter_];
    if (filter.numel() == 0) return c.device().Fill(c[out_], 0);
    Temporary windows(c, filter.type(), WindowsDims(c));
    Unfold(c, Temporary(c, Sources(c)), windows);
    const int64_t depth = filter.dims()[0];
    const int64_t filters = filter.dims()[1];
    c.device().Run(Gemm{.type = filter.type(),
                        .m = windows.dims()[0],
                        .k = depth,
                        .n = filters,
                        .a = {windows.raw(), depth},
                        .b = {filter.raw(), filters},
                        .c = c[out_].raw(),
                        .c_stride = filters,
                        .b_storage = filter.storage(),
                        .memo = c.memos()});
  }

 private:
  Output out_ = Out("Out");
};

class SequenceConvGradient final : public ContextWindows {
 public:
  using ContextWindows::ContextWindows;

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, ResultDims(c));
    c.CheckSameType(x_, upstream_);
    c.ShapeLike(x_gradient_, c[x_]);
    c.ShapeLike(filter_gradient_, c[filter_]);
    if (padding_) c.ShapeLike(padding_gradient_, c[padding_]);
  }

  void Compute(Context& c) const override {
    const Tensor& filter = c[filter_];
    Tensor* x_gradient = c.IfWanted(x_gradient_);
    Tensor* padding_gradient = c.IfWanted(padding_gradient_);
    for (Tensor* gradient : {x_gradient, padding_gradient}) {
      if (gradient != nullptr) c.device().Fill(*gradient, 0);
    }
    if (filter.numel() == 0) return;

    const DType type = filter.type();
    const int64_t rows = c[x_].dims()[0];
    const int64_t depth = filter.dims()[0];
    const int64_t filters = filter.dims()[1];
    const Matrix upstream{c[upstream_].raw(), filters};
    Temporary windows(c, type, WindowsDims(c));
    const Temporary sources(c, Sources(c));
    if (Tensor* gradient = c.IfWanted(filter_gradient_)) {
      Unfold(c, sources, windows);
      c.device().Run(Gemm{type, depth, rows, filters, {windows.raw(), 1, depth}, upstream, gradient->raw(), filters});
    }
    if (x_gradient == nullptr && padding_gradient == nullptr) return;
    c.device().Run(Gemm{type, rows, filters, depth, upstream, {filter.raw(), 1, filters}, windows.raw(), depth});
    if (!learns_padding_) {
      if (x_gradient != nullptr) c.device().Run(ScatterAdd{&windows, &sources, x_gradient, -1});
      return;
    }
    Temporary table(c, type, TableDims(c));
    c.device().Fill(table, 0);
    c.device().Run(ScatterAdd{&windows, &sources, &table, -1});
    Copier copier(c.device());
    for (const auto& [gradient, offset] : {std::pair{x_gradient, size_t{0}}, {padding_gradient, Bytes(c[x_])}}) {
      if (gradient != nullptr)
        copier.Add({BytesOf(table) + offset, gradient->raw(), static_cast<int64_t>(Bytes(*gradient))});
    }
    copier.Flush();
  }

 private:
  Input upstream_ = In("Out@GRAD", kReals);
  Output x_gradient_ = Out("X@GRAD", kOptional);
  Output padding_gradient_ = Out("PaddingData@GRAD", kOptional);
  Output filter_gradient_ = Out("Filter@GRAD", kOptional);
};

// X is sequences of rows, or a [sequences, steps, width] batch.
class RowFiltering : public Op {
 public:
  using Op::Op;

 protected:
  void CheckFit(const Context& c) const {
    if (c[x_].dims().size() != 3) c.CheckRank(x_, 2);
    c.CheckShape(filter_, {kUnknown, c[x_].dims().back()});
    c.CheckSameType(x_, filter_);
  }

  Segments Sequences(const Context& c) const {
    const DDim& dims = c[x_].dims();
    return dims.size() == 3 ? Segments::Even(dims[0], dims[1]) : Segments::Of(c.Sequences(x_));
  }

  Input x_ = In("X", kReals);
  Input filter_ = In("Filter", kReals);
};

class RowConv final : public RowFiltering {
 public:
  using RowFiltering::RowFiltering;

  void Infer(Context& c) const override {
    CheckFit(c);
    c.ShapeLike(out_, c[x_]);
  }
  void Compute(Context& c) const override { c.device().Run(Lookahead{&c[x_], Sequences(c), &c[filter_], &c[out_]}); }

 private:
  Output out_ = Out("Out");
};

class RowConvGradient final : public RowFiltering {
 public:
  using RowFiltering::RowFiltering;

  void Infer(Context& c) const override {
    CheckFit(c);
    c.CheckShape(upstream_, c[x_].dims());
    c.CheckSameType(x_, upstream_);
    c.ShapeLike(x_gradient_, c[x_]);
    c.ShapeLike(filter_gradient_, c[filter_]);
  }

  void Compute(Context& c) const override {
    if (Tensor* gradient = c.IfWanted(x_gradient_)) {
      c.device().Run(Lookahead{&c[upstream_], Sequences(c), &c[filter_], gradient, true});
    }
    if (Tensor* gradient = c.IfWanted(filter_gradient_)) {
      c.device().Run(LookaheadFilterGradient{&c[x_], Sequences(c), &c[upstream_], gradient});
    }
  }

 private:
  Input upstream_ = In("Out@GRAD", kReals);
  Output x_gradient_ = Out("X@GRAD", kOptional);
  Output filter_gradient_ = Out("Filter@GRAD", kOptional);
};

class ImageWindows : public Op {
 public:
  using Op::Op;

 protected:
  // The shape and LoD of the rows.
  Tensor Layout(const Context& c, Input x) const {
    for (const std::vector<int>* pair : {&size_, &stride_, &shrink_}) {
      OARLOCK_CHECK(pair->size() == 2 && (*pair)[0] > 0 && (*pair)[1] > 0,
                    "kernels, strides and out_stride must be two positive numbers each");
    }
    OARLOCK_CHECK(margins_.size() == 4 && *std::ranges::min_element(margins_) >= 0,
                  "paddings must be four numbers, none negative: up, left, down and right");
    c.CheckRank(x, 4);
    c.CheckShape(real_sizes_, {kUnknown, 2});
    const int64_t channels = c[x].dims()[1];
    const DDim window{channels, size_[0], size_[1]};
    if (channels >= 0) CheckedBytes(window, c[x].type());
    std::vector<int64_t> lengths;
    if (!c.building()) {
      for (const auto [down, across] : Counts(c, x)) {
        CheckedBytes({c[x].dims()[0], down, across}, DType::UINT8);  // So that their sum cannot overflow.
        lengths.push_back(down * across);
      }
    }
    Tensor rows;
    SetSequences(c, lengths, rows.Resize({kUnknown, Extent(window)}));
    return rows;
  }

  void Move(const Context& c, Input x, const Tensor& images, const Tensor& rows, bool backwards) const {
    const std::vector<Patches::Pair> counts = Counts(c, x);
    c.device().Run(Patches{
        &images, &rows, {size_[0], size_[1]}, {stride_[0], stride_[1]}, {margins_[0], margins_[1]}, counts, backwards});
  }

 private:
  std::vector<Patches::Pair> Counts(const Context& c, Input x) const {
    const DDim& dims = c[x].dims();
    // An image that is alone in its batch has not been padded to the size of another.
    const bool padded = real_sizes_ && dims[0] > 1;
    if (padded) c.CheckShape(real_sizes_, {dims[0], 2});
    const std::vector<int64_t> real = c.Integers(padded ? real_sizes_ : Input());
    std::vector<Patches::Pair> counts(dims[0]);
    for (int64_t i = 0; i < dims[0] * 2; ++i) {
      const int axis = static_cast<int>(i % 2);
      OARLOCK_CHECK(!padded || (real[i] >= 0 && real[i] <= INT32_MAX), "an image cannot have the size ", real[i]);
      const int64_t own = padded ? (real[i] + shrink_[axis] - 1) / shrink_[axis] : dims[2 + axis];
      const int64_t extent = own + margins_[axis] + margins_[2 + axis];
      OARLOCK_CHECK(extent >= size_[axis], "a window of ", size_[axis], " does not fit a padded size of ", extent);
      counts[i / 2][axis] = (extent - size_[axis]) / stride_[axis] + 1;
    }
    return counts;
  }

  Input real_sizes_ = In("Y", kNumbers, kOptional);
  std::vector<int> size_ = Required<std::vector<int>>("kernels");
  std::vector<int> stride_ = Attr<std::vector<int>>("strides", {1, 1});
  std::vector<int> margins_ = Attr<std::vector<int>>("paddings", {0, 0, 0, 0});
  std::vector<int> shrink_ = Attr<std::vector<int>>("out_stride", {1, 1});
};

class ImageToSequence final : public ImageWindows {
 public:
  using ImageWindows::ImageWindows;

  void Infer(Context& c) const override { c.ShapeLike(out_, Layout(c, x_)).set_type(c[x_].type()); }
  void Compute(Context& c) const override { Move(c, x_, c[x_], c[out_], false); }

 private:
  Input x_ = In("X", kReals);
  Output out_ = Out("Out");
};

class ImageToSequenceGradient final : public ImageWindows {
 public:
  using ImageWindows::ImageWindows;

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, Layout(c, x_).dims());
    c.ShapeLike(out_, c[x_]).set_type(c[upstream_].type());
  }

  void Compute(Context& c) const override {
    c.device().Fill(c[out_], 0);
    Move(c, x_, c[out_], c[upstream_], true);
  }

 private:
  Input x_ = ShapeIn("X");
  Input upstream_ = In("Out@GRAD", kReals);
  Output out_ = Out("X@GRAD");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<SequenceConv>("sequence_conv", "Multiplies the window of rows around each step by a filter.");
  Register<SequenceConvGradient>("sequence_conv_grad", "The gradients of the rows, the padding and the filter.");
  Register<RowConv>("row_conv", "Each column's weighted sum over a step and the next few.");
  Register<RowConvGradient>("row_conv_grad", "The gradients of the rows and the filter.");
  Register<ImageToSequence>("im2sequence", "The windows of each image, as a sequence of rows.");
  Register<ImageToSequenceGradient>("im2sequence_grad", "Adds each window's gradient to its pixels.");
}

}  // namespace oarlock
