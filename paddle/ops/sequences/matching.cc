// Text matching: a pair of sequences gives a [channels, rows, columns] map, stored as one sequence of single numbers.
#include "paddle/device/window.h"
#include "paddle/ops/common/ragged.h"
#include "paddle/ops/common/selection.h"

namespace oarlock {
namespace {

char* ElementAt(const Tensor& tensor, int64_t index) { return BytesOf(tensor) + index * SizeOfType(tensor.type()); }

// Map[t, i, j] = x[i] W[:, t, :] y[j].
class Matching : public Op {
 public:
  using Op::Op;

 protected:
  void ShapeMaps(const Context& c, Tensor& maps) const {
    for (const Input side : {x_, y_}) c.CheckRank(side, 2);
    OARLOCK_CHECK(channels_ > 0, "dim_t must be positive, not ", channels_);
    c.CheckShape(weight_, {c[x_].dims()[1], channels_, c[y_].dims()[1]});
    for (const Input other : {y_, weight_}) c.CheckSameType(x_, other);
    OARLOCK_CHECK(Agree(CountSequences(c, x_), CountSequences(c, y_)), "X and Y must have as many sequences");
    std::vector<int64_t> sizes;
    if (!c.building()) {
      ForEachPair(c, [&](const Span& x, const Span& y, int64_t) { sizes.push_back(channels_ * x.length * y.length); });
    }
    maps.Resize({kUnknown, 1}).set_type(c[x_].type());
    SetSequences(c, sizes, maps);
  }

  // Also gives where the pair's map starts.
  template <typename Visit>
  void ForEachPair(const Context& c, const Visit& visit) const {
    const std::vector<Span> xs = Spans(c, x_);
    const std::vector<Span> ys = Spans(c, y_);
    for (int64_t i = 0, start = 0; i < std::ssize(xs); start += channels_ * xs[i].length * ys[i].length, ++i) {
      visit(xs[i], ys[i], start);
    }
  }

  Input x_ = In("X", kReals);
  Input y_ = In("Y", kReals);
  Input weight_ = In("W", kReals);
  int64_t channels_ = Attr("dim_t", 1);
};

class MatchMatrix final : public Matching {
 public:
  using Matching::Matching;

  void Infer(Context& c) const override {
    ShapeMaps(c, c[out_]);
    c.Shape(projected_, c[x_].type(), {Times(c[x_].dims()[0], Extent(c[weight_].dims(), 1)), 1});
  }

  void Compute(Context& c) const override {
    const DType type = c[x_].type();
    const int64_t left = c[x_].dims()[1];
    const int64_t right = c[y_].dims()[1];
    const int64_t wide = channels_ * right;
    const Tensor& projected = c[projected_];
    c.device().Run(
        Gemm{type, c[x_].dims()[0], left, wide, {c[x_].raw(), left}, {c[weight_].raw(), wide}, projected.raw(), wide});
    ForEachPair(c, [&](const Span& x, const Span& y, int64_t start) {
      c.device().Run(Gemm{.type = type,
                          .m = x.length,
                          .k = right,
                          .n = y.length,
                          .a = {ElementAt(projected, x.first * wide), wide},
                          .b = {ElementAt(c[y_], y.first * right), 1, right},
                          .c = ElementAt(c[out_], start),
                          .c_stride = y.length,
                          .batch = channels_,
                          .a_step = right,
                          .c_step = x.length * y.length});
    });
  }

 private:
  Output out_ = Out("Out");
  Output projected_ = Out("Tmp");
};

class MatchMatrixGradient final : public Matching {
 public:
  using Matching::Matching;

  void Infer(Context& c) const override {
    Tensor maps;
    ShapeMaps(c, maps);
    c.CheckShape(upstream_, maps.dims());
    for (const Input input : {projected_, projected_upstream_}) {
      c.CheckShape(input, {Times(c[x_].dims()[0], Extent(c[weight_].dims(), 1)), 1});
    }
    for (const Input input : {projected_, projected_upstream_, upstream_}) c.CheckSameType(x_, input);
    c.ShapeLike(x_gradient_, c[x_]);
    c.ShapeLike(y_gradient_, c[y_]);
    c.ShapeLike(weight_gradient_, c[weight_]);
  }

  void Compute(Context& c) const override {
    const DType type = c[x_].type();
    const int64_t rows = c[x_].dims()[0];
    const int64_t left = c[x_].dims()[1];
    const int64_t right = c[y_].dims()[1];
    const int64_t wide = channels_ * right;
    Temporary slopes(c, type, c[projected_].dims());
    ForEachPair(c, [&](const Span& x, const Span& y, int64_t start) {
      const Matrix upstream{ElementAt(c[upstream_], start), y.length};
      const int64_t area = x.length * y.length;
      c.device().Run(Gemm{.type = type,
                          .m = x.length,
                          .k = y.length,
                          .n = right,
                          .a = upstream,
                          .b = {ElementAt(c[y_], y.first * right), right},
                          .c = ElementAt(slopes, x.first * wide),
                          .c_stride = wide,
                          .batch = channels_,
                          .a_step = area,
                          .c_step = right});
      c.device().Run(Gemm{.type = type,
                          .m = y.length,
                          .k = x.length,
                          .n = right,
                          .a = upstream.Transposed(),
                          .b = {ElementAt(c[projected_], x.first * wide), wide},
                          .c = ElementAt(c[y_gradient_], y.first * right),
                          .c_stride = right,
                          .batch = channels_,
                          .a_step = area,
                          .b_step = right});
    });
    c.Apply(sum_, {{&slopes}, {&c[projected_upstream_]}}, {&slopes});
    c.device().Run(
        Gemm{type, rows, wide, left, {slopes.raw(), wide}, {c[weight_].raw(), 1, wide}, c[x_gradient_].raw(), left});
    c.device().Run(
        Gemm{type, left, rows, wide, {c[x_].raw(), 1, left}, {slopes.raw(), wide}, c[weight_gradient_].raw(), wide});
  }

 private:
  Input projected_ = In("Tmp", kReals);
  Input upstream_ = In("Out@GRAD", kReals);
  Input projected_upstream_ = In("Tmp@GRAD", kReals);
  Output x_gradient_ = Out("X@GRAD");
  Output y_gradient_ = Out("Y@GRAD");
  Output weight_gradient_ = Out("W@GRAD");
  Expression sum_ = Term::Input(0) + Term::Input(1);
};

// Convolves maps whose heights and widths are the lengths of the sequences of ROW and COLUMN.
class MapConvolution : public Op {
 public:
  using Op::Op;

 protected:
  struct Image {
    int64_t Places() const { return down.places * across.places; }

    int64_t first;  // In X.
    Window down, across;
  };

  void ShapeMaps(const Context& c, Tensor& maps) const {
    OARLOCK_CHECK(std::min({channels_, filters_, taps_[0], taps_[1], strides_[0], strides_[1]}) > 0,
                  "the channels, kernel sizes and strides must be positive");
    CheckOnePerRow(c, x_);
    c.CheckShape(weight_, {filters_, Times(channels_, taps_[0] * taps_[1])});
    c.CheckSameType(x_, weight_);
    std::vector<int64_t> sizes;
    if (!c.building()) {
      for (const Image& image : Images(c)) sizes.push_back(filters_ * image.Places());
    }
    maps.Resize({kUnknown, 1}).set_type(c[x_].type());
    SetSequences(c, sizes, maps);
  }

  std::vector<Image> Images(const Context& c) const {
    const std::vector<Span> maps = Spans(c, x_);
    const std::vector<Span> rows = Spans(c, rows_);
    const std::vector<Span> columns = Spans(c, columns_);
    OARLOCK_CHECK(rows.size() == maps.size() && columns.size() == maps.size(),
                  "X, ROW and COLUMN must have as many sequences");
    const auto window = [&](int64_t size, int axis) {
      return Window{size,           (size + strides_[axis] - 1) / strides_[axis], taps_[axis], strides_[axis], 1,
                    taps_[axis] / 2};
    };
    std::vector<Image> images;
    for (size_t i = 0; i < maps.size(); ++i) {
      OARLOCK_CHECK(maps[i].length == channels_ * rows[i].length * columns[i].length, "sequence ", i, " of X has ",
                    maps[i].length, " elements, not ", channels_, " x ", rows[i].length, " x ", columns[i].length);
      images.push_back({maps[i].first, window(rows[i].length, 0), window(columns[i].length, 1)});
    }
    return images;
  }

  // For each place, channel and tap, the element of X under it, or -1.
  std::vector<int64_t> Sources(const Image& image) const {
    const auto& [first, down, across] = image;
    std::vector<int64_t> sources;
    sources.reserve(image.Places() * channels_ * down.taps * across.taps);
    for (int64_t place = 0; place < image.Places(); ++place) {
      for (int64_t channel = 0; channel < channels_; ++channel) {
        for (int64_t tap = 0; tap < down.taps * across.taps; ++tap) {
          const int64_t y = down.At(place / across.places, tap / across.taps);
          const int64_t x = across.At(place % across.places, tap % across.taps);
          const bool inside = y >= 0 && y < down.size && x >= 0 && x < across.size;
          sources.push_back(inside ? first + (channel * down.size + y) * across.size + x : -1);
        }
      }
    }
    return sources;
  }

  // Calls visit(places, start of the result's map, sources, windows) for each map that has elements.
  template <typename Visit>
  void ForEachMap(const Context& c, const Visit& visit) const {
    int64_t start = 0;
    for (const Image& image : Images(c)) {
      if (image.Places() == 0) continue;
      const Temporary sources(c, Sources(image));
      Temporary windows(c, c[x_].type(), sources.dims());
      c.device().Run(Gather{&c[x_], &sources, &windows, -1});
      visit(image.Places(), start, sources, windows);
      start += filters_ * image.Places();
    }
  }

  Input x_ = In("X", kReals);
  Input rows_ = ShapeIn("ROW");
  Input columns_ = ShapeIn("COLUMN");
  Input weight_ = In("W", kReals);
  int64_t channels_ = Attr("InputChannel", 1);
  int64_t filters_ = Attr("OutputChannel", 1);
  std::array<int64_t, 2> taps_{Attr("KernelH", 1), Attr("KernelW", 1)};
  std::array<int64_t, 2> strides_{Attr("StrideH", 1), Attr("StrideW", 1)};
};

class VarConv final : public MapConvolution {
 public:
  explicit VarConv(Binder& binder) : MapConvolution(binder) { IgnoreOutputs({"Col"}); }

  void Infer(Context& c) const override { ShapeMaps(c, c[out_]); }

  void Compute(Context& c) const override {
    const int64_t depth = c[weight_].dims()[1];
    ForEachMap(c, [&](int64_t places, int64_t start, const Tensor& /*sources*/, const Tensor& windows) {
      c.device().Run(Gemm{windows.type(),
                          filters_,
                          depth,
                          places,
                          {c[weight_].raw(), depth},
                          {windows.raw(), 1, depth},
                          ElementAt(c[out_], start),
                          places});
    });
  }

 private:
  Output out_ = Out("Out");
};

class VarConvGradient final : public MapConvolution {
 public:
  using MapConvolution::MapConvolution;

  void Infer(Context& c) const override {
    Tensor maps;
    ShapeMaps(c, maps);
    c.CheckShape(upstream_, maps.dims());
    c.CheckSameType(x_, upstream_);
    c.ShapeLike(x_gradient_, c[x_]);
    c.ShapeLike(weight_gradient_, c[weight_]);
  }

  void Compute(Context& c) const override {
    const int64_t depth = c[weight_].dims()[1];
    for (const Output gradient : {x_gradient_, weight_gradient_}) c.device().Fill(c[gradient], 0);
    void* total = c[weight_gradient_].raw();
    ForEachMap(c, [&](int64_t places, int64_t start, const Tensor& sources, Tensor& windows) {
      const Matrix upstream{ElementAt(c[upstream_], start), places};
      c.device().Run(Gemm{
          windows.type(), filters_, places, depth, upstream, {windows.raw(), depth}, total, depth, 1, total, depth});
      c.device().Run(Gemm{windows.type(),
                          places,
                          filters_,
                          depth,
                          upstream.Transposed(),
                          {c[weight_].raw(), depth},
                          windows.raw(),
                          depth});
      c.device().Run(ScatterAdd{&windows, &sources, &c[x_gradient_], -1});
    });
  }

 private:
  Input upstream_ = In("Out@GRAD", kReals);
  Output x_gradient_ = Out("X@GRAD");
  Output weight_gradient_ = Out("W@GRAD");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<MatchMatrix>("match_matrix_tensor", "Bilinear forms between all rows of each pair of sequences.");
  Register<MatchMatrixGradient>("match_matrix_tensor_grad", "The gradients of both sequences and of W.");
  Register<VarConv>("var_conv_2d", "A padded convolution of maps whose sizes the sequences of ROW and COLUMN give.");
  Register<VarConvGradient>("var_conv_2d_grad", "The gradients of the maps and of W.");
}

}  // namespace oarlock
