// Linear-chain conditional random fields. With Length, the emissions are a padded batch: [sequences, steps, tags].
#include <numeric>

#include "paddle/device/paths.h"
#include "paddle/device/viterbi.h"
#include "paddle/ops/common/ragged.h"

namespace oarlock {
namespace {

class Crf : public Op {
 public:
  Crf(Binder& binder, Arity labels) : Op(binder), label_(In("Label", kIndices, labels)) {}

 protected:
  // Gives the number of sequences.
  int64_t CheckFit(const Context& c) const {
    c.CheckRank(emission_, length_ ? 3 : 2);
    c.CheckSameType(emission_, transition_);
    const DDim& dims = c[emission_].dims();
    OARLOCK_CHECK(dims.back() != 0, "there must be at least one tag");
    c.CheckShape(transition_, {dims.back() < 0 ? kUnknown : dims.back() + 2, dims.back()});
    OARLOCK_CHECK(!label_ || Agree(Extent(c[label_].dims()), Extent(dims, 0, dims.size() - 1)),
                  "there must be one label for each step");
    return CountSequences(c, emission_, length_);
  }

  // Runs the primitive, given its results.
  void RunLoss(const Context& c, CrfLoss crf) const {
    const std::vector<Span> sequences = Spans(c, emission_, length_);
    const std::vector<int64_t> labels = CheckedIds(c, "label", label_, sequences, c[emission_].dims().back());
    crf.emission = &c[emission_];
    crf.transition = &c[transition_];
    crf.sequences = sequences;
    crf.labels = labels.data();
    c.device().Run(crf);
  }

  Input emission_ = In("Emission", kReals);
  Input transition_ = In("Transition", kReals);
  Input label_;
  Input length_ = In("Length", kIndices, kOptional);
};

class CrfCost final : public Crf {
 public:
  explicit CrfCost(Binder& binder) : Crf(binder, kOne) { IgnoreOutputs({"Alpha", "EmissionExps", "TransitionExps"}); }

  void Infer(Context& c) const override { c.Shape(loss_, c[emission_].type(), {CheckFit(c), 1}); }
  void Compute(Context& c) const override { RunLoss(c, {.loss = &c[loss_]}); }

 private:
  Output loss_ = Out("LogLikelihood");
};

class CrfCostGradient final : public Crf {
 public:
  explicit CrfCostGradient(Binder& binder) : Crf(binder, kOne) {}

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, {CheckFit(c), 1});
    c.ShapeLike(emission_gradient_, c[emission_]);
    c.ShapeLike(transition_gradient_, c[transition_]);
  }

  void Compute(Context& c) const override {
    c.device().Fill(c[emission_gradient_], 0);
    RunLoss(c, {.upstream = &c[upstream_],
                .emission_gradient = &c[emission_gradient_],
                .transition_gradient = &c[transition_gradient_]});
  }

 private:
  Input upstream_ = In("LogLikelihood@GRAD", kReals);
  Output emission_gradient_ = Out("Emission@GRAD");
  Output transition_gradient_ = Out("Transition@GRAD");
};

class CrfDecoding final : public Crf {
 public:
  explicit CrfDecoding(Binder& binder) : Crf(binder, kOptional) {}

  void Infer(Context& c) const override {
    CheckFit(c);
    const DDim& dims = c[emission_].dims();
    c.ShapeLike(path_, c[emission_]).Resize({dims[0], length_ ? dims[1] : 1}).set_type(DType::INT64);
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[emission_].dims();
    const std::vector<int64_t> lengths = CheckedLengths(c, length_, dims[1]);
    Tensor& path = c[path_];
    const Segments sequences = length_ ? Segments::Even(dims[0], dims[1]) : Segments::Of(c.Sequences(emission_));
    c.device().Run(Viterbi{&c[emission_], &c[transition_], sequences, length_ ? lengths.data() : nullptr, &path});
    if (!label_) return;

    const Tensor labels = Reshaped(c[label_], path.dims());
    if (!length_) return c.Apply(matches_, {{&path}, {&labels}}, {&path});
    std::vector<int64_t> steps(dims[1]);
    std::iota(steps.begin(), steps.end(), 0);
    const Temporary step(c, steps);
    const Temporary length(c, lengths);
    c.Apply(matches_within_, {{&path}, {&labels}, {&step, 1}, {&length}}, {&path});
  }

 private:
  Output path_ = Out("ViterbiPath");
  Expression matches_ = Equal(Term::Input(0), Term::Input(1));
  Expression matches_within_ = Equal(Term::Input(0), Term::Input(1)) * (Term::Input(2) < Term::Input(3));
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<CrfCost>("linear_chain_crf", "The negative log-likelihood of each sequence's labels.");
  Register<CrfCostGradient>("linear_chain_crf_grad", "The gradients of the emissions and the transitions.");
  Register<CrfDecoding>("crf_decoding", "The best tags under a linear-chain CRF; with Label, whether each is right.");
}

}  // namespace oarlock
