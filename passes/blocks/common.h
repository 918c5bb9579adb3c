// What the passes on blocks and bound loops share.
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// A loop that is bound to an axis of threadIdx, and whether there is one in `stmt`.
bool is_thread_loop(const Stmt& stmt);
bool binds_threads(const Stmt& stmt);
// The same for an axis of blockIdx.
bool is_block_loop(const Stmt& stmt);
// Of a loop over an axis of the launch: from bit 0 for blockIdx.x to bit 5 for threadIdx.z.
unsigned axis_bit(const For& loop);

// Also through a Block's window.
bool mentions(const Stmt& stmt, const Storage& storage);
// The same storage in another space: its Allocate, if `stmt` holds it, and its views.
Stmt move_to_space(const Stmt& stmt, const Storage& storage, Space space);
// Gives the storages `count` times their versions, and has their views pick among them by `index`.
Stmt multiply_versions(const Stmt& stmt, const IdSet& storages, int count);
Stmt select_version(const Stmt& stmt, const IdSet& storages, int count, const Expr& index);

// Stores to what the Load `element` reads.
Stmt assign(const Location& location, const Expr& element, const Expr& value);

}  // namespace tirc::passes
