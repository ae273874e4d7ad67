// Mean average precision, as in PASCAL VOC.
#include <numeric>

#include "paddle/core/lod.h"
#include "paddle/ops/common/functors.h"
#include "paddle/ops/detection/suppression.h"

namespace oarlock {
namespace {

class DetectionMap final : public HostOp {
 public:
  using HostOp::HostOp;

  void Infer(Context& c) const override {
    c.CheckRank(truths_, 2);
    const int64_t width = c[truths_].dims()[1];
    OARLOCK_CHECK(width < 0 || width == 5 || width == 6, "a row of Label must be a class, perhaps whether it is ",
                  "difficult, and a box, not ", width, " numbers");
    const bool marker = c[found_].dims() == DDim{1, 1};
    if (!marker) c.CheckShape(found_, {kUnknown, 6});
    std::vector<Tally> tallies(c.building() ? 0 : classes_);
    if (!c.building()) {
      if (has_state_ && c.Integer(has_state_) != 0) Resume(c, tallies);
      const std::vector<size_t> truths = RowsOfImages(c, truths_);
      const auto found =
          marker ? std::vector<size_t>(truths.size()) : RowsOfImages(c, found_, {}, std::ssize(truths) - 1);
      for (size_t i = 1; i < truths.size(); ++i)
        Count(c, {truths[i - 1], truths[i]}, {found[i - 1], found[i]}, tallies);
    }
    HostRows objects(1), hits(2), misses(2);
    double sum = 0;
    int64_t count = 0;
    for (int64_t label = 0; label < std::ssize(tallies); ++label) {
      const Tally& tally = tallies[label];
      objects.Add(tally.objects);
      for (const Scored& each : tally.detections) {
        hits.Add({each.score, static_cast<double>(each.label)});
        misses.Add({each.score, 1.0 - each.label});
      }
      hits.EndImage();
      misses.EndImage();
      if (label == background_ || tally.objects <= 0) continue;
      sum += AveragePrecision(tally);
      ++count;
    }
    const DType type = c[found_].type();
    objects.Publish(c, objects_, DType::INT32, false);
    hits.Publish(c, hits_, type);
    misses.Publish(c, misses_, type);
    Publish(c, mean_, type, {1}, std::vector{count > 0 ? sum / count : 0});
  }

 private:
  struct Tally {
    int64_t objects = 0;
    std::vector<Scored> detections;  // The label is 1 for a hit.
  };

  void Resume(const Context& c, std::vector<Tally>& tallies) const {
    for (const Input state : {earlier_objects_, earlier_hits_}) {
      OARLOCK_CHECK(state && c.Var(state).IsInitialized(), "HasState is set, but PosCount or TruePos has no value");
    }
    const std::vector<int64_t> objects = c.Integers(earlier_objects_);
    c.CheckShape(earlier_hits_, {kUnknown, 2});
    const std::vector<size_t> offsets = RowsOfImages(c, earlier_hits_);
    OARLOCK_CHECK(objects.size() == tallies.size() && offsets.size() <= tallies.size() + 1, "the state is not one of ",
                  classes_, " classes");
    for (size_t label = 0; label < tallies.size(); ++label) tallies[label].objects = objects[label];
    const HostReals hits(c, earlier_hits_);
    for (int64_t row = 0; const int64_t label : ImageOfRows(offsets)) {
      tallies[label].detections.push_back({hits[2 * row], 0, hits[2 * row + 1] != 0 ? 1 : 0});
      ++row;
    }
  }

  int64_t ClassIn(double label) const {
    OARLOCK_CHECK(label >= 0 && label < classes_, "class ", label, " is outside the range [0, ", classes_, ")");
    return static_cast<int64_t>(label);
  }

  void Count(const Context& c, RowRange truth_rows, RowRange found_rows, std::vector<Tally>& tallies) const {
    struct Object {
      HostBox box;
      bool counts;
      bool found = false;
    };
    const HostReals truths(c, truths_), found(c, found_);
    const int64_t width = c[truths_].dims()[1];
    std::map<int64_t, std::vector<Object>> objects;
    for (size_t row = truth_rows.begin; row < truth_rows.end; ++row) {
      const int64_t label = ClassIn(truths[row * width]);
      const bool counts = count_difficult_ || width == 5 || std::abs(truths[row * width + 1]) < 1e-6;
      objects[label].push_back({HostBox::At(truths, (row + 1) * width - 4), counts});
      tallies[label].objects += counts ? 1 : 0;
    }
    std::map<int64_t, std::vector<Scored>> by_class;
    for (auto row = static_cast<int64_t>(found_rows.begin); row < static_cast<int64_t>(found_rows.end); ++row) {
      by_class[ClassIn(found[6 * row])].push_back({found[6 * row + 1], row});
    }
    for (auto& [label, detections] : by_class) {
      std::vector<Object>& candidates = objects[label];
      if (!candidates.empty()) KeepBest(detections);
      for (const Scored& each : detections) {
        const HostBox box = HostBox::At(found, 6 * each.index + 2).Within(1, 1);
        const auto overlap = [&](const Object& object) { return SuppressionOverlap(box, object.box, 0); };
        const auto best = std::ranges::max_element(candidates, {}, overlap);
        const bool near = best != candidates.end() && overlap(*best) > threshold_;
        if (near && !best->counts) continue;
        tallies[label].detections.push_back({each.score, 0, near && !std::exchange(best->found, true) ? 1 : 0});
      }
    }
  }

  double AveragePrecision(Tally tally) const {
    KeepBest(tally.detections);
    std::array<double, 11> best{};  // The best precision at each tenth of recall or more.
    double area = 0;
    int64_t hits = 0;
    for (int64_t seen = 0; const Scored& each : tally.detections) {
      hits += each.label;
      const double precision = static_cast<double>(hits) / ++seen;
      area += precision * each.label / tally.objects;
      const double recall = static_cast<float>(hits) / tally.objects;
      for (size_t i = 0; i < best.size() && i / 10.0 <= recall; ++i) best[i] = std::max(best[i], precision);
    }
    return integral_ ? area : std::accumulate(best.begin(), best.end(), 0.0) / best.size();
  }

  Input found_ = In("DetectRes", kReals);
  Input truths_ = In("Label", kReals);
  Input has_state_ = In("HasState", kIndices, kOptional);
  Input earlier_objects_ = In("PosCount", kIndices | kNothing, kOptional);
  Input earlier_hits_ = In("TruePos", kReals | kNothing, kOptional);
  Input earlier_misses_ = In("FalsePos", kReals | kNothing, kOptional);  // They follow from the hits.
  Output objects_ = Out("AccumPosCount");
  Output hits_ = Out("AccumTruePos");
  Output misses_ = Out("AccumFalsePos");
  Output mean_ = Out("MAP");
  int classes_ = PositiveAttr(*this, "class_num");
  int background_ = Attr("background_label", 0);
  float threshold_ = Attr("overlap_threshold", 0.5F);
  bool count_difficult_ = Attr("evaluate_difficult", true);
  bool integral_ = Choice("ap_type", "integral", {"integral", "11point"}) == 0;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<DetectionMap>("detection_map", "The mean over classes of the average precision, with earlier batches.");
}

}  // namespace oarlock
