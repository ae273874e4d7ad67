#include <numeric>

#include "paddle/device/viterbi.h"
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

class CrfDecoding final : public Op {
 public:
  using Op::Op;

  // With Length, the emissions are a padded batch: [sequences, steps, tags].
  void Infer(Context& c) const override {
    c.CheckRank(emission_, length_ ? 3 : 2);
    c.CheckSameType(emission_, transition_);
    const DDim& dims = c[emission_].dims();
    OARLOCK_CHECK(dims.back() != 0, "there must be at least one tag");
    c.CheckShape(transition_, {dims.back() < 0 ? kUnknown : dims.back() + 2, dims.back()});
    Tensor& path = c.ShapeLike(path_, c[emission_]).Resize({dims[0], length_ ? dims[1] : 1});
    path.set_type(DType::INT64);
    OARLOCK_CHECK(!label_ || Agree(Extent(c[label_].dims()), Extent(path.dims())),
                  "there must be one label for each step");
    OARLOCK_CHECK(!length_ || Agree(Extent(c[length_].dims()), dims[0]), "there must be one length for each sequence");
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[emission_].dims();
    const std::vector<int64_t> lengths = c.Integers(length_);
    for (const int64_t length : lengths) {
      OARLOCK_CHECK(length >= 0 && length <= dims[1], "the length ", length, " is outside [0, ", dims[1], "]");
    }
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
  Input emission_ = In("Emission", kReals);
  Input transition_ = In("Transition", kReals);
  Input label_ = In("Label", kIndices, kOptional);
  Input length_ = In("Length", kIndices, kOptional);
  Output path_ = Out("ViterbiPath");
  Expression matches_ = Equal(Term::Input(0), Term::Input(1));
  Expression matches_within_ = Equal(Term::Input(0), Term::Input(1)) * (Term::Input(2) < Term::Input(3));
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<CrfDecoding>("crf_decoding", "The best tags under a linear-chain CRF; with Label, whether each is right.");
}

}  // namespace oarlock
