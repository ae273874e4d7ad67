// The product of pixels and packed filters, on one thread: the inner loop of every convolution but the depthwise one.
#pragma once

#include <functional>

#include "paddle/device/cpu/images/tiles.h"

namespace oarlock::cpu {

// A [depth, columns] matrix in the order in which products read it: stretches of depth, each cut into panels of a few
// vectors' width. So a product can fetch the weights that come next from memory while it works on these.
class FilterLayout {
 public:
  FilterLayout(int64_t depth, int64_t columns);

  int64_t depth() const { return depth_; }
  int64_t size() const { return RoundUp(depth_ * pitch_, kSlack); }
  int64_t panels() const { return std::ssize(starts_) - 1; }
  Range Columns(Range panels) const { return {starts_[panels.begin], starts_[panels.end]}; }
  // Whether that many threads get nearly equal columns from equal numbers of panels.
  bool DividesEvenly(int parts) const;

  // Element (k, column) is from[offsets[k] + column * column_stride] * scale[column].
  void Pack(const float* from, const int64_t* offsets, int64_t column_stride, const float* scale, float* to) const;
  void Multiply(const float* packed, const PixelProduct& product, Range panels) const;

 private:
  int64_t depth_, columns_, pitch_, stretch_;
  std::vector<int64_t> starts_;  // Of each panel, and then the pitch.
};

// The `size` floats that pack(to) makes of a layer's filter and scale. They are kept with the filter's storage for as
// long as it stays the same, so networks for other sizes and threads share them. `form` tells packings apart.
Memo PackedFilter(const ImageLayer& layer, std::initializer_list<int64_t> form, int64_t size,
                  const std::function<void(const float* filter, float* to)>& pack);

inline const float* FloatsOf(const Memo& memo) { return static_cast<const float*>(memo->bytes->data()); }

}  // namespace oarlock::cpu
