// Choosing tokens step by step, and tracing the choices back. These run on the host, and no gradient passes.
#include <algorithm>
#include <numeric>

#include "paddle/core/convert.h"
#include "paddle/core/lod.h"
#include "paddle/ops/common/ragged.h"
#include "paddle/ops/losses/losses.h"

namespace oarlock {
namespace {

// For an output whose number of rows only the kernel finds out.
template <typename T>
Tensor& SetRows(const Context& c, const std::vector<T>& values, Tensor& tensor) {
  c.Reclaim(tensor);
  c.Allocate(tensor.Resize(WithRows(tensor.dims(), std::ssize(values))));
  UploadElements(c, values, tensor);
  return tensor;
}

// Each row is a prefix, and LoD level `level` groups them by source. The results are grouped by source, then by prefix.
class BeamSearch final : public Op {
 public:
  explicit BeamSearch(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    OARLOCK_CHECK(beam_ > 0, "beam_size must be positive, not ", beam_);
    c.CheckRankAtLeast(scores_, 1);
    const DDim& dims = c[scores_].dims();
    c.CheckShape(ids_, dims);
    for (const Input last : {last_ids_, last_scores_}) {
      OARLOCK_CHECK(Agree(Extent(c[last].dims()), dims[0]), "pre_ids and pre_scores must have one value for each row");
    }
    const int64_t rows = c.building() ? kUnknown : 0;
    c.Shape(chosen_ids_, DType::INT64, {rows, 1});
    c.Shape(chosen_scores_, c[scores_].type(), {rows, 1});
    c.Shape(parents_, DType::INT32, {rows});
    for (const Output output : {chosen_ids_, chosen_scores_}) {
      if (c.building()) c[output].set_lod(LoD(2));
    }
  }

  void Compute(Context& c) const override {
    LoD lod{Sources(c), std::vector<size_t>(c[scores_].dims()[0] + 1)};
    const Tensor* vocabulary = ids_ ? &c.device().OnHost(c[ids_]) : nullptr;
    const std::vector<int64_t> last_ids = c.Integers(last_ids_);
    const int64_t width = Extent(c[scores_].dims(), 1);
    std::vector<int64_t> ids;
    std::vector<double> scores;
    std::vector<int64_t> parents;
    for (size_t source = 0; source + 1 < lod[0].size(); ++source) {
      for (const Candidate& each : Best(c, last_ids, {lod[0][source], lod[0][source + 1]})) {
        const bool looked_up = vocabulary != nullptr && each.column != kEnded;
        const auto prefix = static_cast<int64_t>(each.prefix);
        ids.push_back(looked_up               ? ElementAs<int64_t>(*vocabulary, prefix * width + each.column)
                      : each.column == kEnded ? end_
                                              : each.column);
        scores.push_back(each.score);
        parents.push_back(prefix);
        ++lod[1][prefix + 1];
      }
    }
    std::partial_sum(lod[1].begin(), lod[1].end(), lod[1].begin());
    SetRows(c, ids, c[chosen_ids_]).set_lod(lod);
    SetRows(c, scores, c[chosen_scores_]).set_lod(std::move(lod));
    if (c.IfWanted(parents_) != nullptr) SetRows(c, parents, c[parents_]);
  }

 private:
  static constexpr int64_t kEnded = -1;

  struct Candidate {
    // Of equal scores, the later prefix wins.
    bool operator>(const Candidate& other) const {
      return std::tie(score, prefix) > std::tie(other.score, other.prefix);
    }

    double score;
    size_t prefix;
    int64_t column;  // kEnded for a prefix that has ended, and goes on as it is.
  };

  // The rows at which the sources start.
  std::vector<size_t> Sources(const Context& c) const {
    const LoD& lod = c[scores_].lod();
    OARLOCK_CHECK(level_ >= 0 && level_ < std::ssize(lod), "scores has no LoD level ", level_, " to tell the sources");
    std::vector<size_t> rows = lod[level_];
    for (size_t level = level_ + 1; level < lod.size(); ++level) {
      for (size_t& row : rows) row = lod[level][row];
    }
    return rows;
  }

  // By prefix, and then by falling score. There are none once all the best have ended.
  std::vector<Candidate> Best(const Context& c, const std::vector<int64_t>& last_ids, RowRange prefixes) const {
    const Tensor& scores = c.device().OnHost(c[scores_]);
    const Tensor& last_scores = c.device().OnHost(c[last_scores_]);
    const int64_t width = Extent(scores.dims(), 1);
    std::vector<Candidate> best;
    const auto offer = [&](const Candidate& candidate) {
      OARLOCK_CHECK(!std::isnan(candidate.score), "a score in row ", candidate.prefix, " is NaN");
      if (std::ssize(best) == beam_) {
        if (best.back() > candidate) return;
        best.pop_back();
      }
      best.insert(std::upper_bound(best.begin(), best.end(), candidate, std::greater()), candidate);
    };
    for (size_t prefix = prefixes.begin; prefix < prefixes.end; ++prefix) {
      const auto row = static_cast<int64_t>(prefix);
      const auto last = ElementAs<double>(last_scores, row);
      if (last_ids[prefix] == end_) {
        offer({last, prefix, kEnded});
        continue;
      }
      for (int64_t column = 0; column < width; ++column) {
        const int64_t place = row * width + column;
        const double score =
            scores.type() == DType::FP32 ? ElementAs<float>(scores, place) : ElementAs<double>(scores, place);
        offer({accumulated_ ? score : last + std::log(score), prefix, column});
      }
    }
    if (std::ranges::all_of(best, [](const Candidate& each) { return each.column == kEnded; })) return {};
    std::ranges::stable_sort(best, {}, &Candidate::prefix);
    return best;
  }

  Input last_ids_ = In("pre_ids", kIndices);
  Input last_scores_ = In("pre_scores", kReals);
  Input ids_ = In("ids", kIndices, kOptional);
  Input scores_ = In("scores", kReals);
  Output chosen_ids_ = Out("selected_ids");
  Output chosen_scores_ = Out("selected_scores");
  Output parents_ = Out("parent_idx", kOptional);
  int level_ = Required<int>("level");
  int beam_ = Required<int>("beam_size");
  int end_ = Required<int>("end_id");
  bool accumulated_ = Attr("is_accumulated", true);
};

// The arrays hold what beam_search chose at each step. The results are grouped by source, then by sentence, best first.
class BeamSearchDecode final : public Op {
 public:
  explicit BeamSearchDecode(Binder& binder) : Op(binder) {
    Add(kFlat);
    Required<int>("beam_size");  // The LoD tells it.
  }

  void Infer(Context& c) const override {
    const TensorArray& ids = c.Array(ids_);
    const TensorArray& scores = c.Array(scores_);
    const int64_t rows = c.building() ? kUnknown : 0;
    c.Shape(words_, DType::INT64, {rows});
    c.Shape(word_scores_, scores.empty() ? DType::FP32 : scores[0].type(), {rows});
    if (c.building()) {
      for (const Output output : {words_, word_scores_}) c[output].set_lod(LoD(2));
      return;
    }
    OARLOCK_CHECK(!ids.empty() && ids.size() == scores.size(),
                  "Ids and Scores must have as many steps, and at least one");
    for (size_t step = 0; step < ids.size(); ++step) {
      const LoD& lod = ids[step].lod();
      OARLOCK_CHECK(ids[step].IsInitialized() && scores[step].IsInitialized(), "step ", step, " was not written");
      OARLOCK_CHECK(lod.size() == 2 && lod[0].size() == ids[0].lod()[0].size(), "the ids of step ", step,
                    " must have two LoD levels, and as many sources as the first");
      OARLOCK_CHECK(std::cmp_equal(lod[1].back(), ids[step].numel()) && scores[step].numel() == ids[step].numel(),
                    "step ", step, " must have one id and one score in each row");
      OARLOCK_CHECK(step == 0 || std::cmp_equal(lod[1].size() - 1, ids[step - 1].numel()), "step ", step,
                    " must have a prefix for each row of the step before");
    }
  }

  void Compute(Context& c) const override {
    std::vector<int64_t> words;
    std::vector<double> scores;
    LoD lod = EmptyBatchLoD(2);
    for (size_t source = 0; source + 1 < c.Array(ids_)[0].lod()[0].size(); ++source) {
      for (const Sentence& sentence : Sentences(c, source)) {
        words.insert(words.end(), sentence.words.rbegin(), sentence.words.rend());
        scores.insert(scores.end(), sentence.scores.rbegin(), sentence.scores.rend());
        lod[1].push_back(words.size());
      }
      lod[0].push_back(lod[1].size() - 1);
    }
    SetRows(c, words, c[words_]).set_lod(lod);
    SetRows(c, scores, c[word_scores_]).set_lod(std::move(lod));
  }

 private:
  // From its last word to its first.
  struct Sentence {
    int64_t row;  // In the step that comes next.
    std::vector<int64_t> words = {};
    std::vector<double> scores = {};
  };

  // They end at the last step in which the source has any rows.
  std::vector<Sentence> Sentences(const Context& c, size_t source) const {
    std::vector<Sentence> sentences;
    for (size_t step = c.Array(ids_).size(); step-- > 0;) {
      const LoD& lod = c.Array(ids_)[step].lod();
      const RowRange rows =
          sentences.empty() ? RowRange{lod[1][lod[0][source]], lod[1][lod[0][source + 1]]} : RowRange{};
      for (size_t row = rows.begin; row < rows.end; ++row) sentences.push_back({static_cast<int64_t>(row)});
      const Tensor& ids = c.device().OnHost(c.Array(ids_)[step]);
      const Tensor& scores = c.device().OnHost(c.Array(scores_)[step]);
      for (Sentence& sentence : sentences) {
        // An ended sentence repeats its end, which counts once.
        if (const auto word = ElementAs<int64_t>(ids, sentence.row); word != end_ || sentence.words.empty()) {
          sentence.words.push_back(word);
          sentence.scores.push_back(ElementAs<double>(scores, sentence.row));
        }
        sentence.row = std::ranges::upper_bound(lod[1], static_cast<size_t>(sentence.row)) - lod[1].begin() - 1;
      }
    }
    std::ranges::stable_sort(sentences, std::greater(), [](const Sentence& each) {
      return std::isnan(each.scores[0]) ? -std::numeric_limits<double>::infinity() : each.scores[0];
    });
    return sentences;
  }

  Input ids_ = In("Ids", kArrays);
  Input scores_ = In("Scores", kArrays);
  Output words_ = Out("SentenceIds");
  Output word_scores_ = Out("SentenceScores");
  int end_ = Required<int>("end_id");
};

class GatherTree final : public Op {
 public:
  explicit GatherTree(Binder& binder) : Op(binder) { Add(kFlat); }

  // [steps, batch, beams]
  void Infer(Context& c) const override {
    c.CheckRank(ids_, 3);
    c.CheckShape(parents_, c[ids_].dims());
    c.Shape(out_, c[ids_].type(), c[ids_].dims());
  }

  void Compute(Context& c) const override {
    const std::vector<int64_t> ids = c.Integers(ids_);
    const std::vector<int64_t> parents = c.Integers(parents_);
    const int64_t beams = c[ids_].dims()[2];
    const int64_t width = Extent(c[ids_].dims(), 1);
    CheckLabels(parents, beams, "parent");
    std::vector<int64_t> paths(ids.size());
    for (int64_t last = std::ssize(ids) - width; last >= 0 && last < std::ssize(ids); ++last) {
      const int64_t own = last % beams;
      for (int64_t place = last, beam = own; place >= 0; place -= width) {
        paths[place] = ids[place - own + beam];
        beam = parents[place - own + beam];
      }
    }
    UploadElements(c, paths, c[out_]);
  }

 private:
  Input ids_ = In("Ids", kIndices);
  Input parents_ = In("Parents", kIndices);
  Output out_ = Out("Out");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<BeamSearch>("beam_search", "The best beam_size ways to go on from each source's prefixes.");
  Register<BeamSearchDecode>("beam_search_decode", "The whole sentences behind the last step of a beam search.");
  Register<GatherTree>("gather_tree", "The whole path behind each last beam, given each step's ids and parents.");
}

}  // namespace oarlock
