#pragma once

#include <array>

#include "paddle/device/window.h"
#include "paddle/program/context.h"

namespace oarlock {

// A second base for an op that may be a layer of a network over [batch, channels, height, width] images. Its first
// input is such an image, and so is its only output.
class ImageOp {
 public:
  struct Form {
    enum Kind : uint8_t {
      kNone,         // Not with these attributes.
      kConvolution,  // The other inputs are the filter and, optionally, a bias.
      kTransposed,   // Likewise.
      kMax,          // These three are as in Pooling.
      kMeanInside,
      kMeanOfTaps,
      kNearest,  // Each pixel is a copy of one of the input's. The other inputs only give the size.
      kJoin,     // The channels of all the inputs, in order.
      kFormula,  // Of the inputs, of which the others have one number for each channel, or one for all.
    };

    Kind kind = kNone;
    int groups = 1;
    const Expression* formula = nullptr;
  };

  virtual ~ImageOp() = default;
  virtual Form ImageForm() const = 0;

  // Infer has run for these two. Axis 0 is the height, and 1 the width.
  virtual Window ImageWindow(const Context& /*c*/, int /*axis*/) const { return {}; }
  // For kNearest: the place in the input that each place copies.
  virtual std::vector<int32_t> NearestPlaces(const Context& /*c*/, int /*axis*/) const { return {}; }
};

}  // namespace oarlock
