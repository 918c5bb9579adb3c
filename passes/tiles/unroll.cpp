#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

// In expression nodes after unrolling. A larger loop stays a loop, and any registers that it
// indexes go to local memory.
constexpr int64_t kLargestNeeded = 1 << 21;  // It asks to be unrolled and indexes registers.
constexpr int64_t kLargestRequested = 1 << 18;
constexpr int64_t kLargestVoluntary = 1 << 15;
// Over a whole function, for the loops that can do without.
constexpr int64_t kMostOptionalGrowth = 1 << 19;
// No larger array could stay in registers.
constexpr int64_t kLargestRegisterArray = 1 << 14;

bool indexes_registers(const For& loop) {
  return any_access(loop.body, [&](const Access& access) {
    return access.view.space() == Space::Local && uses(access.indices[0], loop.var) &&
           as_int(access.view.shape[0]) <= kLargestRegisterArray;
  });
}

Stmt unroll_loop(const Stmt& stmt, int64_t& budget) {
  if (!stmt.as<For>()) return stmt;
  For loop = *stmt.as<For>();
  const bool requested = loop.loop_kind != ForKind::Serial;
  const std::optional<int64_t> count = as_int(loop.extent);
  const bool registers = count && indexes_registers(loop);
  if (count && (requested || registers) && !can_leave(loop.body)) {
    int64_t size = 1;
    visit_exprs(loop.body, [&](const Expr&) { ++size; });
    const bool needed = requested && registers;
    const int64_t wanted =
        std::min(requested ? kLargestRequested : kLargestVoluntary, budget + size);
    if (*count <= (needed ? kLargestNeeded : wanted) / size) {
      if (!needed) budget -= std::max<int64_t>(*count - 1, 0) * size;
      Stmts copies;
      for (int64_t index = 0; index < *count; ++index)
        copies.push_back(refresh_definitions(
            substitute(loop.body, {{loop.var.id(), constant(loop.var.type(), index)}})));
      return seq(copies);
    }
  }
  loop.loop_kind = ForKind::Serial;
  loop.stages = 0;
  return stmt.with(loop);
}

}  // namespace

void unroll(Module& module, const PassContext& /*context*/) {
  int64_t budget = kMostOptionalGrowth;
  module.host.body =
      rewrite(module.host.body, [&](const Stmt& stmt) { return unroll_loop(stmt, budget); });
}

}  // namespace tirc::passes
