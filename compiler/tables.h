// The text of `--report` and `--time-passes`.
#pragma once

#include <string>

#include "compiler/compiler.h"

namespace tirc::compiler {

std::string resource_table(const Compilation& compilation);
std::string time_table(const Compilation& compilation);

}  // namespace tirc::compiler
