// What convolutions and pools share: tensors of images, and the attributes that place a window on them.
#pragma once

#include "paddle/device/window.h"
#include "paddle/ops/ops.h"

namespace oarlock {

// Declares a layout attribute, and tells whether it puts the channels after the spatial axes.
bool ChannelsLast(Op& op, const char* attr, const char* fallback);

// Declares a list with one positive size for each spatial axis, 1 by default.
std::vector<int> Steps(Op& op, const char* attr, int axes);

// The attributes `strides`, `paddings` and `padding_algorithm`.
class Sliding {
 public:
  struct Padding {
    int64_t before, after;
  };

  Sliding(Op& op, int axes);

  int64_t stride(int axis) const { return strides_[axis]; }
  // With SAME, Paddle also drops the dilation.
  bool same() const { return algorithm_ == kSame; }
  Padding PaddingOf(int axis, int64_t size, int64_t taps) const;
  // The window on an axis of that size; its places are kUnknown if the size or the taps are. With `ceil`, a last window
  // may reach past the padding.
  Window Over(int axis, int64_t size, int64_t taps, int64_t dilation, bool ceil = false) const;

 private:
  enum Algorithm : uint8_t { kExplicit, kSame, kValid };

  std::vector<int> strides_;
  std::vector<int> paddings_;
  int algorithm_;
};

}  // namespace oarlock
