#include "passes/analysis/injectivity.h"

#include <algorithm>
#include <cmath>

namespace tirc::passes {
namespace {

double span_of(const Var& var, Analyzer& analyzer) {
  const Interval range = analyzer.bounds(var);
  return static_cast<double>(range.max) - static_cast<double>(range.min);
}

// The variables that are digits of `index`: each one's step is longer than all shorter ones reach.
IdSet digits_of(const Expr& index, const IdSet& varying, Analyzer& analyzer) {
  std::vector<std::pair<double, Var>> terms;
  for (const Var& var : with_variables_of(index, {})) {
    if (!varying.contains(var.id())) continue;
    const std::optional<int64_t> step = slope(index, var, analyzer);
    if (!step) return {};
    terms.emplace_back(std::abs(static_cast<double>(*step)), var);
  }
  std::ranges::sort(terms, {}, &std::pair<double, Var>::first);
  IdSet digits;
  double reach = 0;
  for (const auto& [step, var] : terms) {
    const double span = span_of(var, analyzer);
    if (span == 0) continue;
    if (step > reach)
      digits.insert(var.id());
    else
      digits.clear();
    reach += step * span;
  }
  return digits;
}

}  // namespace

bool next_point(std::span<int64_t> values, const std::vector<Interval>& ranges) {
  for (size_t i = 0; i < ranges.size(); ++i) {
    if (++values[i] <= ranges[i].max) return true;
    values[i] = ranges[i].min;
  }
  return false;
}

std::optional<int64_t> slope(const Expr& index, const Var& var, Analyzer& analyzer) {
  if (!var.type().is_integer() || has_effect(index)) return std::nullopt;
  return as_int(analyzer.simplify(substitute(index, {{var.id(), var + 1}}) - index));
}

bool determines(const Access& access, const std::vector<Var>& vars, const IdSet& varying,
                Analyzer& analyzer) {
  IdSet digits;
  const auto all_found = [&] {
    return std::ranges::all_of(vars, [&](const Var& var) {
      return digits.contains(var.id()) || span_of(var, analyzer) == 0;
    });
  };
  for (const Expr& index : access.indices) digits.merge(digits_of(index, varying, analyzer));
  if (all_found() && !uses_any(address(access.view, {}), varying)) return true;
  const Expr offset = analyzer.simplify(logical_offset(access.view, access.indices, kInt64));
  digits = digits_of(offset, varying, analyzer);
  return all_found();
}

}  // namespace tirc::passes
