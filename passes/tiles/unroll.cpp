#include "passes/analysis/accesses.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

// In expression nodes after unrolling. A larger loop stays a loop, and any registers that it
// indexes go to local memory.
constexpr int64_t kLargestNeeded = 1 << 21;  // It asks to be unrolled and indexes registers.
constexpr int64_t kLargestRequested = 1 << 18;
constexpr int64_t kLargestVoluntary = 1 << 15;

bool indexes_registers(const For& loop) {
  return any_access(loop.body, [&](const Access& access) {
    return access.view.space() == Space::Local && uses(access.indices[0], loop.var);
  });
}

Stmt unroll_loop(const Stmt& stmt) {
  if (!stmt.as<For>()) return stmt;
  For loop = *stmt.as<For>();
  const bool requested = loop.loop_kind != ForKind::Serial;
  const std::optional<int64_t> count = as_int(loop.extent);
  const bool registers = count && indexes_registers(loop);
  if (count && (requested || registers) && !can_leave(loop.body)) {
    int64_t size = 1;
    visit_exprs(loop.body, [&](const Expr&) { ++size; });
    const int64_t asked = registers ? kLargestNeeded : kLargestRequested;
    if (*count <= (requested ? asked : kLargestVoluntary) / size) {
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
  module.host.body = rewrite(module.host.body, [](const Stmt& stmt) { return unroll_loop(stmt); });
}

}  // namespace tirc::passes
