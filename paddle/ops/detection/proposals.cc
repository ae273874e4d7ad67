// Region proposals, and moving them between the levels of a feature pyramid.
#include "paddle/device/kernels/sampling.h"
#include "paddle/ops/detection/suppression.h"

namespace oarlock {
namespace {

class GenerateProposals final : public HostOp {
 public:
  GenerateProposals(Binder& binder, bool v2) : HostOp(binder), v2_(v2), sizes_(In(v2 ? "ImShape" : "ImInfo", kReals)) {
    if (v2) suppression_.pixel = Attr("pixel_offset", true) ? 1 : 0;
    if (!v2) ends_ = Out("RpnRoisLod", kOptional);
  }

  void Infer(Context& c) const override {
    c.CheckRank(scores_, 4);
    const DDim& map = c[scores_].dims();
    c.CheckShape(deltas_, {map[0], map[1] < 0 ? kUnknown : 4 * map[1], map[2], map[3]});
    c.CheckShape(sizes_, {map[0], v2_ ? kUnknown : 3});
    OARLOCK_CHECK(c.building() || c[sizes_].dims()[1] >= 2, "ImShape must have each image's height and width");
    for (const Input input : {anchors_, variances_}) {
      OARLOCK_CHECK(c.building() || c[input].numel() == 4 * Extent(map, 1), "Anchors and Variances must have 4 numbers",
                    " for each of an image's ", Extent(map, 1), " scores");
    }
    HostRows boxes(4), scores(1), ends;
    for (int64_t image = 0; !c.building() && image < map[0]; ++image) {
      Propose(c, image, boxes, scores);
      boxes.EndImage();
      scores.EndImage();
      ends.Add(boxes.size());
    }
    boxes.Publish(c, boxes_, c[deltas_].type(), !v2_);
    scores.Publish(c, kept_scores_, c[scores_].type(), !v2_);
    PublishCounts(c, counts_, boxes.offsets());
    if (ends_) ends.Publish(c, ends_, DType::INT64, false);
  }

 private:
  void Propose(const Context& c, int64_t image, HostRows& rows, HostRows& kept_scores) const {
    const int64_t kinds = c[scores_].dims()[1];
    const int64_t cells = Extent(c[scores_].dims(), 2);
    const HostReals scores(c, scores_), deltas(c, deltas_), anchors(c, anchors_), variances(c, variances_);
    std::vector<Scored> ranked;
    ranked.reserve(cells * kinds);
    for (int64_t cell = 0; cell < cells; ++cell) {
      for (int64_t kind = 0; kind < kinds; ++kind) {
        ranked.push_back({scores[(image * kinds + kind) * cells + cell], cell * kinds + kind});
      }
    }
    KeepBest(ranked, before_ > 0 ? before_ : -1);
    const HostReals sizes(c, sizes_);
    const int64_t size = image * c[sizes_].dims()[1];
    const double pixel = suppression_.pixel;
    const double scale = v2_ ? 1 : sizes[size + 2];
    std::vector<HostBox> boxes;
    std::vector<Scored> large;
    for (const Scored& item : ranked) {
      const int64_t at = 4 * (image * kinds + item.index % kinds) * cells + item.index / kinds;
      const HostDeltas given{deltas[at], deltas[at + cells], deltas[at + 2 * cells], deltas[at + 3 * cells]};
      const HostBox box = (given * HostDeltas::At(variances, 4 * item.index))
                              .GrowingAtMost(std::log(1000.0 / 16))
                              .From(HostBox::At(anchors, 4 * item.index), pixel)
                              .Within(sizes[size + 1] - pixel, sizes[size] - pixel);
      if (!(std::min(box.Width(0), box.Height(0)) / scale + pixel >= least_size_)) continue;
      large.push_back({item.score, std::ssize(boxes)});
      boxes.push_back(box);
    }
    // Paddle 2 has a region in each image.
    if (boxes.empty() && (v2_ || Named(counts_))) {
      large.push_back({0, 0});
      boxes.push_back({});
    }
    if (suppression_.threshold > 0) {
      large = suppression_.Apply(
          large, [&](const Scored& item) { return boxes[item.index]; }, after_ > 0 ? after_ : -1);
    }
    for (const Scored& item : large) {
      boxes[item.index].Store(rows.AddRow(0));
      kept_scores.Add(item.score);
    }
  }

  bool v2_;
  Input sizes_;
  Input scores_ = In("Scores", kReals);
  Input deltas_ = In("BboxDeltas", kReals);
  Input anchors_ = In("Anchors", kReals);
  Input variances_ = In("Variances", kReals);
  Output boxes_ = Out("RpnRois");
  Output kept_scores_ = Out("RpnRoiProbs");
  Output counts_ = Out("RpnRoisNum", kOptional);
  Output ends_;
  int before_ = Required<int>("pre_nms_topN");
  int after_ = Required<int>("post_nms_topN");
  float least_size_ = std::max(Required<float>("min_size"), 1.0F);
  Suppression suppression_{Required<float>("nms_thresh"), Attr("eta", 1.0F), 1};
};

class Distribute final : public HostOp {
 public:
  explicit Distribute(Binder& binder) : HostOp(binder) {
    OARLOCK_CHECK(unit_ > 0, "refer_scale must be positive, not ", unit_);
  }

  void Infer(Context& c) const override {
    c.CheckShape(boxes_, {kUnknown, 4});
    OARLOCK_CHECK(int64_t{highest_} - lowest_ + 1 == levels_.count && (!counts_ || counts_.count == levels_.count),
                  "there must be an output for each level from ", lowest_, " to ", highest_);
    std::vector<ChosenRows> levels(levels_.count);
    if (!c.building()) {
      const HostReals boxes(c, boxes_);
      const std::vector<size_t> offsets = RowsOfImages(c, boxes_, given_counts_);
      for (size_t image = 1; image < offsets.size(); ++image) {
        for (size_t row = offsets[image - 1]; row < offsets[image]; ++row) {
          levels[LevelOf(HostBox::At(boxes, 4 * row))].Add(row);
        }
        for (ChosenRows& level : levels) level.EndImage();
      }
    }
    const int64_t total = c.building() ? kUnknown : c[boxes_].dims()[0];
    std::vector<int32_t> order(std::max<int64_t>(total, 0));
    for (int i = 0, place = 0; i < levels_.count; ++i) {
      levels[i].Publish(c, levels_[i], c[boxes_]);
      if (counts_) PublishCounts(c, counts_[i], levels[i].offsets());
      for (const int64_t row : levels[i].rows()) order[row] = place++;
    }
    Publish(c, order_, DType::INT32, {total, 1}, order);
  }

 private:
  int LevelOf(const HostBox& box) const {
    const double side = box.Inverted() ? 0 : std::sqrt(box.Area(pixel_));
    return static_cast<int>(FloorWithin(std::logb(side / unit_ + 1e-6) + level_of_unit_, lowest_, highest_) - lowest_);
  }

  Input boxes_ = In("FpnRois", kReals);
  Input given_counts_ = In("RoisNum", kIndices, kOptional);
  Output levels_ = Out("MultiFpnRois", kMany);
  Output order_ = Out("RestoreIndex");
  Output counts_ = Out("MultiLevelRoIsNum", kAnyNumber);
  int lowest_ = Required<int>("min_level");
  int highest_ = Required<int>("max_level");
  int level_of_unit_ = Required<int>("refer_level");
  int unit_ = Attr("refer_scale", 224);
  double pixel_ = Attr("pixel_offset", true) ? 1 : 0;
};

class Collect final : public HostOp {
 public:
  using HostOp::HostOp;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(scores_.count == levels_.count && (!given_counts_ || given_counts_.count == levels_.count),
                  "each level must have its scores and, if any has, its counts");
    OARLOCK_CHECK(most_ >= 0, "post_nms_topN cannot be ", most_);
    std::vector<HostReals> levels;
    std::vector<Scored> ranked;  // The index is a row times the number of levels, plus its level.
    int64_t images = 0;
    for (int i = 0; i < levels_.count; ++i) {
      c.CheckShape(levels_[i], {kUnknown, 4});
      c.CheckShape(scores_[i], {c[levels_[i]].dims()[0], 1});
      if (c.building()) continue;
      const Input counts = given_counts_ ? given_counts_[i] : Input();
      const Input divided = c[scores_[i]].NumLevels() > 0 ? scores_[i] : levels_[i];
      const auto offsets = i == 0 ? RowsOfImages(c, divided, counts) : RowsOfImages(c, divided, counts, images);
      images = std::ssize(offsets) - 1;
      levels.emplace_back(c, levels_[i]);
      const HostReals scores(c, scores_[i]);
      const size_t first = ranked.size();
      ranked.resize(first + offsets.back());
      for (int64_t row = 0; const int64_t image : ImageOfRows(offsets)) {
        ranked[first + row] = {scores[row], row * levels_.count + i, image};
        ++row;
      }
    }
    KeepBest(ranked, most_);
    std::ranges::stable_sort(ranked, {}, &Scored::label);
    HostRows rows(4);
    auto next = ranked.begin();
    for (int64_t image = 0; image < images; ++image) {
      for (; next != ranked.end() && next->label == image; ++next) {
        HostBox::At(levels[next->index % levels_.count], next->index / levels_.count * 4).Store(rows.AddRow(0));
      }
      rows.EndImage();
    }
    rows.Publish(c, out_, c[levels_[0]].type());
    PublishCounts(c, counts_, rows.offsets());
  }

 private:
  Input levels_ = In("MultiLevelRois", kReals, kMany);
  Input scores_ = In("MultiLevelScores", kReals, kMany);
  Input given_counts_ = In("MultiLevelRoIsNum", kIndices, kAnyNumber);
  Output out_ = Out("FpnRois");
  Output counts_ = Out("RoisNum", kOptional);
  int most_ = Required<int>("post_nms_topN");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<GenerateProposals>("generate_proposals", "Decodes the best anchors, and suppresses overlaps.", false);
  Register<GenerateProposals>("generate_proposals_v2", "generate_proposals for images without a scale.", true);
  Register<Distribute>("distribute_fpn_proposals", "Sorts regions into pyramid levels by their size.");
  Register<Collect>("collect_fpn_proposals", "The batch's best regions of all levels.");
}

}  // namespace oarlock
