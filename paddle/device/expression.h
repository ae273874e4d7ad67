// Elementwise arithmetic as data: an op writes a formula over Terms, and a device runs the Expression made of it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "paddle/device/kernels/scalar.h"

namespace oarlock {

// A formula. Truth values are 0 and 1, in the type of the arithmetic.
class Term {
 public:
  Term(double constant);
  Term(Code code, std::vector<Term> operands);
  static Term Input(int index);

  Code code() const;
  const std::vector<Term>& operands() const;
  int input() const;
  double constant() const;
  const void* identity() const { return node_.get(); }  // The same for copies of one Term.

 private:
  struct Node;

  std::shared_ptr<Node> node_;
};

inline Term operator+(const Term& a, const Term& b) { return {Code::kAdd, {a, b}}; }
inline Term operator-(const Term& a, const Term& b) { return {Code::kSubtract, {a, b}}; }
inline Term operator*(const Term& a, const Term& b) { return {Code::kMultiply, {a, b}}; }
inline Term operator/(const Term& a, const Term& b) { return {Code::kDivide, {a, b}}; }
inline Term operator-(const Term& a) { return {Code::kNegate, {a}}; }
inline Term operator<(const Term& a, const Term& b) { return {Code::kLess, {a, b}}; }
inline Term operator<=(const Term& a, const Term& b) { return {Code::kLessEqual, {a, b}}; }
inline Term operator>(const Term& a, const Term& b) { return b < a; }
inline Term operator>=(const Term& a, const Term& b) { return b <= a; }
inline Term Equal(const Term& a, const Term& b) { return {Code::kEqual, {a, b}}; }
inline Term Select(const Term& condition, const Term& yes, const Term& no) {
  return {Code::kSelect, {condition, yes, no}};
}
inline Term Not(const Term& a) { return Equal(a, 0); }
inline Term Max(const Term& a, const Term& b) { return {Code::kMax, {a, b}}; }
inline Term Min(const Term& a, const Term& b) { return {Code::kMin, {a, b}}; }
inline Term Clamp(const Term& a, const Term& low, const Term& high) { return Min(Max(a, low), high); }
inline Term Pow(const Term& a, const Term& b) { return {Code::kPow, {a, b}}; }
inline Term Abs(const Term& a) { return {Code::kAbs, {a}}; }
inline Term Sqrt(const Term& a) { return {Code::kSqrt, {a}}; }
inline Term Floor(const Term& a) { return {Code::kFloor, {a}}; }
inline Term Sign(const Term& a) { return (a > 0) - (a < 0); }
inline Term Exp(const Term& a) { return {Code::kExp, {a}}; }
inline Term Expm1(const Term& a) { return {Code::kExpm1, {a}}; }
inline Term Log(const Term& a) { return {Code::kLog, {a}}; }
inline Term Log1p(const Term& a) { return {Code::kLog1p, {a}}; }
inline Term Tanh(const Term& a) { return {Code::kTanh, {a}}; }
inline Term Sigmoid(const Term& a) { return {Code::kSigmoid, {a}}; }
inline Term Erf(const Term& a) { return {Code::kErf, {a}}; }

// Formulas as a list of steps. A Term that is used twice is worked out once. Results are written only after every
// read of an input, so an output may share an input's elements.
class Expression {
 public:
  struct Step {
    Code code;            // kInput without an `input` copies its first operand.
    int operands[3];      // Earlier steps; the unused ones repeat the first.
    int input = -1;       // The input that it stands for.
    int result = -1;      // The result that it gives.
    bool kept = false;    // Some step reads it, other than the next computed one as its first operand.
    double constant = 0;  // For kConstant.
  };

  Expression() = default;
  Expression(const Term& result) : Expression(std::vector<Term>{result}) {}
  explicit Expression(const std::vector<Term>& results);

  const std::vector<Term>& formulas() const { return formulas_; }
  const std::vector<Step>& steps() const { return steps_; }
  size_t operand_count() const { return operand_count_; }  // Of the steps that are inputs.
  int64_t cycles_per_vector() const { return cycles_; }    // A rough figure, for sharing out work.

  // Whether it is input 0 plus input 1.
  bool IsAddition() const;

 private:
  class Builder;

  std::vector<Term> formulas_;
  std::vector<Step> steps_;
  size_t operand_count_ = 0;
  int64_t cycles_ = 0;
};

}  // namespace oarlock
