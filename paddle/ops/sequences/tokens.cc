// Ops on sequences of ids. They are serial and small, so they run on the host.
#include <numeric>

#include "paddle/ops/common/ragged.h"

namespace oarlock {
namespace {

// The ids that a filter keeps, and how many of them each sequence has.
struct Kept {
  // keeps(id, previous) decides; `previous` is null at the start of a sequence.
  template <typename Keeps>
  Kept(const Context& c, Input x, Input length, const Keeps& keeps) {
    if (c.building()) return;
    const std::vector<int64_t> all = c.Integers(x);
    for (const Span& span : Spans(c, x, length)) {
      const int64_t before = std::ssize(ids);
      for (int64_t at = span.first; at < span.first + span.length; ++at) {
        if (keeps(all[at], at > span.first ? &all[at - 1] : nullptr)) ids.push_back(all[at]);
      }
      lengths.push_back(std::ssize(ids) - before);
    }
  }

  std::vector<int64_t> ids;
  std::vector<int64_t> lengths;
};

class SequenceEnumerate final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(size_ > 0, "win_size must be positive, not ", size_);
    CheckOnePerRow(c, x_);
    c.ShapeLike(out_, c[x_]).Resize({c[x_].dims()[0], size_});
  }

  void Compute(Context& c) const override {
    const std::vector<int64_t> ids = c.Integers(x_);
    std::vector<int64_t> windows(c[out_].numel(), pad_);
    for (const auto [first, length] : Spans(c, x_)) {
      for (int64_t step = 0; step < length; ++step) {
        std::copy_n(&ids[first + step], std::min(size_, length - step), &windows[(first + step) * size_]);
      }
    }
    UploadElements(c, windows, c[out_]);
  }

 private:
  Input x_ = In("X", kIndices);
  Output out_ = Out("Out");
  int64_t size_ = Required<int>("win_size");
  int pad_ = Attr("pad_value", 0);
};

class SequenceErase final : public Op {
 public:
  explicit SequenceErase(Binder& binder) : Op(binder) { std::ranges::sort(tokens_); }

  void Infer(Context& c) const override {
    CheckOnePerRow(c, x_);
    SetSequences(c, Filter(c).lengths, c.ShapeLike(out_, c[x_]).Resize({kUnknown, 1}));
  }
  void Compute(Context& c) const override { UploadElements(c, Filter(c).ids, c[out_]); }

 private:
  Kept Filter(const Context& c) const {
    return {c, x_, {}, [&](int64_t id, const int64_t* /*previous*/) {
              return !std::binary_search(tokens_.begin(), tokens_.end(), id);
            }};
  }

  Input x_ = In("X", kIndices);
  Output out_ = Out("Out");
  std::vector<int> tokens_ = Attr<std::vector<int>>("tokens", {});
};

class CtcAlign final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    const int64_t count = CountIdSequences(c, x_, length_);
    c.Shape(out_length_, c[x_].type(), {count, 1});
    Tensor& out = c.ShapeLike(out_, c[x_]);
    if (length_) return;
    SetSequences(c, Filter(c).lengths, out.Resize({kUnknown, 1}));
    // If nothing is left, Paddle's result is [[-1]].
    if (out.dims()[0] == 0) out.mutable_dims()[0] = 1;
  }

  void Compute(Context& c) const override {
    const Kept kept = Filter(c);
    if (Tensor* lengths = c.IfWanted(out_length_)) UploadElements(c, kept.lengths, *lengths);
    Tensor& out = c[out_];
    if (!length_) return kept.ids.empty() ? c.device().Fill(out, -1) : UploadElements(c, kept.ids, out);
    std::vector<int64_t> padded(out.numel(), pad_);
    const int64_t* next = kept.ids.data();
    for (size_t i = 0; i < kept.lengths.size(); next += kept.lengths[i++]) {
      std::copy_n(next, kept.lengths[i], padded.data() + i * out.dims()[1]);
    }
    UploadElements(c, padded, out);
  }

 private:
  Kept Filter(const Context& c) const {
    return {c, x_, length_, [&](int64_t id, const int64_t* previous) {
              return id != blank_ && !(merge_ && previous != nullptr && *previous == id);
            }};
  }

  Input x_ = In("Input", kIndices);
  Input length_ = In("InputLength", kIndices, kOptional);
  Output out_ = Out("Output");
  Output out_length_ = Out("OutputLength", kOptional);
  int blank_ = Attr("blank", 0);
  bool merge_ = Attr("merge_repeated", true);
  int pad_ = Attr("padding_value", 0);
};

// Levenshtein's distance, keeping one row of the table.
int64_t Distance(std::span<const int64_t> from, std::span<const int64_t> to) {
  std::vector<int64_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const int64_t id : from) {
    int64_t diagonal = costs[0]++;
    for (size_t j = 0; j < to.size(); ++j) {
      const int64_t replaced = diagonal + (id != to[j] ? 1 : 0);
      diagonal = costs[j + 1];
      costs[j + 1] = std::min(replaced, std::min(diagonal, costs[j]) + 1);
    }
  }
  return costs.back();
}

class EditDistance final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    const int64_t count = CountIdSequences(c, guesses_, guess_lengths_);
    const int64_t references = CountIdSequences(c, references_, reference_lengths_);
    OARLOCK_CHECK(Agree(count, references), "Hyps has ", count, " sequences but Refs has ", references);
    c.Shape(out_, DType::FP32, {count, 1});
    c.Shape(count_, DType::INT64, {1});
  }

  void Compute(Context& c) const override {
    const std::vector<int64_t> guessed = c.Integers(guesses_);
    const std::vector<int64_t> right = c.Integers(references_);
    const std::vector<Span> guesses = Spans(c, guesses_, guess_lengths_);
    const std::vector<Span> references = Spans(c, references_, reference_lengths_);
    std::vector<float> distances;
    for (size_t i = 0; i < guesses.size(); ++i) {
      const int64_t length = references[i].length;
      OARLOCK_CHECK(length > 0 || !normalized_, "reference ", i, " is empty, so its distance cannot be normalized");
      const int64_t distance = Distance(std::span(guessed).subspan(guesses[i].first, guesses[i].length),
                                        std::span(right).subspan(references[i].first, length));
      distances.push_back(static_cast<float>(distance) / static_cast<float>(normalized_ ? length : 1));
    }
    UploadElements(c, distances, c[out_]);
    c.device().Fill(c[count_], int64_t{std::ssize(distances)});
  }

 private:
  Input guesses_ = In("Hyps", kIndices);
  Input references_ = In("Refs", kIndices);
  Input guess_lengths_ = In("HypsLength", kIndices, kOptional);
  Input reference_lengths_ = In("RefsLength", kIndices, kOptional);
  Output count_ = Out("SequenceNum");
  Output out_ = Out("Out");
  bool normalized_ = Attr("normalized", false);
};

class ChunkEval final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(types_ >= 0, "num_chunk_types cannot be ", types_);
    OARLOCK_CHECK(Agree(Extent(c[guess_].dims()), Extent(c[label_].dims())), "there must be one label for each step");
    CountIdSequences(c, label_, length_);
    OARLOCK_CHECK(c.building() || length_ || c[guess_].NumLevels() == 0 || c.Sequences(guess_) == c.Sequences(label_),
                  "Inference and Label must have the same sequences");
    for (const Output ratio : ratios_) c.Shape(ratio, DType::FP32, {1});
    for (const Output count : counts_) c.Shape(count, DType::INT64, {1});
  }

  void Compute(Context& c) const override {
    const std::vector<Span> spans = Spans(c, label_, length_);
    const std::vector<Chunk> guessed = Chunks(c.Integers(guess_), spans);
    const std::vector<Chunk> labelled = Chunks(c.Integers(label_), spans);
    std::vector<Chunk> right;
    std::ranges::set_intersection(guessed, labelled, std::back_inserter(right));

    const auto ratio = [](size_t part, size_t whole) {
      return whole == 0 ? 0.0 : static_cast<double>(part) / static_cast<double>(whole);
    };
    const std::array ratios{ratio(right.size(), guessed.size()), ratio(right.size(), labelled.size()),
                            ratio(2 * right.size(), guessed.size() + labelled.size())};
    const std::array<int64_t, 3> counts{std::ssize(guessed), std::ssize(labelled), std::ssize(right)};
    for (size_t i = 0; i < 3; ++i) {
      c.device().Fill(c[ratios_[i]], ratios[i]);
      c.device().Fill(c[counts_[i]], counts[i]);
    }
  }

 private:
  using Chunk = std::array<int64_t, 3>;  // Its first step, its last, and its type.

  // A tag is type * roles + role, or types * roles outside any chunk. A chunk Begins, goes on Inside, Ends, or is
  // Single.
  std::vector<Chunk> Chunks(const std::vector<int64_t>& tags, const std::vector<Span>& spans) const {
    const std::string_view roles = std::array{"BI", "IE", "BIES", "I"}[scheme_];
    const int64_t outside = types_ * std::ssize(roles);
    std::vector<Chunk> chunks;
    for (const Span& span : spans) {
      bool open = false;
      for (int64_t at = span.first; at < span.first + span.length; ++at) {
        CheckId("tag", tags[at], outside + 1);
        const int64_t type = tags[at] / std::ssize(roles);
        const char role = roles[tags[at] % roles.size()];
        if (open && type == chunks.back()[2] && role != 'B' && role != 'S') {
          chunks.back()[1] = at;
        } else if (tags[at] != outside) {
          chunks.push_back({at, at, type});
        }
        open = tags[at] != outside && role != 'E' && role != 'S';
      }
    }
    std::erase_if(chunks, [&](const Chunk& chunk) { return std::ranges::count(excluded_, chunk[2]) > 0; });
    return chunks;
  }

  Input guess_ = In("Inference", kIndices);
  Input label_ = In("Label", kIndices);
  Input length_ = In("SeqLength", kIndices, kOptional);
  std::array<Output, 3> ratios_{Out("Precision"), Out("Recall"), Out("F1-Score")};
  std::array<Output, 3> counts_{Out("NumInferChunks"), Out("NumLabelChunks"), Out("NumCorrectChunks")};
  int64_t types_ = Required<int>("num_chunk_types");
  int scheme_ = Choice("chunk_scheme", "IOB", {"IOB", "IOE", "IOBES", "plain"});
  std::vector<int> excluded_ = Attr<std::vector<int>>("excluded_chunk_types", {});
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<SequenceEnumerate>("sequence_enumerate", "The win_size ids that start at each step.");
  Register<SequenceErase>("sequence_erase", "Each sequence without the listed tokens.");
  Register<CtcAlign>("ctc_align", "Merges repeated ids and drops the blanks.");
  Register<EditDistance>("edit_distance", "The fewest insertions, deletions and replacements between two sequences.");
  Register<ChunkEval>("chunk_eval", "Precision, recall and F1 of the chunks that tags mark.");
}

}  // namespace oarlock
