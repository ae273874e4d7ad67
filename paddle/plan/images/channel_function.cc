#include "paddle/plan/images/channel_function.h"

#include <algorithm>

namespace oarlock {
namespace {

using cpu::Activation;
using Numbers = std::valarray<float>;

bool IsUniform(const ChannelFunction& f) {
  const auto uniform = [](const Numbers& all) {
    return std::all_of(begin(all), end(all), [&](float number) { return number == all[0]; });
  };
  return uniform(f.scale) && uniform(f.shift);
}

class Recognizer {
 public:
  Recognizer(const std::vector<cpu::ImageLayer::Operand>& operands, int64_t channels)
      : operands_(operands), channels_(channels) {}

  std::optional<ChannelFunction> Recognize(const Term& term) const {
    std::optional<Activation> activation = Gated(term);
    if (!activation) activation = Leaky(term);
    if (activation) return ChannelFunction{All(1), All(0), *activation};
    return Clamped(term);
  }

 private:
  // A constant has no scale.
  struct Line {
    bool varies() const { return scale.size() > 0; }
    Numbers scale, shift;
  };

  Numbers All(float number) const { return Numbers(number, channels_); }  // NOLINT(modernize-return-braced-init-list)
  bool IsX(const Term& term) const { return term.code() == Code::kInput && operands_[term.input()].numbers.empty(); }

  // The one number that the term is for all channels.
  std::optional<float> Scalar(const Term& term) const {
    if (term.code() == Code::kConstant) return static_cast<float>(term.constant());
    if (term.code() != Code::kInput || operands_[term.input()].numbers.size() != 1) return {};
    return operands_[term.input()].numbers[0];
  }

  std::optional<Line> LineOf(const Term& term) const {
    if (IsX(term)) return Line{All(1), All(0)};
    if (const std::optional<float> number = Scalar(term)) return Line{{}, All(*number)};
    if (term.code() == Code::kInput) return Line{{}, Numbers(operands_[term.input()].numbers.data(), channels_)};
    const Code code = term.code();
    if (code != Code::kSqrt && (code < Code::kAdd || code > Code::kDivide)) return {};
    std::optional<Line> a = LineOf(term.operands()[0]);
    if (!a || (code == Code::kSqrt && a->varies())) return {};
    if (code == Code::kSqrt) return Line{{}, std::sqrt(a->shift)};
    std::optional<Line> b = LineOf(term.operands()[1]);
    if (!b || (b->varies() && (a->varies() || code == Code::kDivide))) return {};
    if (code == Code::kSubtract) *b = {-b->scale, -b->shift};
    if (code == Code::kDivide) b->shift = 1.F / b->shift;
    if (b->varies()) std::swap(*a, *b);
    if (code == Code::kAdd || code == Code::kSubtract) {
      a->shift += b->shift;
      return a;
    }
    // An infinite factor would turn a shift of 0, and the zeros of a filter, into NaN.
    if (!std::all_of(begin(b->shift), end(b->shift), [](float factor) { return std::isfinite(factor); })) return {};
    if (a->varies()) a->scale *= b->shift;
    a->shift *= b->shift;
    return a;
  }

  // min(max(line, low), high), where either limit may be missing.
  std::optional<ChannelFunction> Clamped(Term term) const {
    Activation clamp;
    for (const auto& [code, limit] : {std::pair{Code::kMin, &clamp.high}, std::pair{Code::kMax, &clamp.low}}) {
      const std::optional<float> number = term.code() == code ? Scalar(term.operands()[1]) : std::nullopt;
      if (!number) continue;
      *limit = *number;
      clamp.kind = Activation::kClamp;
      term = Term(term.operands()[0]);
    }
    std::optional<Line> line = LineOf(term);
    if (!line || !line->varies() || !(clamp.low <= clamp.high)) return {};
    return ChannelFunction{std::move(line->scale), std::move(line->shift), clamp};
  }

  // x * clamped(x) * factor.
  std::optional<Activation> Gated(const Term& term) const {
    if (term.code() != Code::kMultiply) return {};
    const float factor = Scalar(term.operands()[1]).value_or(0);
    const Term& product = term.operands()[0];
    if (!(factor > 0) || product.code() != Code::kMultiply || !IsX(product.operands()[0])) return {};
    const std::optional<ChannelFunction> gate = Clamped(product.operands()[1]);
    if (!gate || !IsUniform(*gate)) return {};
    return Activation{Activation::kGated, gate->activation.low * factor, gate->activation.high * factor,
                      gate->scale[0] * factor, gate->shift[0] * factor};
  }

  // x > 0 ? x : x * leak. Its gate is so steep that it goes from the leak to 1 at once.
  std::optional<Activation> Leaky(const Term& term) const {
    if (term.code() != Code::kSelect) return {};
    const Term &test = term.operands()[0], &negative = term.operands()[2];
    if (test.code() != Code::kLess || Scalar(test.operands()[0]) != 0.F || !IsX(test.operands()[1])) return {};
    if (!IsX(term.operands()[1]) || negative.code() != Code::kMultiply || !IsX(negative.operands()[0])) return {};
    const std::optional<float> leak = Scalar(negative.operands()[1]);
    if (!leak || !(*leak <= 1)) return {};
    return Activation{Activation::kGated, *leak, 1, std::numeric_limits<float>::max(), 0};
  }

  const std::vector<cpu::ImageLayer::Operand>& operands_;
  size_t channels_;
};

}  // namespace

std::optional<ChannelFunction> AsChannelFunction(const Term& formula,
                                                 const std::vector<cpu::ImageLayer::Operand>& operands,
                                                 int64_t channels) {
  return Recognizer(operands, channels).Recognize(formula);
}

std::optional<Activation> Composed(const Activation& first, const ChannelFunction& function) {
  if (first.kind != Activation::kGated || function.activation.kind != Activation::kNone || !IsUniform(function))
    return {};
  const float factor = function.scale[0];
  if (!std::isnormal(first.slope * factor)) return {};
  const auto [low, high] = std::minmax({first.low * factor, first.high * factor});
  return Activation{Activation::kGated,
                    low,
                    high,
                    first.slope * factor,
                    first.offset * factor,
                    first.shift * factor + function.shift[0]};
}

}  // namespace oarlock
