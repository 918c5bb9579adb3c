#pragma once

#include <string>

namespace tirc::eval {

// Whether the module is there wherever TileLang runs: it comes with Python, or TileLang needs it.
bool is_always_installed(const std::string& dotted_name);

}  // namespace tirc::eval
