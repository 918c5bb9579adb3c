// The file of `--config`; docs/command-line.md gives its format.
#pragma once

#include <string>
#include <vector>

#include "frontend/frontend.h"

namespace tirc::compiler {

inline constexpr int kConfigVersion = 1;

// The bindings that `text`, read from `path`, gives to `target`. Throws CompileError.
std::vector<frontend::Binding> config_bindings(const std::string& text, const std::string& path,
                                               const Target& target);

}  // namespace tirc::compiler
