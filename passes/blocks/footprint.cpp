#include "passes/blocks/footprint.h"

#include <algorithm>

namespace tirc::passes {
namespace {

// Small enough that the product of two does not overflow.
constexpr int64_t kLargestBound = int64_t{1} << 30;

Span bounded(const Expr& base, int64_t min, int64_t max) {
  return min > -kLargestBound && max < kLargestBound && min <= max ? Span{base, min, max} : Span();
}

Span narrower(const Span& a, const Span& b) {
  return !b.base || (a.base && a.max - a.min <= b.max - b.min) ? a : b;
}

int64_t floor_div(int64_t a, int64_t b) { return fold(Op::FloorDiv, kInt64, a, b).value(); }

class SpanFinder {
 public:
  SpanFinder(const IdSet& varying, Analyzer& analyzer) : varying_(varying), analyzer_(analyzer) {}

  Span of_index(const Expr& written) {
    const Expr index = analyzer_.simplify(cast(kInt64, written));
    const Span span = of(index);
    // A guard may bound the varying terms together.
    return span.base ? narrower(around(analyzer_.simplify(span.base), index), span) : span;
  }

 private:
  Span around(const Expr& base, const Expr& expr) {
    const Interval rest = analyzer_.bounds(analyzer_.simplify(expr - base));
    return bounded(base, rest.min, rest.max);
  }

  Span of(const Expr& expr) {
    if (!as_int(expr) && is_pure(expr) && !uses_any(expr, varying_)) return {cast(kInt64, expr)};
    const Interval range = analyzer_.bounds(expr);
    const Span fixed = bounded(constant(kInt64, 0), range.min, range.max);
    const auto* called = expr.as<Call>();
    const bool is_exact = expr.type() == kInt32 || expr.type() == kInt64;
    return called && is_exact ? narrower(fixed, of_call(*called)) : fixed;
  }

  Span of_call(const Call& call) {
    if (call.op == Op::Cast && call.args[0].type() == kInt32) return of(call.args[0]);
    if (call.op == Op::Neg) return scaled(of(call.args[0]), -1);
    if (call.op == Op::Add || call.op == Op::Sub) {
      const Span a = of(call.args[0]), b = scaled(of(call.args[1]), call.op == Op::Add ? 1 : -1);
      return a.base && b.base ? bounded(a.base + b.base, a.min + b.min, a.max + b.max) : Span();
    }
    const int64_t number = call.args.size() == 2 ? as_int(call.args[1]).value_or(0) : 0;
    if (number == 0 || number <= -kLargestBound || number >= kLargestBound) return {};
    if (call.op == Op::Mul) return scaled(of(call.args[0]), number);
    return call.op == Op::FloorDiv && number > 0 ? divided(of(call.args[0]), number) : Span();
  }

  static Span scaled(const Span& span, int64_t factor) {
    if (!span.base) return {};
    const int64_t first = span.min * factor, last = span.max * factor;
    return bounded(span.base * factor, std::min(first, last), std::max(first, last));
  }

  Span divided(const Span& span, int64_t divisor) {
    if (!span.base) return {};
    const Interval rest = analyzer_.bounds(analyzer_.simplify(span.base % divisor));
    return {span.base / divisor, floor_div(rest.min + span.min, divisor),
            floor_div(rest.max + span.max, divisor)};
  }

  const IdSet& varying_;
  Analyzer& analyzer_;
};

// Those of the scope, and those that tell apart the threads which share the storage.
IdSet varying_vars(const Stmt& scope, Space space, const Site& site) {
  IdSet vars = defined_vars(scope);
  const Kernel* kernel = site.enclosing<Kernel>();
  if (!kernel || space == Space::Local) return vars;
  for (const Var& var : kernel->thread_vars) {
    vars.insert(var.id());
    if (space == Space::Warp) return vars;
  }
  for (const Stmt& owner : site.device_owners())
    if (is_bound_loop(owner)) vars.insert(owner.as<For>()->var.id());
  // A name stands for whatever its value varies with.
  visit(site.kernel(), [&](const Stmt& stmt) {
    const auto* let = stmt.as<Let>();
    if (let && (uses_any(let->value, vars) || !is_pure(let->value))) vars.insert(let->var.id());
  });
  return vars;
}

void extend(std::vector<Span>& box, const std::vector<Span>& more, Analyzer& analyzer) {
  if (box.empty()) box = more;
  for (size_t dim = 0; dim < more.size(); ++dim) box[dim] = unite(box[dim], more[dim], analyzer);
}

}  // namespace

Span unite(const Span& a, const Span& b, Analyzer& analyzer) {
  if (!a.base || !b.base) return {};
  const Interval gap = analyzer.bounds(analyzer.simplify(b.base - a.base));
  if (!bounded(a.base, gap.min, gap.max).base) return {};
  return bounded(a.base, std::min(a.min, b.min + gap.min), std::max(a.max, b.max + gap.max));
}

Footprint footprint(const Stmt& scope, const Storage& storage, Site& site) {
  const IdSet varying = varying_vars(scope, storage->space, site);
  SpanFinder finder(varying, site.analyzer());
  std::vector<std::pair<std::vector<Span>, bool>> boxes;
  const auto add = [&](const Exprs& origin, const Exprs& extents, bool writes) {
    std::vector<Span>& box = boxes.emplace_back(std::vector<Span>(), writes).first;
    for (size_t dim = 0; dim < origin.size(); ++dim) {
      box.push_back(finder.of_index(origin[dim]));
      if (extents.empty()) continue;
      const Span last = finder.of_index(origin[dim] + extents[dim] - 1);
      box.back() = unite(box.back(), last, site.analyzer());
    }
  };
  site.rewrite_inside(scope, [&](const Stmt& stmt, Site&) {
    if (!mentions(stmt, storage)) return stmt;
    if (const auto* block = stmt.as<Block>())
      for (const Region& window : block->windows)
        if (window.view.storage == storage) add(window.origin, window.extents, true);
    for_each_own_access(stmt, [&](const Access& access) {
      // An access with an offset lies in a window.
      if (access.view.storage == storage && !access.view.offset)
        add(access.indices, {}, access.writes);
    });
    return Stmt();
  });
  // Here, where the guards of single accesses no longer hold.
  Footprint result;
  for (const auto& [box, writes] : boxes) {
    extend(result.all, box, site.analyzer());
    if (writes) extend(result.written, box, site.analyzer());
  }
  return result;
}

}  // namespace tirc::passes
