// What a piece of a kernel may do to memory, and which pieces must keep their order.
//
// A pass that moves, delays, drops or overlaps anything asks here, and goes ahead only if the
// answer is no. The answers come from the operation table, so a new operation needs no change to a
// pass.
//
//   a: while atomic_load(Flag[0], acquire) == 0: pass      acquires from the system
//   b: T.copy(X[k, :], tile)                               reads X, writes tile
//   c: T.copy(accumulator, Y[0, 0])                        writes Y
//   d: atomic_add(Done[0], 1, release)                     releases to the system
//
// `a` must precede `b`, since whoever sets Flag may have just written X, and `c` must precede `d`.
// `b` need not precede `c` unless X and Y may alias.
#pragma once

#include <map>

#include "passes/analysis/accesses.h"

namespace tirc::passes {

using StorageSet = std::map<uint64_t, Storage>;  // By id.

struct Effects {
  StorageSet reads;
  StorageSet writes;
  bool opaque = false;  // May also read and write all global and shared memory.
  bool observable = false;
  bool sees_launch = false;
  // It may go on only once another block, kernel or the host has acted: a loop that polls.
  bool polls = false;
  SyncScope acquires = SyncScope::None;
  SyncScope releases = SyncScope::None;

  void merge(const Effects& other);
  // Forgets the ordering that reaches no further than `scope`, for a pass that answers for it.
  Effects ordered_beyond(SyncScope scope) const;
  bool touches(Space space) const;
};

Effects effects_of(const Stmt& stmt, const Function& function);
Effects effects_of(const Expr& expr, const Function& function);
// Leaves out the statement's bodies.
Effects own_effects_of(const Stmt& stmt, const Function& function);
// What may happen while `part` of `kernel` runs: its own effects and, if it waits for threads that
// run other code, theirs too.
Effects effects_during(const Stmt& part, const Stmt& kernel, const Function& function);

// Whether the two may share bytes. Shared storages never do before their memory is planned.
bool may_alias(const Storage& a, const Storage& b, const Function& function);
// Whether the storage stands for all of global memory, as that of a tensor made from an address.
bool is_made_from_address(const Storage& storage, const Function& function);

// Whether one writes what the other may read or write.
bool conflicts(const Effects& a, const Effects& b, const Function& function);
// Whether `later` could tell, or let anyone tell, that it began before `earlier` had ended.
bool must_precede(const Effects& earlier, const Effects& later, const Function& function);
bool must_precede(const Stmt& earlier, const Stmt& later, const Function& function);

// Whether a read of `storage` may give another value once `effects` have happened.
bool may_change(const Effects& effects, const Storage& storage, const Function& function);
// The storages of `kernel` of which that holds.
IdSet changed_storages(const Effects& effects, const Stmt& kernel, const Function& function);

// Whether a block may wait for another of its grid, which must then have started or be able to.
bool may_wait_for_blocks(const Stmt& kernel, const Function& function);

}  // namespace tirc::passes
