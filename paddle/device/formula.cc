#include "paddle/device/formula.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <optional>
#include <sstream>

#include "paddle/core/error.h"

namespace oarlock {
namespace {

struct Spelling {
  std::string_view name;
  int operands;
};

// In the order of Code. Programs store these names.
constexpr std::array<Spelling, static_cast<size_t>(Code::kCount)> kSpellings{{
    {"input", 0}, {"constant", 0}, {"add", 2},        {"subtract", 2}, {"multiply", 2}, {"divide", 2}, {"max", 2},
    {"min", 2},   {"less", 2},     {"less_equal", 2}, {"equal", 2},    {"select", 3},   {"negate", 1}, {"abs", 1},
    {"floor", 1}, {"ceil", 1},     {"sqrt", 1},       {"exp", 1},      {"expm1", 1},    {"log", 1},    {"log1p", 1},
    {"tanh", 1},  {"sigmoid", 1},  {"erf", 1},        {"sin", 1},      {"cos", 1},      {"pow", 2},    {"modulo", 2},
    {"round", 1}, {"asin", 1},     {"acos", 1},       {"atan", 1},
}};

// Visits each distinct part once, operands first, and hands it its operands' results.
template <typename Result>
class Fold {
 public:
  using Visit = std::function<Result(const Term&, const std::vector<Result>&)>;
  explicit Fold(Visit visit) : visit_(std::move(visit)) {}

  Result operator()(const Term& term) {
    if (const auto found = done_.find(term.identity()); found != done_.end()) return found->second;
    std::vector<Result> operands;
    for (const Term& operand : term.operands()) operands.push_back((*this)(operand));
    return done_.emplace(term.identity(), visit_(term, operands)).first->second;
  }

 private:
  Visit visit_;
  std::map<const void*, Result> done_;
};

Term Rebuilt(const Term& term, const std::vector<Term>& operands) {
  return operands.empty() ? term : Term(term.code(), operands);
}

// The change of `y` for the change `d` of its operand `which`; nothing where y is flat.
std::optional<Term> Partial(const Term& y, size_t which, const Term& d) {
  const Term& a = y.operands().front();
  const Term& b = y.operands().back();
  const bool first = which == 0;
  switch (y.code()) {
    case Code::kAdd: return d;
    case Code::kSubtract: return first ? d : -d;
    case Code::kMultiply: return d * (first ? b : a);
    case Code::kDivide: return first ? d / b : -d * y / b;
    case Code::kMax: return first ? Select(y > b, d, 0) : Select(y > b, 0, d);
    case Code::kMin: return first ? Select(y < b, d, 0) : Select(y < b, 0, d);
    case Code::kSelect: return first ? std::optional<Term>() : which == 1 ? Select(a, d, 0) : Select(a, 0, d);
    case Code::kNegate: return -d;
    case Code::kAbs: return d * Sign(a);
    case Code::kSqrt: return d * 0.5 / y;
    case Code::kExp: return d * y;
    case Code::kExpm1: return d * (y + 1);
    case Code::kLog: return d / a;
    case Code::kLog1p: return d / (a + 1);
    case Code::kTanh: return d * (1 - y * y);
    case Code::kSigmoid: return d * y * (1 - y);
    case Code::kErf: return d * 1.1283791670955126 * Exp(-(a * a));  // 2 / sqrt(pi)
    case Code::kPow: return first ? Select(b, d * b * Pow(a, b - 1), 0) : Select(y, d * y * Log(a), 0);
    case Code::kModulo: return first ? d : -d * Floor(a / b);
    case Code::kSin: return d * Term(Code::kCos, {a});
    case Code::kCos: return -d * Term(Code::kSin, {a});
    case Code::kAsin: return d / Sqrt(1 - a * a);
    case Code::kAcos: return -d / Sqrt(1 - a * a);
    case Code::kAtan: return d / (1 + a * a);
    default: return std::nullopt;
  }
}

template <typename T>
T Number(std::istream& words) {
  std::string word;
  words >> word;
  T value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  OARLOCK_CHECK(error == std::errc() && end == word.data() + word.size(), "'", word, "' in a formula is no number");
  return value;
}

int Below(int limit, std::istream& words) {
  const int number = Number<int>(words);
  OARLOCK_CHECK(number >= 0 && number < limit, "a formula refers to ", number, " where only ", limit, " exist");
  return number;
}

}  // namespace

Term Derivative(const Term& formula, int input, const Term& seed) {
  using Change = std::optional<Term>;
  // Forward mode, so that the branch which a Select leaves out cannot spoil the result with an infinity.
  Fold<Change> change([&](const Term& y, const std::vector<Change>& changes) -> Change {
    if (y.code() == Code::kInput) return y.input() == input ? seed : Change();
    Change total;
    for (size_t i = 0; i < changes.size(); ++i) {
      const Change part = changes[i] ? Partial(y, i, *changes[i]) : Change();
      if (part) total = total ? *total + *part : *part;
    }
    return total;
  });
  return change(formula).value_or(0);
}

Term Replace(const Term& formula, const Term& part, const Term& replacement) {
  return Fold<Term>([&](const Term& term, const std::vector<Term>& operands) {
    return term.identity() == part.identity() ? replacement : Rebuilt(term, operands);
  })(formula);
}

Term ReplaceInputs(const Term& formula, const std::function<Term(int)>& replacement) {
  return Fold<Term>([&](const Term& term, const std::vector<Term>& operands) {
    return term.code() == Code::kInput ? replacement(term.input()) : Rebuilt(term, operands);
  })(formula);
}

std::vector<std::string> ToSteps(const Term& formula) {
  std::vector<std::string> steps;
  Fold<int>([&](const Term& term, const std::vector<int>& operands) {
    std::string step(kSpellings[static_cast<size_t>(term.code())].name);
    if (term.code() == Code::kInput) step += Join({" ", term.input()});
    if (term.code() == Code::kConstant) step += Join({" ", term.constant()});
    for (const int operand : operands) step += Join({" ", operand});
    steps.push_back(std::move(step));
    return static_cast<int>(steps.size() - 1);
  })(formula);
  return steps;
}

Term FromSteps(const std::vector<std::string>& steps, int inputs) {
  constexpr size_t kMostSteps = 2048;
  OARLOCK_CHECK(!steps.empty() && steps.size() <= kMostSteps, "a formula has 1 to ", kMostSteps, " steps");
  std::vector<Term> terms;
  for (const std::string& step : steps) {
    std::istringstream words(step);
    std::string name;
    words >> name;
    const auto* spelling = std::ranges::find(kSpellings, name, &Spelling::name);
    OARLOCK_CHECK(spelling != kSpellings.end(), "a formula has the unknown step '", step, "'");
    const auto code = static_cast<Code>(spelling - kSpellings.begin());
    std::vector<Term> operands;
    while (std::ssize(operands) < spelling->operands) {
      operands.push_back(terms[Below(static_cast<int>(terms.size()), words)]);
    }
    terms.push_back(code == Code::kInput      ? Term::Input(Below(inputs, words))
                    : code == Code::kConstant ? Term(Number<double>(words))
                                              : Term(code, std::move(operands)));
  }
  return terms.back();
}

}  // namespace oarlock
