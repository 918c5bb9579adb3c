// Takes a branch out of a loop if every iteration goes the same way. Each arm is then straight-line
// code, whose accesses can be widened and issued together:
//
//   for i in range(8):                    if b < 15:
//       if b < 15: S[i] = X[i]     ->         for i in range(8): S[i] = X[i]
//       else: S[i] = 0                    else:
//                                             for i in range(8): S[i] = 0
//
// Where the arms of a branch that has to stay store to one element, they become one store of a
// choice. LLVM does neither for a GPU, and would be too late for the vectorizer.
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

Stmt unswitch(const Stmt& stmt, const Function& function) {
  const For& loop = *stmt.as<For>();
  Stmts head = statements(loop.body);
  if (head.empty() || !head.back().as<If>() || has_effect(loop.extent)) return stmt;
  const Stmt last = head.back();
  head.pop_back();
  const If& branch = *last.as<If>();
  // Only bindings are repeated in the two loops. A loop that may not run must load nothing.
  const auto is_binding = [](const Stmt& each) { return each.as<Let>() != nullptr; };
  if (!std::ranges::all_of(head, is_binding) ||
      (!is_pure(branch.condition) && as_int(loop.extent).value_or(0) < 1) ||
      has_ordered_effect(stmt) ||
      !is_independent(branch.condition, defined_vars(stmt), written_storages(stmt, function)))
    return stmt;
  const auto loop_over = [&](const Stmt& arm) -> Stmt {
    For copy = loop;
    copy.body = seq({seq(head), arm});
    if (is_empty(arm) && !calls(copy.body, [](const OpInfo& row) { return row.traits.has_effect; }))
      return {};
    return unswitch(refresh_definitions(stmt.with(copy)), function);
  };
  const Stmt taken = loop_over(branch.then_body);
  return last.with(If{branch.condition, taken ? taken : seq({}), loop_over(branch.else_body)});
}

Stmt join_stores(const Stmt& stmt) {
  const If& branch = *stmt.as<If>();
  const auto *first = branch.then_body.as<Store>(), *second = branch.else_body.as<Store>();
  if (!first || !second || !equal(first->view, second->view) ||
      !equal(first->indices, second->indices) || first->value.type() != second->value.type() ||
      !std::ranges::all_of(first->indices, is_pure) ||
      calls(stmt, [](const OpInfo& row) { return row.traits.has_effect; }))
    return stmt;
  return branch.then_body.with(Store{first->view, first->indices,
                                     if_then_else(branch.condition, first->value, second->value)});
}

}  // namespace

void unswitch_loops(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    const Stmt unswitched = rewrite(kernel, [&](const Stmt& stmt) {
      return stmt.as<For>() ? unswitch(stmt, site.function()) : stmt;
    });
    return rewrite(unswitched,
                   [](const Stmt& stmt) { return stmt.as<If>() ? join_stores(stmt) : stmt; });
  });
}

}  // namespace tirc::passes
