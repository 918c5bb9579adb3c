// NumPy's .npy files.
#pragma once

#include <string>
#include <string_view>

#include "runner/array.h"

namespace tirc::runner {

// Takes versions 1 to 3, either element order and either byte order. Throws CompileError, with
// `subject` at the head of the message.
Array parse_npy(std::string_view file, std::string_view subject);

// The array's type must be one that NumPy has.
std::string format_npy(const Array& array);

}  // namespace tirc::runner
