// From scored boxes to detections: rows of a label, a score and the coordinates.
#include <map>

#include "paddle/device/threads.h"
#include "paddle/ops/detection/suppression.h"

namespace oarlock {
namespace {

// Where one image's boxes and scores are. Box i of a class is number Box(label, i) of all.
struct Candidates {
  int64_t Box(int64_t label, int64_t i) const { return own_boxes ? first + i * classes + label : first + i; }

  std::vector<Scored> Best(int64_t label, float threshold, int64_t most) const {
    std::vector<Scored> found = own_boxes ? Above(scores, first + label, classes, count, threshold)
                                          : Above(scores, first * classes + label * count, 1, count, threshold);
    KeepBest(found, most);
    for (Scored& item : found) item = {item.score, Box(label, item.index), label};
    return found;
  }

  HostBox Upright(const Scored& item) const { return HostBox::At(boxes, 4 * item.index); }

  std::vector<double> Outline(const Scored& item) const {
    std::vector<double> corners(coordinates);
    for (int64_t i = 0; i < coordinates; ++i) corners[i] = boxes[item.index * coordinates + i];
    return corners;
  }

  HostReals boxes, scores;
  int64_t classes, coordinates;
  bool own_boxes;  // Whether each class has its own.
  int64_t first = 0, count = 0;
};

// Boxes [images, boxes, coordinates] with scores [images, classes, boxes]; or boxes [rows, classes, 4] with scores
// [rows, classes].
class Detections : public HostOp {
 public:
  Detections(Binder& binder, int background) : HostOp(binder), background_(Attr("background_label", background)) {}

  void Infer(Context& c) const override {
    CheckShapes(c);
    const int64_t coordinates = c[boxes_].dims()[2];
    HostRows rows(std::max<int64_t>(coordinates, 0) + 2);
    HostRows indices(1);
    if (!c.building()) {
      const DDim& scores = c[scores_].dims();
      Candidates image{{c, boxes_}, {c, scores_}, scores[1], coordinates, scores.size() == 2};
      const std::vector<size_t> offsets =
          image.own_boxes ? RowsOfImages(c, boxes_, given_counts_) : std::vector<size_t>();
      for (int64_t i = 0; i < (image.own_boxes ? std::ssize(offsets) - 1 : scores[0]); ++i) {
        image.first = image.own_boxes ? static_cast<int64_t>(offsets[i]) * image.classes : i * scores[2];
        image.count = image.own_boxes ? static_cast<int64_t>(offsets[i + 1] - offsets[i]) : scores[2];
        Detect(image, rows, indices);
        rows.EndImage();
        indices.EndImage();
      }
    }
    if (counts_) PublishCounts(c, counts_, rows.offsets());
    if (indices_) indices.Publish(c, indices_, DType::INT32, lod_);
    if (!c.building() && !indices_ && rows.size() == 0) {
      return Publish(c, out_, c[boxes_].type(), {1, 1}, std::vector{-1.0}).set_lod({{0, 1}});
    }
    rows.Publish(c, out_, c[boxes_].type(), lod_);
    if (coordinates < 0) c[out_].mutable_dims()[1] = kUnknown;
  }

 protected:
  virtual void Detect(const Candidates& image, HostRows& rows, HostRows& indices) const = 0;

  // Joins what select(label) keeps of each class, in their order.
  template <typename Select>
  std::vector<Scored> OfAllClasses(const Candidates& image, const Select& select) const {
    std::vector<std::vector<Scored>> kept(image.classes);
    ParallelFor(image.classes, 4 * image.classes * image.count, [&](int64_t begin, int64_t end) {
      for (int64_t label = begin; label < end; ++label) {
        if (label != background_) kept[label] = select(label);
      }
    });
    std::vector<Scored> all;
    for (const auto& part : kept) all.insert(all.end(), part.begin(), part.end());
    return all;
  }

  // Leaves the best of the image, grouped by class.
  void Limit(std::vector<Scored>& kept) const {
    if (most_ < 0 || std::ssize(kept) <= most_) return;
    KeepBest(kept, most_);
    std::ranges::stable_sort(kept, {}, &Scored::label);
  }

  static void Write(const Scored& item, std::span<const double> outline, HostRows& rows, HostRows& indices) {
    rows.Add({static_cast<double>(item.label), item.score});
    for (const double coordinate : outline) rows.Add(coordinate);
    indices.Add(item.index);
  }

  Input boxes_ = In("BBoxes", kReals);
  Input scores_ = In("Scores", kReals);
  Input given_counts_;
  Output out_ = Out("Out");
  Output indices_, counts_;  // Without indices, an empty result is the marker [[-1]].
  bool lod_ = true;
  int background_;
  float least_score_ = Required<float>("score_threshold");
  int most_of_class_ = Required<int>("nms_top_k");
  int most_ = Required<int>("keep_top_k");
  double pixel_ = Attr("normalized", true) ? 0 : 1;

 private:
  void CheckShapes(const Context& c) const {
    c.CheckRank(boxes_, 3);
    const DDim& boxes = c[boxes_].dims();
    const bool own_boxes = c[scores_].dims().size() == 2;
    c.CheckShape(scores_, own_boxes ? DDim{boxes[0], boxes[1]} : DDim{boxes[0], kUnknown, boxes[1]});
    OARLOCK_CHECK(Agree(boxes[2], 4) || (!own_boxes && boxes[2] > 4 && boxes[2] % 2 == 0),
                  "a box must have 4 coordinates, or the x and y of a polygon's corners, not ", boxes[2]);
    // An overlap takes time by the cube of the corners.
    OARLOCK_CHECK(boxes[2] <= 64, "a polygon can have 32 corners at most, not ", boxes[2] / 2);
  }
};

class MulticlassNms : public Detections {
 public:
  MulticlassNms(Binder& binder, int version, int background = 0) : Detections(binder, background) {
    if (version >= 2) indices_ = Out("Index", kOptional);
    if (version < 3) return;
    given_counts_ = In("RoisNum", kIndices, kOptional);
    counts_ = Out("NmsRoisNum", kOptional);
    lod_ = false;
  }

 protected:
  void Detect(const Candidates& image, HostRows& rows, HostRows& indices) const override {
    std::vector<Scored> kept = OfAllClasses(image, [&](int64_t label) {
      const std::vector<Scored> ranked = image.Best(label, least_score_, most_of_class_);
      // Later ones could not be among the image's best. One more than fits still makes Limit sort.
      const int64_t enough = most_ < 0 ? -1 : most_ + int64_t{1};
      auto found = image.coordinates == 4
                       ? suppression_.Apply(
                             ranked, [&](const Scored& item) { return image.Upright(item); }, enough)
                       : suppression_.Apply(
                             ranked, [&](const Scored& item) { return image.Outline(item); }, enough);
      if (image.own_boxes) std::ranges::sort(found, {}, &Scored::index);
      return found;
    });
    Limit(kept);
    if (image.own_boxes)
      std::ranges::sort(kept, {}, [](const Scored& item) { return std::pair(item.label, item.index); });
    for (const Scored& item : kept) Write(item, image.Outline(item), rows, indices);
  }

  Suppression suppression_{Attr("nms_threshold", 0.3F), Attr("nms_eta", 1.0F), pixel_};
};

// First merges each run of overlapping neighbours into their weighted mean, with the sum of their scores.
class LocalityAwareNms final : public MulticlassNms {
 public:
  explicit LocalityAwareNms(Binder& binder) : MulticlassNms(binder, 1, -1) {}

 private:
  void Detect(const Candidates& image, HostRows& rows, HostRows& indices) const override {
    OARLOCK_CHECK(!image.own_boxes, "Scores must have 3 axes");
    std::vector<std::vector<std::vector<double>>> merged(image.classes);
    const auto outline = [&](const Scored& item) { return std::span<const double>(merged[item.label][item.index]); };
    std::vector<Scored> kept = OfAllClasses(image, [&](int64_t label) {
      std::vector<Scored> runs;
      auto& shapes = merged[label];
      for (int64_t i = 0; i < image.count; ++i) {
        std::vector<double> next = image.Outline({0, image.Box(label, i)});
        const double score = image.scores[image.first * image.classes + label * image.count + i];
        if (i == 0 || !(suppression_.Overlap(next, shapes.back()) > suppression_.threshold)) {
          runs.push_back({score, std::ssize(shapes), label});
          shapes.push_back(std::move(next));
          continue;
        }
        runs.back().score += score;
        for (size_t k = 0; k < next.size(); ++k) {
          shapes.back()[k] += (next[k] - shapes.back()[k]) * score / runs.back().score;
        }
      }
      std::erase_if(runs, [&](const Scored& run) { return !(run.score > least_score_); });
      KeepBest(runs, most_of_class_);
      return suppression_.Apply(runs, outline);
    });
    Limit(kept);
    for (const Scored& item : kept) Write(item, outline(item), rows, indices);
  }
};

// Each better box lowers a score by their overlap, and less so the more it was itself overlapped.
class MatrixNms final : public Detections {
 public:
  explicit MatrixNms(Binder& binder) : Detections(binder, 0) {
    indices_ = Out("Index", kOptional);
    counts_ = Out("RoisNum", kOptional);
    lod_ = !Named(counts_);
  }

 private:
  void Detect(const Candidates& image, HostRows& rows, HostRows& indices) const override {
    OARLOCK_CHECK(!image.own_boxes && image.coordinates == 4, "Scores must have 3 axes, and boxes 4 coordinates");
    std::vector<Scored> kept = OfAllClasses(image, [&](int64_t label) {
      std::vector<Scored> ranked = image.Best(label, least_score_, most_of_class_);
      std::vector<HostBox> boxes;
      std::vector<double> greatest;
      for (Scored& item : ranked) {
        const HostBox box = image.Upright(item);
        double most = 0;
        double decay = gaussian_ ? 0 : 1;
        for (size_t j = 0; j < boxes.size(); ++j) {
          const double overlap = SuppressionOverlap(box, boxes[j], pixel_);
          if (overlap == 0) continue;
          most = std::max(most, overlap);
          decay = std::min(decay, gaussian_ ? (greatest[j] * greatest[j] - overlap * overlap) * sigma_
                                            : (1 - overlap) / (1 - greatest[j]));
        }
        item.score *= gaussian_ ? std::exp(decay) : decay;
        boxes.push_back(box);
        greatest.push_back(most);
      }
      std::erase_if(ranked, [&](const Scored& item) { return !(item.score > least_decayed_); });
      return ranked;
    });
    KeepBest(kept, most_);
    for (const Scored& item : kept) Write(item, image.Outline(item), rows, indices);
  }

  float least_decayed_ = Attr("post_threshold", 0.0F);
  bool gaussian_ = Attr("use_gaussian", false);
  float sigma_ = Attr("gaussian_sigma", 2.0F);
};

class RetinanetOutput final : public HostOp {
 public:
  using HostOp::HostOp;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(scores_.count == deltas_.count && anchors_.count == deltas_.count,
                  "BBoxes, Scores and Anchors must have as many levels");
    c.CheckShape(sizes_, {kUnknown, 3});
    c.CheckRank(scores_[0], 3);
    const int64_t images = c[sizes_].dims()[0];
    for (int level = 0; level < deltas_.count; ++level) {
      c.CheckShape(anchors_[level], {kUnknown, 4});
      const int64_t count = c[anchors_[level]].dims()[0];
      c.CheckShape(deltas_[level], {images, count, 4});
      c.CheckShape(scores_[level], {images, count, c[scores_[0]].dims()[2]});
    }
    HostRows rows(6);
    for (int64_t image = 0; !c.building() && image < images; ++image) {
      Detect(c, image, rows);
      rows.EndImage();
    }
    rows.Publish(c, out_, c[deltas_[0]].type());
  }

 private:
  void Detect(const Context& c, int64_t image, HostRows& rows) const {
    const HostReals sizes(c, sizes_);
    const double scale = sizes[3 * image + 2];
    std::vector<HostBox> boxes;
    std::map<int64_t, std::vector<Scored>> by_class;
    for (int level = 0; level < deltas_.count; ++level) {
      const int64_t count = c[scores_[level]].dims()[1];
      const int64_t classes = c[scores_[level]].dims()[2];
      // The coarsest level has no threshold.
      auto found = Above({c, scores_[level]}, image * count * classes, 1, count * classes,
                         level + 1 < deltas_.count ? least_score_ : 0);
      KeepBest(found, most_of_level_);
      const HostReals deltas(c, deltas_[level]);
      const HostReals anchors(c, anchors_[level]);
      for (const Scored& item : found) {
        const int64_t anchor = item.index / classes;
        const HostBox box =
            HostDeltas::At(deltas, 4 * (image * count + anchor)).From(HostBox::At(anchors, 4 * anchor), 1);
        by_class[item.index % classes].push_back({item.score, std::ssize(boxes), item.index % classes + 1});
        boxes.push_back(
            WithinOriginal(box.Scaled(1 / scale, 1 / scale), sizes[3 * image], sizes[3 * image + 1], scale));
      }
    }
    std::vector<Scored> kept;
    for (auto& [label, ranked] : by_class) {
      KeepBest(ranked);
      const auto found = suppression_.Apply(ranked, [&](const Scored& item) { return boxes[item.index]; });
      kept.insert(kept.end(), found.begin(), found.end());
    }
    KeepBest(kept, most_);
    for (const Scored& item : kept) {
      const HostBox& box = boxes[item.index];
      rows.Add({static_cast<double>(item.label), item.score, box.left, box.top, box.right, box.bottom});
    }
  }

  Input deltas_ = In("BBoxes", kReals, kMany);
  Input scores_ = In("Scores", kReals, kMany);
  Input anchors_ = In("Anchors", kReals, kMany);
  Input sizes_ = In("ImInfo", kReals);
  Output out_ = Out("Out");
  float least_score_ = Required<float>("score_threshold");
  int most_of_level_ = Required<int>("nms_top_k");
  int most_ = Required<int>("keep_top_k");
  Suppression suppression_{Required<float>("nms_threshold"), Attr("nms_eta", 1.0F), 1};
};

class PlainNms final : public HostOp {
 public:
  using HostOp::HostOp;

  void Infer(Context& c) const override {
    c.CheckShape(boxes_, {kUnknown, 4});
    HostRows rows;
    if (!c.building()) {
      const HostReals boxes(c, boxes_);
      std::vector<Scored> ranked;
      for (int64_t i = 0; i < c[boxes_].dims()[0]; ++i) ranked.push_back({0, i});
      const auto box = [&](const Scored& item) { return HostBox::At(boxes, 4 * item.index); };
      for (const Scored& item : suppression_.Apply(ranked, box)) rows.Add(item.index);
    }
    rows.Publish(c, out_, DType::INT64, false);
  }

 private:
  Input boxes_ = In("Boxes", kReals);
  Output out_ = Out("KeepBoxesIdxs");
  Suppression suppression_{Attr("iou_threshold", 1.0F), 1, 0};
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<MulticlassNms>("multiclass_nms", "Each class's boxes that no better one overlaps; [[-1]] for none.", 1);
  Register<MulticlassNms>("multiclass_nms2", "multiclass_nms with each box's index, and no marker.", 2);
  Register<MulticlassNms>("multiclass_nms3", "multiclass_nms2 with counts in place of LoD.", 3);
  Register<LocalityAwareNms>("locality_aware_nms", "multiclass_nms after merging runs of overlapping boxes.");
  Register<MatrixNms>("matrix_nms", "Lowers the scores of overlapped boxes, and keeps the best.");
  Register<RetinanetOutput>("retinanet_detection_output", "Decodes each level's best boxes, and suppresses overlaps.");
  Register<PlainNms>("nms", "The indices of the boxes that no earlier kept one overlaps.");
}

}  // namespace oarlock
