// A serial loop over a fragment's rows makes every thread hold a part of each row, and a reduction
// along them then takes the whole block. Where the rows are independent, the loop joins the
// parallel one inside it:
//
//   for i in range(4):
//       for j in parallel(n):         ->      for i, j in parallel(4, n):
//           x[i, j] -= peak[i]                    x[i, j] -= peak[i]
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/thread_values.h"

namespace tirc::passes {
namespace {

// Whether, in one dimension of `written`, every access names the row and nothing else.
bool keeps_to_row(const Stmt& body, const Storage& written, const Var& row,
                  const Function& function) {
  for (size_t dim = 0; dim < written->shape.size(); ++dim) {
    const bool strays = any_access(body, [&](const Access& access) {
      return may_alias(access.view.storage, written, function) &&
             (access.view.storage != written || !is_whole(access.view) ||
              access.form != Access::Form::Element || !access.indices[dim].same_as(row));
    });
    if (!strays) return true;
  }
  return false;
}

Stmt parallelize(const Stmt& stmt, const Function& function) {
  const For& rows = *stmt.as<For>();
  const auto* inner = rows.body.as<Parallel>();
  if (!inner || inner->layout || !as_ints(inner->extents) || rows.stages > 0 ||
      rows.var.type() != kInt32 || as_int(rows.extent).value_or(0) < 1 ||
      calls(stmt, [](const OpInfo& row) { return row.traits.has_effect; }))
    return stmt;
  // With any other fragment, the layout that suits the loop would change as well.
  const bool suits = !any_access(stmt, [&](const Access& access) {
    return access.view.space() == Space::Fragment &&
           (access.indices.empty() || !access.indices[0].same_as(rows.var));
  });
  const Effects effects = effects_of(stmt, function);
  const auto is_independent_target = [&](const auto& written) {
    return written.second->space == Space::Fragment &&
           keeps_to_row(stmt, written.second, rows.var, function);
  };
  if (!suits || effects.writes.empty() ||
      !std::ranges::all_of(effects.writes, is_independent_target))
    return stmt;
  Parallel loop = *inner;
  loop.vars.insert(loop.vars.begin(), rows.var);
  loop.extents.insert(loop.extents.begin(), rows.extent);
  return rows.body.with(loop);
}

// Such an access needs every thread to hold a part of each row, and would now have to convert.
bool picks_a_row(const Stmt& kernel, Site& site) {
  bool found = false;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    const auto* loop = site.enclosing<Parallel>();
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.space() != Space::Fragment || access.form != Access::Form::Element ||
          access.indices.empty() || is_int(access.view.shape[0], 1))
        return;
      found |= !loop || std::ranges::none_of(loop->vars, [&](const Var& var) {
        return uses(access.indices[0], var);
      });
    });
  });
  return found;
}

}  // namespace

void parallelize_rows(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    const Stmt joined = rewrite(kernel, [&](const Stmt& stmt) {
      return stmt.as<For>() ? parallelize(stmt, site.function()) : stmt;
    });
    if (joined.same_as(kernel) || picks_a_row(joined, site)) return kernel;
    // The fragments' elements move to other threads.
    const ThreadValues values(kernel);
    const bool can_tell = contains(kernel, [&](const Stmt& stmt) {
      return stmt.as<Parallel>() && touches(stmt, Space::Fragment) && values.knows_its_thread(stmt);
    });
    return can_tell ? kernel : joined;
  });
}

}  // namespace tirc::passes
