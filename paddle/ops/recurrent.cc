// GRU and LSTM layers over sequences. Their inputs have already been multiplied by the input weights.
#include "paddle/device/recurrence.h"
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

class Recurrent : public Op {
 public:
  explicit Recurrent(Binder& binder) : Op(binder) { Add(kHeavy); }

  Work Estimate(Context& c) const override {
    const int64_t rows = c[input_].dims()[0];
    return {rows * (c[weight_].numel() / 16 + 4 * c[weight_].dims()[0]), std::ssize(c.Sequences(input_)) - 1};
  }

 protected:
  Recurrence::Activation Activation(const char* name, const char* fallback) {
    // Programs of 2018 spell the identity as an empty string.
    return static_cast<Recurrence::Activation>(Choice(name, fallback, {"identity", "sigmoid", "tanh", "relu", ""}) % 4);
  }

  // Checks what both cells share, and shapes the hidden states.
  const Tensor& InferHidden(Context& c, int64_t gates, int64_t bias_parts, Input initial_cell = {}) const {
    c.CheckRank(weight_, 2);
    const int64_t size = c[weight_].dims()[0];
    c.CheckShape(weight_, {size, gates * size});
    c.CheckShape(input_, {kUnknown, gates * size});
    c.CheckShape(bias_, {1, bias_parts * size});
    const int64_t sequences = c.building() ? kUnknown : std::ssize(c.Sequences(input_)) - 1;
    for (const Input state : {initial_, initial_cell}) c.CheckShape(state, {sequences, size});
    for (const Input other : {weight_, bias_, initial_, initial_cell}) c.CheckSameType(input_, other);
    return c.ShapeLike(hidden_, c[input_]).Resize({c[input_].dims()[0], size});
  }

  Recurrence Describe(Context& c, Recurrence::Cell cell, Recurrence::Activation candidate) const {
    return {.cell = cell,
            .gate_activation = gate_activation_,
            .candidate_activation = candidate,
            .reverse = reverse_,
            .sequences = Segments::Of(c.Sequences(input_)),
            .input = &c[input_],
            .weight = &c[weight_],
            .bias = c.IfGiven(bias_),
            .initial_hidden = c.IfGiven(initial_),
            .hidden = &c[hidden_],
            .memos = c.memos()};
  }

  Input input_ = In("Input", kReals);
  Input initial_ = In("H0", kReals, kOptional);
  Input weight_ = In("Weight", kReals);
  Input bias_ = In("Bias", kReals, kOptional);
  Output hidden_ = Out("Hidden");
  bool reverse_ = Attr("is_reverse", false);
  Recurrence::Activation gate_activation_ = Activation("gate_activation", "sigmoid");
};

class Gru final : public Recurrent {
 public:
  explicit Gru(Binder& binder) : Recurrent(binder) {
    IgnoreOutputs({"BatchGate", "BatchResetHiddenPrev", "BatchHidden"});
  }

  void Infer(Context& c) const override { InferHidden(c, 3, 3); }
  void Compute(Context& c) const override {
    c.device().Run(Describe(c, original_ ? Recurrence::kOriginalGru : Recurrence::kGru, activation_));
  }

 private:
  Recurrence::Activation activation_ = Activation("activation", "tanh");
  bool original_ = Attr("origin_mode", false);
};

class Lstm final : public Recurrent {
 public:
  explicit Lstm(Binder& binder) : Recurrent(binder) { IgnoreOutputs({"BatchGate", "BatchCellPreAct"}); }

  void Infer(Context& c) const override {
    OARLOCK_CHECK(bias_ || !peepholes_, "peepholes need Bias, which holds their weights");
    c.ShapeLike(cells_, InferHidden(c, 4, peepholes_ ? 7 : 4, initial_cell_));
  }

  void Compute(Context& c) const override {
    Recurrence recurrence =
        Describe(c, peepholes_ ? Recurrence::kPeepholeLstm : Recurrence::kLstm, candidate_activation_);
    recurrence.cell_activation = cell_activation_;
    recurrence.initial_cell = c.IfGiven(initial_cell_);
    recurrence.cells = c.IfWanted(cells_);
    c.device().Run(recurrence);
  }

 private:
  Input initial_cell_ = In("C0", kReals, kOptional);
  Output cells_ = Out("Cell", kOptional);
  bool peepholes_ = Attr("use_peepholes", true);
  Recurrence::Activation cell_activation_ = Activation("cell_activation", "tanh");
  Recurrence::Activation candidate_activation_ = Activation("candidate_activation", "tanh");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Gru>("gru", "A gated recurrent unit along each sequence.");
  Register<Lstm>("lstm", "A long short-term memory cell along each sequence.");
}

}  // namespace oarlock
