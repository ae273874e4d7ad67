// Cuts a network into stages. A stage takes a band of rows through all its layers before it starts on the next band, so
// only its last image is ever whole, and the others are rings of a few rows that stay in cache.
#pragma once

#include "paddle/device/cpu/images/kernel.h"

namespace oarlock::cpu {

class Schedule {
 public:
  // For `batch` images at a time, on that many threads at most. The arguments must outlive it.
  Schedule(const ImageShapes& images, const std::vector<KernelPointer>& layers, int64_t batch, int threads);

  int64_t workspace_size() const { return workspace_size_; }  // In floats.
  int64_t cycles() const { return cycles_; }

  // For images [first, first + count) of the tensors, where `count` is at most the batch.
  void Run(std::span<float* const> tensors, int64_t first, int64_t count, float* workspace) const;

 private:
  struct Stage {
    int first, last;  // Layers.
    int threads = 1;  // Each has its own rings, and works out again the rows that it shares with its neighbours.
    int64_t band = 0;
    int64_t cycles = 0;
  };

  // The rows of each layer of the stage that those of its last one depend on.
  void Needs(const Stage& stage, Range rows, Range* needs) const;
  Range RowsOf(const Stage& stage, int64_t count, Share share) const;
  int64_t RowSize(int layer) const { return layers_[layer]->shape.width * layers_[layer]->pitch; }
  bool Estimate(Stage& stage) const;
  void ChooseStages();
  void PlaceImages();
  void Stream(const Stage& stage, std::vector<Rows> images, Range rows) const;

  const ImageShapes& images_;
  const std::vector<KernelPointer>& layers_;
  int64_t batch_;
  int threads_;
  std::vector<int> makers_, last_readers_;  // The layer, for each image.
  std::vector<Stage> stages_;
  std::vector<int64_t> offsets_;  // Of each stage's last image in the workspace.
  int64_t workspace_size_ = 0;
  int64_t cycles_ = 0;
};

}  // namespace oarlock::cpu
