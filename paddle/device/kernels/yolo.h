// The head of YOLOv3. For each anchor it has planes of x, y, width, height, objectness and each class's score. The
// kernels' indices are (image, anchor, cell).
#pragma once

#include "paddle/device/kernels/box.h"

namespace oarlock {

template <typename T>
struct YoloHead {
  static OARLOCK_PORTABLE T Logistic(T x) { return 1 / (1 + std::exp(-x)); }

  constexpr int64_t cells() const { return rows * columns; }
  constexpr int64_t Row(int64_t cell) const { return cell / columns; }
  // Where the cell's x is; its other values follow a plane apart.
  constexpr int64_t First(int64_t image, int64_t anchor, int64_t cell) const {
    return ((image * anchors + anchor) * (5 + classes) + (image + 1) * leading) * cells() + cell;
  }

  // As fractions of the image.
  OARLOCK_PORTABLE Box<T> Predicted(const T* x, int64_t anchor, int64_t cell) const {
    const T shift = (1 - spread) / 2;
    return Box<T>::Around((cell % columns + Logistic(x[0]) * spread + shift) / columns,
                          (Row(cell) + Logistic(x[cells()]) * spread + shift) / rows,
                          std::exp(x[2 * cells()]) * sizes[2 * anchor] / (columns * stride),
                          std::exp(x[3 * cells()]) * sizes[2 * anchor + 1] / (rows * stride));
  }

  const T* input;
  const int64_t* sizes;  // The width and height of each anchor, in pixels.
  int64_t anchors, classes, rows, columns;
  int64_t leading;  // Planes before those of an image's first anchor.
  int64_t stride;   // Pixels to a cell.
  T spread;         // How many cells a centre ranges over.
};

// Leaves alone the results of the cells below the threshold.
template <typename T>
struct YoloDecoding : YoloHead<T> {
  OARLOCK_PORTABLE void operator()(int64_t image, int64_t anchor, int64_t cell) const {
    const int64_t plane = this->cells();
    const T* x = this->input + this->First(image, anchor, cell);
    T confidence = this->Logistic(x[4 * plane]);
    if (this->leading > 0) {
      const T overlap = this->Logistic(this->input[this->First(image, 0, cell) + (anchor - this->leading) * plane]);
      confidence = std::pow(confidence, 1 - overlap_share) * std::pow(overlap, overlap_share);
    }
    if (confidence < threshold) return;
    const T height = image_sizes[2 * image];
    const T width = image_sizes[2 * image + 1];
    Box<T> box = this->Predicted(x, anchor, cell).Scaled(width, height);
    if (clip) box = box.Common({0, 0, width - 1, height - 1});
    const int64_t row = (image * this->anchors + anchor) * plane + cell;
    box.Store(boxes + 4 * row);
    for (int64_t i = 0; i < this->classes; ++i) {
      scores[row * this->classes + i] = confidence * this->Logistic(x[(5 + i) * plane]);
    }
  }

  const int32_t* image_sizes;
  T *boxes, *scores;
  T threshold, overlap_share;
  bool clip;
};

// Each cell's loss; or with `upstream`, its gradient added to `output`.
template <typename T>
struct YoloLoss : YoloHead<T> {
  static constexpr int64_t kElsewhere = -1;
  static constexpr int64_t kPadding = -2;

  OARLOCK_PORTABLE void operator()(int64_t image, int64_t anchor, int64_t cell) const {
    const int64_t plane = this->cells();
    const int64_t first = this->First(image, anchor, cell);
    const T* x = this->input + first;
    T loss = 0;
    const auto logistic = [&](int64_t i, T target, T weight) {
      const T z = x[i * plane];
      if (upstream == nullptr) loss += weight * (std::max<T>(z, 0) - z * target + std::log1p(std::exp(-std::abs(z))));
      if (upstream != nullptr) output[first + i * plane] += upstream[image] * weight * (this->Logistic(z) - target);
    };
    const auto distance = [&](int64_t i, T target, T weight) {
      loss += weight * std::abs(x[i * plane] - target);
      if (upstream != nullptr)
        output[first + i * plane] += upstream[image] * (x[i * plane] > target ? weight : -weight);
    };
    const Box<T> predicted = this->Predicted(x, anchor, cell);
    bool matched = false;
    T objectness = 0;  // Negative for a cell that is left out.
    for (int64_t i = image * count; i < (image + 1) * count; ++i) {
      if (owners[i] == kPadding) continue;
      const T* truth = truths + 4 * i;
      const auto box = Box<T>::Around(truth[0], truth[1], truth[2], truth[3]);
      if (!matched && predicted.Overlap(box, 0) > ignored_overlap) objectness = -1;
      if (owners[i] != anchor * plane + cell) continue;
      matched = true;
      objectness = scores != nullptr ? scores[i] : 1;
      const T weight = (2 - truth[2] * truth[3]) * objectness;
      logistic(0, truth[0] * this->columns - cell % this->columns, weight);
      logistic(1, truth[1] * this->rows - this->Row(cell), weight);
      distance(2, std::log(truth[2] * (this->columns * this->stride) / this->sizes[2 * anchor]), weight);
      distance(3, std::log(truth[3] * (this->rows * this->stride) / this->sizes[2 * anchor + 1]), weight);
      for (int64_t k = 0; k < this->classes; ++k)
        logistic(5 + k, k == labels[i] ? 1 - smoothing : smoothing, objectness);
    }
    if (objectness > T{-0.5}) objectness > T{1e-5} ? logistic(4, 1, objectness) : logistic(4, 0, 1);
    if (upstream == nullptr) output[(image * this->anchors + anchor) * plane + cell] = loss;
  }

  int64_t count;  // Of each image's true boxes, which are a centre and a size.
  const T* truths;
  const T* scores;  // May be null.
  const int64_t* labels;
  const int64_t* owners;  // Which anchor's cell is to predict each.
  T ignored_overlap, smoothing;
  const T* upstream;
  T* output;
};

}  // namespace oarlock
