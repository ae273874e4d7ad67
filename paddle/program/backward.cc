#include "paddle/program/backward.h"

#include "paddle/device/formula.h"
#include "paddle/program/registry.h"

namespace oarlock {
namespace {

constexpr std::string_view kGradSuffix = "@GRAD";

// The operands of that slot.
template <typename Side>
Side Find(const std::vector<Operand>& operands, std::string_view slot) {
  Side found;
  for (int i = 0; i < std::ssize(operands); ++i) {
    if (operands[i].slot == slot && found.count++ == 0) found.first = i;
  }
  return found;
}

std::string_view WithoutSuffix(std::string_view slot) { return slot.substr(0, slot.find(kGradSuffix)); }

}  // namespace

void Op::Gradient(Backward& b) const { b.Delegate(); }

Refs Backward::All(Input input) {
  Refs refs;
  for (int i = 0; i < input.count; ++i) refs.push_back((*this)[input[i]]);
  return refs;
}

void Backward::Delegate() {
  const OpInfo* info = FindOp(op().type() + "_grad");
  if (info == nullptr) {
    Fail({"it has no gradient; set stop_gradient on its result to train without one"}, ErrorCode::kUnimplemented);
  }
  Arguments arguments;
  for (const Schema::Slot& slot : info->schema().inputs) {
    Refs refs = All(Find<Input>(op().inputs(), slot.name));
    const auto output = Find<Output>(op().outputs(), WithoutSuffix(slot.name));
    const bool gradient = slot.name.ends_with(kGradSuffix);
    for (int i = 0; i < output.count; ++i) {
      if (!gradient) refs.push_back((*this)[output[i]]);
      if (gradient && (slot.arity != kOptional || Has(output[i]))) refs.push_back(Grad(output[i]));
    }
    arguments.emplace_back(slot.name, std::move(refs));
  }
  Results results;
  std::vector<Input> inputs;
  for (const Schema::Slot& slot : info->schema().outputs) {
    const auto input = Find<Input>(op().inputs(), WithoutSuffix(slot.name));
    if (!input || (slot.arity == kOptional && !Wants(input))) continue;
    results.emplace_back(slot.name, input.count);
    for (int i = 0; i < input.count; ++i) inputs.push_back(input[i]);
  }
  if (inputs.empty()) return;
  const Refs gradients = Emit(info->type, arguments, attrs(), results);
  for (size_t i = 0; i < inputs.size(); ++i) Set(inputs[i], gradients[i]);
}

Ref Backward::Formula(const Term& formula, const Refs& operands, const std::vector<int>& axes) {
  if (formula.code() == Code::kInput) return operands[formula.input()];
  std::map<int, Term> renumbered;
  ReplaceInputs(formula, [&](int input) { return renumbered.emplace(input, 0).first->second; });
  Refs used;
  std::vector<int> used_axes;
  // The last comes first: by custom it is a gradient, which has the result's type and LoD.
  for (auto entry = renumbered.rbegin(); entry != renumbered.rend(); ++entry) {
    entry->second = Term::Input(static_cast<int>(used.size()));
    used.push_back(operands[entry->first]);
    used_axes.push_back(axes.empty() ? 0 : axes[entry->first]);
  }
  const Term compact = ReplaceInputs(formula, [&](int input) { return renumbered.at(input); });
  return Call("formula", {{"X", used}}, {{"steps", ToSteps(compact)}, {"axes", used_axes}});
}

Ref Backward::SumTo(Ref gradient, Ref like, int axis) {
  return Call("sum_to", {{"X", gradient}, {"Like", like}}, {{"axis", axis}});
}

}  // namespace oarlock
