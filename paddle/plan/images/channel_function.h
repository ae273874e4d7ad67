// Recognises the formulas of one image that fold into the layer before them.
#pragma once

#include <optional>
#include <valarray>

#include "paddle/device/cpu/images/layers.h"

namespace oarlock {

// activation(scale x + shift), with a scale and a shift for each channel.
struct ChannelFunction {
  std::valarray<float> scale, shift;
  cpu::Activation activation;
};

// Exactly one of the operands is an image, and that is x.
std::optional<ChannelFunction> AsChannelFunction(const Term& formula,
                                                 const std::vector<cpu::ImageLayer::Operand>& operands,
                                                 int64_t channels);

// One activation that does what `first` and then the function do, if there is one.
std::optional<cpu::Activation> Composed(const cpu::Activation& first, const ChannelFunction& function);

}  // namespace oarlock
