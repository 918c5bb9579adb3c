#include <algorithm>

#include "passes/analysis/uniformity.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

// A tile statement is divided among all the threads of its set, those that have returned included.
void warn_of_absent_threads(const Stmt& kernel, Site& site, Diagnostics& diagnostics) {
  struct Exit {
    Location location;
    ThreadRange threads;
    bool divergent;
  };
  const Uniformity uniformity(kernel);
  std::vector<Exit> exits;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    if (as_call(stmt, Op::ThreadReturn)) {
      const Interval threads = site.analyzer().bounds(kernel.as<Kernel>()->thread_vars[0]);
      exits.push_back({stmt.location(),
                       {static_cast<int>(threads.min), static_cast<int>(threads.max) + 1},
                       std::ranges::any_of(site.device_owners(), [&](const Stmt& owner) {
                         return uniformity.diverges(owner);
                       })});
    }
    if (!is_collective(stmt)) return;
    for (const Exit& exit : exits)
      if (exit.threads.overlaps(site.thread_set()) &&
          (exit.divergent || !exit.threads.covers(site.thread_set())))
        diagnostics.report({Severity::Warning,
                            stmt.location(),
                            "all threads of a set take part in this statement, and the shares of "
                            "those that have returned are left undone",
                            {{exit.location, "some may return here"}}});
  });
}

// Looks for an element that every value of `var` builds on, with no condition to tell them apart.
void warn_of_common_updates(const Parallel& loop, const Var& var, Diagnostics& diagnostics) {
  IdSet varying = {var.id()}, locals;
  for_each_access(loop.body, [&](const Access& access) {
    if (access.writes && access.view.space() == Space::Local)
      locals.insert(access.view.storage->id);
  });
  const auto walk = [&](const auto& self, const Stmt& stmt) -> void {
    const auto* store = stmt.as<Store>();
    if (store && store->view.space() != Space::Local) {
      const Expr element = load(store->view, store->indices);
      if (is_independent(address(store->view, store->indices), varying, locals) &&
          contains(store->value, [&](const Expr& each) { return equal(each, element); }))
        diagnostics.warning(
            stmt.location(),
            fmt::format("the iterations over '{}' run in parallel, yet each updates the same "
                        "element of '{}'; use a reduction or an atomic",
                        var.name(), store->view.name()));
    }
    bool differs = false;
    for_each_expr(stmt,
                  [&](const Expr& expr) { differs |= !is_independent(expr, varying, locals); });
    if (!differs)
      for_each_body(stmt, [&](const Stmt& body) { self(self, body); });
    else if (const auto* let = stmt.as<Let>())
      varying.insert(let->var.id());
  };
  walk(walk, loop.body);
}

}  // namespace

void check_parallelism(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    if (calls(kernel, Op::ThreadReturn)) warn_of_absent_threads(kernel, site, context.diagnostics);
    visit(kernel, [&](const Stmt& stmt) {
      const auto* loop = stmt.as<Parallel>();
      for (size_t dim = 0; loop && dim < loop->vars.size(); ++dim)
        if (as_int(loop->extents[dim]).value_or(2) > 1)
          warn_of_common_updates(*loop, loop->vars[dim], context.diagnostics);
    });
    return kernel;
  });
}

}  // namespace tirc::passes
