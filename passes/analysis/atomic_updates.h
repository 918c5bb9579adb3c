// Makes a read-modify-write of one element atomic, for threads whose data may pick the same one.
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// An update is known by its equal indices. After `e = L[i]`, this makes `H[L[i]]` read `H[e]`.
Stmt with_loaded_indices_named(const Stmt& body, const Function& function);

// `body`, with the update that its statement `store` makes as one that no other thread can come
// between. Null unless the store itself reads the element, or statements just before it that
// change only the thread's variables.
Stmt with_atomic_update(const Stmt& body, const Stmt& store);

}  // namespace tirc::passes
