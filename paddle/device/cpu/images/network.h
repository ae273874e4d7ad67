#pragma once

#include "paddle/core/arena.h"
#include "paddle/device/cpu/images/schedule.h"

namespace oarlock::cpu {

// Layers, ready to run on a batch of one size. Making one is cheap once their filters have been packed.
class ImageNetwork {
 public:
  ImageNetwork(const ImageLayers& description, int64_t batch, int threads);
  ImageNetwork(const ImageNetwork&) = delete;
  ImageNetwork& operator=(const ImageNetwork&) = delete;

  int threads() const { return threads_; }
  // `tensors` are the elements of the planar images.
  void Run(std::span<float* const> tensors, Arena& arena) const;

 private:
  ImageShapes images_;
  std::vector<KernelPointer> layers_;
  int64_t batch_;
  int threads_;
  int64_t at_once_;  // The images that go through the layers together.
  // The first images are dealt out to the threads, which then never meet. All threads share the work on the others.
  int64_t dealt_ = 0;
  std::optional<Schedule> alone_, together_;
};

}  // namespace oarlock::cpu
