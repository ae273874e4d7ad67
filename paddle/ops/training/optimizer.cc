// Update rules. Each is a few formulas over a parameter, its gradient and its state, run as one pass over memory.
#include <list>

#include "paddle/ops/reductions/reduce.h"
#include "paddle/ops/sources/random.h"
#include "paddle/ops/training/sparse.h"
#include "paddle/program/generation.h"
#include "paddle/program/mapping.h"
#include "paddle/program/row_gradients.h"

namespace oarlock {
namespace {

void CopyRowsTo(const Context& c, const Tensor& from, const std::vector<int64_t>& rows, Tensor& to) {
  const int64_t bytes = RowBytes(to);
  Copier copier(c.device());
  for (size_t i = 0; i < rows.size(); ++i)
    copier.Add({BytesOf(from) + i * bytes, BytesOf(to) + rows[i] * bytes, bytes});
  copier.Flush();
}

class Update final : public Op, public Mapping, public ReadsRows {
 public:
  using Rule = void (*)(Update&);

  Update(Binder& binder, Rule rule) : Op(binder), p(State("Param")), g(Term::Input(grad_.first)) {
    Add(kFlat);
    rule(*this);
    step_ = Expression(formulas_[0]);
    scalar_step_ = Expression(formulas_[1]);
  }

  // The rest of the public part is what a rule is written in.

  Term State(const char* slot, Arity arity = kOne) { return Stored(In(slot, kReals, arity), false); }
  Term Scalar(const char* slot) { return Stored(In(slot, kReals), true); }
  Term Rate() { return Scalar("LearningRate"); }
  // Whether the rule is in Paddle 2's form, where that differs from Fluid's.
  bool IsPaddle2() { return Generation(*this).IsSecond(); }
  Term Number(const char* attr, float fallback, const char* slot = nullptr) {
    const Input tensor = slot != nullptr ? In(slot, kReals, kOptional) : Input();
    const double constant = RealAttr(*this, attr, fallback);
    return tensor ? Stored(tensor, true) : constant;
  }

  // The new value of a state or scalar.
  void Set(const char* slot, const Term& old, const Term& formula, Arity arity = kOne) {
    if (old.code() != Code::kInput) return IgnoreOutputs({slot});
    const Input input{old.input(), 1};
    const int kind = scalar_[input.first] ? 1 : 0;
    results_[kind].emplace_back(input, InPlace(slot, input, arity));
    formulas_[kind].push_back(formula);
  }

  // The Euclidean norm of a formula over the whole parameter. Call it after all slots are declared.
  Term Norm(const Term& formula) {
    squares_.emplace_back(formula * formula);
    return Sqrt(Term::Input(static_cast<int>(inputs().size() + squares_.size())));
  }
  // Standard normal noise for each element; likewise.
  Term Noise() {
    keys_.emplace(*this);
    seed_ = Attr("seed", 0);
    return Term::Input(static_cast<int>(inputs().size()));
  }

  // With a sparse gradient, the rows that it lacks stay as they are.
  void SkipOtherRows(bool skip = true) { skips_other_rows_ = skip; }
  // For a rule under which a zero gradient changes nothing, so that skipping its rows is exact.
  void RestsAtZero() { rests_at_zero_ = skips_other_rows_ = true; }
  // For a rule that only adds this multiple of the gradient to the parameter, so that repeated rows need no merging.
  void AddsToRows(const Term& change) { change_.emplace(change); }

  Input RowsOrTensor() const override { return rests_at_zero_ || !skips_other_rows_ ? grad_ : Input(); }

  void Infer(Context& c) const override {
    const Tensor& parameter = c[Input{p.input(), 1}];
    const bool sparse = c.Var(grad_).IsType<SelectedRows>();
    const DDim dims = sparse ? c.Var(grad_).Get<SelectedRows>().GetCompleteDims() : c[grad_].dims();
    OARLOCK_CHECK(Agree(dims, parameter.dims()), "Grad has the shape ", dims, " but Param has ", parameter.dims());
    for (int i = 1; i < std::ssize(inputs()); ++i) {
      scalar_[i] ? c.CheckOneElement(Input{i, 1}) : c.CheckShape(Input{i, 1}, parameter.dims());
    }
    for (const auto& results : results_) {
      for (const auto& [input, output] : results) c.ShapeLike(output, c[input]);
    }
  }

  void Compute(Context& c) const override { ComputeBy(c, {}); }

  Input MappedInput() const override { return squares_.empty() ? grad_ : Input(); }

  void ComputeBy(Context& c, const MapRunner& run) const override {
    std::vector<Map::Input> operands(inputs().size() + 1 + squares_.size());
    for (int i = 1; i < std::ssize(inputs()); ++i) operands[i] = {&c[Input{i, 1}]};
    if (c.Var(grad_).IsType<Tensor>()) {
      StepAll(c, c[grad_], operands, run);
    } else if (const auto& rows = c.Var(grad_).Get<SelectedRows>(); change_) {
      AddChanges(c, rows, *change_, operands);
    } else if (skips_other_rows_ || HasFewRows(c, rows)) {
      StepRows(c, Merged(c, rows), operands);
    } else {
      Temporary dense(c, rows.value().type(), rows.GetCompleteDims());
      c.device().Fill(dense, 0);
      AddRows(c, dense, rows);
      StepAll(c, dense, operands);
    }
    Run(c, scalar_step_, operands, Outputs(c, 1));
  }

 private:
  Input grad_ = In("Grad", kReals | kSparse);
  std::vector<bool> scalar_{false};  // For each input.

 public:
  const Term p;  // The parameter.
  const Term g;  // Its gradient.

 private:
  Term Stored(Input input, bool scalar) {
    if (!input) return 0;
    scalar_.push_back(scalar);
    return Term::Input(input.first);
  }

  std::vector<Tensor*> Outputs(const Context& c, int kind) const {
    std::vector<Tensor*> tensors;
    for (const auto& [input, output] : results_[kind]) {
      if (!c[output].IsInitialized()) c.Allocate(c[output]);
      tensors.push_back(&c[output]);
    }
    return tensors;
  }

  static void Run(const Context& c, const Expression& expression, const std::vector<Map::Input>& operands,
                  const std::vector<Tensor*>& outputs) {
    if (!outputs.empty()) c.device().Run(Map{&expression, outputs[0]->type(), operands, outputs});
  }

  void StepAll(const Context& c, const Tensor& gradient, std::vector<Map::Input>& operands,
               const MapRunner& run = {}) const {
    const std::vector<Tensor*> outputs = Outputs(c, 0);
    const Tensor& parameter = *outputs[0];
    operands[grad_.first] = {&gradient};
    std::list<Temporary> extras;
    if (keys_) {
      Tensor& noise = extras.emplace_back(c, parameter.type(), parameter.dims());
      c.device().Run(RandomFill{Distribution::kNormal, 0, 1, keys_->Next(seed_), &noise});
      operands[inputs().size()] = {&noise};
    }
    for (size_t i = 0; i < squares_.size(); ++i) {
      Temporary squares(c, parameter.type(), parameter.dims());
      Run(c, squares_[i], operands, {&squares});
      Tensor& total = extras.emplace_back(c, parameter.type(), DDim{1});
      ReduceAxes(c, Reduction::kSum, squares, AllAxes(squares.dims().size()), total);
      operands[inputs().size() + 1 + i] = {&total};
    }
    run ? run(Map{&step_, parameter.type(), operands, outputs}) : Run(c, step_, operands, outputs);
  }

  void AddChanges(const Context& c, const SelectedRows& gradient, const Expression& change,
                  std::vector<Map::Input>& operands) const {
    const auto& [input, output] = results_[0][0];
    Temporary changes(c, c[input].type(), gradient.value().dims());
    operands[grad_.first] = {&gradient.value()};
    Run(c, change, operands, {&changes});
    if (c[output].raw() != c[input].raw()) c.Apply(copy_, {{&c[input]}}, {&c[output]});
    const Temporary indices(c, gradient.rows());
    c.device().Run(ScatterAdd{&changes, &indices, &c[output]});
  }

  // Whether StepRows is exact, and beats a dense gradient.
  bool HasFewRows(const Context& c, const SelectedRows& gradient) const {
    return squares_.empty() && !keys_ && c.device().is_cpu() && std::ssize(gradient.rows()) < gradient.height() / 8;
  }

  void StepRows(const Context& c, const SelectedRows& gradient, std::vector<Map::Input>& whole) const {
    const Temporary indices(c, gradient.rows());
    std::vector<Map::Input> operands = whole;
    operands[grad_.first] = {&gradient.value()};
    std::list<Temporary> parts;
    std::vector<Tensor*> outputs;
    for (const auto& [input, output] : results_[0]) {
      Tensor& part = parts.emplace_back(c, c[input].type(), gradient.value().dims());
      c.device().Run(Gather{&c[input], &indices, &part});
      operands[input.first] = {outputs.emplace_back(&part)};
    }
    Run(c, step_, operands, outputs);
    // The other rows take a step without a gradient, which spares writing and reading a table of zeros.
    if (!skips_other_rows_) {
      Temporary zero(c, gradient.value().type(), {1});
      c.device().Fill(zero, 0);
      StepAll(c, zero, whole);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto& [input, output] = results_[0][i];
      if (skips_other_rows_ && c[output].raw() != c[input].raw()) c.Apply(copy_, {{&c[input]}}, {&c[output]});
      CopyRowsTo(c, *outputs[i], gradient.rows(), c[output]);
    }
  }

  // Of the states, and then of the scalars.
  std::array<std::vector<std::pair<Input, Output>>, 2> results_;
  std::array<std::vector<Term>, 2> formulas_;
  Expression step_, scalar_step_;
  Expression copy_ = Term::Input(0);
  std::vector<Expression> squares_;
  std::optional<Expression> change_;
  std::optional<RandomKeys> keys_;
  int seed_ = 0;
  bool skips_other_rows_ = false;
  bool rests_at_zero_ = false;
};

Term Blend(const Term& old, const Term& fresh, const Term& keep) { return keep * old + (1 - keep) * fresh; }

// Moves x towards 0 by l1, then shrinks it by l2.
Term Proximal(Update& u, const Term& x, const Term& rate) {
  const Term l1 = u.Number("l1", 0);
  return Sign(x) * Max(Abs(x) - rate * l1, 0) / (1 + rate * u.Number("l2", 0));
}

void Sgd(Update& u) {
  const Term change = -u.Rate() * u.g;
  u.Set("ParamOut", u.p, u.p + change);
  u.AddsToRows(change);
}

void Momentum(Update& u) {
  const Term velocity = u.State("Velocity");
  const Term mu = u.Number("mu", 0);
  const Term v = mu * velocity + u.g;
  const Term direction = u.Attr("use_nesterov", false) ? u.g + mu * v : v;
  u.Set("ParamOut", u.p, u.p - u.Rate() * direction);
  u.Set("VelocityOut", velocity, v);
}

void LarsMomentum(Update& u) {
  const Term velocity = u.State("Velocity");
  const Term rate = u.Rate();
  const Term decay = u.Number("lars_weight_decay", 0.0005F);
  const Term size = u.Norm(u.p);
  const Term slope = u.Norm(u.g);
  const Term local =
      Select(Min(size, slope), rate * u.Number("lars_coeff", 0.001F) * size / (slope + decay * size), rate);
  const Term v = u.Number("mu", 0) * velocity + local * (u.g + decay * u.p);
  u.Set("ParamOut", u.p, u.p - v);
  u.Set("VelocityOut", velocity, v);
}

void Adagrad(Update& u) {
  const Term moment = u.State("Moment");
  const Term m = moment + u.g * u.g;
  u.Set("ParamOut", u.p, u.p - u.Rate() * u.g / (Sqrt(m) + u.Number("epsilon", 1e-6F)));
  u.Set("MomentOut", moment, m);
  u.RestsAtZero();
}

void DecayedAdagrad(Update& u) {
  const Term moment = u.State("Moment");
  const Term m = Blend(moment, u.g * u.g, u.Number("decay", 0.95F));
  u.Set("ParamOut", u.p, u.p - u.Rate() * u.g / (Sqrt(m) + u.Number("epsilon", 1e-6F)));
  u.Set("MomentOut", moment, m);
}

// What Adam and Lamb share.
struct Moments {
  explicit Moments(Update& u)
      : g(u.g),
        first(u.State("Moment1")),
        second(u.State("Moment2")),
        power1(u.Scalar("Beta1Pow")),
        power2(u.Scalar("Beta2Pow")),
        beta1(u.Number("beta1", 0.9F, "Beta1Tensor")),
        beta2(u.Number("beta2", 0.999F, "Beta2Tensor")),
        rate(u.Rate()) {}

  void Set(Update& u, const Term& parameter) const {
    u.Set("ParamOut", u.p, parameter);
    u.Set("Moment1Out", first, m);
    u.Set("Moment2Out", second, v);
  }

  void AdvancePowers(Update& u) const {
    u.Set("Beta1PowOut", power1, power1 * beta1, kOptional);
    u.Set("Beta2PowOut", power2, power2 * beta2, kOptional);
  }

  // `scale` times the ratio of the moments, corrected for their start at 0. Fluid adds epsilon before the correction.
  Term Corrected(const Term& scale, const Term& epsilon, bool paddle2) const {
    const Term root = Sqrt(1 - power2);
    return scale * root / (1 - power1) * (m / (Sqrt(v) + (paddle2 ? epsilon * root : epsilon)));
  }

  Term g, first, second, power1, power2, beta1, beta2, rate;
  Term m = Blend(first, g, beta1);
  Term v = Blend(second, g* g, beta2);
};

void Adam(Update& u) {
  const Moments s(u);
  const Term epsilon = u.Number("epsilon", 1e-8F, "EpsilonTensor");
  s.Set(u, u.p - s.Corrected(s.rate, epsilon, u.IsPaddle2()));
  s.AdvancePowers(u);
  u.SkipOtherRows(u.Attr("lazy_mode", false));
}

void AdamW(Update& u) {
  const Moments s(u);
  const Term epsilon = u.Number("epsilon", 1e-8F, "EpsilonTensor");
  const Term rate = s.rate * u.Number("lr_ratio", 1);
  s.Set(u, u.p * (1 - rate * u.Number("coeff", 0.01F)) - s.Corrected(rate, epsilon, true));
  s.AdvancePowers(u);
  u.SkipOtherRows(u.Attr("lazy_mode", false));
}

void Lamb(Update& u) {
  const Moments s(u);
  const Term epsilon = u.Number("epsilon", 1e-6F);
  const double decay = RealAttr(u, "weight_decay", 0.01F);
  const bool paddle2 = u.IsPaddle2();
  const bool adapts = u.Attr("always_adapt", false) || !paddle2 || decay > 0;
  const Term direction = (paddle2 ? s.Corrected(1, epsilon, true) : s.m / (Sqrt(s.v) + epsilon)) + decay * u.p;
  if (paddle2) s.AdvancePowers(u);
  if (!adapts) return s.Set(u, u.p - s.rate * direction);
  const Term size = u.Norm(u.p);
  const Term length = u.Norm(direction);
  s.Set(u, u.p - s.rate * Select(Min(size, length), size / length, 1) * direction);
}

void Adamax(Update& u) {
  const Term moment = u.State("Moment");
  const Term norm = u.State("InfNorm");
  const Term power = u.Scalar("Beta1Pow");
  const Term m = Blend(moment, u.g, u.Number("beta1", 0.9F));
  const Term decayed = u.Number("beta2", 0.999F) * norm;
  const Term n = Max(Abs(u.g), decayed + u.Number("epsilon", 1e-8F));
  u.Set("ParamOut", u.p, u.p - u.Rate() / (1 - power) * (m / n));
  u.Set("MomentOut", moment, m);
  u.Set("InfNormOut", norm, n);
}

void Adadelta(Update& u) {
  const Term slopes = u.State("AvgSquaredGrad");
  const Term steps = u.State("AvgSquaredUpdate");
  const Term rho = u.Number("rho", 0.95F);
  const Term epsilon = u.Number("epsilon", 1e-6F);
  const Term mean = Blend(slopes, u.g * u.g, rho);
  const Term step = Sqrt((steps + epsilon) / (mean + epsilon)) * u.g;
  const Term recent = Blend(steps, step * step, rho);
  // Fluid works the step out again from the updated mean, and models were tuned to that.
  u.Set("ParamOut", u.p, u.p - (u.IsPaddle2() ? u.Rate() * step : Sqrt((recent + epsilon) / (mean + epsilon)) * u.g));
  u.Set("AvgSquaredGradOut", slopes, mean);
  u.Set("AvgSquaredUpdateOut", steps, recent);
}

void RmsProp(Update& u) {
  const Term squares = u.State("MeanSquare");
  const Term means = u.State("MeanGrad", kOptional);
  const Term moment = u.State("Moment");
  const Term rho = u.Number("decay", 0.9F);
  const bool centered = u.Attr("centered", false);
  OARLOCK_CHECK(!centered || means.code() == Code::kInput, "a centered update needs MeanGrad");
  const Term square = Blend(squares, u.g * u.g, rho);
  const Term mean = centered ? Blend(means, u.g, rho) : means;
  const Term deviation = Sqrt((centered ? square - mean * mean : square) + u.Number("epsilon", 1e-10F));
  const Term kept = u.Number("momentum", 0) * moment;
  const Term m = kept + u.Rate() * u.g / deviation;
  u.Set("ParamOut", u.p, u.p - m);
  u.Set("MomentOut", moment, m);
  u.Set("MeanSquareOut", squares, square);
  u.Set("MeanGradOut", means, mean, kOptional);
}

void Ftrl(Update& u) {
  const Term squares = u.State("SquaredAccumulator");
  const Term linear = u.State("LinearAccumulator");
  const Term rate = u.Rate();
  const double power = -RealAttr(u, "lr_power", -0.5F);
  const auto raised = [&](const Term& x) { return power == 0.5 ? Sqrt(x) : Pow(x, power); };
  const Term n = squares + u.g * u.g;
  const Term root = raised(n);
  const Term z = linear + u.g - (root - raised(squares)) / rate * u.p;
  const Term l1 = u.Number("l1", 0);
  u.Set("ParamOut", u.p, Select(Abs(z) > l1, (l1 * Sign(z) - z) / (root / rate + 2 * u.Number("l2", 0)), 0));
  u.Set("SquaredAccumOut", squares, n);
  u.Set("LinearAccumOut", linear, z);
  u.SkipOtherRows();
}

void Dpsgd(Update& u) {
  const Term rate = u.Rate();
  const Term clipped = u.g / Max(u.Norm(u.g) / u.Number("clip", 10), 1);
  const Term spread = u.Number("sigma", 1);
  const Term noise = u.Noise() * (spread / u.Number("batch_size", 16));
  u.Set("ParamOut", u.p, u.p - rate * (clipped + noise));
}

void ProximalGd(Update& u) {
  const Term rate = u.Rate();
  u.Set("ParamOut", u.p, Proximal(u, u.p - rate * u.g, rate));
}

void ProximalAdagrad(Update& u) {
  const Term moment = u.State("Moment");
  const Term rate = u.Rate();
  const Term m = moment + u.g * u.g;
  u.Set("ParamOut", u.p, Proximal(u, u.p - Select(m, rate * u.g / Sqrt(m), 0), rate));
  u.Set("MomentOut", moment, m);
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Update>("sgd", "A step down the gradient.", Sgd);
  Register<Update>("momentum", "A step with momentum, plain or Nesterov's.", Momentum);
  Register<Update>("lars_momentum", "Momentum with a rate scaled to the layer's norm.", LarsMomentum);
  Register<Update>("adagrad", "A step scaled by the sum of squared gradients.", Adagrad);
  Register<Update>("decayed_adagrad", "A step scaled by a moving mean of squared gradients.", DecayedAdagrad);
  Register<Update>("adam", "A step of Adam.", Adam);
  Register<Update>("adamw", "A step of Adam, with weight decay that bypasses the moments.", AdamW);
  Register<Update>("lamb", "Adam's direction with weight decay, scaled to the layer's norm.", Lamb);
  Register<Update>("adamax", "Adam with the maximum norm.", Adamax);
  Register<Update>("adadelta", "A step of Adadelta, which in Fluid has no learning rate.", Adadelta);
  Register<Update>("rmsprop", "A step of RMSProp.", RmsProp);
  Register<Update>("ftrl", "A step of follow-the-regularised-leader.", Ftrl);
  Register<Update>("dpsgd", "A step with a clipped and noised gradient.", Dpsgd);
  Register<Update>("proximal_gd", "A step, then L1 and L2 shrinkage.", ProximalGd);
  Register<Update>("proximal_adagrad", "A step of Adagrad, then L1 and L2 shrinkage.", ProximalAdagrad);
}

}  // namespace oarlock
