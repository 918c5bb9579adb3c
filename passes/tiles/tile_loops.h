// Writes tile statements out as Parallel loops.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// `body` gets one index for each extent.
Stmt parallel_loop(const Exprs& extents, const Location& location,
                   FunctionRef<Stmt(const Exprs& indices)> body);
// Makes every thread run all the iterations of a Parallel loop.
Stmt in_each_thread(const Stmt& loop);
Exprs spanned_extents(const Region& region);
Stmt copy_as_loop(const Copy& copy, const Location& location, Site& site);

// Appends to `stmts` the Allocate of a new storage, and returns a view of it.
View allocate_temporary(Stmts& stmts, const std::string& name, Space space, Type type,
                        const Shape& shape, const Location& location);

// The same, with the loop that copies a storage in registers to it.
Storage snapshot(Stmts& stmts, const Storage& storage, const Location& location, Site& site);
// Whether the statement has an effect that no access to memory may be moved across.
bool has_ordered_effect(const Stmt& stmt);
bool has_sequential_loop(const Stmt& stmt);
// Whether this is an atomic on a local array, which no other thread can see.
bool is_private_atomic(const Expr& expr);

}  // namespace tirc::passes
