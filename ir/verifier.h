#pragma once

#include "ir/function.h"

namespace tirc::ir {

// Reports each way in which `module` breaks the rules stated in this folder's headers, those of its
// phase included.
void verify(const Module& module, Diagnostics& diagnostics);

}  // namespace tirc::ir
