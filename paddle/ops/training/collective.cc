// Paddle's collective ops. They run in the thread's current team.
#include "paddle/device/collective.h"

#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

void Copy(const Context& c, const Tensor& from, Tensor& to) {
  static const Expression same = Term::Input(0);
  c.Apply(same, {{&from}}, {&to});
}

class Together final : public Op {
 public:
  Together(Binder& binder, Collective::Kind kind, Collective::Combine combine = Collective::kSum)
      : Op(binder), kind_(kind), combine_(combine) {
    Add(kStateful);
    // Every ring has all the ranks, and the order of work is kept on any stream.
    Attr("ring_id", 0);
    Attr("use_calc_stream", false);
    if (kind == Collective::kBroadcast) root_ = Attr("root", 0);
    if (kind == Collective::kAllGather || kind == Collective::kReduceScatter) ranks_ = Attr("nranks", 1);
    OARLOCK_CHECK(ranks_ > 0, "nranks must be positive");
  }

  void Infer(Context& c) const override {
    const Tensor& x = c[x_];
    const int size = c.building() ? ranks_ : Team::Current().size();
    OARLOCK_CHECK(c.building() || (root_ >= 0 && root_ < size), "root ", root_, " is not one of the ", size, " ranks");
    if (kind_ == Collective::kAllReduce || kind_ == Collective::kBroadcast || kind_ == Collective::kBarrier) {
      return void(c.ShapeLike(out_, x));
    }
    c.CheckRankAtLeast(x_, 1);
    OARLOCK_CHECK(kind_ == Collective::kAllToAll || size == ranks_, "nranks is ", ranks_, " but there are ", size);
    int64_t rows = x.dims()[0];
    OARLOCK_CHECK(kind_ == Collective::kAllGather || rows < 0 || rows % size == 0, "the ", rows,
                  " rows do not divide between ", size, " ranks");
    if (rows > 0 && kind_ == Collective::kAllGather) rows *= size;
    if (rows > 0 && kind_ == Collective::kReduceScatter) rows /= size;
    c.Shape(out_, x.type(), WithRows(x.dims(), rows));
  }

  void Compute(Context& c) const override {
    CheckAgreement(c[x_]);
    const DType type = c[x_].type();
    const bool combines = kind_ == Collective::kAllReduce || kind_ == Collective::kReduceScatter;
    if (!combines || Contains(kReals | kIndices, type)) return Run(c, c[x_], c[out_]);
    const DType wider = Contains(kFloats, type) ? DType::FP32 : DType::INT32;
    Temporary input(c, wider, c[x_].dims());
    Temporary output(c, wider, c[out_].dims());
    Copy(c, c[x_], input);
    Run(c, input, output);
    Copy(c, output, c[out_]);
  }

  void Gradient(Backward& b) const override {
    if (kind_ == Collective::kBarrier) return b.Set(x_, b.Grad(out_));
    if (kind_ == Collective::kBroadcast || combine_ != Collective::kSum) return b.Delegate();
    const std::string opposite = kind_ == Collective::kAllGather       ? "c_reducescatter"
                                 : kind_ == Collective::kReduceScatter ? "c_allgather"
                                                                       : type();
    b.Set(x_, b.Call(opposite, {{"X", b.Grad(out_)}}, b.attrs()));
  }

 private:
  // A disagreement would otherwise hang, or mix up elements.
  void CheckAgreement(const Tensor& x) const {
    const std::vector<int64_t> own{kind_ * 4 + combine_, root_, x.type(), x.numel()};
    const std::vector<int64_t> all = Team::Current().Gather(own);
    for (size_t at = 0; at < all.size(); at += own.size()) {
      const size_t rank = at / own.size();
      OARLOCK_CHECK(all[at] == own[0] && all[at + 1] == root_, "rank ", rank, " runs another collective op");
      OARLOCK_CHECK(all[at + 2] == x.type() && all[at + 3] == x.numel(), "rank ", rank, " has ", all[at + 3],
                    " elements of ", static_cast<DType>(all[at + 2]));
    }
  }

  void Run(const Context& c, const Tensor& input, Tensor& output) const {
    const bool in_place =
        kind_ == Collective::kAllReduce || kind_ == Collective::kBroadcast || kind_ == Collective::kBarrier;
    if (in_place) Copy(c, input, output);
    c.device().Run(Collective{&Team::Current(), kind_, in_place ? nullptr : &input, &output, combine_, root_});
  }

  Input x_ = In("X");
  Output out_ = Out("Out");
  Collective::Kind kind_;
  Collective::Combine combine_;
  int root_ = 0;
  int ranks_ = 1;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  using C = Collective;
  Register<Together>("c_allreduce_sum", "The sum of all ranks' X.", C::kAllReduce, C::kSum);
  Register<Together>("c_allreduce_max", "The maximum of all ranks' X.", C::kAllReduce, C::kMax);
  Register<Together>("c_allreduce_min", "The minimum of all ranks' X.", C::kAllReduce, C::kMin);
  Register<Together>("c_allreduce_prod", "The product of all ranks' X.", C::kAllReduce, C::kProduct);
  Register<Together>("c_broadcast", "The root's X.", C::kBroadcast);
  Register<Together>("c_allgather", "The rows of each rank's X in turn.", C::kAllGather);
  Register<Together>("c_reducescatter", "This rank's share of the rows of the sum of all ranks' X.", C::kReduceScatter);
  Register<Together>("alltoall", "This rank's share of the rows of each rank's X in turn.", C::kAllToAll);
  Register<Together>("barrier", "X, once all ranks have come here.", C::kBarrier);
}

}  // namespace oarlock
