// Has each real thread run all the iterations of a loop over virtual threads, interleaved
// statement by statement. What is the same for all of them, such as a fetch into shared memory or a
// barrier, is done once.
//
//   for v in range(2, kind="virtual_thread"):       C = allocate([1], versions=2)
//       C = allocate([1], space="local")        ->  S[tx] = A[tx]
//       S[tx] = A[tx]                               for v in range(2, kind="unrolled"):
//       C[0] = S[v * 32 + tx]                           C[0] of version v = S[v * 32 + tx]
#include <algorithm>

#include "ir/printer.h"
#include "passes/blocks/common.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Moves the loop inwards, to just the statements that differ between its iterations. What those
// write gets a version for each.
class Injector {
 public:
  explicit Injector(const Stmt& stmt)
      : stmt_(stmt),
        loop_(*stmt.as<For>()),
        count_(static_cast<int>(as_int(loop_.extent).value())) {
    varying_.insert(loop_.var.id());
    visit(loop_.body, [&](const Stmt& each) {
      if (const auto* allocate = each.as<Allocate>()) inner_.insert(allocate->storage->id);
    });
  }

  Stmt run() {
    for (size_t known = 0; known != varying_.size() + expanded_.size();) {
      known = varying_.size() + expanded_.size();
      propagate(loop_.body, false);
    }
    if (shares_scratch_) return repeat(loop_.body);
    const Stmt body = select_version(loop_.body, expanded_, count_, loop_.var);
    return inject(multiply_versions(body, expanded_, count_));
  }

 private:
  bool varies(const Stmt& stmt) const {
    bool found = false;
    for_each_expr(stmt, [&](const Expr& expr) { found = found || uses_any(expr, varying_); });
    for_each_own_access(stmt, [&](const Access& access) {
      const Storage& storage = access.view.storage;
      // An update of what they all share counts once for each, even if it is the same in all.
      const bool accumulates = access.writes && !inner_.contains(storage->id) &&
                               (access.traits.atomic || count_accesses(stmt, storage) > 1);
      found |= accumulates || expanded_.contains(storage->id);
    });
    return found || as_call(stmt, Op::Print);
  }

  bool varies_inside(const Stmt& stmt) const {
    return contains(stmt, [&](const Stmt& each) { return varies(each); });
  }

  void propagate(const Stmt& stmt, bool repeated) {
    repeated = repeated || varies(stmt) || (is_indivisible(stmt) && varies_inside(stmt));
    if (repeated && stmt.as<Let>()) varying_.insert(stmt.as<Let>()->var.id());
    for_each_own_access(stmt, [&](const Access& access) {
      // Virtual threads share the shared memory in which each has its own elements.
      const bool cooperates =
          access.view.space() == Space::Shared && any_uses(access.indices, loop_.var);
      if (repeated && access.writes && !cooperates && inner_.contains(access.view.storage->id))
        expanded_.insert(access.view.storage->id);
      shares_scratch_ |= repeated && access.writes && is_scratch(access, stmt);
    });
    for_each_body(stmt, [&](const Stmt& body) { propagate(body, repeated); });
  }

  // An outer local or a tensor that each virtual thread writes at one place, and another statement
  // then reads. They must take turns with it, so they cannot be interleaved.
  bool is_scratch(const Access& write, const Stmt& stmt) const {
    const Storage& storage = write.view.storage;
    return storage->space != Space::Shared && !write.traits.atomic &&
           !inner_.contains(storage->id) &&
           std::ranges::none_of(write.indices,
                                [&](const Expr& index) { return uses_any(index, varying_); }) &&
           count_accesses(loop_.body, storage) > count_accesses(stmt, storage);
  }

  static bool is_indivisible(const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    return stmt.as<While>() || stmt.as<AllReduce>() ||
           (loop && (loop->loop_kind == ForKind::Vectorized || can_leave(loop->body)));
  }

  Stmt repeat(const Stmt& body) const {
    return stmt_.with(For{loop_.var, loop_.extent, body, ForKind::Unrolled});
  }

  Stmt inject(const Stmt& body) const {
    Stmts stmts = statements(body);
    for (auto each = stmts.begin(); each != stmts.end(); ++each) {
      if (const auto* let = each->as<Let>(); let && varies(*each)) {
        const View values =
            whole(make_storage(let->var.name(), Space::Local, let->var.type().element(),
                               {int32(count_), int32(let->var.type().lanes)}, each->location()));
        const Exprs own = {loop_.var, int32(0)};
        for (auto later = each + 1; later != stmts.end(); ++later)
          *later = substitute(*later, {{let->var.id(), load(values, own, let->var.type().lanes)}});
        *each = seq({each->with(Allocate{values.storage}),
                     repeat(each->with(Store{values, own, let->value}))});
      } else if (varies(*each) || (is_indivisible(*each) && varies_inside(*each))) {
        *each = repeat(*each);
      } else {
        *each = map_bodies(*each, [&](const Stmt& inner) { return inject(inner); });
      }
    }
    return seq(stmts);
  }

  const Stmt& stmt_;
  const For& loop_;
  const int count_;
  IdSet varying_, inner_, expanded_;
  bool shares_scratch_ = false;
};

}  // namespace

void inject_virtual_threads(Module& module, const PassContext& /*context*/) {
  constexpr int64_t kMostInterleaved = 1024;
  if (!contains(module.host.body, [](const Stmt& stmt) { return is_bound_loop(stmt); })) return;
  module.host.body = rewrite(module.host.body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (!loop || loop->loop_kind != ForKind::VirtualThread) return stmt;
    const int64_t count = as_int(loop->extent).value_or(0);
    if (count < 1 || count > kMostInterleaved)
      throw CompileError(stmt.location(),
                         fmt::format("virtual threads need a constant extent from 1 to {}, not {}",
                                     kMostInterleaved, to_string(loop->extent)));
    return count == 1 ? substitute(loop->body, {{loop->var.id(), int32(0)}}) : Injector(stmt).run();
  });
}

}  // namespace tirc::passes
