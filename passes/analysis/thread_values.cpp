#include "passes/analysis/thread_values.h"

#include <algorithm>

namespace tirc::passes {
namespace {

constexpr auto kIsExchange = [](const Expr& expr) {
  return expr.as<Call>() && info(expr.as<Call>()->op).traits.varying;
};

}  // namespace

ThreadValues::ThreadValues(const Stmt& kernel)
    : thread_(kernel.as<Kernel>()->thread_vars[0]), sources_(kernel, Sources::Through::Values) {}

// A sum of a thread's value and shuffled ones may be the same in all. A comparison of the two is
// not.
bool ThreadValues::takes(const Expr& expr, FunctionRef<bool(const Expr&)> source) const {
  if (const auto* test = expr.as<Call>(); test && expr.type().is_bool() && !kIsExchange(expr))
    return std::ranges::any_of(test->args, [&](const Expr& side) { return takes(side, source); });
  return sources_.any(expr, source) && !sources_.any(expr, kIsExchange);
}

bool ThreadValues::is_own(const Expr& expr) const {
  return takes(expr, [&](const Expr& part) { return part.same_as(thread_); });
}

bool ThreadValues::is_own_data(const Expr& expr) const {
  return loads_own(expr, [&](const Expr& index) { return is_own(index); });
}

bool ThreadValues::loads_own(const Expr& expr, FunctionRef<bool(const Expr&)> test) const {
  return takes(expr, [&](const Expr& part) {
    const auto* loaded = part.as<Load>();
    return loaded && loaded->view.space() != Space::Local &&
           std::ranges::any_of(loaded->indices, test);
  });
}

bool ThreadValues::is_exchanged(const Expr& expr) const { return sources_.any(expr, kIsExchange); }

bool ThreadValues::picks_lanes(const Expr& condition) const {
  const auto differs_by_lane = [&](const Expr& each) {
    const auto* called = each.as<Call>();
    if (!called) return false;
    const Op op = called->op;
    const bool compares = op == Op::Eq || op == Op::Ne || op == Op::Lt || op == Op::Le;
    return op == Op::ShuffleUp || op == Op::ShuffleDown || op == Op::ElectOne ||
           op == Op::LaneIndex || (info(op).traits.atomic && op != Op::AtomicLoad) ||
           (compares && is_own(each) && is_exchanged(each));
  };
  return sources_.any(condition, differs_by_lane);
}

bool ThreadValues::knows_its_thread(const Stmt& loop) const {
  return contains(loop, [&](const Stmt& stmt) {
    bool knows = false;
    for_each_expr(stmt,
                  [&](const Expr& expr) { knows = knows || sources_.depends_on(expr, thread_); });
    return knows;
  });
}

}  // namespace tirc::passes
