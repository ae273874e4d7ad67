#include "paddle/device/expression.h"

#include <algorithm>
#include <map>

#include "paddle/core/error.h"

namespace oarlock {

struct Term::Node {
  Code code;
  std::vector<Term> operands;
  int input = 0;
  double constant = 0;
};

Term::Term(double constant) : Term(Code::kConstant, {}) { node_->constant = constant; }

Term::Term(Code code, std::vector<Term> operands) : node_(std::make_shared<Node>(Node{code, std::move(operands)})) {}

Term Term::Input(int index) {
  Term term(Code::kInput, {});
  term.node_->input = index;
  return term;
}

Code Term::code() const { return node_->code; }
const std::vector<Term>& Term::operands() const { return node_->operands; }
int Term::input() const { return node_->input; }
double Term::constant() const { return node_->constant; }

class Expression::Builder {
 public:
  explicit Builder(Expression& expression) : expression_(expression), steps_(expression.steps_) {}

  int Emit(const Term& term) {
    const bool input = term.code() == Code::kInput;
    int& known =
        input ? inputs_.emplace(term.input(), -1).first->second : terms_.emplace(term.identity(), -1).first->second;
    if (known >= 0) return known;
    std::vector<Term> operands = term.operands();
    // The first operand comes last, so that it can stay in registers; a computed one is best.
    const bool commutes = term.code() == Code::kAdd || term.code() == Code::kMultiply;
    if (commutes && Depth(operands[0]) < Depth(operands[1])) std::swap(operands[0], operands[1]);
    Step step{.code = term.code(), .input = input ? term.input() : -1, .constant = term.constant()};
    for (size_t i = operands.size(); i-- > 0;) step.operands[i] = Emit(operands[i]);
    for (size_t i = std::max<size_t>(operands.size(), 1); i < 3; ++i) step.operands[i] = step.operands[0];
    expression_.operand_count_ += input ? 1 : 0;
    return known = Append(step, operands.size());
  }

  void Give(const std::vector<Term>& results) {
    std::vector<int> found(results.size());
    for (size_t i = 0; i < results.size(); ++i) found[i] = Emit(results[i]);
    // An earlier result may overwrite an input, so those that are inputs are copied first.
    for (int& step : found) {
      if (steps_[step].input >= 0 && results.size() > 1) step = Copy(step);
    }
    for (size_t i = results.size(); i-- > 0;) {
      const bool fresh = found[i] == latest_ && steps_[latest_].result < 0;
      steps_[fresh ? latest_ : Copy(found[i])].result = static_cast<int>(i);
    }
  }

 private:
  // How much work is left in it: none, one step, or more.
  int Depth(const Term& term) const {
    const auto done = [&](const Term& each) { return each.operands().empty() || terms_.contains(each.identity()); };
    return done(term) ? 0 : std::ranges::all_of(term.operands(), done) ? 1 : 2;
  }

  int Copy(int step) { return Append({Code::kInput, {step, step, step}}, 1); }

  int Append(const Step& step, size_t operands) {
    for (size_t i = 0; i < operands; ++i) steps_[step.operands[i]].kept |= i > 0 || step.operands[i] != latest_;
    expression_.cycles_ += step.code >= Code::kFirstScalar   ? 200
                           : step.code >= Code::kFirstCostly ? 10
                           : step.input >= 0                 ? 2
                                                             : 1;
    if (operands > 0) latest_ = static_cast<int>(steps_.size());
    steps_.push_back(step);
    return static_cast<int>(steps_.size() - 1);
  }

  Expression& expression_;
  std::vector<Step>& steps_;
  std::map<const void*, int> terms_;
  std::map<int, int> inputs_;
  int latest_ = -1;  // The last step that computes.
};

Expression::Expression(const std::vector<Term>& results) : formulas_(results) { Builder(*this).Give(results); }

bool Expression::IsAddition() const {
  if (formulas_.size() != 1 || formulas_[0].code() != Code::kAdd) return false;
  const auto is_input = [&](int index) {
    const Term& operand = formulas_[0].operands()[index];
    return operand.code() == Code::kInput && operand.input() == index;
  };
  return is_input(0) && is_input(1);
}

}  // namespace oarlock
