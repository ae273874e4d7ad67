// The loss of connectionist temporal classification. The logits are sequences of rows, or, with LogitsLength, a padded
// batch that has time first: [steps, sequences, classes].
#include "paddle/device/paths.h"
#include "paddle/ops/common/ragged.h"

namespace oarlock {
namespace {

class CtcLogits : public Op {
 public:
  using Op::Op;

 protected:
  int64_t Count(const Context& c, Input logits) const {
    c.CheckRank(logits, length_ ? 3 : 2);
    if (!length_) return CountSequences(c, logits);
    const int64_t count = c[logits].dims()[1];
    OARLOCK_CHECK(Agree(Extent(c[length_].dims()), count), "LogitsLength must have one element for each of the ", count,
                  " sequences of Logits, which are [steps, sequences, classes]");
    return count;
  }

  std::vector<Span> Sequences(const Context& c, Input logits) const {
    if (!length_) return Spans(c, logits);
    std::vector<Span> spans;
    for (const int64_t each : CheckedLengths(c, length_, c[logits].dims()[0]))
      spans.push_back({std::ssize(spans), each});
    return spans;
  }

  int64_t Stride(const Context& c, Input logits) const { return length_ ? c[logits].dims()[1] : 1; }

  Input length_ = In("LogitsLength", kIndices, kOptional);
  // As in Paddle, this divides each sequence's gradient by its length, and leaves the loss as it is.
  bool by_length_ = Attr("norm_by_times", false);
};

class Ctc final : public CtcLogits {
 public:
  using CtcLogits::CtcLogits;

  void Infer(Context& c) const override {
    const int64_t count = Count(c, logits_);
    const int64_t classes = c[logits_].dims().back();
    if (classes >= 0) CheckId("the blank", blank_, classes);
    const int64_t labelled = CountIdSequences(c, label_, label_length_);
    OARLOCK_CHECK(Agree(count, labelled), "Logits has ", count, " sequences but Label has ", labelled);
    c.Shape(loss_, c[logits_].type(), {count, 1});
    c.ShapeLike(slopes_, c[logits_]);
  }

  void Compute(Context& c) const override {
    const Tensor& logits = c[logits_];
    const int64_t classes = logits.dims().back();
    const std::vector<Span> label_spans = Spans(c, label_, label_length_);
    const std::vector<int64_t> labels = CheckedIds(c, "label", label_, label_spans, classes);
    Temporary logarithms(c, logits.type(), logits.dims());
    c.device().Run(Softmax{&logits, Segments::Even(logits.numel() / classes, classes), 1, &logarithms, true});
    Tensor* slopes = c.IfWanted(slopes_);
    if (slopes != nullptr) c.Apply(exponential_, {{&logarithms}}, {slopes});
    const std::vector<Span> sequences = Sequences(c, logits_);
    c.device().Run(
        CtcLoss{&logarithms, sequences, Stride(c, logits_), labels.data(), label_spans, blank_, &c[loss_], slopes});
  }

 private:
  Input logits_ = In("Logits", kReals);
  Input label_ = In("Label", kIndices);
  Input label_length_ = In("LabelLength", kIndices, kOptional);
  Output loss_ = Out("Loss");
  Output slopes_ = Out("WarpCTCGrad", kOptional);
  int blank_ = Attr("blank", 0);
  Expression exponential_ = Exp(Term::Input(0));
};

class CtcGradient final : public CtcLogits {
 public:
  using CtcLogits::CtcLogits;

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, {Count(c, slopes_), 1});
    c.ShapeLike(out_, c[slopes_]);
  }

  void Compute(Context& c) const override {
    const Tensor& slopes = c[slopes_];
    if (slopes.numel() == 0) return;
    const int64_t rows = slopes.numel() / slopes.dims().back();
    const std::vector<Span> sequences = Sequences(c, slopes_);
    const int64_t stride = Stride(c, slopes_);
    // Each row's sequence, and what its gradient is divided by: 0 for padding.
    std::vector<int64_t> owners(rows, -1);
    std::vector<int64_t> divisors(rows);
    for (int64_t i = 0; i < std::ssize(sequences); ++i) {
      for (int64_t step = 0, row = sequences[i].first; step < sequences[i].length; ++step, row += stride) {
        owners[row] = i;
        divisors[row] = by_length_ ? sequences[i].length : 1;
      }
    }
    const Temporary owner(c, owners);
    const Temporary divisor(c, divisors);
    Temporary factors(c, c[upstream_].type(), {rows});
    c.device().Run(Gather{&c[upstream_], &owner, &factors, -1});
    const Tensor from = Reshaped(slopes, {rows, slopes.dims().back()});
    Tensor to = Reshaped(c[out_], from.dims());
    c.Apply(scale_, {{&from}, {&factors}, {&divisor}}, {&to});
  }

 private:
  Input slopes_ = In("WarpCTCGrad", kReals);
  Input upstream_ = In("Loss@GRAD", kReals);
  Output out_ = Out("Logits@GRAD");
  Expression scale_ = Select(Term::Input(2), Term::Input(0) * Term::Input(1) / Term::Input(2), 0);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Ctc>("warpctc", "The CTC loss of each sequence of logits.");
  Register<CtcGradient>("warpctc_grad", "Scales the slopes that warpctc found by each loss's gradient.");
}

}  // namespace oarlock
