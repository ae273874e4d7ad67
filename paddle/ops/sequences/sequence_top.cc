// Means of the greatest elements in each row of a batch of maps, as text matching uses them. Sequence i of X is a
// [channels, rows, columns] map, whose sizes are the lengths of sequence i in ROW and in COLUMN.
#include <numeric>

#include "paddle/core/convert.h"
#include "paddle/ops/common/ragged.h"

namespace oarlock {
namespace {

class TopMeans : public Op {
 public:
  using Op::Op;

 protected:
  void CheckAttributes() const {
    OARLOCK_CHECK(channels_ > 0 && !counts_.empty() && *std::ranges::min_element(counts_) > 0,
                  "channel_num and each of topks must be positive");
  }

  // Turns rows of the greatest elements, in order, into their means; or the means' gradients into theirs.
  void Average(const Context& c, const Tensor& top, const Tensor& means, bool back) const {
    const int64_t rows = top.dims()[0];
    const int64_t depth = top.dims()[1];
    const int64_t count = std::ssize(counts_);
    std::vector<double> shares;
    for (int64_t rank = 0; rank < depth; ++rank) {
      for (const int each : counts_) shares.push_back(rank < each ? 1.0 / each : 0);
    }
    Temporary weights(c, top.type(), {depth, count});
    UploadElements(c, shares, weights);
    const Matrix matrix{weights.raw(), count};
    c.device().Run(
        back ? Gemm{top.type(), rows, count, depth, {means.raw(), count}, matrix.Transposed(), top.raw(), depth}
             : Gemm{top.type(), rows, depth, count, {top.raw(), depth}, matrix, means.raw(), count});
  }

  std::vector<int> counts_ = Required<std::vector<int>>("topks");
  int64_t channels_ = Required<int>("channel_num");
};

class SequenceTopMeans final : public TopMeans {
 public:
  using TopMeans::TopMeans;

  void Infer(Context& c) const override {
    CheckAttributes();
    CheckOnePerRow(c, x_);
    const int64_t depth = c.building() ? kUnknown : CheckedDepth(c);
    const int64_t rows = c.building() ? kUnknown : Segments::Of(c.Sequences(rows_)).Rows();
    c.Shape(out_, c[x_].type(), {rows, channels_ * std::ssize(counts_)}).ShareLoDWith(c[rows_]);
    c.Shape(positions_, DType::INT64, {c.building() ? kUnknown : rows * channels_, depth});
  }

  void Compute(Context& c) const override {
    const Temporary positions(c, Positions(c, c[positions_].dims()[1]));
    if (Tensor* kept = c.IfWanted(positions_)) {
      const Tensor shaped = Reshaped(positions, kept->dims());
      c.Apply(copy_, {{&shaped}}, {kept});
    }
    Temporary top(c, c[x_].type(), c[positions_].dims());
    c.device().Run(Gather{&c[x_], &positions, &top, -1});
    Average(c, top, c[out_], false);
  }

 private:
  // How many of a row's elements can count.
  int64_t CheckedDepth(const Context& c) const {
    const std::vector<Span> maps = Spans(c, x_);
    const std::vector<Span> rows = Spans(c, rows_);
    const std::vector<Span> columns = Spans(c, columns_);
    OARLOCK_CHECK(rows.size() == maps.size() && columns.size() == maps.size(),
                  "X, ROW and COLUMN must have as many sequences");
    int64_t widest = 0;
    for (size_t i = 0; i < maps.size(); ++i) {
      const DDim map{channels_, rows[i].length, columns[i].length};
      OARLOCK_CHECK(CheckedBytes(map, DType::UINT8) == static_cast<size_t>(maps[i].length), "sequence ", i,
                    " of X has ", maps[i].length, " elements, which make no map of ", map);
      widest = std::max(widest, columns[i].length);
    }
    return std::min<int64_t>(widest, *std::ranges::max_element(counts_));
  }

  // In X, for each row and channel; -1 past the row's end.
  std::vector<int64_t> Positions(const Context& c, int64_t depth) const {
    const Tensor& x = c.device().OnHost(c[x_]);
    std::vector<double> values(x.numel());
    Convert(x.raw(), x.type(), values.data(), DType::FP64, x.numel());
    // NaN comes first, so that it shows in the means.
    const auto rank = [&](int64_t at) {
      return std::tuple(!std::isnan(values[at]), std::isnan(values[at]) ? 0 : -values[at], at);
    };
    const std::vector<Span> maps = Spans(c, x_);
    const std::vector<Span> rows = Spans(c, rows_);
    const std::vector<Span> columns = Spans(c, columns_);
    std::vector<int64_t> positions;
    std::vector<int64_t> order;
    for (size_t i = 0; i < maps.size(); ++i) {
      const int64_t width = columns[i].length;
      for (int64_t line = 0; line < rows[i].length * channels_; ++line) {
        order.resize(width);
        std::iota(order.begin(), order.end(),
                  maps[i].first + (line % channels_ * rows[i].length + line / channels_) * width);
        std::ranges::partial_sort(order, order.begin() + std::min(depth, width), {}, rank);
        order.resize(depth, -1);
        positions.insert(positions.end(), order.begin(), order.end());
      }
    }
    return positions;
  }

  Input x_ = In("X", kReals);
  Input rows_ = ShapeIn("ROW");
  Input columns_ = ShapeIn("COLUMN");
  Output out_ = Out("Out");
  Output positions_ = Out("pos", kOptional);
  Expression copy_ = Term::Input(0);
};

class SequenceTopMeansGradient final : public TopMeans {
 public:
  using TopMeans::TopMeans;

  void Infer(Context& c) const override {
    CheckAttributes();
    CheckOnePerRow(c, x_);
    c.CheckRank(positions_, 2);
    OARLOCK_CHECK(c.building() || c[upstream_].numel() == c[positions_].dims()[0] * std::ssize(counts_),
                  "there must be one gradient for each mean");
    c.ShapeLike(out_, c[x_]).set_type(c[upstream_].type());
  }

  void Compute(Context& c) const override {
    const Temporary top(c, c[upstream_].type(), c[positions_].dims());
    Average(c, top, c[upstream_], true);
    c.device().Fill(c[out_], 0);
    c.device().Run(ScatterAdd{&top, &c[positions_], &c[out_], -1});
  }

 private:
  Input x_ = ShapeIn("X");
  Input positions_ = In("pos", kIndices);
  Input upstream_ = In("Out@GRAD", kReals);
  Output out_ = Out("X@GRAD");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<SequenceTopMeans>("sequence_topk_avg_pooling",
                             "For each k of topks, a row's k greatest elements summed over k.");
  Register<SequenceTopMeansGradient>("sequence_topk_avg_pooling_grad",
                                     "Shares each mean's gradient among its elements.");
}

}  // namespace oarlock
