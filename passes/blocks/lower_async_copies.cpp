// Joins the cp.async of single elements in a vectorized loop into ones of up to 16 bytes.
//
//   for v in range(8, kind="vectorized"):           ->   cp_async(S[tx * 8], A[tx * 8], 16)
//       cp_async(S[tx * 8 + v], A[tx * 8 + v], 2)
//
// The instruction moves at least 4 bytes, so a narrower copy that remains becomes a store.
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int kNarrowestCopyBytes = 4;

const Call* as_element_copy(const Stmt& stmt) {
  const Call* copy = as_call(stmt, Op::CpAsync);
  return copy && is_int(copy->args[2], copy->args[0].as<Address>()->view.type.bytes()) ? copy
                                                                                       : nullptr;
}

Stmt as_plain_store(const Stmt& stmt) {
  const Call* copy = as_element_copy(stmt);
  if (!copy) return stmt;
  const Address &to = *copy->args[0].as<Address>(), &from = *copy->args[1].as<Address>();
  return stmt.with(
      Store{to.view, to.indices,
            if_then_else(copy->args[3], load(from.view, from.indices), constant(to.view.type, 0))});
}

// Null unless the loop is one guarded copy of consecutive, aligned elements.
Stmt widen(const Stmt& stmt, Site& site) {
  const For& loop = *stmt.as<For>();
  Analyzer& analyzer = site.analyzer();
  const Analyzer::Scope scope(analyzer);
  analyzer.bind_range(loop.var, loop.extent);
  const auto* guard = loop.body.as<If>();
  const Call* copy = as_element_copy(guard && !guard->else_body ? guard->then_body : loop.body);
  if (!copy || !as_int(loop.extent)) return {};
  const Substitution first_lane = {{loop.var.id(), int32(0)}};
  const auto is_invariant = [&](const Expr& condition) {
    const Exprs parts = conjuncts(condition);
    return std::all_of(parts.begin(), parts.end(),
                       [&](const Expr& part) { return !uses(analyzer.simplify(part), loop.var); });
  };
  const Expr runs = guard ? guard->condition : boolean(true);
  if (!is_invariant(runs) || !is_invariant(copy->args[3])) return {};
  int width = kWidestAccessBytes;
  for (const Expr& side : {copy->args[0], copy->args[1]}) {
    const auto& [view, indices] = *side.as<Address>();
    if (!has_unit_stride(view, indices, loop.var, analyzer)) return {};
    width = std::min(
        width, access_width(view, substitute(indices, first_lane), *as_int(loop.extent), site));
  }
  const Expr bytes = copy->args[2] * width;
  if (*as_int(bytes) < kNarrowestCopyBytes) return {};
  const Stmt wide = when(runs, perform(stmt.location(), Op::CpAsync,
                                       {copy->args[0], copy->args[1], bytes, copy->args[3]}));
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
    const Call* copy = as_element_copy(stmt);
    return copy && *as_int(copy->args[2]) < kNarrowestCopyBytes ? as_plain_store(stmt) : Stmt();
  });
}

}  // namespace tirc::passes
