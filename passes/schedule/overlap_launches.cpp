#include "passes/analysis/accesses.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

bool reaches_global_memory(const Stmt& stmt) {
  return touches(stmt, Space::Global) || calls(stmt, [](const OpInfo& row) {
           return row.traits.async_proxy || row.op == Op::Print || row.op == Op::CallExtern;
         });
}

// A kernel that starts early may not use the read-only cache, and so its loads cannot pass its
// stores.
bool loads_after_storing(const Stmt& stmt, bool& stored) {
  bool found = false;
  for_each_own_access(stmt, [&](const Access& access) {
    if (access.view.space() != Space::Global || access.form != Access::Form::Element) return;
    found = found || (stored && access.reads);
    stored = stored || access.writes;
  });
  const bool before = stored;
  for_each_body(stmt, [&](const Stmt& body) {
    // The arms of a branch do not follow each other.
    bool in_arm = before;
    found = loads_after_storing(body, stmt.as<If>() ? in_arm : stored) || found;
    stored = stored || in_arm;
  });
  return found;
}

// Blocks that move this little end as fast as the GPU can start them, and overlap halves that rate.
bool has_many_tiny_blocks(const Stmt& stmt) {
  constexpr int64_t kTinyBytes = 4096;
  constexpr double kManyBlocks = 2048;
  const Kernel& kernel = *stmt.as<Kernel>();
  double blocks = 1;
  for (const Expr& extent : kernel.grid)
    blocks *= static_cast<double>(as_int(extent).value_or(INT32_MAX));
  int64_t bytes = 0;
  for_each_access(stmt, [&](const Access& access) {
    if (access.view.space() == Space::Global) bytes += access.view.type.bytes() * access.lanes;
  });
  return blocks > kManyBlocks && bytes * element_count(kernel.threads) < kTinyBytes &&
         !contains(
             stmt,
             [](const Stmt& each) {
               return is_sequential_loop(each) || each.as<MakeTensorMap>() ||
                      as_call(each, Op::CpAsync);
             });
}

}  // namespace

void overlap_launches(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::Hopper)) return;
  module.host.body = rewrite(module.host.body, [](const Stmt& stmt) {
    bool stored = false;
    if (!stmt.as<Kernel>() || stmt.as<Kernel>()->options.dependent_launch ||
        stmt.as<Kernel>()->options.cooperative || calls(stmt, Op::GridDependencyLaunch) ||
        loads_after_storing(stmt, stored) || has_many_tiny_blocks(stmt))
      return stmt;
    Kernel kernel = *stmt.as<Kernel>();
    Stmts body = statements(kernel.body);
    size_t start = 0;
    while (start < body.size() && !reaches_global_memory(body[start]) && !can_leave(body[start]))
      ++start;
    body.insert(body.begin() + start, {perform(stmt.location(), Op::GridDependencyWait),
                                       perform(stmt.location(), Op::GridDependencyLaunch)});
    kernel.body = seq(body);
    kernel.options.dependent_launch = true;
    return stmt.with(kernel);
  });
}

}  // namespace tirc::passes
