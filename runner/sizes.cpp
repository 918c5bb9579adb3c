#include "runner/sizes.h"

#include <algorithm>
#include <numeric>

#include "ir/arith/evaluator.h"

namespace tirc::runner {
namespace {

// The coefficient of each unknown, then the value of their sum.
using Row = std::vector<int64_t>;

bool contains(const std::vector<ir::Var>& vars, const ir::Expr& expr) {
  return std::any_of(vars.begin(), vars.end(), [&](auto& var) { return var.same_as(expr); });
}

// The column of the first coefficient that is not zero; the value's column if there is none.
size_t pivot_of(const Row& row) {
  return std::find_if(row.begin(), row.end() - 1, [](int64_t each) { return each != 0; }) -
         row.begin();
}

// Clears `source`'s pivot column in `row`, in integers. A row that overflows says nothing.
void eliminate(Row& row, const Row& source) {
  const size_t pivot = pivot_of(source);
  const int64_t factor = row[pivot];
  int64_t divisor = 0;
  for (size_t column = 0; column < row.size(); ++column) {
    const __int128_t value = static_cast<__int128_t>(row[column]) * source[pivot] -
                             static_cast<__int128_t>(source[column]) * factor;
    if (value <= INT64_MIN || value > INT64_MAX) return std::fill(row.begin(), row.end(), 0);
    row[column] = static_cast<int64_t>(value);
    divisor = std::gcd(divisor, row[column]);
  }
  if (divisor > 1)
    for (int64_t& value : row) value /= divisor;
}

bool has_unknown(const Row& row) { return pivot_of(row) + 1 < row.size(); }

}  // namespace

void Sizes::set(const ir::Var& var, int64_t value) {
  vars_.push_back(var);
  values_.push_back(value);
}

std::optional<int64_t> Sizes::evaluate(const ir::Expr& expr) const {
  const std::optional<ir::Evaluator> evaluator = ir::Evaluator::prepare(expr, vars_);
  return evaluator ? std::optional((*evaluator)(values_)) : std::nullopt;
}

std::vector<ir::Var> Sizes::unknowns(const ir::Exprs& exprs) const {
  std::vector<ir::Var> found;
  ir::Exprs pending(exprs.rbegin(), exprs.rend());
  while (!pending.empty()) {
    const ir::Expr expr = pending.back();
    pending.pop_back();
    if (const auto* call = expr.as<ir::Call>())
      pending.insert(pending.end(), call->args.rbegin(), call->args.rend());
    if (expr.as<ir::Variable>() && !contains(vars_, expr) && !contains(found, expr))
      found.emplace_back(expr);
  }
  return found;
}

std::optional<ir::Var> Sizes::first_unknown(const ir::Expr& expr) const {
  const std::vector<ir::Var> found = unknowns({expr});
  return found.empty() ? std::nullopt : std::optional(found.front());
}

// Reads the coefficients off the unit points, then tests them at others.
std::optional<Row> Sizes::linear_row(const Equation& equation,
                                     const std::vector<ir::Var>& unknowns) const {
  std::vector<ir::Var> vars = unknowns;
  vars.insert(vars.end(), vars_.begin(), vars_.end());
  const std::optional<ir::Evaluator> evaluator = ir::Evaluator::prepare(equation.expr, vars);
  if (!evaluator) return std::nullopt;
  std::vector<int64_t> point(unknowns.size(), 0);
  point.insert(point.end(), values_.begin(), values_.end());

  const int64_t constant = (*evaluator)(point);
  Row row;
  for (size_t column = 0; column < unknowns.size(); ++column) {
    point[column] = 1;
    row.push_back((*evaluator)(point)-constant);
    point[column] = 0;
  }
  for (int64_t probe : {2, 37, 1031}) {
    __int128_t predicted = constant;
    for (size_t column = 0; column < unknowns.size(); ++column) {
      point[column] = probe + 3 * column;
      predicted += static_cast<__int128_t>(row[column]) * point[column];
    }
    if (predicted != (*evaluator)(point)) return std::nullopt;
  }
  row.push_back(equation.value - constant);
  return row;
}

// Gauss-Jordan elimination. Returns whether it learned anything.
bool Sizes::solve_once(const std::vector<Equation>& equations) {
  ir::Exprs exprs;
  for (const Equation& equation : equations) exprs.push_back(equation.expr);
  const std::vector<ir::Var> open = unknowns(exprs);

  std::vector<Row> rows;
  for (const Equation& equation : equations) {
    std::optional<Row> row = linear_row(equation, open);
    if (!row) continue;
    for (const Row& earlier : rows) eliminate(*row, earlier);
    if (!has_unknown(*row)) continue;
    for (Row& earlier : rows) eliminate(earlier, *row);
    std::erase_if(rows, [](const Row& earlier) { return !has_unknown(earlier); });
    rows.push_back(*row);
  }

  const size_t known = vars_.size();
  for (const Row& row : rows) {
    const size_t pivot = pivot_of(row);
    if (std::count(row.begin(), row.end() - 1, 0) + 1 == open.size())
      set(open[pivot], std::max<int64_t>(row.back() / row[pivot], 0));
  }
  return vars_.size() > known;
}

void Sizes::solve(const std::vector<Equation>& equations) {
  // A product becomes linear once all its factors but one are known.
  while (solve_once(equations)) {
  }
}

}  // namespace tirc::runner
