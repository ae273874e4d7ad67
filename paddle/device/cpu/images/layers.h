// A network of layers over float32 images, as data. ImageNetwork runs it.
#pragma once

#include <array>
#include <limits>
#include <vector>

#include "paddle/device/primitives.h"
#include "paddle/device/window.h"

namespace oarlock::cpu {

constexpr int kNoImage = -1;

// A function that kernels apply to their sums while those are in registers.
struct Activation {
  enum Kind : uint8_t {
    kNone,
    kClamp,  // x limited to [low, high].
    kGated,  // x times (slope x + offset) limited to [low, high], plus shift.
  };

  Kind kind = kNone;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  float slope = 1;
  float offset = 0;
  float shift = 0;
};

// One image of a batch. The network keeps its own images pixel by pixel, and the caller's are channel by channel.
struct ImageShape {
  bool planar() const { return tensor >= 0; }

  int64_t channels, height, width;
  int tensor = -1;  // Which of the caller's tensors it is.
};

// An image seen at another size: the row and the column that each one repeats. Neither list ever decreases.
struct Resampled {
  int image = kNoImage;
  std::vector<int32_t> rows, columns;
};

// activation(bias + the sum of source * gate * scale), with a bias and scales for each channel.
struct Blend {
  struct Addend {
    Resampled source;
    Resampled gate;  // Optional.
    std::vector<float> scale;
  };

  std::vector<Addend> addends;
  std::vector<float> bias;
  Activation activation;
};

struct ImageLayer {
  enum Kind : uint8_t {
    kRelayout,     // From a planar image, or to one. No other layer writes one, and only kConvolution reads one.
    kConvolution,  // activation(scale * (input * filter) + bias + residual). Each group has a multiple of 8 filters.
    kTransposed,   // Likewise, with one group and no residual. Its windows slide over the output.
    kDepthwise,    // Likewise, with one filter for each channel and no residual.
    kMax,          // These three are as in Pooling.
    kMeanInside,
    kMeanOfTaps,
    kBlends,   // Each gives the next few channels.
    kFormula,  // Of `operands`.
  };

  // An image of the output's shape, or else one number for each channel or for all.
  struct Operand {
    int image = kNoImage;
    std::vector<float> numbers;
  };

  Kind kind;
  int output;
  int input = kNoImage;
  std::array<Window, 2> axes;
  int64_t groups = 1;
  const Tensor* filter = nullptr;  // Its storage has a version. It is read only while a network is being made.
  std::vector<float> scale, bias;
  int residual = kNoImage;
  Activation activation;
  std::vector<Blend> blends;
  const Expression* formula = nullptr;
  std::vector<Operand> operands;
};

// Each layer writes one image, which only later layers read. No image is empty.
struct ImageLayers {
  std::vector<ImageShape> images;
  std::vector<ImageLayer> layers;
};

}  // namespace oarlock::cpu
