// Simplifies with all that is known at each statement (docs/integer-reasoning.md), and drops the
// shared buffers that this leaves unused. With 128 threads:
//
//   if tx < 128: Y[(tx * 4 + 1) // 4] = 0      ->      Y[tx] = 0
#include "passes/analysis/accesses.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

IdSet used_shared_storages(const Stmt& stmt) {
  IdSet used;
  for_each_access(stmt, [&](const Access& access) {
    if (access.view.space() == Space::Shared) used.insert(access.view.storage->id);
  });
  return used;
}

}  // namespace

void simplify_module(Module& module, const PassContext& /*context*/) {
  const IdSet used = used_shared_storages(module.host.body);
  simplify(module.host);
  // One that stayed would count against the limit for the whole kernel, as if never used.
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site&) {
    const IdSet still_used = used_shared_storages(kernel);
    if (still_used == used) return kernel;
    return rewrite(kernel, [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<Allocate>();
      const bool orphaned = allocate && !allocate->byte_offset &&
                            used.contains(allocate->storage->id) &&
                            !still_used.contains(allocate->storage->id);
      return orphaned ? seq({}) : stmt;
    });
  });
}

}  // namespace tirc::passes
