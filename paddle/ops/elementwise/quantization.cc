// Simulated quantisation: values are rounded to the levels of a few bits, but stay floats. A scale is the magnitude
// that the highest level stands for.
#include "paddle/ops/losses/losses.h"

namespace oarlock {
namespace {

double HighestLevel(int bits) {
  OARLOCK_CHECK(bits >= 2 && bits <= 16, "the number of bits must be 2 to 16, not ", bits);
  return (1 << (bits - 1)) - 1;
}

Term Rounded(const Term& x, bool ties_to_even) {
  const Term whole = Floor(Abs(x));
  const Term rest = Abs(x) - whole;
  const Term size =
      whole + (ties_to_even ? Select(Equal(rest, 0.5), whole - 2 * Floor(whole * 0.5), rest > 0.5) : rest >= 0.5);
  return Select(x < 0, -size, size);
}

// The products are in Paddle's order, since their rounding decides near ties.
Term Level(const Term& x, const Term& scale, double highest, bool ties_to_even) {
  const Term factor = highest * (1 / Select(scale <= 1e-30, scale + 1e-6, scale));
  if (ties_to_even) return Rounded(Clamp(factor * x, -highest - 1, highest), true);
  return Rounded(factor * Clamp(x, -scale, scale), false);
}

// `axis` is that of the channels, or negative for one scale.
void CheckScales(const Context& c, Input x, Input scales, int axis) {
  if (axis < 0) return c.CheckOneElement(scales);
  CheckedAxis(axis, c[x].dims().size());
  OARLOCK_CHECK(Agree(Extent(c[scales].dims()), c[x].dims()[axis]), "there must be a scale for each of the ",
                c[x].dims()[axis], " channels on axis ", axis);
}

Tensor AsScales(const Tensor& scales, int axis) { return Reshaped(scales, axis < 0 ? DDim() : DDim{scales.numel()}); }

struct Kind {
  enum Source : uint8_t { kLargest, kLargestOfChannel, kMovingAverage, kWindow, kLinear };
  enum Result : uint8_t { kLevels, kRestored, kUnchanged };

  Source source;
  Result result;
};

class Quantize final : public Op {
 public:
  Quantize(Binder& binder, Kind kind) : Op(binder), kind_(kind) {
    const bool linear = kind.source == Kind::kLinear;
    if (linear) {
      IgnoreInputs({"ZeroPoint"});
      axis_ = Attr("quant_axis", 0);
      if (Attr("only_observer", false)) kind_.result = Kind::kUnchanged;
      kind_.source = axis_ < 0 ? Kind::kMovingAverage : Kind::kLargestOfChannel;
    } else if (kind.source == Kind::kLargestOfChannel) {
      axis_ = Optional<int>("quant_axis");
      OARLOCK_CHECK(axis_ >= 0, "quant_axis must not be negative");
    }
    if (linear || kind.source == Kind::kMovingAverage || kind.source == Kind::kWindow) {
      observes_ = !Attr("is_test", linear);
      if (kind.result != Kind::kUnchanged) given_ = In(linear ? "Scale" : "InScale", kReals);
    }
    DeclareStatistics(linear);
    out_ = Out(linear ? "Y" : "Out", kind.result == Kind::kUnchanged ? kOptional : kOne);
    if (kind_.result == Kind::kLevels) Add(kFlat);
    if (kind.result == Kind::kUnchanged) return;
    const double highest = HighestLevel(Attr("bit_length", 8));
    const Term level = Level(Term::Input(0), Term::Input(1), highest, Attr("round_type", linear ? 0 : 1) == 0);
    if (kind_.result != Kind::kUnchanged)
      rule_ = kind.result == Kind::kLevels ? level : level * Term::Input(1) / highest;
  }

  void Infer(Context& c) const override {
    const DType type = c[x_].type();
    c.ShapeLike(out_, c[x_]);
    if (given_) CheckScales(c, x_, given_, axis_);
    if (!observes_) {
      if (kind_.result == Kind::kUnchanged && !c.building()) c.Alias(out_, c[x_]);
      return;
    }
    if (axis_ >= 0) CheckedAxis(axis_, c[x_].dims().size());
    c.Shape(scale_, type, {axis_ < 0 ? 1 : c[x_].dims()[axis_]});
    for (const Input input : {total_, weight_, step_}) c.CheckOneElement(input);
    for (const Output output : {new_total_, new_weight_}) {
      if (output) c.Shape(output, type, {1});
    }
    if (history_ && c.building()) c.Shape(history_, type, {window_});
  }

  void Compute(Context& c) const override {
    if (observes_) Observe(c);
    Tensor* out = c.IfWanted(out_);
    if (out == nullptr) return;
    const Tensor scales = AsScales(observes_ ? c[scale_] : c[given_], axis_);
    c.Apply(rule_, {{&c[x_]}, {&scales, std::max(axis_, 0)}}, {out});
  }

  // The rounding counts as the identity, so that a network can learn through it.
  void Gradient(Backward& b) const override { b.Set(x_, b.Grad(out_)); }

 private:
  // A test leaves them alone, so that a model's stored scales stay constants.
  void DeclareStatistics(bool linear) {
    const bool averages = kind_.source == Kind::kMovingAverage;
    if (observes_) scale_ = Out("OutScale");
    if (observes_ && averages) {
      total_ = In("InAccum", kReals);
      weight_ = In("InState", kReals);
      new_total_ = Out("OutAccum");
      new_weight_ = Out("OutState");
      const double rate = RealAttr(*this, "moving_rate", 0.9F);
      const Term total = rate * Term::Input(1) + Term::Input(0);
      const Term weight = rate * Term::Input(2) + 1;
      average_ = Expression({total / weight, total, weight});
    } else if (averages || linear) {
      IgnoreInputs({"InAccum", "InState"});
      IgnoreOutputs({"OutAccum", "OutState"});
    } else if (observes_ && kind_.source == Kind::kWindow) {
      step_ = In("Iter", kIndices);
      history_ = Updated("OutScales");
      window_ = Attr("window_size", 10000);
      OARLOCK_CHECK(window_ > 0, "window_size must be positive, not ", window_);
    } else if (kind_.source == Kind::kWindow) {
      IgnoreInputs({"Iter"});
      IgnoreOutputs({"OutScales"});
    }
    if (!observes_) IgnoreOutputs({"OutScale"});
  }

  void Observe(Context& c) const {
    Tensor& scale = c[scale_];
    const AxisSet axes = AllAxes(c[x_].dims().size()) & ~(axis_ < 0 ? 0 : AxisSet{1} << axis_);
    if (c[x_].numel() == 0) {
      c.device().Fill(scale, 0);
    } else {
      ReduceExpression(c, magnitude_, {{&c[x_]}}, axes, scale, Reduction::kMax);
    }
    if (total_) {
      const Tensor total = Reshaped(c[total_], {1});
      const Tensor weight = Reshaped(c[weight_], {1});
      c.Apply(average_, {{&scale}, {&total}, {&weight}}, {&scale, &c[new_total_], &c[new_weight_]});
    }
    if (history_) Slide(c, scale);
  }

  // The scale rises at once, and falls when the value that set it leaves the window.
  void Slide(Context& c, Tensor& scale) const {
    const int64_t step = c.Integer(step_);
    OARLOCK_CHECK(step >= 0, "Iter must not be negative");
    const Tensor before = c[history_];
    Tensor& history = c.Shape(history_, scale.type(), {window_});
    c.Allocate(history);
    if (before.IsInitialized() && before.dims() == history.dims()) {
      c.Apply(copy_, {{&before}}, {&history});
    } else {
      c.device().Fill(history, 0);
    }
    Tensor entry = history.Slice(step % window_, step % window_ + 1);
    Temporary leaving(c, scale.type(), {1});
    Temporary largest(c, scale.type(), {1});
    c.Apply(copy_, {{&entry}}, {&leaving});
    c.Apply(copy_, {{&scale}}, {&entry});
    const Tensor seen = history.Slice(0, std::clamp<int64_t>(step, 1, window_));
    ReduceAxes(c, Reduction::kMax, seen, 1, largest);
    const Tensor last = Reshaped(c[given_], {1});
    c.Apply(slide_, {{&scale}, {&last}, {&leaving}, {&largest}}, {&scale});
  }

  Kind kind_;
  int axis_ = -1;
  bool observes_ = true;
  int window_ = 0;
  Input x_ = In("X", kReals);
  Input given_, total_, weight_, step_;
  Output out_, scale_, new_total_, new_weight_, history_;
  Expression rule_ = Term::Input(0);
  Expression average_;
  Expression copy_ = Term::Input(0);
  Expression magnitude_ = Abs(Term::Input(0));
  Expression slide_ = Select(Term::Input(1) < Term::Input(0), Term::Input(0),
                             Select(Abs(Term::Input(2) - Term::Input(1)) < 1e-6, Term::Input(3), Term::Input(1)));
};

class Dequantize final : public Op {
 public:
  enum Form : uint8_t { kOneScale, kChannels, kLinear };

  Dequantize(Binder& binder, Form form)
      : Op(binder),
        scales_(In(form == kChannels ? "Scales" : "Scale", kReals, form == kChannels ? kMany : kOne)),
        out_(Out(form == kLinear ? "Y" : "Out")) {
    Add(kFlat);
    double highest = 1;
    if (form == kOneScale) {
      highest = RealAttr(*this, "max_range", 127);
    } else if (form == kLinear) {
      IgnoreInputs({"ZeroPoint", "InAccum", "InState"});
      IgnoreOutputs({"OutScale", "OutAccum", "OutState"});
      axis_ = Attr("quant_axis", 0);
      highest = HighestLevel(Attr("bit_length", 8));
    } else {
      // A second scale is that of the activation which the quantised weight was multiplied with.
      const auto bits = Attr<std::vector<int>>("quant_bits", {8});
      OARLOCK_CHECK(scales_.count <= 2 && std::ssize(bits) >= scales_.count,
                    "it takes one or two Scales, each with its quant_bits");
      for (int i = 0; i < scales_.count; ++i) highest *= HighestLevel(bits[i]);
      const int of_weight = Optional<int>("quant_axis");
      const int of_product = std::max(Optional<int>("x_num_col_dims"), 1);
      axis_ = scales_.count == 1 ? of_weight : of_product;
    }
    const Term scaled = Term::Input(0) * Term::Input(1);
    const bool unchanged = form == kLinear && Attr("only_observer", false);
    rule_ = unchanged ? Term::Input(1) : (scales_.count == 2 ? scaled * Term::Input(2) : scaled) / highest;
  }

  void Infer(Context& c) const override {
    CheckScales(c, x_, scales_[0], axis_);
    if (scales_.count == 2) c.CheckOneElement(scales_[1]);
    c.ShapeLike(out_, c[x_]).set_type(c[scales_[0]].type());
  }

  void Compute(Context& c) const override {
    const Tensor first = AsScales(c[scales_[0]], axis_);
    const Tensor second = scales_.count == 2 ? AsScales(c[scales_[1]], -1) : c[x_];
    c.Apply(rule_, {{&first, std::max(axis_, 0)}, {&c[x_]}, {&second}}, {&c[out_]});
  }

 private:
  Input x_ = In("X", kNumbers);
  Input scales_;
  Output out_;
  int axis_ = -1;
  Expression rule_;
};

void Quantizer(const char* type, Kind::Source source, Kind::Result result, const char* summary) {
  Register<Quantize>(type, summary, Kind{source, result});
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Quantizer("fake_quantize_abs_max", Kind::kLargest, Kind::kLevels, "Levels, on the scale of the largest magnitude.");
  Quantizer("fake_quantize_dequantize_abs_max", Kind::kLargest, Kind::kRestored,
            "X rounded to levels, on the scale of the largest magnitude.");
  Quantizer("fake_channel_wise_quantize_abs_max", Kind::kLargestOfChannel, Kind::kLevels,
            "Levels, on the scale of each channel's largest magnitude.");
  Quantizer("fake_channel_wise_quantize_dequantize_abs_max", Kind::kLargestOfChannel, Kind::kRestored,
            "X rounded to levels, on the scale of each channel's largest magnitude.");
  Quantizer("fake_quantize_moving_average_abs_max", Kind::kMovingAverage, Kind::kLevels,
            "Levels, on the scale of a moving average of the largest magnitude.");
  Quantizer("fake_quantize_dequantize_moving_average_abs_max", Kind::kMovingAverage, Kind::kRestored,
            "X rounded to levels, on the scale of a moving average of the largest magnitude.");
  Quantizer("fake_quantize_range_abs_max", Kind::kWindow, Kind::kLevels,
            "Levels, on the scale of the largest magnitude in the last window_size steps.");
  Quantizer("moving_average_abs_max_scale", Kind::kMovingAverage, Kind::kUnchanged,
            "X, and a moving average of its largest magnitude.");
  Quantizer("quantize_linear", Kind::kLinear, Kind::kLevels, "Levels, on one Scale or one for each channel.");

  Register<Dequantize>("fake_dequantize_max_abs", "X * Scale / max_range.", Dequantize::kOneScale);
  Register<Dequantize>("dequantize_abs_max", "X * Scale / max_range, for int8 levels.", Dequantize::kOneScale);
  Register<Dequantize>("fake_channel_wise_dequantize_max_abs", "The values of levels, by a scale for each channel.",
                       Dequantize::kChannels);
  Register<Dequantize>("dequantize_linear", "The values of levels, by one Scale or one for each channel.",
                       Dequantize::kLinear);
}

}  // namespace oarlock
