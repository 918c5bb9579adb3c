#include "passes/analysis/trip_counts.h"

#include <algorithm>

namespace tirc::passes {
namespace {

constexpr int kMostSplits = 6;

class Difference {
 public:
  void add(const TripCount& count, int sign) {
    for (const Runs& runs : count) {
      Term term = {{}, constant(kInt64, sign)};
      for (const Expr& each : runs.conditions) term.conditions.push_back(without_loads(each));
      for (const Expr& each : runs.extents) {
        const Expr extent = without_loads(each);
        term.conditions.push_back(lt(0, extent));
        term.value = term.value * cast(kInt64, extent);
      }
      terms_.push_back(term);
    }
  }

  bool is_zero(int splits) {
    Expr sum = constant(kInt64, 0);
    for (const Term& term : terms_) {
      Expr open;
      bool counts = true;
      for (const Expr& condition : term.conditions) {
        if (holds(logical_not(condition))) counts = false;
        if (counts && !holds(condition)) open = condition;
      }
      if (counts && open)
        return splits > 0 && is_zero_if(open, splits - 1) &&
               is_zero_if(logical_not(open), splits - 1);
      if (counts) sum = sum + term.value;
    }
    return analyzer_.can_prove(eq(analyzer_.simplify(sum), 0));
  }

 private:
  struct Term {
    Exprs conditions;
    Expr value;
  };

  bool is_zero_if(const Expr& condition, int splits) {
    const Analyzer::Scope scope(analyzer_);
    assumed_.push_back(condition);
    analyzer_.assume(analyzer_.simplify(condition));
    const bool result = is_zero(splits);
    assumed_.pop_back();
    return result;
  }

  bool holds(const Expr& condition) {
    return std::ranges::any_of(assumed_,
                               [&](const Expr& each) { return equal(each, condition); }) ||
           analyzer_.can_prove(condition);
  }

  // The analyzer learns nothing of a load.
  Expr without_loads(const Expr& expr) {
    return rewrite(expr, [&](const Expr& each) -> Expr {
      if (!each.as<Load>()) return each;
      for (const auto& [loaded, name] : names_)
        if (equal(loaded, each)) return name;
      return names_.emplace_back(each, Var("loaded", each.type())).second;
    });
  }

  Analyzer analyzer_;
  std::vector<Term> terms_;
  Exprs assumed_;
  std::vector<std::pair<Expr, Var>> names_;
};

}  // namespace

bool is_constant(const TripCount& count) {
  return std::ranges::all_of(
      count, [](const Runs& runs) { return runs.conditions.empty() && as_ints(runs.extents); });
}

bool are_equal(const TripCount& a, const TripCount& b) {
  Difference difference;
  difference.add(a, 1);
  difference.add(b, -1);
  return difference.is_zero(kMostSplits);
}

}  // namespace tirc::passes
