// Algebra on Terms: derivatives, substitution, and a text form for programs to store.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "paddle/device/expression.h"

namespace oarlock {

// `seed` times the derivative by that input; the constant 0 if the formula does not vary with it. At a tie, Max and
// Min follow their second operand.
Term Derivative(const Term& formula, int input, const Term& seed);

Term Replace(const Term& formula, const Term& part, const Term& replacement);
Term ReplaceInputs(const Term& formula, const std::function<Term(int)>& replacement);

// One step a string, the result last: "input 0", "constant 1.5", "add 0 1". Operands are numbers of earlier steps.
std::vector<std::string> ToSteps(const Term& formula);
Term FromSteps(const std::vector<std::string>& steps, int inputs);

}  // namespace oarlock
