// Refuses the loops over blockIdx whose result would need blocks to wait for each other. Blocks
// run in any order, and no barrier can be put between them.
//
//   for b in range(64, kind="block_x"):      for b in range(64, kind="block_x"):
//       Y[0] = Y[0] + X[b]                       T[b] = X[b]
//                                            for b in range(64, kind="block_x"):  # same kernel
//                                                Y[b] = T[63 - b]
#include <algorithm>
#include <map>

#include "passes/blocks/common.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

bool has_several_blocks(const Stmt& stmt) {
  return is_block_loop(stmt) && !is_int(stmt.as<For>()->extent, 1);
}

// Looks at the statements that every block runs. `varying` holds what may differ between blocks.
void refuse_common_updates(const Stmt& stmt, IdSet& varying, ForKind axis) {
  const auto varies = [&](const Expr& expr) { return !is_pure(expr) || uses_any(expr, varying); };
  if (const auto* let = stmt.as<Let>(); let && varies(let->value)) varying.insert(let->var.id());
  if (const auto* store = stmt.as<Store>(); store && store->view.space() == Space::Global) {
    const Expr element = load(store->view, store->indices);
    if (!varies(logical_offset(store->view, store->indices, kInt64)) &&
        contains(store->value, [&](const Expr& part) { return equal(part, element); }))
      throw CompileError(
          stmt.location(),
          fmt::format("every block of threads updates this element of '{}'; use an atomic, or "
                      "reduce in a second kernel",
                      store->view.name()));
  }
  const auto* loop = stmt.as<For>();
  const auto* block = stmt.as<Block>();
  if (loop && loop->loop_kind == axis) varying.insert(loop->var.id());
  // A block that declares the reduction gets its own message later.
  if (stmt.as<If>() || stmt.as<While>() || (loop && varies(loop->extent)) ||
      (block && std::ranges::any_of(block->reduced, varies)))
    return;
  for_each_body(stmt, [&](const Stmt& body) { refuse_common_updates(body, varying, axis); });
}

// What one loop over blocks touches of the memory that stands outside it.
struct Touch {
  Expr offset;  // In terms of the kernel's axes.
  bool writes = false;
  const void* loop = nullptr;
};

class HandoverCheck {
 public:
  explicit HandoverCheck(Analyzer& analyzer) : analyzer_(analyzer) {}

  void walk(const Stmt& stmt, const Stmt& outermost) {
    if (const auto* allocate = stmt.as<Allocate>(); allocate && outermost)
      inner_.insert(allocate->storage->id);
    if (is_bound_loop(stmt)) {
      const For& loop = *stmt.as<For>();
      const Expr& axis = axes_.try_emplace(loop.loop_kind, loop.var).first->second;
      renamed_[loop.var.id()] = cast(loop.var.type(), axis);
    }
    if (outermost)
      for_each_own_access(stmt, [&](const Access& access) { note(access, stmt, outermost); });
    const Stmt& loop = !outermost && has_several_blocks(stmt) ? stmt : outermost;
    for_each_body(stmt, [&](const Stmt& body) { walk(body, loop); });
  }

 private:
  void note(const Access& access, const Stmt& stmt, const Stmt& loop) {
    const Storage& storage = access.view.storage;
    if (access.traits.atomic || inner_.contains(storage->id)) return;
    const Touch own = {substitute(logical_offset(access.view, access.indices, kInt64), renamed_),
                       access.writes, loop.identity()};
    for (const Touch& earlier : touches_[storage->id])
      if (earlier.loop != own.loop && earlier.writes && !own.writes &&
          is_other_blocks(earlier.offset, own.offset, loop))
        throw CompileError(
            stmt.location(),
            fmt::format("this reads an element of '{}' that another block of threads wrote in the "
                        "same kernel; move the loop out of the bound loops around it, so that it "
                        "is a kernel of its own",
                        storage->name));
    touches_[storage->id].push_back(own);
  }

  // Whether the distance between the two grows with the block's number.
  bool is_other_blocks(const Expr& written, const Expr& read, const Stmt& loop) const {
    const Var axis(axes_.at(loop.as<For>()->loop_kind));
    return uses(written, axis) && uses(analyzer_.simplify(read - written), axis);
  }

  Analyzer& analyzer_;
  std::map<ForKind, Expr> axes_;
  Substitution renamed_;
  IdSet inner_;
  std::map<uint64_t, std::vector<Touch>> touches_;  // By storage.
};

}  // namespace

void check_block_loops(Module& module, const PassContext& /*context*/) {
  if (!contains(module.host.body, [](const Stmt& stmt) { return has_several_blocks(stmt); }))
    return;
  Site::rewrite(module, [](const Stmt& kernel, Site& site) {
    if (!is_device_code(kernel)) return Stmt();
    HandoverCheck(site.analyzer()).walk(kernel, {});
    visit(kernel, [](const Stmt& stmt) {
      if (!is_block_loop(stmt) || as_int(stmt.as<For>()->extent).value_or(0) < 2) return;
      IdSet varying;
      refuse_common_updates(stmt, varying, stmt.as<For>()->loop_kind);
    });
    return kernel;
  });
}

}  // namespace tirc::passes
