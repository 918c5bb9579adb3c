// Equal indices have equal digits, in any radix. With the index's own coefficients as the radix,
// a digit often simplifies to an expression of just the variables that both accesses share:
//
//   A[bx * 128 + i]  and  B[bx * 128 + j], with i, j < 128:   index / 128 is bx on both sides
//
// so the two are in one block. A digit that is a different constant on each side shows that they
// never meet. Each variable found equal lets its terms cancel, and the rest is tried again.
//
// An index that is loaded from memory cannot be reasoned about. There one assumption is made, the
// one that the kernel needs even with separate tensors: blocks and threads do not race to write an
// element. A read that covers just what its own instance writes then meets no other's write.
#include "passes/host/collision.h"

#include <algorithm>

#include "ir/arith/evaluator.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostPoints = 1 << 16;

struct Term {
  Expr value;
  bool is_negative;
};

void add_terms(const Expr& expr, bool is_negative, std::vector<Term>& terms) {
  const auto* sum = expr.as<Call>();
  if (!sum || (sum->op != Op::Add && sum->op != Op::Sub))
    return terms.push_back({expr, is_negative});
  add_terms(sum->args[0], is_negative, terms);
  add_terms(sum->args[1], is_negative != (sum->op == Op::Sub), terms);
}

std::vector<Term> terms_of(const Expr& expr) {
  std::vector<Term> terms;
  add_terms(expr, false, terms);
  return terms;
}

Expr sum_of(const std::vector<Term>& terms, Type type) {
  Expr sum = constant(type, 0);
  for (const Term& term : terms) sum = term.is_negative ? sum - term.value : sum + term.value;
  return sum;
}

// The product of the factors that are the same throughout the launch.
Expr coefficient_of(const Expr& term, FunctionRef<bool(const Expr&)> varies) {
  if (const std::optional<int64_t> number = as_int(term))
    return constant(term.type(), std::abs(*number));
  if (!contains(term, varies)) return term;
  const Call* product = as_call(term, Op::Mul);
  return product
             ? coefficient_of(product->args[0], varies) * coefficient_of(product->args[1], varies)
             : constant(term.type(), 1);
}

bool is_load(const Expr& expr) { return expr.as<Load>() != nullptr; }

// The loads that are not inside another.
void add_loads(const Expr& expr, Exprs& loads) {
  if (is_load(expr)) return loads.push_back(expr);
  for_each_child(expr, [&](const Expr& child) { add_loads(child, loads); });
}

Expr without_loads(const Expr& expr) {
  return rewrite(expr,
                 [](const Expr& each) { return is_load(each) ? constant(each.type(), 0) : each; });
}

// Those of `exprs` that can be evaluated from `vars`.
std::vector<Evaluator> evaluators(const Exprs& exprs, const std::vector<Var>& vars) {
  std::vector<Evaluator> prepared;
  for (const Expr& expr : exprs)
    if (std::optional<Evaluator> each = Evaluator::prepare(expr, vars))
      prepared.push_back(std::move(*each));
  return prepared;
}

Shape values_at(const std::vector<Evaluator>& exprs, const Shape& point) {
  Shape values;
  for (const Evaluator& expr : exprs) values.push_back(expr(point));
  return values;
}

bool all_hold(const std::vector<Evaluator>& conditions, const Shape& point) {
  return std::ranges::all_of(conditions, [&](const Evaluator& each) { return each(point) != 0; });
}

// The threads that make an access, by the values of `keys` in them.
std::multimap<Shape, int> threads_by_key(const Point& point, const Exprs& keys, const Var& thread) {
  const std::vector<Evaluator> digits = evaluators(keys, {thread});
  const std::vector<Evaluator> conditions = evaluators(point.conditions, {thread});
  std::multimap<Shape, int> threads;
  for (int index = 0; index < as_int(point.extents.at(thread.id())).value(); ++index)
    if (all_hold(conditions, {index})) threads.emplace(values_at(digits, {index}), index);
  return threads;
}

}  // namespace

Collision::Collision(const TensorAccesses& kernel, const TensorAccess& first,
                     const TensorAccess& second, Naming naming, IdSet same)
    : kernel_(kernel), first_(first), second_(second), same_(std::move(same)) {
  if (naming == Naming::Offsets) {
    equations_.push_back({logical_offset(first.view, first.indices, kInt64),
                          logical_offset(second.view, second.indices, kInt64)});
  }
  for (size_t dim = 0; naming == Naming::Indices && dim < first.indices.size(); ++dim) {
    const Expr &a = first.indices[dim], &b = second.indices[dim];
    equations_.push_back({a, b});
    const Expr &a_extent = first.view.shape[dim], &b_extent = second.view.shape[dim];
    if (!equal(a_extent, b_extent))
      impossible_ |= first.analyzer().can_prove(le(b_extent, a)) ||
                     second.analyzer().can_prove(le(a_extent, b));
  }
  note_fixed_variables();
}

bool Collision::implies_same(const std::vector<Var>& vars) {
  solve(equations_, vars);
  if (impossible_ || are_same(vars)) return true;

  if (const std::vector<Equation> assumed = equations_without_data(); !assumed.empty()) {
    Collision with_assumption = *this;
    with_assumption.solve(assumed, vars);
    IdSet found = with_assumption.same_;
    // Iterations of a loop may write one element without a race. That is harmless, unless the
    // later one's read is prefetched.
    for (const Nest& nest : first_.nests)
      if (nest.owner.as<For>() && first_.lands_in) found.erase(nest.vars[0].id());
    same_.merge(found);
    thread_keys_ = with_assumption.thread_keys_;
    solve(equations_, vars);
  }
  return impossible_ || are_same(vars) || follows_by_enumeration(vars);
}

Collision::Threads Collision::threads() {
  if (implies_same({kernel_.thread})) return Threads::Same;
  Exprs first_keys, second_keys;
  for (const Equation& key : thread_keys_) {
    first_keys.push_back(key.first);
    second_keys.push_back(key.second);
  }
  const auto others = threads_by_key(second_, second_keys, kernel_.thread);
  Threads widest = Threads::Same;
  for (const auto& [key, thread] : threads_by_key(first_, first_keys, kernel_.thread)) {
    for (auto [other, end] = others.equal_range(key); other != end; ++other) {
      if (other->second / kWarpSize != thread / kWarpSize) return Threads::Any;
      if (other->second != thread) widest = Threads::SameWarp;
    }
  }
  return widest;
}

// After a write only impossibility helps, so then it goes on until nothing new is found.
void Collision::solve(const std::vector<Equation>& equations, const std::vector<Var>& wanted) {
  for (size_t known = SIZE_MAX; known != same_.size();) {
    known = same_.size();
    for (const Equation& equation : equations)
      equate(first_.analyzer().simplify(equation.first),
             second_.analyzer().simplify(equation.second));
    for (size_t i = 0; i < agreed_.size() && !impossible_ && !are_same(wanted); ++i) {
      equate(agreed_[i], agreed_[i]);
      join_quotients_and_remainders();
    }
    if (impossible_ || (are_same(wanted) && !first_.writes)) return;
  }
}

void Collision::equate(Expr first, Expr second) {
  if (first.type() != second.type()) {
    first = first_.analyzer().simplify(cast(kInt64, first));
    second = second_.analyzer().simplify(cast(kInt64, second));
  }
  std::vector<Term> left = terms_of(first), right = terms_of(second);
  std::erase_if(left, [&](const Term& term) {
    const auto twin = std::ranges::find_if(right, [&](const Term& other) {
      return other.is_negative == term.is_negative && equal(other.value, term.value);
    });
    if (twin == right.end() || !is_invariant(term.value)) return false;
    right.erase(twin);
    return true;
  });
  first = sum_of(left, first.type()), second = sum_of(right, second.type());
  const Interval a = first_.analyzer().bounds(first), b = second_.analyzer().bounds(second);
  impossible_ |= a.max < b.min || b.max < a.min;
  if (impossible_) return;

  Exprs units = {constant(first.type(), 1)};
  const auto varies = [&](const Expr& each) { return is_load(each) || is_local_variable(each); };
  for (const std::vector<Term>* side : {&left, &right})
    for (const Term& term : *side) add_once(units, coefficient_of(term.value, varies));
  std::erase_if(units, [](const Expr& unit) { return is_int(unit, 0); });
  compare_digits(first, second, units);
}

void Collision::compare_digits(const Expr& first, const Expr& second, const Exprs& units) {
  for (const Expr& unit : units) {
    note(first / unit, second / unit);
    for (const Expr& modulus : units) {
      const std::optional<int64_t> low = as_int(unit), high = as_int(modulus);
      if (equal(unit, modulus) || (high && (!low || *high % *low != 0))) continue;
      note(first % modulus / unit, second % modulus / unit);
    }
  }
}

void Collision::note(const Expr& first_digit, const Expr& second_digit) {
  Expr first = first_.analyzer().simplify(first_digit);
  Expr second = second_.analyzer().simplify(second_digit);
  const Var& thread = kernel_.thread;
  if (Evaluator::prepare(first, {thread}) && Evaluator::prepare(second, {thread}))
    thread_keys_.push_back({first, second});
  if (!equal(first, second)) {
    if (!is_invariant(first) || !is_invariant(second)) return;
    impossible_ |= as_int(first_.analyzer().simplify(first - second)).value_or(0) != 0;
    return;
  }
  while (const Call* widened = as_call(first, Op::Cast)) {
    if (widened->args[0].type().bits() > first.type().bits()) break;
    first = Expr(widened->args[0]);
  }
  const bool is_private = contains(first, [&](const Expr& each) {
    return is_load(each) || (is_local_variable(each) && !is_common(Var(each)));
  });
  if (is_private || is_invariant(first) || !first.type().is_integer()) return;
  if (first.as<Variable>())
    same_.insert(Var(first).id());
  else
    add_once(agreed_, first);
}

// A number is the same where both its quotient and its remainder are.
void Collision::join_quotients_and_remainders() {
  for (const Expr& part : Exprs(agreed_)) {
    const auto* division = part.as<Call>();
    if (!division || !is_invariant(division->args.back())) continue;
    const bool is_quotient = division->op == Op::FloorDiv || division->op == Op::Div;
    if (!is_quotient && division->op != Op::FloorMod && division->op != Op::Mod) continue;
    const Expr &number = division->args[0], &divisor = division->args[1];
    const Expr rest = is_quotient ? number % divisor : number / divisor;
    const Expr other = first_.analyzer().simplify(rest);
    const auto is_other = [&](const Expr& each) { return equal(each, other); };
    if (equal(other, second_.analyzer().simplify(rest)) &&
        (is_invariant(other) || std::ranges::any_of(agreed_, is_other)))
      note(number, number);
  }
}

// A loop of one iteration, or a condition such as `bx == 0` around both.
void Collision::note_fixed_variables() {
  for (const Var& var : first_.vars) {
    if (!is_common(var)) continue;
    const Interval a = first_.analyzer().bounds(var), b = second_.analyzer().bounds(var);
    if (a.min == a.max && b.min == b.max && a.min == b.min) same_.insert(var.id());
  }
}

// What holds if the same element means the same instance: the parts of the index are each equal,
// and so is whatever its loads were computed from.
std::vector<Collision::Equation> Collision::equations_without_data() const {
  std::vector<Equation> found;
  if (first_.writes) return found;
  for (const Equation& equation : equations_) {
    Exprs first_loads, second_loads;
    add_loads(equation.first, first_loads);
    add_loads(equation.second, second_loads);
    if (first_loads.empty() || !writes_all_that_is_read(equation)) continue;
    found.push_back({without_loads(equation.first), without_loads(equation.second)});
    for (size_t i = 0; i < first_loads.size(); ++i) {
      const Load a = *first_loads[i].as<Load>(), b = *second_loads[i].as<Load>();
      for (size_t dim = 0; dim < a.indices.size(); ++dim) {
        found.push_back({without_loads(a.indices[dim]), without_loads(b.indices[dim])});
        add_loads(a.indices[dim], first_loads);
        add_loads(b.indices[dim], second_loads);
      }
      for (const Var& source : kernel_.sources_of(a))
        if (is_common(source)) found.push_back({source, source});
    }
  }
  if (!found.empty()) found.insert(found.end(), equations_.begin(), equations_.end());
  return found;
}

// The two indices differ only in the names of their own loops' variables, and the write has no
// more conditions on those than the read.
bool Collision::writes_all_that_is_read(const Equation& equation) const {
  const std::vector<Var> read = with_variables_of(equation.first, {});
  const std::vector<Var> written = with_variables_of(equation.second, {});
  if (read.size() != written.size()) return false;
  Substitution renamed;
  for (size_t i = 0; i < read.size(); ++i) {
    if (equal(read[i], written[i])) continue;
    if (is_common(read[i]) || is_common(written[i]) || !is_local_variable(read[i]) ||
        !is_local_variable(written[i]) ||
        !equal(first_.extents.at(read[i].id()), second_.extents.at(written[i].id())))
      return false;
    renamed[written[i].id()] = read[i];
  }
  const auto guards = [&](const Point& point, const std::vector<Var>& vars) {
    return std::ranges::count_if(point.conditions, [&](const Expr& condition) {
      return std::ranges::any_of(vars, [&](const Var& var) {
        return is_local_variable(var) && !same_.contains(var.id()) && uses(condition, var);
      });
    });
  };
  return equal(equation.first, substitute(equation.second, renamed)) &&
         guards(second_, written) <= guards(first_, read);
}

// For orders of tiles that no radix explains, where the extents are constants.
bool Collision::follows_by_enumeration(const std::vector<Var>& wanted) const {
  std::vector<Var> vars;
  for (const Expr& expr : agreed_) vars = with_variables_of(expr, std::move(vars));
  Exprs keys = agreed_, unknown, conditions;
  Shape extents;
  int64_t points = 1;
  for (const Var& var : vars) {
    if (!is_common(var) || !first_.extents.at(var.id())) return false;
    extents.push_back(as_int(first_.extents.at(var.id())).value_or(kMostPoints + 1));
    if (extents.back() > kMostPoints) return false;
    points *= extents.back();
    if (points > kMostPoints) return false;
    if (same_.contains(var.id())) keys.push_back(var);
  }
  for (const Var& var : wanted) {
    if (same_.contains(var.id())) continue;
    if (!any_uses(agreed_, var)) return false;
    unknown.push_back(var);
  }
  for (const Expr& condition : first_.conditions)
    if (std::ranges::any_of(second_.conditions, [&](auto& each) { return equal(each, condition); }))
      conditions.push_back(condition);

  const std::vector<Evaluator> key = evaluators(keys, vars), answer = evaluators(unknown, vars),
                               guards = evaluators(conditions, vars);
  std::map<Shape, Shape> answers;
  Shape point(vars.size());
  for (int64_t number = 0; number < points; ++number) {
    int64_t rest = number;
    for (size_t i = 0; i < vars.size(); rest /= extents[i++]) point[i] = rest % extents[i];
    if (!all_hold(guards, point)) continue;
    const Shape values = values_at(answer, point);
    if (answers.try_emplace(values_at(key, point), values).first->second != values) return false;
  }
  return true;
}

bool Collision::is_common(const Var& var) const {
  return first_.extents.contains(var.id()) && second_.extents.contains(var.id());
}

// As opposed to one of the host's.
bool Collision::is_local_variable(const Expr& expr) const {
  const auto* variable = expr.as<Variable>();
  return variable &&
         (first_.extents.contains(variable->id) || second_.extents.contains(variable->id));
}

// Whether `expr` is known to have one value in both accesses.
bool Collision::is_invariant(const Expr& expr) const {
  return !contains(expr, [&](const Expr& each) {
    if (const auto* loaded = each.as<Load>()) {
      return std::ranges::any_of(kernel_.sources_of(*loaded), [&](const Var& source) {
        return is_common(source) && !same_.contains(source.id());
      });
    }
    return is_local_variable(each) && !same_.contains(Var(each).id());
  });
}

bool Collision::are_same(const std::vector<Var>& vars) const {
  return std::ranges::all_of(vars, [&](const Var& var) { return same_.contains(var.id()); });
}

}  // namespace tirc::passes
