// Joins the cp.async of single elements in a vectorized loop into ones of up to 16 bytes.
//
//   for v in range(8, kind="vectorized"):           ->   cp_async(S[tx * 8], A[tx * 8], 16)
//       cp_async(S[tx * 8 + v], A[tx * 8 + v], 2)
//
// The instruction moves at least 4 bytes, so a narrower copy that remains becomes a store.
#include <algorithm>
#include <optional>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int kNarrowestCopyBytes = 4;

struct ElementCopy {
  Expr shared, global;  // Addresses.
  int64_t bytes;
  Expr in_range;
};

std::optional<ElementCopy> as_element_copy(const Stmt& stmt) {
  const Call* call = as_call(stmt, Op::CpAsync);
  if (!call) return {};
  ElementCopy copy{call->args[0], call->args[1], as_int(call->args[2]).value_or(0), call->args[3]};
  if (copy.bytes != copy.shared.as<Address>()->view.type.bytes()) return {};
  return copy;
}

Store as_plain_store(const ElementCopy& copy) {
  const Address &to = *copy.shared.as<Address>(), &from = *copy.global.as<Address>();
  return {to.view, to.indices,
          if_then_else(copy.in_range, load(from.view, from.indices), constant(to.view.type, 0))};
}

// Null unless the loop is one guarded copy of consecutive, aligned elements.
Stmt widen(const Stmt& stmt, Site& site) {
  const For& loop = *stmt.as<For>();
  Analyzer& analyzer = site.analyzer();
  const Analyzer::Scope scope(analyzer);
  analyzer.bind_range(loop.var, loop.extent);
  const auto* guard = loop.body.as<If>();
  const auto copy = as_element_copy(guard && !guard->else_body ? guard->then_body : loop.body);
  if (!copy || !as_int(loop.extent)) return {};
  const Substitution first_lane = {{loop.var.id(), int32(0)}};
  const auto is_invariant = [&](const Expr& condition) {
    const Exprs parts = conjuncts(condition);
    return std::all_of(parts.begin(), parts.end(),
                       [&](const Expr& part) { return !uses(analyzer.simplify(part), loop.var); });
  };
  const Expr runs = guard ? guard->condition : boolean(true);
  if (!is_invariant(runs) || !is_invariant(copy->in_range)) return {};
  int width = kWidestAccessBytes;
  for (const Expr& side : {copy->shared, copy->global}) {
    const auto& [view, indices] = *side.as<Address>();
    if (!has_unit_stride(view, indices, loop.var, analyzer)) return {};
    width = std::min(width, access_width(view, substitute(indices, first_lane),
                                         as_int(loop.extent).value(), site));
  }
  const int64_t bytes = copy->bytes * width;
  if (bytes < kNarrowestCopyBytes) return {};
  const Stmt wide = when(runs, perform(stmt.location(), Op::CpAsync,
                                       {copy->shared, copy->global, int32(bytes), copy->in_range}));
  return stmt.with(For{loop.var, loop.extent / width,
                       substitute(wide, {{loop.var.id(), loop.var * width}}), ForKind::Unrolled});
}

bool is_copy(const Stmt& stmt) { return as_call(stmt, Op::CpAsync) != nullptr; }

}  // namespace

void lower_async_copies(Module& module, const PassContext& /*context*/) {
  if (!contains(module.host.body, [](const Stmt& stmt) { return is_copy(stmt); })) return;
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) -> Stmt {
    if (stmt.as<For>() && stmt.as<For>()->loop_kind == ForKind::Vectorized)
      return widen(stmt, site);
    const auto copy = as_element_copy(stmt);
    return copy && copy->bytes < kNarrowestCopyBytes ? stmt.with(as_plain_store(*copy)) : Stmt();
  });
}

}  // namespace tirc::passes
