// The training targets of anchors and of proposed regions.
#include "paddle/ops/common/functors.h"
#include "paddle/ops/detection/suppression.h"
#include "paddle/ops/losses/losses.h"
#include "paddle/ops/sources/random.h"

namespace oarlock {
namespace {

constexpr float kTie = 1e-5;  // Overlaps that are this close count as equal.

// The true boxes of an image.
struct Truths {
  std::vector<HostBox> boxes;
  std::vector<int64_t> labels;
  std::vector<int64_t> crowds;
  double height, width, scale;
};

class Targets : public HostOp {
 protected:
  Targets(Binder& binder, const char* labels, bool samples)
      : HostOp(binder), labels_(labels != nullptr ? In(labels, kIndices) : Input()) {
    if (samples && Attr("use_random", true)) keys_.emplace(*this);
  }

  // Checks the shapes; while building, there are no images.
  std::vector<Truths> Images(const Context& c) const {
    c.CheckShape(truths_, {kUnknown, 4});
    c.CheckShape(sizes_, {kUnknown, 3});
    if (c.building()) return {};
    for (const Input input : {labels_, crowds_}) {
      OARLOCK_CHECK(!input || c[input].numel() == c[truths_].dims()[0], "each of the ", c[truths_].dims()[0],
                    " true boxes must have one label and one crowd flag");
    }
    const std::vector<size_t> offsets = RowsOfImages(c, truths_, {}, c[sizes_].dims()[0]);
    const HostReals boxes(c, truths_), sizes(c, sizes_);
    const std::vector<int64_t> crowds = c.Integers(crowds_);
    const std::vector<int64_t> labels = labels_ ? c.Integers(labels_) : std::vector<int64_t>(crowds.size(), 1);
    std::vector<Truths> images;
    for (int64_t i = 0; i + 1 < std::ssize(offsets); ++i) {
      const auto part = [&](const auto& all) {
        return std::vector(all.begin() + offsets[i], all.begin() + offsets[i + 1]);
      };
      images.push_back({BoxesIn(boxes, offsets[i], offsets[i + 1]), part(labels), part(crowds), sizes[3 * i],
                        sizes[3 * i + 1], sizes[3 * i + 2]});
    }
    return images;
  }

  // Keeps that many: the first, or a uniform sample.
  void Sample(std::vector<int64_t>& items, int64_t count) const {
    count = std::max<int64_t>(count, 0);
    if (count >= std::ssize(items)) return;
    const uint64_t key = keys_ ? keys_->Next(0) : 0;
    for (int64_t i = 0; keys_ && i < count; ++i)
      std::swap(items[i], items[i + RandomBits(key, i) % (items.size() - i)]);
    items.resize(count);
  }

  Input labels_;
  Input truths_ = In("GtBoxes", kReals);
  Input crowds_ = In("IsCrowd", kIndices);
  Input sizes_ = In("ImInfo", kReals);

 private:
  std::optional<RandomKeys> keys_;
};

// For a region proposal network, which samples; or for RetinaNet, which uses every anchor and has classes.
class AnchorTargets final : public Targets {
 public:
  AnchorTargets(Binder& binder, bool retina)
      : Targets(binder, retina ? "GtLabels" : nullptr, !retina),
        positive_(retina ? Attr("positive_overlap", 0.5F) : Attr("rpn_positive_overlap", 0.7F)),
        negative_(retina ? Attr("negative_overlap", 0.4F) : Attr("rpn_negative_overlap", 0.3F)) {
    if (retina) {
      foreground_ = Out("ForegroundNumber");
      return;
    }
    batch_ = Attr("rpn_batch_size_per_im", 256);
    fraction_ = Attr("rpn_fg_fraction", 0.25F);
    margin_ = Attr("rpn_straddle_thresh", 0.0F);
  }

  void Infer(Context& c) const override {
    c.CheckShape(anchors_, {kUnknown, 4});
    const auto anchors = c.building() ? std::vector<HostBox>() : BoxesIn({c, anchors_}, 0, c[anchors_].dims()[0]);
    Results results;
    for (int64_t first = 0; const Truths& image : Images(c)) {
      Assign(anchors, first, image, results);
      first += std::ssize(anchors);
    }
    results.located.Publish(c, located_, DType::INT32);
    results.scored.Publish(c, scored_, DType::INT32);
    results.deltas.Publish(c, deltas_, c[anchors_].type());
    results.weights.Publish(c, weights_, c[anchors_].type());
    results.labels.Publish(c, target_labels_, DType::INT32);
    if (foreground_) results.foreground.Publish(c, foreground_, DType::INT32);
  }

 private:
  struct Results {
    HostRows located, scored, deltas{4}, weights{4}, labels{1}, foreground{1};
  };

  struct Matches {
    std::vector<int64_t> positives, negatives;  // An anchor may be both.
    std::vector<int64_t> nearest;               // Each anchor's true box.
  };

  // An anchor is positive if it overlaps a true box enough, or as much as any anchor does.
  Matches Match(const std::vector<HostBox>& anchors, const Truths& image) const {
    std::vector<int64_t> inside;
    for (int64_t i = 0; i < std::ssize(anchors); ++i) {
      const HostBox& a = anchors[i];
      const bool fits = a.left >= -margin_ && a.top >= -margin_ && a.right < image.width + margin_ &&
                        a.bottom < image.height + margin_;
      if (fits || margin_ < 0) inside.push_back(i);
    }
    Matches matches{{}, {}, std::vector<int64_t>(anchors.size(), -1)};
    std::vector<float> best(inside.size(), -1), overlaps(inside.size());
    std::vector<bool> closest(inside.size());
    for (int64_t truth = 0; truth < std::ssize(image.boxes) && !inside.empty(); ++truth) {
      if (image.crowds[truth] != 0) continue;
      const HostBox box = image.boxes[truth].Scaled(image.scale, image.scale);
      for (size_t i = 0; i < inside.size(); ++i) overlaps[i] = static_cast<float>(anchors[inside[i]].Overlap(box, 1));
      const float greatest = std::ranges::max(overlaps);
      for (size_t i = 0; i < inside.size(); ++i) {
        if (greatest - overlaps[i] < kTie) closest[i] = true;
        if (!(overlaps[i] > best[i])) continue;
        best[i] = overlaps[i];
        matches.nearest[inside[i]] = truth;
      }
    }
    for (size_t i = 0; i < inside.size(); ++i) {
      if (best[i] >= 0 && (closest[i] || best[i] >= positive_)) matches.positives.push_back(inside[i]);
      if (best[i] < negative_) matches.negatives.push_back(inside[i]);
    }
    return matches;
  }

  void Assign(const std::vector<HostBox>& anchors, int64_t first, const Truths& image, Results& to) const {
    auto [positives, negatives, nearest] = Match(anchors, image);
    if (batch_ > 0 && fraction_ > 0) {
      Sample(positives, static_cast<int64_t>(std::min(fraction_, 1.0F) * batch_));
      Sample(negatives, batch_ - std::ssize(positives));
    }
    to.foreground.Add(positives.size() + 1);
    const auto locate = [&, &nearest = nearest](int64_t anchor, double weight) {
      const HostBox box = image.boxes[nearest[anchor]].Scaled(image.scale, image.scale);
      to.located.Add(first + anchor);
      HostDeltas::Between(anchors[anchor], box, 1).Store(to.deltas.AddRow(0));
      to.weights.AddRow(weight);
    };
    const int64_t stand_in = positives.empty() ? 0 : positives[0];
    std::ranges::sort(positives);
    std::ranges::sort(negatives);
    // An anchor that is both counts as negative, and leaves a location without weight.
    std::vector<int64_t> kept;
    std::ranges::set_difference(positives, negatives, std::back_inserter(kept));
    for (size_t i = kept.size(); i < positives.size(); ++i) locate(stand_in, 0);
    for (const int64_t anchor : kept) {
      locate(anchor, 1);
      to.scored.Add(first + anchor);
      to.labels.Add(image.labels[nearest[anchor]]);
    }
    for (const int64_t anchor : negatives) to.scored.Add(first + anchor);
    to.labels.Add(0, std::ssize(negatives));
    for (HostRows* rows : {&to.located, &to.scored, &to.deltas, &to.weights, &to.labels, &to.foreground}) {
      rows->EndImage();
    }
  }

  Input anchors_ = In("Anchor", kReals);
  Output located_ = Out("LocationIndex");
  Output scored_ = Out("ScoreIndex");
  Output deltas_ = Out("TargetBBox");
  Output target_labels_ = Out("TargetLabel");
  Output weights_ = Out("BBoxInsideWeight");
  Output foreground_;
  float positive_, negative_;
  int batch_ = -1;
  float fraction_ = -1;
  float margin_ = -1;  // How far an anchor may leave the image; any distance if negative.
};

class ProposalLabels final : public Targets {
 public:
  explicit ProposalLabels(Binder& binder) : Targets(binder, "GtClasses", true) {}

  void Infer(Context& c) const override {
    c.CheckShape(proposals_, {kUnknown, 4});
    OARLOCK_CHECK(units_.size() == 4, "bbox_reg_weights must be 4 numbers, not ", units_.size());
    OARLOCK_CHECK(!agnostic_ || classes_ > 1, "class_nums must be at least 2");
    const std::vector<Truths> images = Images(c);
    Results to{HostRows(4 * int64_t{classes_}), HostRows(4 * int64_t{classes_})};
    const auto offsets = c.building() ? std::vector<size_t>() : RowsOfImages(c, proposals_, {}, std::ssize(images));
    for (size_t i = 0; i < images.size(); ++i) {
      if (!agnostic_) CheckLabels(images[i].labels, classes_, "class");
      Assign(Candidates(c, offsets[i], offsets[i + 1], images[i]), images[i], to);
      for (HostRows* rows : {&to.deltas, &to.weights, &to.boxes, &to.labels, &to.overlaps}) rows->EndImage();
    }
    const DType type = c[proposals_].type();
    to.boxes.Publish(c, boxes_, type);
    to.labels.Publish(c, target_labels_, DType::INT32);
    to.deltas.Publish(c, deltas_, type);
    for (const Output output : {inside_, outside_}) to.weights.Publish(c, output, type);
    to.overlaps.Publish(c, overlaps_, type);
  }

 private:
  struct Results {
    HostRows deltas, weights, boxes{4}, labels{1}, overlaps{-1};
  };

  // The true boxes and the proposals, in the unscaled image. A later stage of a cascade gets the former among its
  // proposals: Fluid takes the first rows for them, and Paddle 2 replaces those whose overlap was 1.
  std::vector<HostBox> Candidates(const Context& c, size_t begin, size_t end, const Truths& image) const {
    const bool refilled = cascade_ && earlier_overlaps_;
    OARLOCK_CHECK(!refilled || c[earlier_overlaps_].numel() == c[proposals_].dims()[0],
                  "MaxOverlap must have one number for each proposal");
    std::vector<HostBox> boxes = cascade_ && !refilled ? std::vector<HostBox>() : image.boxes;
    const HostReals earlier(c, refilled ? earlier_overlaps_ : proposals_);
    for (size_t row = begin; HostBox box : BoxesIn({c, proposals_}, begin, end)) {
      if (boxes.size() >= image.boxes.size()) box = box.Scaled(1 / image.scale, 1 / image.scale);
      if (!(refilled && earlier[row++] >= 1)) boxes.push_back(box);
    }
    return boxes;
  }

  void Assign(const std::vector<HostBox>& boxes, const Truths& image, Results& to) const {
    std::vector<int64_t> positives, negatives, nearest(boxes.size());
    std::vector<float> best(boxes.size()), overlaps(image.boxes.size());
    for (size_t i = 0; i < boxes.size(); ++i) {
      if (cascade_ && (boxes[i].Width(1) <= 0 || boxes[i].Height(1) <= 0)) continue;
      if (i < image.crowds.size() && image.crowds[i] != 0) continue;
      for (size_t j = 0; j < overlaps.size(); ++j) {
        best[i] = std::max(best[i], overlaps[j] = static_cast<float>(boxes[i].Overlap(image.boxes[j], 1)));
      }
      nearest[i] = std::ranges::find_if(overlaps, [&](float x) { return best[i] - x < kTie; }) - overlaps.begin();
      if (best[i] >= positive_ && nearest[i] < std::ssize(overlaps)) {
        positives.push_back(i);
      } else if (best[i] >= negative_low_ && best[i] < negative_high_) {
        negatives.push_back(i);
      }
    }
    if (!cascade_) {
      Sample(positives, FloorWithin(batch_ * fraction_, 0, INT32_MAX));
      Sample(negatives, batch_ - std::ssize(positives));
    }
    const auto add = [&](int64_t i, int64_t label) {
      boxes[i].Scaled(image.scale, image.scale).Store(to.boxes.AddRow(0));
      to.labels.Add(label);
      to.overlaps.Add(best[i]);
      double* deltas = to.deltas.AddRow(0);
      double* weights = to.weights.AddRow(0);
      if (label <= 0) return;
      const int64_t at = 4 * (agnostic_ ? 1 : label);
      (HostDeltas::Between(boxes[i], image.boxes[nearest[i]], 1) / HostDeltas::At(units_, 0)).Store(deltas + at);
      std::fill_n(weights + at, 4, 1);
    };
    for (const int64_t i : positives) add(i, image.labels[nearest[i]]);
    for (const int64_t i : negatives) add(i, 0);
  }

  Input proposals_ = In("RpnRois", kReals);
  Input earlier_overlaps_ = In("MaxOverlap", kReals, kOptional);
  Output boxes_ = Out("Rois");
  Output target_labels_ = Out("LabelsInt32");
  Output deltas_ = Out("BboxTargets");
  Output inside_ = Out("BboxInsideWeights");
  Output outside_ = Out("BboxOutsideWeights");
  Output overlaps_ = Out("MaxOverlapWithGT", kOptional);
  int batch_ = Required<int>("batch_size_per_im");
  float fraction_ = Required<float>("fg_fraction");
  float positive_ = Required<float>("fg_thresh");
  float negative_high_ = Required<float>("bg_thresh_hi");
  float negative_low_ = Required<float>("bg_thresh_lo");
  std::vector<float> units_ = Required<std::vector<float>>("bbox_reg_weights");
  int classes_ = PositiveAttr(*this, "class_nums");
  bool cascade_ = Attr("is_cascade_rcnn", false);
  bool agnostic_ = Attr("is_cls_agnostic", false);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<AnchorTargets>("rpn_target_assign", "A sample of positive and negative anchors, with targets.", false);
  Register<AnchorTargets>("retinanet_target_assign", "All positive and negative anchors, with targets.", true);
  Register<ProposalLabels>("generate_proposal_labels", "A sample of regions, with their classes and box targets.");
}

}  // namespace oarlock
