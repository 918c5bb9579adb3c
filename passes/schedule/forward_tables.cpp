// A small table that only decides which tiles are fetched is read where it came from, since the
// producer cannot see the threads' copy of it:
//
//   copy(Mask[b, :], wanted)                       for k in pipelined(n):
//   for k in pipelined(n):                 ->          if Mask[b, k]: copy(K[k], keys) ...
//       if wanted[k]: copy(K[k], keys) ...
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/tile_fills.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

bool fetches(const Stmt& stmt) {
  return contains(stmt, [](const Stmt& each) {
    const auto* copy = each.as<Copy>();
    return copy && copy->source.view.space() == Space::Global &&
           copy->destination.view.space() == Space::Shared;
  });
}

// Whether the copy fills a whole array from memory that does not change.
bool fills_table(const Stmt& stmt, const IdSet& written) {
  if (!fills_tile(stmt)) return false;
  const Copy& copy = *stmt.as<Copy>();
  const View& table = copy.destination.view;
  const View& source = copy.source.view;
  return source.space() == Space::Global && table.space() != Space::Global &&
         table.type == source.type && !written.contains(source.storage->id) &&
         is_independent(address(source, copy.source.origin), {}, written);
}

// Whether every use of the table in `rest` reads one element, for a binding or a condition that
// stands in a loop with fetches.
bool only_steers(const Stmt& rest, const Storage& table) {
  bool steers = false, other = false;
  visit(rest, [&](const Stmt& stmt) {
    if (stmt.as<For>() && stmt.as<For>()->stages > 0 && fetches(stmt))
      steers = steers || touches(stmt, table);
    other = other || (is_collective(stmt) && touches(stmt, table));
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.storage != table) return;
      other = other || !(stmt.as<If>() || stmt.as<Let>()) || !is_whole(access.view) ||
              access.form != Access::Form::Element || access.lanes > 1;
    });
  });
  return steers && !other;
}

Stmt read_at_source(const Stmt& rest, const Copy& copy) {
  return rewrite_exprs(rest, [&](const Expr& expr) {
    const auto* read = expr.as<Load>();
    if (!read || read->view.storage != copy.destination.view.storage) return expr;
    Exprs offsets;
    for (const int dim : spanned_dims(copy.destination)) offsets.push_back(read->indices[dim]);
    return load(copy.source.view, element_of(copy.source, offsets));
  });
}

Stmt forward(const Stmt& body, const Stmt& kernel, const IdSet& written) {
  Stmts stmts = statements(body);
  for (size_t position = 0; position < stmts.size(); ++position) {
    const Stmt stmt = stmts[position];
    if (!fills_table(stmt, written)) continue;
    const auto* copy = stmt.as<Copy>();
    const Storage& table = copy->destination.view.storage;
    const Stmt rest = seq(Stmts(stmts.begin() + position + 1, stmts.end()));
    if (!only_steers(rest, table) ||
        count_accesses(rest, table) + count_accesses(stmt, table) != count_accesses(kernel, table))
      continue;
    stmts.resize(position--);
    for (const Stmt& each : statements(read_at_source(rest, *copy))) stmts.push_back(each);
  }
  return seq(stmts);
}

}  // namespace

void forward_tables(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    // A copy is masked at the edges of its source even where loads are not.
    if (!site.function().options.guard_bounds) return kernel;
    const IdSet written =
        changed_storages(effects_of(kernel, site.function()), kernel, site.function());
    return rewrite(kernel, [&](const Stmt& stmt) {
      return stmt.as<Seq>() ? forward(stmt, kernel, written) : stmt;
    });
  });
}

}  // namespace tirc::passes
