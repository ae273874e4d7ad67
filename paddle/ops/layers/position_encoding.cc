// The sines and cosines that tell a transformer where each token stands.
#include "paddle/core/convert.h"
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

// Row p holds sin(p w) for each frequency w, then cos(p w). Each row is the one before, turned by w.
void FillEncodings(const Context& c, Tensor& table) {
  const int64_t half = table.dims()[1] / 2;
  std::vector<double> turn(2 * half);
  std::vector<double> row(2 * half);
  for (int64_t k = 0; k < half; ++k) {
    const double frequency = std::pow(1e4, half > 1 ? -static_cast<double>(k) / static_cast<double>(half - 1) : -1);
    turn[k] = std::sin(frequency);
    turn[half + k] = std::cos(frequency);
    row[half + k] = 1;
  }
  std::vector<char> converted(Bytes(table));
  for (int64_t position = 0; position < table.dims()[0]; ++position) {
    Convert(row.data(), DType::FP64, &converted[position * RowBytes(table)], table.type(), 2 * half);
    for (int64_t k = 0; k < half; ++k) {
      const double sine = row[k];
      row[k] = sine * turn[half + k] + row[half + k] * turn[k];
      row[half + k] = row[half + k] * turn[half + k] - sine * turn[k];
    }
  }
  c.device().Upload(converted.data(), table.raw(), converted.size());
}

class AddPositionEncoding final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    const DDim& dims = c.ShapeLike(out_, c[x_]).dims();
    OARLOCK_CHECK(dims.size() == 2 || dims.size() == 3, "X must be [batch, length, width], or rows with a LoD");
    OARLOCK_CHECK(dims.back() < 0 || dims.back() % 2 == 0, "the width must be even, not ", dims.back());
  }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    if (x.numel() == 0) return;
    if (x.dims().size() == 3) {
      Temporary table(c, x.type(), {x.dims()[1], x.dims()[2]});
      FillEncodings(c, table);
      return c.Apply(mix_, {{&x}, {&table, 1}}, {&c[out_]});
    }
    std::vector<int64_t> positions;
    const Segments sequences = Segments::Of(c.Sequences(x_));
    for (int64_t i = 0; i < sequences.count; ++i) {
      for (int64_t position = 0; position < sequences.Length(i); ++position) positions.push_back(position);
    }
    OARLOCK_CHECK(std::ssize(positions) == x.dims()[0], "the LoD does not fit the rows");
    Temporary table(c, x.type(), {std::ranges::max(positions) + 1, x.dims()[1]});
    FillEncodings(c, table);
    const Temporary rows(c, positions);
    c.device().Run(Gather{&table, &rows, &c[out_]});
    c.Apply(mix_, {{&x}, {&c[out_]}}, {&c[out_]});
  }

  void Gradient(Backward& b) const override { b.Set(x_, b.Formula(alpha_ * Term::Input(0), {b.Grad(out_)})); }

 private:
  Input x_ = In("X", kFloats);
  Output out_ = Out("Out");
  double alpha_ = RealAttr(*this, "alpha", 1);
  Expression mix_ = alpha_ * Term::Input(0) + RealAttr(*this, "beta", 1) * Term::Input(1);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<AddPositionEncoding>("add_position_encoding", "alpha * X + beta * the encoding of each position.");
}

}  // namespace oarlock
