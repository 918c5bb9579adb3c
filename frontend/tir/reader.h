// Reads printed IR (docs/ir.md) back, exactly as it is written: nothing is folded or cast.
#pragma once

#include <memory>

#include "ir/function.h"

namespace tirc::tir {

// Locations point into `file`. Throws CompileError where the text describes no module; whether the
// module is valid is for ir::verify to say.
ir::Module read_module(const std::shared_ptr<const SourceFile>& file);

}  // namespace tirc::tir
