// `tirc layout`: where a tile's elements live, as a picture.
#pragma once

#include <string>

#include "ir/function.h"
#include "ir/target.h"

namespace tirc::compiler {

// An SVG of the fragment or shared tile named `buffer`: the thread and register of each element, or
// its bank. The layouts of `function` have been chosen. Throws CompileError.
std::string draw_layout(const ir::Function& function, const std::string& buffer,
                        const Target& target, Diagnostics& diagnostics);

}  // namespace tirc::compiler
