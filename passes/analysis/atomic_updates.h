// Makes a read-modify-write of one element atomic, for threads whose data may pick the same one.
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// An update is known by its equal indices. After `e = L[i]`, this makes `H[L[i]]` read `H[e]`.
Stmt with_loaded_indices_named(const Stmt& body, const Function& function);

// `body`, with the update that its statement `store` makes as one that no other thread can come
// between. Null unless the store itself, or the bindings just before it, read the element.
Stmt with_atomic_update(const Stmt& body, const Stmt& store);

}  // namespace tirc::passes
