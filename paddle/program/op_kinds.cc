#include "paddle/program/op_kinds.h"

#include "paddle/core/small_list.h"
#include "paddle/device/formula.h"
#include "paddle/program/backward.h"

namespace oarlock {

void Elementwise::Compute(Context& c) const {
  Tensor* output = &c[Output{0, 1}];
  const size_t count = inputs().size();
  const SmallList<Map::Input, 8> operands(count);
  for (int i = 0; i < static_cast<int>(count); ++i) {
    const Tensor& input = c[Input{i, 1}];
    operands[i] = {&input, input.dims() == output->dims() ? 0 : AxisOf(c, i)};
  }
  c.device().Run(Map{&expression_, c[Input{0, 1}].type(), operands, {&output, 1}});
}

void Elementwise::Gradient(Backward& b) const {
  const int count = static_cast<int>(inputs().size());
  const Output output{0, 1};
  const Term& formula = expression_.formulas()[0];
  Refs operands = b.All(Input{0, count});
  operands.insert(operands.end(), {b[output], b.Grad(output)});
  std::vector<int> axes(operands.size());
  for (int i = 0; i < count; ++i) axes[i] = BroadcastAxis(b.shapes(), i);
  for (int i = 0; i < count; ++i) {
    const Input input{i, 1};
    if (!b.Wants(input)) continue;
    // In terms of the output where it can be, so that the input need not be kept.
    const Term slope = Replace(Derivative(formula, i, Term::Input(count + 1)), formula, Term::Input(count));
    const Ref gradient = slope.code() == Code::kConstant ? b.Zeros(b[output]) : b.Formula(slope, operands, axes);
    const Ref summed = MayRepeat(i) ? b.SumTo(gradient, b[input], axes[i]) : gradient;
    b.Set(input, b.Cast(summed, b.shapes()[input].type()));
  }
}

Work Product::Estimate(Context& c) const {
  const Gemm gemm = Describe(c, c[Output{0, 1}]);
  return {gemm.batch * gemm.m * gemm.k * gemm.n / 32, std::max(gemm.batch * gemm.m / 6, gemm.n / 64)};
}

}  // namespace oarlock
