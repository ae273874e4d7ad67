// GRU and LSTM layers over sequences, and one step of a GRU. Their inputs have already been multiplied by the input
// weights.
#include "paddle/device/recurrence.h"
#include "paddle/ops/common/ragged.h"

namespace oarlock {
namespace {

enum class Kind : uint8_t { kGru, kGruStep, kLstm, kProjectedLstm };

// What an op and its gradient share: the attributes, and the inputs of the forward op.
class Recurrent : public Op {
 public:
  Recurrent(Binder& binder, Kind kind, bool reads_input)
      : Op(binder), kind_(kind), input_(reads_input ? In("Input", kReals) : ShapeIn("Input")) {
    Add(kHeavy);
    settings_.reverse = kind != Kind::kGruStep && Attr("is_reverse", false);
    settings_.gate_activation = Activation("gate_activation", Recurrence::kSigmoid);
    settings_.candidate_activation = Activation(is_lstm_ ? "candidate_activation" : "activation", Recurrence::kTanh);
    if (!is_lstm_) {
      settings_.cell = Attr("origin_mode", false) ? Recurrence::kOriginalGru : Recurrence::kGru;
      return;
    }
    settings_.cell = Attr("use_peepholes", true) ? Recurrence::kPeepholeLstm : Recurrence::kLstm;
    settings_.cell_activation = Activation("cell_activation", Recurrence::kTanh);
    if (kind != Kind::kProjectedLstm) return;
    // Paddle trained its models so: any proj_activation but the identity stands for cell_activation.
    if (Activation("proj_activation", Recurrence::kTanh) != Recurrence::kIdentity) {
      settings_.projection_activation = settings_.cell_activation;
    }
    settings_.cell_clip = RealAttr(*this, "cell_clip", 0);
    settings_.projection_clip = RealAttr(*this, "proj_clip", 0);
  }

  Work Estimate(Context& c) const override {
    return {c[input_].dims()[0] * (c[weight_].numel() / 16 + 4 * Size(c)), Sequences(c).count};
  }

 protected:
  // Checks the inputs, and gives the shapes of the hidden states and of the cells.
  std::pair<DDim, DDim> StateDims(const Context& c) const {
    c.CheckRank(weight_, 2);
    if (projection_) c.CheckRank(projection_, 2);
    const int64_t size = Size(c);
    const int64_t width = c[weight_].dims()[0];
    OARLOCK_CHECK(size != 0 && width != 0, "the state must have at least one element");
    const bool peepholes = settings_.cell == Recurrence::kPeepholeLstm;
    OARLOCK_CHECK(bias_ || !peepholes, "peepholes need Bias, which holds their weights");
    c.CheckShape(weight_, {width, settings_.GateCount() * size});
    c.CheckShape(projection_, {size, width});
    c.CheckShape(input_, {kUnknown, settings_.GateCount() * size});
    c.CheckShape(bias_, {1, (peepholes ? 7 : settings_.GateCount()) * size});
    const int64_t rows = c[input_].dims()[0];
    const int64_t count = kind_ == Kind::kGruStep ? rows : CountSequences(c, input_);
    c.CheckShape(initial_, {count, width});
    c.CheckShape(initial_cell_, {count, size});
    for (const Input other : {weight_, projection_, bias_, initial_, initial_cell_}) c.CheckSameType(input_, other);
    return {{rows, width}, {rows, size}};
  }

  // Without the results.
  Recurrence Describe(const Context& c) const {
    Recurrence r = settings_;
    r.sequences = Sequences(c);
    r.size = Size(c);
    r.input = &c[input_];
    r.weight = &c[weight_];
    r.bias = c.IfGiven(bias_);
    r.projection = c.IfGiven(projection_);
    r.initial = {c.IfGiven(initial_), c.IfGiven(initial_cell_)};
    r.memos = c.memos();
    return r;
  }

  const Kind kind_;
  const bool is_step_ = kind_ == Kind::kGruStep;
  const bool is_lstm_ = kind_ == Kind::kLstm || kind_ == Kind::kProjectedLstm;
  const bool projects_ = kind_ == Kind::kProjectedLstm;
  Input input_;
  Input initial_ = is_step_ ? In("HiddenPrev", kReals) : In("H0", kReals, kOptional);
  Input initial_cell_ = is_lstm_ ? In("C0", kReals, kOptional) : Input();
  Input weight_ = In("Weight", kReals);
  Input projection_ = projects_ ? In("ProjWeight", kReals) : Input();
  Input bias_ = In("Bias", kReals, kOptional);

 private:
  Recurrence::Activation Activation(const char* name, Recurrence::Activation fallback) {
    if (is_step_) {
      const int number = Attr(name, int{fallback});
      OARLOCK_CHECK(number >= 0 && number <= Recurrence::kRelu, name, " must be 0 to 3, not ", number);
      return static_cast<Recurrence::Activation>(number);
    }
    // Programs of 2018 spell the identity as an empty string.
    const std::initializer_list<const char*> names{"identity", "sigmoid", "tanh", "relu", ""};
    return static_cast<Recurrence::Activation>(Choice(name, names.begin()[fallback], names) % 4);
  }

  int64_t Size(const Context& c) const { return c[projection_ ? projection_ : weight_].dims()[0]; }

  Segments Sequences(const Context& c) const {
    return is_step_ ? Segments::Even(c[input_].dims()[0], 1) : Segments::Of(c.Sequences(input_));
  }

  Recurrence settings_{};
};

class RecurrentForward final : public Recurrent {
 public:
  RecurrentForward(Binder& binder, Kind kind) : Recurrent(binder, kind, true) {
    if (kind == Kind::kGru) IgnoreOutputs({"BatchResetHiddenPrev"});
    if (kind == Kind::kGru || projects_) IgnoreOutputs({"BatchHidden"});
    if (is_lstm_) IgnoreOutputs({"BatchCellPreAct"});
  }

  void Infer(Context& c) const override {
    const auto [hidden, inner] = StateDims(c);
    c.ShapeLike(hidden_, c[input_]).Resize(hidden);
    c.ShapeLike(gates_, c[input_]);
    if (inner_) c.ShapeLike(inner_, c[input_]).Resize(inner);
    if (!is_step_) return;
    // One step gives plain rows. Beam search picks from them with sequence_expand, which would see sequences in a LoD.
    for (const Output output : {hidden_, gates_, inner_}) {
      if (output) c[output].set_lod({});
    }
  }

  void Compute(Context& c) const override {
    Recurrence r = Describe(c);
    r.steps.hidden = &c[hidden_];
    r.gates = c.IfWanted(gates_);
    if (inner_) (is_lstm_ ? r.steps.cell : r.reset_hidden) = c.IfWanted(inner_);
    c.device().Run(r);
  }

 private:
  Output hidden_ = Out(projects_ ? "Projection" : "Hidden");
  Output inner_ = is_lstm_ || is_step_ ? Out(is_lstm_ ? "Cell" : "ResetHiddenPrev", kOptional) : Output();
  Output gates_ = Out(is_step_ ? "Gate" : "BatchGate", kOptional);
};

class RecurrentGradient final : public Recurrent {
 public:
  RecurrentGradient(Binder& binder, Kind kind) : Recurrent(binder, kind, false) {}

  void Infer(Context& c) const override {
    const auto [hidden, inner] = StateDims(c);
    for (const auto& [value, upstream, dims] : {std::tuple{hidden_, hidden_upstream_, hidden},
                                                {cells_, inner_upstream_, inner},
                                                {gates_, gates_upstream_, c[input_].dims()}}) {
      for (const Input each : {value, upstream}) {
        c.CheckShape(each, dims);
        c.CheckSameType(input_, each);
      }
    }
    for (const auto& [input, gradient] : gradients_) {
      if (input) c.ShapeLike(gradient, c[input]);
    }
  }

  void Compute(Context& c) const override {
    const auto wanted = [&](int index) {
      return gradients_[index].first ? c.IfWanted(gradients_[index].second) : nullptr;
    };
    RecurrenceGradient g{.forward = Describe(c),
                         .steps = {c.IfGiven(hidden_upstream_), nullptr},
                         .gates = c.IfGiven(gates_upstream_),
                         .input = wanted(0),
                         .weight = wanted(1),
                         .bias = wanted(2),
                         .projection = wanted(3),
                         .initial = {wanted(4), wanted(5)}};
    (is_lstm_ ? g.steps.cell : g.reset_hidden) = c.IfGiven(inner_upstream_);
    g.forward.steps = {&c[hidden_], c.IfGiven(cells_)};
    g.forward.gates = &c[gates_];
    c.device().Run(g);
  }

 private:
  Input hidden_ = In(projects_ ? "Projection" : "Hidden", kReals);
  Input cells_ = is_lstm_ ? In("Cell", kReals) : Input();
  Input gates_ = In(is_step_ ? "Gate" : "BatchGate", kReals);
  Input hidden_upstream_ = In(projects_ ? "Projection@GRAD" : "Hidden@GRAD", kReals, kOptional);
  Input inner_upstream_ =
      is_lstm_ || is_step_ ? In(is_lstm_ ? "Cell@GRAD" : "ResetHiddenPrev@GRAD", kReals, kOptional) : Input();
  Input gates_upstream_ = is_step_ ? In("Gate@GRAD", kReals, kOptional) : Input();
  // In the order of RecurrenceGradient's members.
  std::array<std::pair<Input, Output>, 6> gradients_{{
      {input_, Out("Input@GRAD")},
      {weight_, Out("Weight@GRAD", kOptional)},
      {bias_, Out("Bias@GRAD", kOptional)},
      {projection_, projects_ ? Out("ProjWeight@GRAD", kOptional) : Output()},
      {initial_, Out(is_step_ ? "HiddenPrev@GRAD" : "H0@GRAD", kOptional)},
      {initial_cell_, is_lstm_ ? Out("C0@GRAD", kOptional) : Output()},
  }};
};

void RegisterRecurrent(const char* type, const char* gradient_type, Kind kind, const char* summary) {
  Register<RecurrentForward>(type, summary, kind);
  Register<RecurrentGradient>(gradient_type, "The gradients of the input, the weights and the initial state.", kind);
}

}  // namespace

OARLOCK_REGISTER_OPS {
  RegisterRecurrent("gru", "gru_grad", Kind::kGru, "A gated recurrent unit along each sequence.");
  RegisterRecurrent("gru_unit", "gru_unit_grad", Kind::kGruStep, "One step of a gated recurrent unit.");
  RegisterRecurrent("lstm", "lstm_grad", Kind::kLstm, "A long short-term memory cell along each sequence.");
  RegisterRecurrent("lstmp", "lstmp_grad", Kind::kProjectedLstm, "An LSTM whose hidden state is projected.");
}

}  // namespace oarlock
