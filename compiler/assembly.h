// From a build's PTX to its cubin, with what ptxas has to say of each kernel.
#pragma once

#include "codegen/toolkit/toolkit.h"
#include "compiler/build.h"
#include "ir/function_ref.h"

namespace tirc::compiler {

// Where ptxas cannot place the registers of its wgmma, the PTX from `with_copied_operands` is
// tried, and replaces the build's if that helps.
void assemble(const Options& options, const toolkit::Toolkit& toolkit,
              FunctionRef<std::string()> with_copied_operands, Build& build);

}  // namespace tirc::compiler
