// Random expressions and facts, checked against an evaluation that shares no code with ir/.
// TIRC_RANDOM_CASES sets the number of cases of each test, and TIRC_RANDOM_SEED the first seed.

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "ir/arith/analyzer.h"
#include "ir/arith/evaluator.h"
#include "ir/builder.h"
#include "ir/printer.h"
#include "ir/visitor.h"

namespace tirc::ir {
namespace {

using Number = __int128;

Number wrap(Type type, Number value) {
  if (type.is_bool()) return value != 0;
  const Number count = Number{1} << type.bits();
  value &= count - 1;
  return type.is_signed() && value >= count / 2 ? value - count : value;
}

// Evaluates by the operation table's definitions.
struct Reference {
  const std::vector<Var>& vars;
  const std::vector<int64_t>& values;
  bool undefined = false;   // Divided by zero, or shifted too far.
  bool overflowed = false;  // In signed arithmetic of 32 or 64 bits.

  Number operator()(const Expr& expr) {
    const Type type = expr.type();
    if (const auto* number = expr.as<IntImm>()) return wrap(type, number->value);
    if (const auto* loaded = expr.as<Load>())
      return wrap(type, (*this)(loaded->indices[0]) * 0x5851F42D4C957F2D + 0x14057B7EF767814F);
    for (size_t i = 0; i < vars.size(); ++i)
      if (vars[i].same_as(expr)) return wrap(type, values[i]);
    const Number result = apply(*expr.as<Call>(), type);
    overflowed |= type.is_signed() && type.bits() >= 32 && wrap(type, result) != result;
    return wrap(type, result);
  }

  Number apply(const Call& call, Type type) {
    const Number a = (*this)(call.args[0]);
    if (call.op == Op::And) return a && (*this)(call.args[1]);
    if (call.op == Op::Or) return a || (*this)(call.args[1]);
    if (call.op == Op::IfThenElse) return (*this)(call.args[a ? 1 : 2]);
    if (call.args.size() == 1) return unary(call.op, type, a);
    const Number b = (*this)(call.args[1]);
    if (call.args.size() == 2) return binary(call.op, type, a, b);
    const Number c = (*this)(call.args[2]);
    return a ? b : c;
  }

  static Number unary(Op op, Type type, Number a) {
    int ones = 0, leading_zeros = 0;
    for (int bit = type.bits(); bit-- > 0;) {
      ones += static_cast<int>((a >> bit) & 1);
      leading_zeros += ones == 0;
    }
    if (op == Op::Popcount || op == Op::Clz) return op == Op::Clz ? leading_zeros : ones;
    if (op == Op::Neg || (op == Op::Abs && a < 0)) return -a;
    if (op == Op::Not) return !a;
    return op == Op::BitNot ? ~a : a;
  }

  Number divide(Op op, Number a, Number b) {
    undefined |= b == 0;
    if (b == 0) return 0;
    Number quotient = a / b;
    if ((op == Op::FloorDiv || op == Op::FloorMod) && quotient * b != a && (a < 0) != (b < 0))
      --quotient;
    return op == Op::Div || op == Op::FloorDiv ? quotient : a - quotient * b;
  }

  Number shift(Op op, Type type, Number a, Number b) {
    undefined |= b < 0 || b >= type.bits();
    if (b < 0 || b >= type.bits()) return 0;
    return op == Op::Shr ? a >> b : wrap(type, a * (Number{1} << b));
  }

  Number binary(Op op, Type type, Number a, Number b) {
    switch (op) {
      case Op::Add:
        return a + b;
      case Op::Sub:
        return a - b;
      case Op::Mul:
        return static_cast<Number>(static_cast<unsigned __int128>(a) * b);
      case Op::Min:
        return std::min(a, b);
      case Op::Max:
        return std::max(a, b);
      case Op::Eq:
        return a == b;
      case Op::Ne:
        return a != b;
      case Op::Lt:
        return a < b;
      case Op::Le:
        return a <= b;
      case Op::BitAnd:
        return a & b;
      case Op::BitOr:
        return a | b;
      case Op::BitXor:
        return a ^ b;
      case Op::Shl:
      case Op::Shr:
        return shift(op, type, a, b);
      default:
        return divide(op, a, b);
    }
  }
};

enum class Flavour {
  Wrapping,  // Every type, data and huge constants. Overflow must be kept.
  Indices,   // Small symbolic sizes. Points where the expression overflows do not count.
  Digits,    // Sums, quotients and remainders of a few bounded variables, as layouts make them.
};

// One seeded set of variables and facts, with points at which the facts hold.
class Case {
 public:
  Case(Flavour flavour, uint64_t seed) : flavour_(flavour), random_(seed), main_type_(any_type()) {
    points_.resize(12);
    for (int count = between(1, 4); count-- > 0;) add_variable();
    for (int count = between(0, 3); count-- > 0;) add_fact();
  }

  void check() {
    for (int round = 0; round < 4 && !testing::Test::HasFailure(); ++round) {
      const size_t known = pool_.size();
      check(round % 2 ? condition(3) : integer(some_type(), between(2, 5)));
      pool_.resize(known);
    }
  }

 private:
  int64_t between(int64_t least, int64_t most) { return least + random_() % (most - least + 1); }
  bool one_in(int count) { return random_() % count == 0; }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[random_() % items.size()];
  }

  Type any_type() {
    if (flavour_ != Flavour::Wrapping) return one_in(4) ? kInt64 : kInt32;
    if (one_in(3)) return kInt32;
    return {static_cast<Scalar>(
        between(static_cast<int>(Scalar::Int8), static_cast<int>(Scalar::UInt64)))};
  }
  Type some_type() { return one_in(5) ? any_type() : main_type_; }

  int64_t any_number() {
    if (flavour_ == Flavour::Wrapping && one_in(5)) {
      if (one_in(2)) return random_() >> between(0, 40);
      return (uint64_t{1} << pick({7, 8, 15, 16, 30, 31, 32, 40, 62, 63})) + between(-2, 1);
    }
    if (one_in(4)) return between(-20, 130);
    return pick({1, 2, 2, 3, 4, 4, 6, 8, 8, 12, 16, 32, 64}) * (one_in(10) ? -1 : 1);
  }

  Expr integer(Type type, int depth) {
    if (!pool_.empty() && one_in(5)) return cast(type, pool_[random_() % pool_.size()]);
    if (vars_.empty() || (depth <= 0 && one_in(5))) return constant(type, any_number());
    if (depth <= 0) return cast(type, vars_[random_() % vars_.size()]);
    Expr result = flavour_ == Flavour::Digits || one_in(2) ? linear(type, depth - 1)
                                                           : nonlinear(type, depth - 1);
    return pool_.emplace_back(std::move(result));
  }

  Expr linear(Type type, int depth) {
    const Expr a = integer(type, depth), number = constant(type, any_number());
    const auto node = [&](Op op, const Expr& x, const Expr& y) { return call(op, {x, y}); };
    switch (between(0, 7)) {
      case 0:
      case 1:
        return node(pick({Op::Add, Op::Add, Op::Sub}), a, integer(type, depth));
      case 2:
        return node(Op::Add, node(Op::Mul, a, number), integer(type, depth - 1));
      case 3: {
        const Expr divisor = flavour_ != Flavour::Digits && one_in(4) ? integer(type, 0) : number;
        Expr high = node(Op::FloorDiv, a, divisor);
        if (one_in(2)) high = node(Op::FloorMod, high, constant(type, any_number()));
        return node(pick({Op::Add, Op::Sub}), node(Op::Mul, high, divisor),
                    one_in(3) ? a : node(Op::FloorMod, a, divisor));
      }
      case 4:
        return node(pick({Op::Add, Op::Mul}), a, number);
      default:
        return node(pick({Op::FloorDiv, Op::FloorMod}), a, number);
    }
  }

  Expr nonlinear(Type type, int depth) {
    if (one_in(6)) return cast(type, one_in(5) ? condition(depth) : integer(any_type(), depth));
    if (flavour_ == Flavour::Wrapping && one_in(10))
      return cast(type, load(memory_, {integer(kInt32, depth - 1)}));
    const Expr a = integer(type, depth);
    if (one_in(10)) return call(pick({Op::Neg, Op::Abs, Op::BitNot, Op::Popcount, Op::Clz}), {a});
    if (one_in(8)) {
      const Expr count = one_in(4) ? integer(type, 0) : constant(type, between(0, 7));
      return call(pick({Op::Shl, Op::Shr}), {a, count});
    }
    if (one_in(12)) return call(Op::BitAnd, {a, constant(type, uint64_t(any_number()) - 1)});
    const Expr b = one_in(3) ? constant(type, any_number()) : integer(type, depth);
    if (one_in(8)) return call(pick({Op::Select, Op::IfThenElse}), {condition(depth), a, b});
    return call(pick({Op::Mul, Op::Mul, Op::Mul, Op::Div, Op::Mod, Op::FloorDiv, Op::FloorMod,
                      Op::Min, Op::Max, Op::BitAnd, Op::BitOr, Op::BitXor}),
                {a, b});
  }

  Expr condition(int depth) {
    if (depth > 0 && one_in(10)) return logical_not(condition(depth - 1));
    if (depth > 0 && one_in(5))
      return call(pick({Op::And, Op::Or}), {condition(depth - 1), condition(depth - 1)});
    const Type type = some_type();
    const Expr a = integer(type, between(0, std::max(depth, 0)));
    if (one_in(6)) {
      const Expr rest = call(pick({Op::FloorMod, Op::Mod}), {a, constant(type, any_number())});
      return eq(rest, constant(type, between(0, 1)));
    }
    const Expr b = one_in(3) ? constant(type, any_number()) : integer(type, between(0, 2));
    return call(pick({Op::Lt, Op::Lt, Op::Le, Op::Le, Op::Eq, Op::Ne}),
                one_in(2) ? Exprs{a, b} : Exprs{b, a});
  }

  // Null where the expression has no value that must be kept.
  std::optional<Number> evaluate(const Expr& expr, const std::vector<int64_t>& point) const {
    Reference reference{vars_, point};
    const Number value = reference(expr);
    if (reference.undefined || (reference.overflowed && flavour_ == Flavour::Indices))
      return std::nullopt;
    return value;
  }

  // Extends each point by a value of `var`, or drops it.
  template <class Choose>
  void define(const Var& var, const std::string& description, Choose choose) {
    std::erase_if(points_, [&](std::vector<int64_t>& point) {
      const std::optional<Number> value = choose(point);
      if (value) point.push_back(static_cast<int64_t>(*value));
      return !value || (flavour_ == Flavour::Indices && (*value > 1024 || *value < -1024));
    });
    vars_.push_back(var);
    facts_ += fmt::format("{}: {} {}\n", var.name(), var.type().name(), description);
  }

  void add_variable() {
    const Type type = some_type();
    const Var var(std::string(1, static_cast<char>('a' + vars_.size())), type);
    if (flavour_ != Flavour::Digits && one_in(3)) {
      if (flavour_ == Flavour::Wrapping) analyzer_.bind_data(var);
      return define(var, "is free", [&](const auto&) { return wrap(type, any_number()); });
    }
    if (!vars_.empty() && one_in(4)) {
      const Expr value = integer(type, 2);
      analyzer_.bind_value(var, value);
      return define(var, "= " + to_string(value), [&](auto& at) { return evaluate(value, at); });
    }
    // A symbolic extent would make the variable an index, which is taken not to overflow.
    const Expr extent = flavour_ == Flavour::Indices && one_in(2)
                            ? integer(type, 2)
                            : constant(type, uint64_t(any_number()) * pick({1, 1, 8}));
    analyzer_.bind_range(var, extent);
    define(var, "< " + to_string(extent), [&](const auto& at) -> std::optional<Number> {
      const Number count = evaluate(extent, at).value_or(0);
      if (count <= 0) return std::nullopt;
      return one_in(3) ? pick({Number{0}, count - 1}) : random_() % count;
    });
  }

  void add_fact() {
    Expr fact = condition(2);
    if (!points_.empty() && evaluate(fact, points_[0]) == 0) fact = logical_not(fact);
    analyzer_.assume(fact);
    facts_ += to_string(fact) + "\n";
    std::erase_if(points_, [&](const auto& point) { return evaluate(fact, point) != 1; });
  }

  void check(const Expr& expr) {
    const Expr simple = analyzer_.simplify(expr), simpler = analyzer_.simplify(simple);
    const Interval bounds = analyzer_.bounds(expr);
    const Congruence congruence = analyzer_.congruence(expr);
    const int64_t factor = pick({2, 3, 4, 8, 16});
    const bool is_multiple = analyzer_.is_multiple(expr, factor);
    const bool is_proved = expr.type().is_bool() && analyzer_.can_prove(expr);
    const std::optional<Evaluator> evaluator = Evaluator::prepare(expr, vars_);
    ASSERT_EQ(evaluator.has_value(), is_pure(expr));
    ASSERT_EQ(simple.type(), expr.type());
    for (const std::vector<int64_t>& point : points_) {
      const std::optional<Number> value = evaluate(expr, point);
      if (!value) continue;
      const auto story = [&] {
        return fmt::format("{}{}: {}\n-> {}\n-> {}\nis {} at {}", facts_, expr.type().name(),
                           to_string(expr), to_string(simple), to_string(simpler), *value,
                           testing::PrintToString(point));
      };
      for (const Expr& result : {simple, simpler}) {
        Reference reference{vars_, point};
        ASSERT_TRUE(reference(result) == *value && !reference.undefined) << story();
      }
      const Number clamped = std::min<Number>(*value, INT64_MAX);
      ASSERT_TRUE(bounds.min <= clamped && clamped <= bounds.max) << story();
      ASSERT_TRUE(congruence.modulus == 0
                      ? static_cast<int64_t>(*value) == congruence.remainder
                      : (*value - congruence.remainder) % congruence.modulus == 0)
          << story();
      ASSERT_TRUE(!is_multiple || *value % factor == 0) << story();
      ASSERT_TRUE(!is_proved || *value == 1) << story();
      ASSERT_TRUE(!evaluator || (*evaluator)(point) == static_cast<int64_t>(*value)) << story();
    }
  }

  Flavour flavour_;
  std::mt19937_64 random_;
  Type main_type_;
  View memory_ = whole(make_storage("memory", Space::Global, main_type_, {int32(1)}));
  Analyzer analyzer_;
  std::vector<Var> vars_;
  std::vector<std::vector<int64_t>> points_;
  Exprs pool_;  // Earlier expressions, reused so that terms meet again and cancel.
  std::string facts_;
};

// Operands that between them meet the side condition of each rewrite rule, and just miss it.
Exprs rule_operands(const Var& x, const Var& y, const Var& small) {
  const auto number = [&](int64_t value) { return constant(x.type(), value); };
  Exprs operands = {x,
                    y,
                    x ^ y,
                    x * number(8),
                    small,
                    small * number(8),
                    small - number(4),
                    small % number(8),
                    small % number(9)};
  const int64_t bits = x.type().bits();
  for (const int64_t value : {0, 1, 3, 7, 8, -1, -8}) operands.push_back(number(value));
  for (const int64_t value : {bits - 2, bits - 1}) operands.push_back(number(value));
  for (const uint64_t below : {0, 1})
    operands.push_back(number((uint64_t{1} << (bits - 1)) - below));
  return operands;
}

// Every value of a byte, moved to both ends of a wider type and to the middle.
std::vector<std::vector<int64_t>> rule_points(Type type) {
  const uint64_t middle = uint64_t{1} << (type.bits() - 1);
  std::vector<std::vector<int64_t>> points;
  for (int64_t byte = -128; byte < 128; ++byte)
    for (const uint64_t base : {uint64_t{0}, middle})
      points.push_back({wrap_to(type, base + byte), wrap_to(type, base + byte / 16), byte & 15});
  return points;
}

TEST(RandomArithmetic, EveryRuleAtEveryWidth) {
  using enum Op;
  for (int scalar = int(Scalar::Int8); scalar <= int(Scalar::UInt64); ++scalar) {
    const Type type{static_cast<Scalar>(scalar)};
    const std::vector<Var> vars = {{"x", type}, {"y", type}, {"small", type}};
    Analyzer analyzer;
    analyzer.bind_data(vars[0]);
    analyzer.bind_data(vars[1]);
    analyzer.bind_range(vars[2], constant(type, 16));
    const auto points = rule_points(type);
    const auto check = [&](const Expr& expr) {
      const Expr simple = analyzer.simplify(expr);
      const Interval bounds = analyzer.bounds(expr);
      return std::all_of(points.begin(), points.end(), [&](const std::vector<int64_t>& point) {
        Reference reference{vars, point};
        const Number value = reference(expr), clamped = std::min<Number>(value, INT64_MAX);
        return reference.undefined ||
               (reference(simple) == value && bounds.min <= clamped && clamped <= bounds.max);
      });
    };
    const Exprs operands = rule_operands(vars[0], vars[1], vars[2]);
    for (const Op op :
         {Mul, Div, Mod, FloorDiv, FloorMod, Min, Max, Shl, Shr, BitAnd, BitOr, BitXor})
      for (const Expr& a : operands)
        for (const Expr& b : operands) {
          const Expr expr(type, Call{op, {a, b}});
          ASSERT_TRUE(check(expr)) << type.name() << ": " << to_string(expr);
        }
  }
}

uint64_t setting(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::strtoull(text, nullptr, 10) : otherwise;
}

void check_cases(Flavour flavour) {
  const uint64_t first = setting("TIRC_RANDOM_SEED", 0);
  for (uint64_t seed = first; seed < first + setting("TIRC_RANDOM_CASES", 1000); ++seed) {
    Case(flavour, seed).check();
    ASSERT_FALSE(testing::Test::HasFailure()) << "with seed " << seed;
  }
}

TEST(RandomArithmetic, WrapsInEveryType) { check_cases(Flavour::Wrapping); }
TEST(RandomArithmetic, IndicesWithSymbolicSizes) { check_cases(Flavour::Indices); }
TEST(RandomArithmetic, Digits) { check_cases(Flavour::Digits); }

}  // namespace
}  // namespace tirc::ir
