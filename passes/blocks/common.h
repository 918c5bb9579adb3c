// What the passes on blocks and bound loops share.
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

template <class Node>
bool contains_a(const Stmt& stmt) {
  return contains(stmt, [](const Stmt& each) { return each.as<Node>() != nullptr; });
}

bool is_bound_loop(const Stmt& stmt);
// A Kernel, or a bound loop that will become one.
bool is_device_code(const Stmt& stmt);
bool any_uses(const Exprs& exprs, const Var& var);
bool uses_any(const Expr& expr, const IdSet& vars);
// The operands of a chain of Ands.
Exprs conjuncts(const Expr& condition);
// The thread's place in its block.
Expr flat_thread(const Kernel& kernel);

// Also through a Block's window.
bool mentions(const Stmt& stmt, const Storage& storage);
// The same storage in another space: its Allocate, if `stmt` holds it, and its views.
Stmt move_to_space(const Stmt& stmt, const Storage& storage, Space space);
// Gives the storages `count` times their versions, and has their views pick among them by `index`.
Stmt multiply_versions(const Stmt& stmt, const IdSet& storages, int count);
Stmt select_version(const Stmt& stmt, const IdSet& storages, int count, const Expr& index);

}  // namespace tirc::passes
