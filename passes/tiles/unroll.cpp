#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/passes.h"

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

// Each round settles the extents of one more level of a nest such as a butterfly.
constexpr int kMostRounds = 4;

// Directly, through bindings, or through the extent of an inner loop.
bool indexes_registers(const For& loop) {
  IdSet varying = {loop.var.id()};
  const auto varies = [&](const Expr& expr) { return uses_any(expr, varying); };
  visit(loop.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>(); let && is_pure(let->value) && varies(let->value))
      varying.insert(let->var.id());
    if (const auto* inner = stmt.as<For>();
        inner && is_pure(inner->extent) && varies(inner->extent))
      varying.insert(inner->var.id());
  });
  return any_access(loop.body, [&](const Access& access) {
    return access.view.space() == Space::Local && varies(access.indices[0]) &&
           as_int(access.view.shape[0]) <= kLargestRegisterArray;
  });
}

bool has_open_extent(const Stmt& stmt) { return stmt.as<For>() && !as_int(stmt.as<For>()->extent); }

// Sets `again` where the copies hold loops whose extents may now be constants.
Stmt unroll_loop(const Stmt& stmt, int64_t& budget, bool& again) {
  if (!stmt.as<For>()) return stmt;
  const For& loop = *stmt.as<For>();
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
      again = again || contains(loop.body, [](const Stmt& each) { return has_open_extent(each); });
      return seq(copies);
    }
  }
  return stmt;
}

Stmt as_serial(const Stmt& stmt) {
  if (!stmt.as<For>()) return stmt;
  For loop = *stmt.as<For>();
  loop.loop_kind = ForKind::Serial;
  loop.stages = 0;
  return stmt.with(loop);
}

}  // namespace

void unroll(Module& module, const PassContext& /*context*/) {
  int64_t budget = kMostOptionalGrowth;
  Stmt& body = module.host.body;
  bool again = true;
  for (int round = 0; again && round < kMostRounds; ++round) {
    if (round > 0) simplify(module.host);
    again = false;
    body = rewrite(body, [&](const Stmt& stmt) { return unroll_loop(stmt, budget, again); });
  }
  body = rewrite(body, [](const Stmt& stmt) { return as_serial(stmt); });
}

}  // namespace tirc::passes
