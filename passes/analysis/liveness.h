// Which fragments and local arrays hold a value that is still wanted.
//
// This is an estimate for planning, and no proof: any write is taken to replace the whole storage.
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

struct RegisterUse {
  IdSet reads;  // Before it writes them.
  IdSet writes;

  IdSet live_before(IdSet live_after) const;
};

RegisterUse register_use(const Stmt& stmt);
// The most bytes of fragments that are live between two statements of the kernel.
int64_t peak_fragment_bytes(const Stmt& kernel);
// The same, just before or after the statements that `counts` chooses.
int64_t peak_fragment_bytes(const Stmt& kernel, FunctionRef<bool(const Stmt&)> counts);
// That each thread needs for the storage; 0 for one that lies in memory.
int registers_of(const Allocate& allocate);

}  // namespace tirc::passes
