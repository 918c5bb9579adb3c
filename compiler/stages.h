// The order of the stages on one architecture's way from the source to a cubin.
#pragma once

#include <optional>

#include "codegen/toolkit/toolkit.h"
#include "compiler/build.h"

namespace tirc::compiler {

// The frontend and the passes. Each stage ends at the first error.
void lower(const Options& options, const std::optional<toolkit::Toolkit>& toolkit, Build& build);
// The rest, as far as `options.emit` needs.
void generate_code(const Options& options, const std::optional<toolkit::Toolkit>& toolkit,
                   Build& build);

}  // namespace tirc::compiler
