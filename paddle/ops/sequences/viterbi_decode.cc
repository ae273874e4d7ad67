// Paddle 2's form of CRF decoding. With include_bos_eos_tag, the last row of Transition has the scores to start with a
// tag, and the row before it those to end with one.
#include "paddle/device/viterbi.h"
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

class ViterbiDecode final : public Op {
 public:
  explicit ViterbiDecode(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    c.CheckRank(emission_, 3);
    c.CheckSameType(emission_, transition_);
    const DDim& dims = c[emission_].dims();
    OARLOCK_CHECK(dims[2] < 0 || dims[2] >= (bounded_ ? 2 : 1), "there must be at least ", bounded_ ? 2 : 1, " tags");
    c.CheckShape(transition_, {dims[2], dims[2]});
    c.CheckShape(length_, {dims[0]});
    int64_t longest = c.building() ? kUnknown : 0;
    for (const int64_t length : c.building() ? std::vector<int64_t>() : c.Integers(length_)) {
      OARLOCK_CHECK(length >= 0 && length <= dims[1], "a sequence's length must be 0 to ", dims[1], ", not ", length);
      longest = std::max(longest, length);
    }
    c.Shape(scores_, c[emission_].type(), {dims[0]});
    c.Shape(path_, DType::INT64, {dims[0], longest});
  }

  void Compute(Context& c) const override {
    const DDim& dims = c[emission_].dims();
    const int64_t tags = dims[2];
    const std::vector<int64_t> lengths = c.Integers(length_);
    Temporary moves(c, c[emission_].type(), {2 + tags, tags});
    Temporary path(c, DType::INT64, {dims[0] * dims[1]});
    const int64_t bytes = RowBytes(moves);
    char* given = BytesOf(c[transition_]);
    Copier copier(c.device());
    c.device().Fill(moves, 0);
    if (bounded_) {
      for (const int i : {0, 1}) copier.Add({given + (tags - 1 - i) * bytes, BytesOf(moves) + i * bytes, bytes});
    }
    copier.Add({given, BytesOf(moves) + 2 * bytes, tags * bytes});
    copier.Flush();
    const Tensor emission = Reshaped(c[emission_], {dims[0] * dims[1], tags});
    c.device().Run(Viterbi{&emission, &moves, Segments::Even(dims[0], dims[1]), lengths.data(), &path});
    const int64_t kept = RowBytes(c[path_]);
    copier.Add({path.raw(), c[path_].raw(), kept, dims[0], dims[1] * int64_t{sizeof(int64_t)}, kept});
    copier.Flush();
    Score(c, lengths, static_cast<const int64_t*>(c.device().OnHost(path).raw()), moves);
  }

 private:
  // Sums the emissions and the moves along each path.
  void Score(const Context& c, const std::vector<int64_t>& lengths, const int64_t* path, const Tensor& moves) const {
    const int64_t steps = c[emission_].dims()[1];
    const int64_t tags = moves.dims()[1];
    std::vector<int64_t> emitted, moved;
    std::vector<size_t> emitted_ends{0}, moved_ends{0};
    for (int64_t i = 0; i < std::ssize(lengths); ++i) {
      int64_t from = 0;
      for (int64_t row = i * steps; row < i * steps + lengths[i]; ++row) {
        emitted.push_back(row * tags + path[row]);
        moved.push_back(from * tags + path[row]);
        from = 2 + path[row];
      }
      if (from > 0) moved.push_back(tags + from - 2);
      emitted_ends.push_back(emitted.size());
      moved_ends.push_back(moved.size());
    }
    const auto sum = [&](const Tensor& scores, const std::vector<int64_t>& places, const std::vector<size_t>& ends,
                         Tensor& totals) {
      const Tensor table = Reshaped(scores, {scores.numel(), 1});
      const Temporary indices(c, places);
      Temporary terms(c, scores.type(), {indices.numel(), 1});
      c.device().Run(Gather{&table, &indices, &terms});
      c.device().Run(Reduction{Reduction::kSum, &terms, Segments::Of(ends), 1, &totals});
    };
    Temporary of_moves(c, moves.type(), c[scores_].dims());
    sum(c[emission_], emitted, emitted_ends, c[scores_]);
    sum(moves, moved, moved_ends, of_moves);
    c.Apply(add_, {{&c[scores_]}, {&of_moves}}, {&c[scores_]});
  }

  Input emission_ = In("Input", kReals);
  Input transition_ = In("Transition", kReals);
  Input length_ = In("Length", kIndices);
  Output scores_ = Out("Scores");
  Output path_ = Out("Path");
  bool bounded_ = Attr("include_bos_eos_tag", true);
  Expression add_ = Term::Input(0) + Term::Input(1);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<ViterbiDecode>("viterbi_decode", "The best tags of each padded sequence, and their score.");
}

}  // namespace oarlock
