// What the families of losses share.
#pragma once

#include "paddle/ops/reductions/reduce.h"

namespace oarlock {

// -log(sigmoid(x)) if `truth` is 1 and -log(1 - sigmoid(x)) if it is 0, without overflow.
inline Term LogisticLoss(const Term& x, const Term& truth) { return Max(x, 0) - x * truth + Log1p(Exp(-Abs(x))); }

// Reduces an expression of `inputs`, of which the first has the full shape, over those axes.
inline void ReduceExpression(const Context& c, const Expression& expression, std::initializer_list<Map::Input> inputs,
                             AxisSet axes, Tensor& output, Reduction::Kind kind = Reduction::kSum) {
  Temporary terms(c, output.type(), inputs.begin()->tensor->dims());
  c.Apply(expression, inputs, {&terms});
  ReduceAxes(c, kind, terms, axes, output);
}

// Emits a sum along one axis, which stays as 1.
inline Ref SumAlong(Backward& b, Ref value, int axis) {
  return b.Call("reduce_sum", {{"X", value}}, {{"dim", std::vector{axis}}, {"keep_dim", true}});
}

// Emits a view of all the elements as [count, 1].
inline Ref Column(Backward& b, Ref value) { return b.Call("reshape", {{"X", value}}, {{"shape", std::vector{-1, 1}}}); }

// Throws unless the labels, read on the host, are all in [0, classes).
inline void CheckLabels(const std::vector<int64_t>& labels, int64_t classes, const char* noun = "label") {
  for (size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0 && labels[i] < classes) continue;
    Fail({noun, " ", labels[i], " at position ", i, " is outside the range [0, ", classes, ")"},
         ErrorCode::kOutOfRange);
  }
}

}  // namespace oarlock
