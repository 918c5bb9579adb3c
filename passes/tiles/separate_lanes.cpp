// Each statement of a vectorized loop reads all its lanes before it writes any. Later passes take
// the lanes to be independent, so where they may overlap, each step gets a loop of its own.
//
//   for j in vectorized(4):             for j in vectorized(4): lanes[j] = X[j]
//       X[j + 1] = X[j]         ->      for j in vectorized(4): X[j + 1] = lanes[j]
//
// A loop whose lanes all store to one element is no vector code. It runs lane by lane.
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/injectivity.h"
#include "passes/analysis/loop_accesses.h"
#include "passes/passes.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostLanes = 256;

class LaneSeparator {
 public:
  LaneSeparator(const Stmt& stmt, Site& site)
      : stmt_(stmt),
        loop_(*stmt.as<For>()),
        own_(defined_vars(stmt)),
        accesses_(loop_accesses(loop_.body)),
        site_(site) {
    visit(loop_.body, [&](const Stmt& each) {
      if (const auto* allocate = each.as<Allocate>())
        std::erase_if(accesses_, [&](const LoopAccess& access) {
          return access.view.storage == allocate->storage;
        });
    });
  }

  Stmt run() {
    const Analyzer::Scope scope(site_.analyzer());
    site_.analyzer().bind_range(loop_.var, loop_.extent);
    bool overlaps = false, is_vector_code = true;
    const LoopAccess* shifted = nullptr;
    for (const LoopAccess& write : accesses_) {
      if (!write.writes) continue;
      is_vector_code &= uses_any(write.element, own_);
      for (const LoopAccess& other : accesses_) {
        if (!may_overlap(write, other)) continue;
        overlaps = true;
        if (is_shift(write, other)) shifted = &write;
      }
    }
    if (!overlaps) return {};
    if (is_vector_code && can_separate(loop_.body)) return separate(loop_.body, boolean(true));
    if (is_vector_code && shifted)
      throw CompileError(shifted->stmt.location(),
                         fmt::format("the lanes of this vectorized loop overlap in '{}'; read them "
                                     "into a local array in an earlier loop",
                                     shifted->view.name()));
    For serial = loop_;
    serial.loop_kind = ForKind::Unrolled;
    return stmt_.with(serial);
  }

 private:
  // Whether one lane's `other` may be another lane's `write`.
  bool may_overlap(const LoopAccess& write, const LoopAccess& other) const {
    if (!may_alias(write.view.storage, other.view.storage, site_.function())) return false;
    if (!equal(write.view, other.view)) return true;
    if (equal(write.indices, other.indices)) return false;
    Analyzer& analyzer = site_.analyzer();
    const Analyzer::Scope scope(analyzer);
    const Var lane("lane", loop_.var.type());
    analyzer.bind_range(lane, loop_.extent);
    IdSet inner = own_;
    inner.erase(loop_.var.id());
    for (size_t dim = 0; dim < write.indices.size(); ++dim) {
      const Expr &ours = write.indices[dim], &theirs = other.indices[dim];
      if (uses_any(theirs, inner) || !is_pure(ours) || !is_pure(theirs)) continue;
      if (equal(ours, theirs) && slope(ours, loop_.var, analyzer).value_or(0) != 0) return false;
      if (analyzer.can_prove(ne(ours, substitute(theirs, {{loop_.var.id(), lane}})))) return false;
    }
    return true;
  }

  bool is_shift(const LoopAccess& write, const LoopAccess& other) const {
    if (write.view.storage != other.view.storage) return false;
    const Expr ours = logical_offset(write.view, write.indices, kInt64);
    const int64_t step = slope(ours, loop_.var, site_.analyzer()).value_or(0);
    const int64_t gap =
        as_int(site_.analyzer().simplify(ours - logical_offset(other.view, other.indices, kInt64)))
            .value_or(0);
    return step != 0 && gap != 0 && gap % step == 0 &&
           std::abs(gap / step) < as_int(loop_.extent).value_or(2);
  }

  bool can_separate(const Stmt& body) const {
    const int64_t lanes = as_int(loop_.extent).value_or(0);
    return lanes > 0 && lanes <= kMostLanes && !can_leave(body) &&
           !contains(body, [&](const Stmt& each) {
             if (const auto* inner = each.as<For>())
               return uses_any(inner->extent, own_) || can_leave(inner->body);
             if (const auto* let = each.as<Let>()) return !is_storable(let->value);
             if (const auto* store = each.as<Store>()) return !is_storable(store->value);
             return !each.as<Seq>() && !each.as<If>() && !each.as<Evaluate>();
           });
  }

  static bool is_storable(const Expr& value) {
    return value.type().lanes == 1 && value.type() != kPointer;
  }

  Stmt over_lanes(const Expr& active, const Stmt& body) const {
    For loop = loop_;
    loop.body = when(active, substitute(body, kept_));
    return refresh_definitions(stmt_.with(loop));
  }

  // Computes `value` in all active lanes, and gives this lane's.
  Expr keep(Stmts& stmts, const Stmt& at, const Expr& active, const Expr& value) const {
    const View lanes = allocate_temporary(stmts, "lanes", Space::Local, value.type(),
                                          {as_int(loop_.extent).value()}, at.location());
    stmts.push_back(over_lanes(active, at.with(Store{lanes, {loop_.var}, value})));
    return load(lanes, {loop_.var});
  }

  // For what is no pure function of the lane.
  Expr settle(Stmts& stmts, const Stmt& at, const Expr& active, const Expr& value) const {
    const Expr named = substitute(value, kept_);
    return is_pure(named) ? named : keep(stmts, at, active, value);
  }

  Stmt separate(const Stmt& stmt, const Expr& active) {
    Stmts stmts;
    if (const auto* let = stmt.as<Let>()) {
      const Expr value = settle(stmts, stmt, active, let->value);
      kept_[let->var.id()] = value;
    } else if (const auto* branch = stmt.as<If>()) {
      const Expr taken = settle(stmts, stmt, active, branch->condition);
      stmts.push_back(separate(branch->then_body, logical_and(active, taken)));
      if (branch->else_body)
        stmts.push_back(separate(branch->else_body, logical_and(active, logical_not(taken))));
    } else if (stmt.as<Store>()) {
      Store store = *stmt.as<Store>();
      store.value = settle(stmts, stmt, active, store.value);
      if (count_accesses(stmt.with(store), store.view.storage) > 1)
        for (Expr& index : store.indices) index = settle(stmts, stmt, active, index);
      stmts.push_back(over_lanes(active, stmt.with(store)));
    } else if (stmt.as<Evaluate>()) {
      stmts.push_back(over_lanes(active, stmt));
    } else {
      stmts.push_back(map_bodies(stmt, [&](const Stmt& body) { return separate(body, active); }));
    }
    return seq(stmts);
  }

  const Stmt& stmt_;
  const For& loop_;
  const IdSet own_;
  std::vector<LoopAccess> accesses_;
  Site& site_;
  Substitution kept_;  // Each Let, as a lane reads it in a later loop.
};

}  // namespace

void separate_lanes(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) {
    const bool is_vectorized = stmt.as<For>() && stmt.as<For>()->loop_kind == ForKind::Vectorized;
    return is_vectorized ? LaneSeparator(stmt, site).run() : Stmt();
  });
}

}  // namespace tirc::passes
