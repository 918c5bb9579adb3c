// What an optional pass asks before it spends shared memory. No later pass can take that back, so
// the answers count the buffers that lowering has yet to add.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// The static bytes that the kernel takes once it is lowered. Until its fragments have layouts, it
// is not known which reductions and conversions will pass through shared memory, and none counts.
int64_t shared_bytes_needed(const Stmt& kernel, const Target& target);
// What a block of the kernel may take.
int64_t shared_memory_budget(const Stmt& kernel, const Target& target);
bool fits_shared_memory(const Stmt& kernel, const PassContext& context);

}  // namespace tirc::passes
