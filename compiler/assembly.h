// From a build's PTX to its cubin, with what ptxas has to say of each kernel.
#pragma once

#include "codegen/toolkit/toolkit.h"
#include "compiler/build.h"

namespace tirc::compiler {

void assemble(const Options& options, const toolkit::Toolkit& toolkit, Build& build);

}  // namespace tirc::compiler
