#include "paddle/ops/common/windows.h"

namespace oarlock {

bool ChannelsLast(Op& op, const char* attr, const char* fallback) {
  return op.Choice(attr, fallback, {"NHWC", "NDHWC", "NCHW", "NCDHW", "AnyLayout"}) < 2;
}

std::vector<int> Steps(Op& op, const char* attr, int axes) {
  std::vector<int> steps = op.Attr(attr, std::vector<int>(axes, 1));
  OARLOCK_CHECK(std::ssize(steps) == axes, attr, " must have ", axes, " elements, not ", steps.size());
  for (const int step : steps) OARLOCK_CHECK(step > 0, attr, " must be positive, not ", step);
  return steps;
}

Sliding::Sliding(Op& op, int axes)
    : strides_(Steps(op, "strides", axes)),
      paddings_(op.Attr("paddings", std::vector<int>(axes, 0))),
      algorithm_(op.Choice("padding_algorithm", "EXPLICIT", {"EXPLICIT", "SAME", "VALID"})) {
  const int64_t count = std::ssize(paddings_);
  OARLOCK_CHECK(count == axes || count == 2 * axes, "paddings must have ", axes, " or ", 2 * axes, " elements, not ",
                count);
  for (const int padding : paddings_) OARLOCK_CHECK(padding >= 0, "paddings cannot be negative, as ", padding, " is");
}

Sliding::Padding Sliding::PaddingOf(int axis, int64_t size, int64_t taps) const {
  if (algorithm_ == kValid) return {0, 0};
  if (algorithm_ == kSame) {
    const int64_t total = std::max<int64_t>((size - 1) / stride(axis) * stride(axis) + taps - size, 0);
    return {total / 2, total - total / 2};
  }
  if (paddings_.size() == strides_.size()) return {paddings_[axis], paddings_[axis]};
  return {paddings_[2 * axis], paddings_[2 * axis + 1]};
}

Window Sliding::Over(int axis, int64_t size, int64_t taps, int64_t dilation, bool ceil) const {
  Window window{size, kUnknown, taps, stride(axis), same() ? 1 : dilation};
  if (size < 0 || taps < 0) return window;
  OARLOCK_CHECK(taps > 0, "the window is empty on spatial axis ", axis);
  const auto [before, after] = PaddingOf(axis, size, taps);
  const int64_t span = (taps - 1) * window.dilation + 1;
  window.padding = before;
  // This rounds towards zero, as Paddle does, so a window that overhangs by less than a stride still has one place.
  window.places = (size + before + after - span + (ceil ? window.stride - 1 : 0)) / window.stride + 1;
  OARLOCK_CHECK(window.places > 0, "a window of ", span, " does not fit spatial axis ", axis, ", which has ",
                size + before + after, " elements with its padding");
  return window;
}

}  // namespace oarlock
