// Averages of gradients over the thread's current team.
#include "paddle/ops/training/averaging.h"

#include <algorithm>

#include "paddle/device/collective.h"
#include "paddle/ops/training/sparse.h"

namespace oarlock {
namespace {

// A rank without samples counts for nothing, even if its gradient is NaN.
const Expression& Weighted() {
  static const Expression weighted = Select(Term::Input(1), Term::Input(0) * Term::Input(1), 0);
  return weighted;
}

int64_t TotalElements(const Context& c, Input tensors) {
  int64_t total = 0;
  for (int i = 0; i < tensors.count; ++i) {
    const int64_t count = Extent(c[tensors[i]].dims());
    if (count == kUnknown) return kUnknown;
    total += count;
  }
  return total;
}

// The bucket holds each gradient times the share, and then the share, so that one sum gives the divisor too.
class StartAverage final : public Op {
 public:
  explicit StartAverage(Binder& binder) : Op(binder) {
    Add(kStateful);
    Add(kFlat);
  }

  void Infer(Context& c) const override {
    for (int i = 1; i < x_.count; ++i) c.CheckSameType(x_, x_[i]);
    const int64_t total = TotalElements(c, x_);
    c.Shape(bucket_, c[x_].type() == DType::FP64 ? DType::FP64 : DType::FP32, {total < 0 ? total : total + 1});
  }

  void Compute(Context& c) const override {
    Tensor& bucket = c[bucket_];
    Temporary share(c, bucket.type(), {1});
    c.device().Fill(share, share_.Get(c));
    int64_t at = 0;
    for (int i = 0; i < x_.count; ++i) {
      const Tensor from = Reshaped(c[x_[i]], {c[x_[i]].numel()});
      Tensor to = Stretch(bucket, at, from.numel());
      const std::array<Map::Input, 2> operands{{{&from}, {&share}}};
      c.device().Run(Map{&Weighted(), bucket.type(), operands, std::array{&to}});
      at += from.numel();
    }
    Tensor last = Stretch(bucket, at, 1);
    c.Apply(copy_, {{&share}}, {&last});
    c.device().Run(
        Collective{.team = &Team::Current(), .kind = Collective::kAllReduce, .output = &bucket, .background = true});
  }

 private:
  Input x_ = In("X", kFloats, kMany);
  Share share_{*this};
  Output bucket_ = Out("Bucket");
  Expression copy_ = Term::Input(0);
};

class FinishAverage final : public Op {
 public:
  explicit FinishAverage(Binder& binder) : Op(binder) {
    Add(kStateful);
    Add(kFlat);
  }

  void Infer(Context& c) const override {
    OARLOCK_CHECK(out_.count == like_.count, "there must be one Out for each Like");
    const int64_t total = TotalElements(c, like_);
    c.CheckShape(bucket_, {total < 0 ? total : total + 1});
    for (int i = 0; i < like_.count; ++i) c.ShapeLike(out_[i], c[like_[i]]);
  }

  void Compute(Context& c) const override {
    const Tensor& bucket = c[bucket_];
    c.device().Run(Arrival{&Team::Current(), &bucket});
    Temporary factor(c, bucket.type(), {1});
    const Tensor shares = Stretch(bucket, bucket.numel() - 1, 1);
    c.Apply(factor_, {{&shares}}, {&factor});
    int64_t at = 0;
    for (int i = 0; i < out_.count; ++i) {
      Tensor to = Reshaped(c[out_[i]], {c[out_[i]].numel()});
      const Tensor from = Stretch(bucket, at, to.numel());
      c.Apply(product_, {{&from}, {&factor}}, {&to});
      at += to.numel();
    }
  }

 private:
  Input bucket_ = In("Bucket", kReals);
  Input like_ = ShapeIn("Like", kMany);
  Output out_ = Out("Out", kMany);
  Expression factor_ = RealAttr(*this, "scale", 1) / Max(Term::Input(0), 1);
  Expression product_ = Term::Input(0) * Term::Input(1);
};

// Each rank sends only the rows that it has touched, and all get them in the order of the ranks.
class AverageRows final : public Op {
 public:
  explicit AverageRows(Binder& binder) : Op(binder) {
    Add(kStateful);
    Add(kFlat);
  }

  void Infer(Context& c) const override {
    const auto& own = c.Var(x_).Get<SelectedRows>();
    SelectedRows& all = *c.Var(out_).GetMutable<SelectedRows>();
    all.set_height(own.height());
    all.mutable_value()->Resize(WithRows(own.value().dims(), kUnknown)).set_type(own.value().type());
  }

  void Compute(Context& c) const override {
    Team& team = Team::Current();
    const auto& given = c.Var(x_).Get<SelectedRows>();
    SelectedRows own = Merged(c, given);
    const Tensor& values = own.value();
    const int64_t count = std::ssize(own.rows());
    const std::vector<int64_t> sizes = team.Gather({count, share_.Get(c), RowBytes(values)});
    int64_t most = 0;
    int64_t shares = 0;
    for (size_t at = 0; at < sizes.size(); at += 3) {
      most = std::max(most, sizes[at]);
      shares += sizes[at + 1];
      OARLOCK_CHECK(sizes[at + 2] == RowBytes(values), "the rows of rank ", at / 3, " have another size");
    }

    // All parts of a gather have one size, so the shorter are padded.
    own.mutable_rows()->resize(most);
    const std::vector<int64_t> ids = team.Gather(own.rows());
    Temporary sent(c, values.type(), WithRows(values.dims(), most));
    Temporary received(c, values.type(), WithRows(values.dims(), most * team.size()));
    Temporary factor(c, values.type(), {1});
    c.device().Fill(factor, scale_ * share_.Get(c) / std::max<int64_t>(shares, 1));
    Tensor used = sent.Slice(0, count);
    c.Apply(Weighted(), {{&values}, {&factor}}, {&used});
    c.device().Run(Collective{&team, Collective::kAllGather, &sent, &received});

    SelectedRows& all = *c.Var(out_).GetMutable<SelectedRows>();
    all.mutable_rows()->clear();
    for (int64_t rank = 0; rank < team.size(); ++rank) {
      std::copy_n(ids.begin() + rank * most, sizes[3 * rank], std::back_inserter(*all.mutable_rows()));
    }
    c.Allocate(all.mutable_value()->Resize(WithRows(values.dims(), std::ssize(all.rows()))));
    Copier copier(c.device());
    char* to = BytesOf(all.value());
    for (int64_t rank = 0; rank < team.size(); ++rank) {
      const int64_t bytes = sizes[3 * rank] * RowBytes(values);
      copier.Add({BytesOf(received) + rank * Bytes(sent), to, bytes});
      to += bytes;
    }
    copier.Flush();
    c.Reclaim(*own.mutable_value());
  }

 private:
  Input x_ = In("X", kSparse);
  Share share_{*this};
  Output out_ = Out("Out");
  double scale_ = RealAttr(*this, "scale", 1);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<StartAverage>("start_average", "Packs gradients, and starts to sum them over all ranks beside later ops.");
  Register<FinishAverage>("finish_average", "The weighted averages that start_average began, times scale.");
  Register<AverageRows>("average_rows", "The weighted average of all ranks' selected rows, times scale.");
}

}  // namespace oarlock
