// A shared tile that is allocated outside a loop holds its bytes throughout, since an iteration may
// read what the last one left. Where shared memory is short, a tile that each iteration writes
// before it reads moves into the loop, and can then share bytes with others:
//
//   a = allocate(...)                 for k in range(n):
//   for k in range(n):        ->          a = allocate(...)
//       T.copy(X[k], a); use(a)           T.copy(X[k], a); use(a)
//
// That costs barriers, so a kernel that fits is left alone.
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/first_values.h"
#include "passes/analysis/shared_budget.h"

namespace tirc::passes {
namespace {

// Work that the author started may outlast its iteration, and another role may be in another one.
bool has_whole_iterations(const Stmt& loop) {
  return !contains_a<ThreadSet>(loop) && !calls(loop, [](const OpInfo& row) {
    const OpTraits& traits = row.traits;
    return traits.by_hand || traits.mbarrier || traits.opaque || traits.remote ||
           (traits.asynchronous && row.op != Op::TileWgmma);
  });
}

// Whether every access is over when its statement is, and no other thread set has a part in it.
bool is_used_in_step(const Stmt& loop, const Storage& tile) {
  const auto may_outlast = [&](const Stmt& stmt) {
    return (stmt.as<ThreadSet>() || (stmt.as<Gemm>() && stmt.as<Gemm>()->op != Op::TileGemm)) &&
           touches(stmt, tile);
  };
  return !contains(loop, may_outlast) && !any_access(loop, [&](const Access& access) {
    return access.view.storage == tile &&
           (access.form == Access::Form::Address || access.traits.asynchronous);
  });
}

Stmt sink(const Stmt& body) {
  Stmts stmts = statements(body);
  for (Stmt& stmt : stmts) {
    const auto* allocate = stmt.as<Allocate>();
    if (!allocate || allocate->storage->space != Space::Shared) continue;
    const auto uses_it = [&](const Stmt& each) { return each && touches(each, allocate->storage); };
    const auto user = std::ranges::find_if(stmts, uses_it);
    if (user == stmts.end() || !user->as<For>() || std::any_of(user + 1, stmts.end(), uses_it))
      continue;
    For loop = *user->as<For>();
    if (!is_pure(loop.extent) ||
        !(has_whole_iterations(*user) || is_used_in_step(*user, allocate->storage)) ||
        !is_written_first(loop.body, allocate->storage))
      continue;
    loop.body = seq({stmt, loop.body});
    *user = user->with(loop);
    stmt = {};
  }
  for (Stmt& stmt : stmts)
    if (stmt) stmt = map_bodies(stmt, [](const Stmt& inner) { return sink(inner); });
  return seq(stmts);
}

}  // namespace

void sink_shared_tiles(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site&) {
    return fits_shared_memory(kernel, context) ? kernel : sink(kernel);
  });
}

}  // namespace tirc::passes
