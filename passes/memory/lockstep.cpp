#include "passes/memory/lockstep.h"

#include <optional>

namespace tirc::passes {
namespace {

// A looser bound would have the threads idle through too many iterations.
constexpr int64_t kLargestBound = 1 << 12;

// Bounds on a value over all threads, which are themselves the same in each.
struct Extremes {
  Expr least, most;
};

std::optional<Extremes> extremes(const Expr& expr, const Uniformity& uniformity,
                                 Analyzer& analyzer) {
  if (uniformity.is_uniform(expr)) return Extremes{expr, expr};
  const auto* called = expr.as<Call>();
  const Op op = called ? called->op : Op::Cast;
  const bool scales =
      (op == Op::Mul || op == Op::FloorDiv || op == Op::Div) && as_int(called->args[1]) > 0;
  const bool is_exact = expr.type() == kInt32 || expr.type() == kInt64;
  if (is_exact && (scales || op == Op::Add || op == Op::Sub || op == Op::Min || op == Op::Max)) {
    const auto a = extremes(called->args[0], uniformity, analyzer);
    auto b = extremes(called->args[1], uniformity, analyzer);
    if (b && op == Op::Sub) std::swap(b->least, b->most);
    if (a && b) return Extremes{call(op, {a->least, b->least}), call(op, {a->most, b->most})};
  }
  const Interval range = analyzer.bounds(expr);
  if (range.min < -kLargestBound || range.max > kLargestBound) return std::nullopt;
  return Extremes{constant(expr.type(), range.min), constant(expr.type(), range.max)};
}

}  // namespace

Stmt in_lockstep(const Stmt& stmt, const Uniformity& uniformity, Analyzer& analyzer) {
  For loop = *stmt.as<For>();
  if (!is_pure(loop.extent) || can_leave(loop.body)) return {};
  const std::optional<Extremes> trips = extremes(loop.extent, uniformity, analyzer);
  if (!trips) return {};
  loop.body = stmt.with(If{lt(loop.var, loop.extent), loop.body});
  loop.extent = trips->most;
  return stmt.with(loop);
}

}  // namespace tirc::passes
