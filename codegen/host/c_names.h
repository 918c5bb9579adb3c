// Names from the user's file as C and C++ identifiers.
#pragma once

#include <string>
#include <string_view>

namespace tirc::codegen::host {

// `name` where every compiler accepts that for a parameter, else something like it.
std::string c_parameter_name(std::string_view name);

}  // namespace tirc::codegen::host
