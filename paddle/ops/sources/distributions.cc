// Random draws whose parameters are tensors.
#include <numeric>
#include <random>

#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/sources/random.h"

namespace oarlock {
namespace {

class Drawing : public Op {
 public:
  explicit Drawing(Binder& binder) : Op(binder) { Add(kFlat); }
  void Infer(Context& c) const override { c.ShapeLike(out_, c[x_]); }

 protected:
  Input x_ = In("X", kFloats);
  Output out_ = Out("Out");
  RandomKeys keys_{*this};
};

class Bernoulli final : public Drawing {
 public:
  using Drawing::Drawing;

  void Compute(Context& c) const override {
    Temporary draws(c, DType::FP64, c[x_].dims());
    c.device().Run(RandomFill{Distribution::kUniform, 0, 1, keys_.Next(0), &draws});
    c.Apply(below_, {{&draws}, {&c[x_]}}, {&c[out_]});
  }

 private:
  Expression below_ = Term::Input(0) < Term::Input(1);
};

class Poisson final : public Drawing {
 public:
  using Drawing::Drawing;

  void Compute(Context& c) const override {
    std::mt19937_64 engine(keys_.Next(0));
    std::vector<double> values = HostElements<double>(c, c[x_]);
    for (double& value : values) {
      OARLOCK_CHECK(value >= 0 && value < 0x1p53, "a mean cannot be ", value);
      if (value > 0) value = static_cast<double>(std::poisson_distribution<int64_t>(value)(engine));
    }
    UploadElements(c, values, c[out_]);
  }
};

class Multinomial final : public Drawing {
 public:
  using Drawing::Drawing;

  void Infer(Context& c) const override {
    DDim dims = c[x_].dims();
    OARLOCK_CHECK(dims.size() == 1 || dims.size() == 2, "X must have 1 or 2 axes");
    OARLOCK_CHECK(count_ > 0, "num_samples must be positive, not ", count_);
    dims[dims.size() - 1] = count_;
    c.Shape(out_, DType::INT64, dims);
  }

  void Compute(Context& c) const override {
    const uint64_t key = keys_.Next(0);
    std::vector<double> weights = HostElements<double>(c, c[x_]);
    const int64_t width = c[x_].dims().back();
    std::vector<int64_t> ids(c[out_].numel());
    for (int64_t row = 0; row * count_ < std::ssize(ids); ++row) {
      const std::span line(weights.data() + row * width, width);
      for (const double weight : line) OARLOCK_CHECK(weight >= 0 && weight < HUGE_VAL, "a weight cannot be ", weight);
      const int64_t possible = width - std::ranges::count(line, 0.0);
      OARLOCK_CHECK(possible >= (replace_ ? 1 : count_), "only ", possible, " weights of a row are not 0");
      const std::span drawn(&ids[row * count_], count_);
      replace_ ? WithReplacement(line, RandomBits(key, row), drawn) : Race(line, RandomBits(key, row), drawn);
    }
    UploadElements(c, ids, c[out_]);
  }

 private:
  static void WithReplacement(std::span<double> weights, uint64_t key, std::span<int64_t> drawn) {
    std::partial_sum(weights.begin(), weights.end(), weights.begin());
    for (size_t i = 0; i < drawn.size(); ++i) {
      const double point = (1 - UnitInterval(RandomBits(key, i))) * weights.back();
      drawn[i] = std::ranges::lower_bound(weights, point) - weights.begin();
    }
  }

  // Each column waits for an exponential time whose rate is its weight. The first to finish are drawn.
  static void Race(std::span<const double> weights, uint64_t key, std::span<int64_t> drawn) {
    std::vector<std::pair<double, int64_t>> times;
    for (int64_t i = 0; i < std::ssize(weights); ++i) {
      if (weights[i] > 0) times.emplace_back(-std::log1p(-UnitInterval(RandomBits(key, i))) / weights[i], i);
    }
    std::ranges::partial_sort(times, times.begin() + std::ssize(drawn));
    for (size_t i = 0; i < drawn.size(); ++i) drawn[i] = times[i].second;
  }

  int count_ = Attr("num_samples", 1);
  bool replace_ = Attr("replacement", false);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Bernoulli>("bernoulli", "For each probability, 1 with that chance and otherwise 0.");
  Register<Poisson>("poisson", "For each mean, a count from the Poisson distribution.");
  Register<Multinomial>("multinomial", "For each row of weights, some columns drawn by them.");
}

}  // namespace oarlock
