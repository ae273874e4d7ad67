#include "paddle/plan/inspect.h"

#include <glog/logging.h>

#include "paddle/core/convert.h"
#include "paddle/core/flags.h"
#include "paddle/plan/profile.h"

namespace oarlock {
namespace {

constexpr int kTraceLevel = 3;

template <typename Side>
std::string Describe(const std::vector<Operand>& operands, const Context& c) {
  std::string text;
  for (int i = 0; i < std::ssize(operands); ++i) {
    const Operand& operand = operands[i];
    if (operand.updates >= 0 || operand.variable.empty()) continue;
    text += Join({text.empty() ? "" : "; ", operand.slot, " = ", operand.variable, ", ", c.Var(Side{i, 1})});
  }
  return text;
}

void CheckFinite(const std::string& name, const Tensor& tensor) {
  if (!Contains(kFloats, tensor.type())) return;
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    const auto value = ElementAs<double>(tensor, i);
    OARLOCK_CHECK(std::isfinite(value), "the output ", name, " holds ", std::isnan(value) ? "NaN" : "Inf",
                  " at element ", i);
  }
}

}  // namespace

bool InspectionIsOn() { return VLOG_IS_ON(kTraceLevel) || CheckNanInf() || ProfilingIsOn(); }

void Inspect(const Op& op, const Context& c, std::chrono::steady_clock::time_point start) {
  c.device().Advance(Device::kEnded);
  if (ProfilingIsOn())
    RecordCall(op.type(), op.origin().empty() && !op.outputs().empty() ? op.outputs()[0].variable : op.origin(), start);
  VLOG(kTraceLevel) << op.type() << "(" << Describe<Input>(op.inputs(), c) << ") -> ("
                    << Describe<Output>(op.outputs(), c) << ")";
  for (int i = 0; CheckNanInf() && i < std::ssize(op.outputs()); ++i) {
    const Variable& output = c.Var(Output{i, 1});
    if (!output.IsType<Tensor>() || !output.Get<Tensor>().IsInitialized()) continue;
    CheckFinite(op.outputs()[i].variable, c.device().OnHost(output.Get<Tensor>()));
  }
}

}  // namespace oarlock
