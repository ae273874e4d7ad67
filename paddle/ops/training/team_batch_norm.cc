// Batch normalisation over the batches of all the members of the thread's current team.
#include "paddle/device/collective.h"
#include "paddle/ops/common/windows.h"
#include "paddle/ops/reductions/reduce.h"
#include "paddle/ops/training/averaging.h"

namespace oarlock {
namespace {

class Synchronized : public Op {
 public:
  explicit Synchronized(Binder& binder) : Op(binder) { Add(kStateful); }

 protected:
  // Rows of one number for each channel, which are summed over the team. Float64 keeps the variance from cancelling.
  class Sums : public Temporary {
   public:
    Sums(const Context& c, int64_t rows, int64_t channels) : Temporary(c, DType::FP64, {rows, channels}) {
      for (int64_t i = 0; i < rows; ++i) row[i] = Stretch(*this, i * channels, channels);
    }
    std::array<Tensor, 5> row;
  };

  int ChannelAxis(const Context& c) const { return channels_last_ ? c[x_].dims().size() - 1 : 1; }
  DDim Channels(const Context& c) const { return {c[x_].dims()[ChannelAxis(c)]}; }

  void CheckParameters(const Context& c, std::initializer_list<Input> parameters) const {
    c.CheckRankAtLeast(x_, 2);
    for (const Input input : parameters) {
      c.CheckSameType(x_, input);
      c.CheckShape(input, Channels(c));
    }
  }

  void SumChannels(const Context& c, const Tensor& terms, Tensor& sums) const {
    if (terms.numel() == 0) return c.device().Fill(sums, 0);
    ReduceAxes(c, Reduction::kSum, terms, AllAxes(terms.dims().size()) & ~(AxisSet{1} << ChannelAxis(c)), sums);
  }

  // Fills rows 0 to 2 with this member's count, sum and sum of squares. `centre` becomes its mean.
  void Moments(const Context& c, Sums& sums, Tensor& centre) const {
    const Tensor& x = c[x_];
    const int64_t count = x.numel() / std::max<int64_t>(centre.numel(), 1);
    Temporary size(c, x.type(), {1});
    Temporary spread(c, x.type(), centre.dims());
    Temporary squares(c, x.type(), x.dims());
    c.device().Fill(size, std::max<int64_t>(count, 1));
    SumChannels(c, x, centre);
    c.Apply(quotient_, {{&centre}, {&size}}, {&centre});
    c.Apply(square_, {{&x}, {&centre, ChannelAxis(c)}}, {&squares});
    SumChannels(c, squares, spread);
    Temporary counts(c, DType::FP64, centre.dims());
    c.device().Fill(counts, count);
    c.Apply(moments_, {{&counts}, {&centre}, {&spread}}, {sums.row.data(), &sums.row[1], &sums.row[2]});
  }

  // Sums over the team, and gives the mean, the variance and the inverse of the deviation.
  void Pool(const Context& c, Sums& sums, std::initializer_list<Tensor*> statistics) const {
    c.device().Run(Collective{&Team::Current(), Collective::kAllReduce, nullptr, &sums});
    c.Apply(statistics_, {{sums.row.data()}, {&sums.row[1]}, {&sums.row[2]}}, statistics);
  }

  static Term At(int input) { return Term::Input(input); }

  Input x_ = In("X", kReals);
  Input scale_ = In("Scale", kReals);

 private:
  Expression Statistics() {
    const Term mean = At(1) / Max(At(0), 1);
    const Term variance = Max(At(2) / Max(At(0), 1) - mean * mean, 0);
    return Expression({mean, variance, 1 / Sqrt(variance + RealAttr(*this, "epsilon", 1e-5F))});
  }

  bool channels_last_ = ChannelsLast(*this, "data_layout", "NCHW");
  Expression quotient_ = At(0) / At(1);
  Expression square_ = (At(0) - At(1)) * (At(0) - At(1));
  Expression moments_ = Expression({At(0), At(0) * At(1), At(2) + At(0) * At(1) * At(1)});
  Expression statistics_ = Statistics();
};

class TeamBatchNorm final : public Synchronized {
 public:
  explicit TeamBatchNorm(Binder& binder) : Synchronized(binder) {
    OARLOCK_CHECK(!Attr("use_global_stats", false), "batch_norm serves use_global_stats");
    IgnoreOutputs({"ReserveSpace"});
  }

  void Infer(Context& c) const override {
    CheckParameters(c, {scale_, bias_, moving_[0], moving_[1]});
    c.CheckOneElement(momentum_tensor_);
    c.ShapeLike(out_, c[x_]);
    for (const Output output : {next_[0], next_[1], saved_[0], saved_[1]}) c.Shape(output, c[x_].type(), Channels(c));
  }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    const int axis = ChannelAxis(c);
    Sums sums(c, 3, x.dims()[axis]);
    Temporary mean(c, x.type(), Channels(c));
    Temporary variance(c, x.type(), Channels(c));
    Temporary inverse(c, x.type(), Channels(c));
    Temporary momentum(c, x.type(), {1});
    Moments(c, sums, mean);
    Pool(c, sums, {&mean, &variance, &inverse});
    c.Apply(normalize_, {{&x}, {&mean, axis}, {&inverse, axis}, {&c[scale_], axis}, {&c[bias_], axis}}, {&c[out_]});
    c.device().Fill(momentum, momentum_);
    const Tensor kept = Reshaped(momentum_tensor_ ? c[momentum_tensor_] : momentum, {1});
    for (int i = 0; i < 2; ++i) {
      if (Tensor* saved = c.IfWanted(saved_[i])) c.Apply(copy_, {{i == 0 ? &mean : &inverse}}, {saved});
      if (Tensor* next = c.IfWanted(next_[i])) {
        c.Apply(blend_, {{&c[moving_[i]]}, {i == 0 ? &mean : &variance}, {&kept}, {sums.row.data()}}, {next});
      }
    }
  }

 private:
  Input bias_ = In("Bias", kReals);
  std::array<Input, 2> moving_{In("Mean", kReals), In("Variance", kReals)};
  Input momentum_tensor_ = In("MomentumTensor", kReals, kOptional);
  Output out_ = Out("Y");
  std::array<Output, 2> next_{InPlace("MeanOut", moving_[0], kOptional), InPlace("VarianceOut", moving_[1], kOptional)};
  std::array<Output, 2> saved_{Out("SavedMean", kOptional), Out("SavedVariance", kOptional)};
  double momentum_ = RealAttr(*this, "momentum", 0.9F);
  Expression normalize_ = (At(0) - At(1)) * At(2) * At(3) + At(4);
  Expression copy_ = At(0);
  Expression blend_ = Select(At(3), At(0) * At(2) + At(1) * (1 - At(2)), At(0));
};

// The members' gradients are averaged by their shares afterwards, so what they pass to each other is weighted too.
class TeamBatchNormGradient final : public Synchronized {
 public:
  using Synchronized::Synchronized;

  void Infer(Context& c) const override {
    CheckParameters(c, {scale_});
    c.CheckSameType(x_, upstream_);
    c.CheckShape(upstream_, c[x_].dims());
    c.ShapeLike(out_, c[x_]);
    for (const Output output : {scale_gradient_, bias_gradient_}) c.Shape(output, c[x_].type(), Channels(c));
  }

  void Compute(Context& c) const override {
    const Tensor& x = c[x_];
    const Tensor& dy = c[upstream_];
    const int axis = ChannelAxis(c);
    Sums sums(c, 5, x.dims()[axis]);
    const auto per_channel = [&] { return Temporary(c, x.type(), Channels(c)); };
    Temporary centre = per_channel(), total = per_channel(), moment = per_channel();
    Temporary mean = per_channel(), variance = per_channel(), inverse = per_channel();
    Temporary products(c, x.type(), x.dims());
    Temporary share(c, DType::FP64, Channels(c));
    c.device().Fill(share, share_.Get(c, by_rows_ ? x.dims()[0] : 1));
    Moments(c, sums, centre);
    SumChannels(c, dy, total);
    c.Apply(centred_, {{&dy}, {&x}, {&centre, axis}}, {&products});
    SumChannels(c, products, moment);
    c.Apply(weighted_, {{&share}, {&total}, {&moment}, {&centre}}, {&sums.row[3], &sums.row[4]});
    Pool(c, sums, {&mean, &variance, &inverse});

    if (Tensor* wanted = c.IfWanted(bias_gradient_)) c.Apply(copy_, {{&total}}, {wanted});
    if (Tensor* wanted = c.IfWanted(scale_gradient_)) {
      c.Apply(scale_slope_, {{&moment}, {&total}, {&centre}, {&mean}, {&inverse}}, {wanted});
    }
    if (Tensor* wanted = c.IfWanted(out_)) {
      c.Apply(averages_, {{sums.row.data()}, {&sums.row[1]}, {&sums.row[3]}, {&sums.row[4]}, {&share}},
              {&total, &moment});
      c.Apply(slope_,
              {{&dy}, {&x}, {&mean, axis}, {&inverse, axis}, {&c[scale_], axis}, {&total, axis}, {&moment, axis}},
              {wanted});
    }
  }

 private:
  // The means of dy and of dy (x - mean) over the team, in this member's units.
  static Expression Averages() {
    const Term divisor = Max(At(0), 1) * Max(At(4), 1);
    return Expression(std::vector{At(2) / divisor, (At(3) - At(1) / Max(At(0), 1) * At(2)) / divisor});
  }

  Input bias_ = ShapeIn("Bias", kOptional);
  Input upstream_ = In("Y@GRAD", kReals);
  Share share_{*this};
  bool by_rows_ = Attr("share_by_rows", true);  // Without Terms.
  Output out_ = Out("X@GRAD", kOptional);
  Output scale_gradient_ = Out("Scale@GRAD", kOptional);
  Output bias_gradient_ = Out("Bias@GRAD", kOptional);
  Expression copy_ = At(0);
  Expression centred_ = At(0) * (At(1) - At(2));
  Expression weighted_ = Expression(std::vector{At(0) * At(1), At(0) * (At(2) + At(3) * At(1))});
  Expression scale_slope_ = (At(0) + At(1) * (At(2) - At(3))) * At(4);
  Expression averages_ = Averages();
  Expression slope_ = At(4) * At(3) * (At(0) - At(5) - (At(1) - At(2)) * At(3) * At(3) * At(6));
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<TeamBatchNorm>("team_batch_norm", "batch_norm in training, with the statistics of all ranks' batches.");
  Register<TeamBatchNormGradient>("team_batch_norm_grad", "The gradients of team_batch_norm.");
}

}  // namespace oarlock
