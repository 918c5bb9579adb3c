#include "passes/passes.h"

namespace tirc::passes {

std::span<const Pass> pipeline() { return {}; }

}  // namespace tirc::passes
