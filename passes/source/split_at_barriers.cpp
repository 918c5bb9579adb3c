// A Parallel loop with barriers in its body becomes one loop for each stretch between them, so that
// every iteration finishes a stretch before any starts the next.
//
//   for i in parallel([256]):          x_kept = allocate(float32, [256], space="fragment")
//       x: float32 = S[i]              for i in parallel([256]):
//       sync_threads()           ->        x_kept[i] = S[i]
//       S[255 - i] = x                 sync_threads()
//                                      for i in parallel([256]):
//                                          S[255 - i] = x_kept[i]
#include <algorithm>
#include <utility>

#include "passes/analysis/site.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr const char* kCannotLast =
    "this cannot last across a barrier in T.Parallel: use a fragment";

bool is_barrier(const Stmt& stmt) {
  return as_call(stmt, Op::SyncThreads) || as_call(stmt, Op::SyncGrid) ||
         as_call(stmt, Op::NamedBarrier);
}

class Splitter {
 public:
  explicit Splitter(const Stmt& stmt) : stmt_(stmt), loop_(*stmt.as<Parallel>()) {}

  Stmt run() {
    const Stmts body = statements(loop_.body);
    for (auto next = body.begin(); next != body.end(); ++next) {
      if (is_barrier(*next)) {
        end_stretch();
        result_.push_back(*next);
        continue;
      }
      if (contains(*next, [](const Stmt& each) { return is_barrier(each); }))
        refuse(*next, "a barrier in T.Parallel cannot stand in a further `if` or loop");
      stretch_.push_back(*next);
      carry(*next, seq({std::find_if(next, body.end(), is_barrier), body.end()}));
    }
    end_stretch();
    return seq(result_);
  }

 private:
  [[noreturn]] static void refuse(const Stmt& stmt, const char* message) {
    throw CompileError(stmt.location(), message);
  }

  static void require_unused(const Storage& storage, const Stmt& stmt, const Stmt& later) {
    rewrite_views(later, [&](const View& view) {
      if (view.storage == storage) refuse(stmt, kCannotLast);
      return view;
    });
  }

  void end_stretch() {
    Parallel part = loop_;
    part.body = seq(std::exchange(stretch_, carried_));
    result_.push_back(refresh_definitions(stmt_.with(part)));
  }

  // Later stretches compute a named value again, or read it from a fragment.
  void carry(const Stmt& stmt, const Stmt& later) {
    // Another thread may run the rest of the iteration.
    visit(stmt, [&](const Stmt& each) {
      const auto* store = each.as<Store>();
      if (store && store->view.space() == Space::Local)
        require_unused(store->view.storage, each, later);
      if (const auto* allocation = each.as<Allocate>())
        require_unused(allocation->storage, each, later);
    });
    const auto* let = stmt.as<Let>();
    if (!let || is_empty(later)) return;
    if (is_pure(let->value)) return carried_.push_back(stmt);
    if (!as_ints(loop_.extents) || let->var.type().lanes > 1) refuse(stmt, kCannotLast);
    const View kept = whole(make_storage(let->var.name(), Space::Fragment, let->var.type(),
                                         loop_.extents, stmt.location()));
    const Exprs iteration(loop_.vars.begin(), loop_.vars.end());
    result_.push_back(stmt.with(Allocate{kept.storage}));
    stretch_.push_back(stmt.with(Store{kept, iteration, let->var}));
    carried_.push_back(stmt.with(Let{let->var, load(kept, iteration)}));
  }

  const Stmt& stmt_;
  const Parallel& loop_;
  Stmts result_, stretch_, carried_;
};

}  // namespace

void split_at_barriers(Module& module, const PassContext& /*context*/) {
  module.host.body = rewrite(module.host.body, [](const Stmt& stmt) {
    const bool splits =
        stmt.as<Parallel>() && contains(stmt, [](const Stmt& each) { return is_barrier(each); });
    return splits ? Splitter(stmt).run() : stmt;
  });
}

}  // namespace tirc::passes
