#include "paddle/device/expression.h"

#include <bit>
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
  explicit Builder(Expression& expression) : expression_(expression) {}

  void CountUse(const Term& term) {
    if (uses_[term.identity()]++ > 0) return;
    for (const Term& operand : term.operands()) CountUse(operand);
  }

  uint8_t Emit(const Term& term) {
    if (const auto done = registers_.find(term.identity()); done != registers_.end()) return done->second;
    Step step{term.code(), 0, {}, term.input(), term.constant()};
    for (size_t i = 0; i < std::size(step.operands); ++i) {
      step.operands[i] = i < term.operands().size() ? Emit(term.operands()[i]) : step.operands[0];
    }
    // The target is chosen first, so it never overwrites an operand that holds one repeated value.
    step.target = static_cast<uint8_t>(std::countr_one(busy_));
    OARLOCK_CHECK(step.target < kRegisters, "an elementwise formula needs more than ", kRegisters, " registers");
    busy_ |= 1U << step.target;
    for (size_t i = 0; i < term.operands().size(); ++i) {
      if (--uses_[term.operands()[i].identity()] == 0) busy_ &= ~(1U << step.operands[i]);
    }
    expression_.steps_.push_back(step);
    expression_.cycles_ += step.code >= Code::kFirstScalar ? 200 : step.code >= Code::kFirstCostly ? 12 : 2;
    return registers_[term.identity()] = step.target;
  }

 private:
  Expression& expression_;
  std::map<const void*, int> uses_;
  std::map<const void*, uint8_t> registers_;
  uint32_t busy_ = 0;
};

Expression::Expression(const std::vector<Term>& results) : formulas_(results) {
  Builder builder(*this);
  for (const Term& result : results) builder.CountUse(result);
  for (const Term& result : results) results_.push_back(builder.Emit(result));
}

bool Expression::IsAddition() const {
  return results_.size() == 1 && steps_.size() == 3 && steps_[0].code == Code::kInput && steps_[0].input == 0 &&
         steps_[1].code == Code::kInput && steps_[1].input == 1 && steps_[2].code == Code::kAdd;
}

}  // namespace oarlock
