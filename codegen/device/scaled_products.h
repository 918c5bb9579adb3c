// Works around a fault of ptxas in 32-bit products that are then scaled.
#pragma once

#include <string>
#include <string_view>

namespace tirc::codegen::device {

// `ptx` is a module as LLVM prints it.
std::string with_scaled_products_hidden(std::string_view ptx);

}  // namespace tirc::codegen::device
