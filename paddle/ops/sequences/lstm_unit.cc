// The elementwise part of an LSTM's step. X has the sums for the input, forget and output gates and the candidate.
#include "paddle/device/formula.h"
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

class LstmCell : public Op {
 public:
  using Op::Op;

 protected:
  static constexpr int kGates = 4;

  // Each gate's columns of X, as a tensor of its own.
  class Gates {
   public:
    Gates(const Context& c, const Tensor& cell)
        : c_(c), all_(c, cell.type(), WithRows(cell.dims(), kGates * cell.dims()[0])) {
      for (int i = 0; i < kGates; ++i) parts_[i] = all_.Slice(i * cell.dims()[0], (i + 1) * cell.dims()[0]);
    }

    Tensor* operator[](int index) { return &parts_[index]; }

    void Copy(const Tensor& joined, bool back) {
      const int64_t bytes = RowBytes(all_);
      const int64_t rows = joined.dims()[0];
      Copier copier(c_.device());
      for (int i = 0; i < kGates; ++i) {
        char* columns = BytesOf(joined) + i * bytes;
        copier.Add(back ? RowCopy{parts_[i].raw(), columns, bytes, rows, bytes, kGates * bytes}
                        : RowCopy{columns, parts_[i].raw(), bytes, rows, kGates * bytes, bytes});
      }
      copier.Flush();
    }

   private:
    const Context& c_;
    Temporary all_;
    std::array<Tensor, kGates> parts_;
  };

  void CheckFit(const Context& c) const {
    c.CheckRank(old_, 2);
    c.CheckShape(x_, {c[old_].dims()[0], kGates * c[old_].dims()[1]});
    c.CheckSameType(x_, old_);
  }

  Input x_ = In("X", kReals);
  Input old_ = In("C_prev", kReals);
  // Inputs 0 to 3 are the gates, and 4 is the previous cell.
  Term cell_ = Sigmoid(Term::Input(1) + RealAttr(*this, "forget_bias", 0)) * Term::Input(4) +
               Sigmoid(Term::Input(0)) * Tanh(Term::Input(3));
  Term output_gate_ = Sigmoid(Term::Input(2));
  Term squashed_ = Tanh(cell_);
  Term hidden_ = output_gate_ * squashed_;
};

class LstmUnit final : public LstmCell {
 public:
  using LstmCell::LstmCell;

  void Infer(Context& c) const override {
    CheckFit(c);
    for (const Output state : {cell_output_, hidden_output_}) c.Shape(state, c[x_].type(), c[old_].dims());
  }

  void Compute(Context& c) const override {
    Gates gates(c, c[old_]);
    gates.Copy(c[x_], false);
    c.Apply(step_, {{gates[0]}, {gates[1]}, {gates[2]}, {gates[3]}, {&c[old_]}},
            {&c[cell_output_], &c[hidden_output_]});
  }

 private:
  Output cell_output_ = Out("C");
  Output hidden_output_ = Out("H");
  Expression step_{std::vector{cell_, hidden_}};
};

class LstmUnitGradient final : public LstmCell {
 public:
  using LstmCell::LstmCell;

  void Infer(Context& c) const override {
    CheckFit(c);
    for (const Input upstream : {cell_upstream_, hidden_upstream_}) c.CheckShape(upstream, c[old_].dims());
    c.ShapeLike(x_gradient_, c[x_]);
    c.ShapeLike(old_gradient_, c[old_]);
  }

  void Compute(Context& c) const override {
    Gates gates(c, c[old_]);
    gates.Copy(c[x_], false);
    c.Apply(slopes_,
            {{gates[0]}, {gates[1]}, {gates[2]}, {gates[3]}, {&c[old_]}, {&c[cell_upstream_]}, {&c[hidden_upstream_]}},
            {gates[0], gates[1], gates[2], gates[3], &c[old_gradient_]});
    gates.Copy(c[x_gradient_], true);
  }

 private:
  std::vector<Term> Slopes() const {
    const Term to_hidden = Term::Input(6);
    const Term to_cell = Term::Input(5) + to_hidden * output_gate_ * (1 - squashed_ * squashed_);
    return {Derivative(cell_, 0, to_cell), Derivative(cell_, 1, to_cell), Derivative(hidden_, 2, to_hidden),
            Derivative(cell_, 3, to_cell), Derivative(cell_, 4, to_cell)};
  }

  Input cell_upstream_ = In("C@GRAD", kReals);
  Input hidden_upstream_ = In("H@GRAD", kReals);
  Output x_gradient_ = Out("X@GRAD");
  Output old_gradient_ = Out("C_prev@GRAD");
  Expression slopes_{Slopes()};
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<LstmUnit>("lstm_unit", "An LSTM's next cell and hidden state, from the sums for its gates.");
  Register<LstmUnitGradient>("lstm_unit_grad", "The gradients of the sums and of the previous cell.");
}

}  // namespace oarlock
