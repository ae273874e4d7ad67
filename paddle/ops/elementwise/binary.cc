// Arithmetic, comparisons and logic between two tensors.
#include "paddle/ops/elementwise/broadcasting.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

using Rule = std::function<Term(Term x, Term y, Op& op)>;
using PlainRule = Term (*)(Term x, Term y);

class Binary final : public Broadcasting {
 public:
  Binary(Binder& binder, TypeSet types, bool gives_bool, const Rule& rule)
      : Broadcasting(binder), x_(In("X", types)), y_(In("Y", types)), gives_bool_(gives_bool) {
    expression_ = rule(Term::Input(0), Term::Input(1), *this);
    OARLOCK_CHECK(axis_ >= -1, "axis must be -1 or more, not ", axis_);
  }

  // `axis` places the operand of lower rank. Between equal ranks it places Y, if its last sizes are 1 to make room.
  int BroadcastAxis(const Context& c, int input) const override {
    if (axis_ <= 0) return axis_;
    const DDim& x = c[x_].dims();
    const DDim& y = c[y_].dims();
    if (x.size() != y.size()) return (input == 0) == (x.size() < y.size()) ? axis_ : 0;
    return input == 1 && x != y && axis_ <= y.size() && Extent(y, y.size() - axis_) == 1 ? axis_ : 0;
  }

  void Infer(Context& c) const override {
    c.CheckSameType(x_, y_);
    if (c[x_].dims() != c[y_].dims()) return Broadcast(c, gives_bool_ ? DType::BOOL : c[x_].type());
    c.ShapeLike(out_, c[x_]).set_type(gives_bool_ ? DType::BOOL : c[x_].type());
  }

 private:
  Input x_, y_;
  Output out_ = Out("Out");
  int axis_ = Attr("axis", -1);
  bool gives_bool_;
};

void Arithmetic(const char* type, const char* summary, PlainRule rule) {
  Register<Binary>(type, summary, kNumbers, false, Rule([=](const Term& x, const Term& y, Op&) { return rule(x, y); }));
}

void Predicate(const char* type, const char* summary, PlainRule rule) {
  Register<Binary>(type, summary, kTensors, true, Rule([=](const Term& x, const Term& y, Op&) { return rule(x, y); }));
}

// Paddle counts floats within 1e-8 as equal. For integers the constant becomes 0, which chooses plain equality.
Term Near(const Term& x, const Term& y) {
  const Term tolerance = 1e-8;
  const Term same = Equal(x, y);
  return Select(tolerance, Max(same, Abs(x - y) < tolerance), same);
}

// Whether a remainder has another sign than the divisor.
Term Opposes(const Term& rest, const Term& y) { return Not(Not(rest)) * Not(Equal(rest < 0, y < 0)); }

Term Remainder(const Term& x, const Term& y, Op& op) {
  const Term rest(Code::kModulo, {x, y});
  return Generation(op).IsSecond() ? Select(Opposes(rest, y), rest + y, rest) : rest;
}

// One formula for integers, whose division truncates, and for floats, whose remainder already follows the divisor.
Term Quotient(const Term& x, const Term& y, Op& op) {
  constexpr int kRoundsDown = 2006000;
  const Term quotient = x / y;
  if (!Generation(op).Since(kRoundsDown)) return Select(quotient < 0, Term(Code::kCeil, {quotient}), Floor(quotient));
  const Term rest(Code::kModulo, {x, y});
  return Select(y, Term(Code::kRound, {(x - rest) / y}) - Opposes(rest, y), Floor(quotient));
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Arithmetic("elementwise_add", "X + Y.", [](Term x, Term y) { return x + y; });
  Arithmetic("elementwise_sub", "X - Y.", [](Term x, Term y) { return x - y; });
  Arithmetic("elementwise_mul", "X * Y.", [](Term x, Term y) { return x * y; });
  Arithmetic("elementwise_div", "X / Y; integers round towards zero.", [](Term x, Term y) { return x / y; });
  Arithmetic("elementwise_max", "The greater of X and Y.", [](Term x, Term y) { return Max(x, y); });
  Arithmetic("elementwise_min", "The lesser of X and Y.", [](Term x, Term y) { return Min(x, y); });
  Arithmetic("elementwise_pow", "X to the power Y.", [](Term x, Term y) { return Pow(x, y); });
  Register<Binary>("elementwise_mod", "The remainder of X / Y, with the sign of Y; in Fluid, that of X for integers.",
                   kNumbers, false, Rule(Remainder));
  Register<Binary>("elementwise_floordiv", "X / Y rounded down; before Paddle 2.6, towards zero.", kNumbers, false,
                   Rule(Quotient));
  Arithmetic("minus", "X - Y.", [](Term x, Term y) { return x - y; });
  Arithmetic("elementwise_fmax", "The greater of X and Y, or the one that is not NaN.",
             [](Term x, Term y) { return Select(Max(x >= y, Not(Equal(y, y))), x, y); });
  Arithmetic("elementwise_fmin", "The lesser of X and Y, or the one that is not NaN.",
             [](Term x, Term y) { return Select(Max(x <= y, Not(Equal(y, y))), x, y); });
  Arithmetic("elementwise_heaviside", "0 where X < 0, Y where X is 0, and 1 elsewhere.",
             [](Term x, Term y) { return Select(x, x > 0, y); });

  Predicate("less_than", "X < Y.", [](Term x, Term y) { return x < y; });
  Predicate("less_equal", "X <= Y.", [](Term x, Term y) { return x <= y; });
  Predicate("greater_than", "X > Y.", [](Term x, Term y) { return x > y; });
  Predicate("greater_equal", "X >= Y.", [](Term x, Term y) { return x >= y; });
  Predicate("equal", "X == Y; floats within 1e-8 are equal.", [](Term x, Term y) { return Near(x, y); });
  Predicate("not_equal", "The opposite of `equal`.", [](Term x, Term y) { return Not(Near(x, y)); });
  Predicate("logical_and", "X and Y.", [](Term x, Term y) { return Not(Max(Not(x), Not(y))); });
  Predicate("logical_or", "X or Y.", [](Term x, Term y) { return Not(Min(Not(x), Not(y))); });
  Predicate("logical_xor", "X or Y, but not both.", [](Term x, Term y) { return Not(Equal(Not(x), Not(y))); });
}

}  // namespace oarlock
