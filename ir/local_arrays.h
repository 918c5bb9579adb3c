// Where the locals of a flattened kernel live: in registers, or in the thread's stack frame.
#pragma once

#include <unordered_set>

#include "ir/stmt.h"

namespace tirc::ir {

// Of a flattened storage or access. Null if it is known only at run time.
std::optional<int64_t> constant_bytes(const Storage& storage);
std::optional<int64_t> constant_offset(const View& view, const Exprs& indices);

// The ids of the locals that cannot be registers: an index is not a constant within them, or
// foreign code points into them.
std::unordered_set<uint64_t> locals_in_memory(const Stmt& body);

}  // namespace tirc::ir
