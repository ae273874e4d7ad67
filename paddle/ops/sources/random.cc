#include "paddle/ops/sources/random.h"

#include <unistd.h>

#include <random>

#include "paddle/device/formula.h"
#include "paddle/ops/sources/shape_source.h"
#include "paddle/program/attention_parts.h"

namespace oarlock {

namespace {
std::atomic<uint64_t> process_key{0};  // 0 until it is seeded.
std::atomic<uint64_t> process_draws{0};
}  // namespace

void SeedUnseededOps(int64_t seed) {
  process_key = RandomBits(seed, 0) | 1;
  process_draws = 0;
}

uint64_t RandomKeys::Next(int64_t seed) const {
  if (seed != 0) return RandomBits(Scramble(seed), (*draws_)++);
  if (process_key != 0) return RandomBits(process_key, process_draws++);
  static const uint64_t entropy = (uint64_t{std::random_device()()} << 32) + std::random_device()();
  // Forked children must not repeat each other.
  return RandomBits(RandomBits(entropy, getpid()), NextUniqueId());
}

namespace {

template <typename Shape>
class RandomTensor final : public Op {
 public:
  RandomTensor(Binder& binder, Distribution distribution) : Op(binder), distribution_(distribution) {
    const bool uniform = distribution == Distribution::kUniform;
    a_ = uniform ? RealAttr(*this, "min", -1) : RealAttr(*this, "mean", 0);
    b_ = RealAttr(*this, uniform ? "max" : "std", 1);
    OARLOCK_CHECK(Contains(kFloats, type_), "dtype must be a float type, not ", type_);
    if (!uniform) return;
    diagonal_count_ = Attr("diag_num", 0);
    diagonal_stride_ = int64_t{Attr("diag_step", 0)} + 1;
    diagonal_value_ = RealAttr(*this, "diag_val", 1);
  }

  void Infer(Context& c) const override {
    const int64_t count = Extent(c.Shape(out_, type_, shape_.Dims(c)).dims());
    OARLOCK_CHECK(
        diagonal_count_ <= 0 || count < 0 || (diagonal_stride_ > 0 && (diagonal_count_ - 1) * diagonal_stride_ < count),
        "the diagonal does not fit into the tensor");
  }

  void Compute(Context& c) const override {
    // A seeded tensor is the same on every run, as in Paddle: running the startup program again restores the weights.
    const uint64_t key = seed_ != 0 ? Scramble(seed_) : keys_.Next(0);
    c.device().Run(RandomFill{distribution_, a_, b_, key, &c[out_]});
    if (diagonal_count_ <= 0) return;
    Temporary value(c, type_, {1});
    c.device().Fill(value, diagonal_value_);
    const auto size = static_cast<int64_t>(SizeOfType(type_));
    Copier copier(c.device());
    copier.Add({value.raw(), c[out_].raw(), size, diagonal_count_, 0, diagonal_stride_ * size});
    copier.Flush();
  }

 private:
  Shape shape_{*this};
  Output out_ = Out("Out");
  DType type_ = TypeAttr("dtype");
  int seed_ = Attr("seed", 0);
  RandomKeys keys_{*this};
  Distribution distribution_;
  double a_, b_;
  int64_t diagonal_count_ = 0;
  int64_t diagonal_stride_ = 1;
  double diagonal_value_ = 1;
};

class Dropout final : public Op, public Scaling {
 public:
  explicit Dropout(Binder& binder) : Op(binder) {
    OARLOCK_CHECK(rate_ >= 0 && rate_ <= 1, "dropout_prob must be 0 to 1, not ", rate_);
    const Term x = Term::Input(0);
    const double scale = rate_ == 1 ? 0 : 1 / (1 - rate_);
    expression_ = testing_ ? x * (1 - rate_) : Select(Term::Input(1), upscale_ ? x * scale : x, 0);
  }

  void Infer(Context& c) const override {
    if (KeepsAll()) return void(c.Alias(out_, c[x_]));
    c.ShapeLike(out_, c[x_]);
    if (!testing_) c.Shape(mask_, DType::UINT8, c[x_].dims());
  }

  void Compute(Context& c) const override {
    if (testing_) return c.Apply(expression_, {{&c[x_]}}, {&c[out_]});
    Tensor& mask = c[mask_];
    if (!mask.IsInitialized()) c.Allocate(mask);
    // A seed that is a tensor is the caller's to change, and a fixed seed of 0 is a seed too.
    const uint64_t key =
        seed_tensor_ ? Scramble(c.Integer(seed_tensor_)) : keys_.Next(fixed_ ? seed_ + (int64_t{1} << 32) : 0);
    c.device().Run(RandomFill{Distribution::kBernoulli, 1 - rate_, 0, key, &mask});
    c.Apply(expression_, {{&c[x_]}, {&mask}}, {&c[out_]});
  }

  void Gradient(Backward& b) const override {
    if (KeepsAll()) return b.Set(x_, b.Grad(out_));
    const Term swapped = ReplaceInputs(expression_.formulas()[0], [](int i) { return Term::Input(1 - i); });
    b.Set(x_, b.Formula(swapped, {testing_ ? Ref() : b[mask_], b.Grad(out_)}));
  }

  std::optional<double> Factor() const override {
    return testing_ ? std::optional(upscale_ ? 1 : 1 - rate_) : std::nullopt;
  }

 private:
  bool KeepsAll() const { return testing_ && upscale_; }

  Input x_ = In("X", kFloats);
  Input seed_tensor_ = In("Seed", kIndices, kOptional);
  Output out_ = InPlace("Out", x_);
  Output mask_ = Out("Mask", kOptional);
  double rate_ = RealAttr(*this, "dropout_prob", 0.5F);
  bool testing_ = Attr("is_test", false);
  bool fixed_ = Attr("fix_seed", false);
  int seed_ = Attr("seed", 0);
  bool upscale_ =
      Choice("dropout_implementation", "downgrade_in_infer", {"downgrade_in_infer", "upscale_in_train"}) == 1;
  RandomKeys keys_{*this};
  Expression expression_;
};

// A leaky ReLU whose slope is drawn for each element while training, and is the mean slope otherwise.
class RandomLeak final : public Op {
 public:
  explicit RandomLeak(Binder& binder) : Op(binder) {
    OARLOCK_CHECK(0 <= lower_ && lower_ <= upper_ && upper_ <= 1, "lower and upper must be in order, from 0 to 1");
  }

  void Infer(Context& c) const override {
    for (const Output output : {out_, slopes_}) c.ShapeLike(output, c[x_]);
  }

  void Compute(Context& c) const override {
    Tensor& slopes = c[slopes_];
    if (!slopes.IsInitialized()) c.Allocate(slopes);
    testing_ ? c.device().Fill(slopes, (lower_ + upper_) / 2)
             : c.device().Run(RandomFill{Distribution::kUniform, lower_, upper_, keys_.Next(0), &slopes});
    c.Apply(leak_, {{&c[x_]}, {&slopes}}, {&c[out_], &slopes});
  }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Formula(Term::Input(0) * Term::Input(1), {b[slopes_], b.Grad(out_)}));
  }

 private:
  Input x_ = In("X", kFloats);
  Output out_ = Out("Out");
  Output slopes_ = Out("Noise", kOptional);
  double lower_ = RealAttr(*this, "lower", 0.125F);
  double upper_ = RealAttr(*this, "upper", 1.0F / 3);
  bool testing_ = Attr("is_test", false);
  RandomKeys keys_{*this};
  Term slope_ = Select(Term::Input(0) < 0, Term::Input(1), 1);
  Expression leak_{std::vector{Term::Input(0) * slope_, slope_}};
};

}  // namespace

OARLOCK_REGISTER_OPS {
  using enum Distribution;
  Register<RandomTensor<GivenShape>>("uniform_random", "Numbers spread evenly over [min, max).", kUniform);
  Register<RandomTensor<GivenShape>>("gaussian_random", "Normally distributed numbers.", kNormal);
  Register<RandomTensor<ShapeAttr>>("truncated_gaussian_random", "Normal numbers within two deviations.",
                                    kTruncatedNormal);
  Register<RandomTensor<BatchShape<false>>>("uniform_random_batch_size_like", "Uniform numbers for a batch.", kUniform);
  Register<RandomTensor<BatchShape<false>>>("gaussian_random_batch_size_like", "Normal numbers for a batch.", kNormal);
  Register<RandomLeak>("rrelu", "X where it is positive, else a random multiple of it.");
  Register<Dropout>("dropout", "Zeroes elements at random while training.");
}

}  // namespace oarlock
