// Compiles fmt's out-of-line half into the program. Debian has only a shared libfmt, whose version
// differs between distributions; with this file the linker drops it as unneeded.
//
// Header-only fmt defines what its entry points need. This file is built without inlining, so all
// of that stays there for the other files to call.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace tirc {

[[gnu::used]] void use_fmt(std::FILE* file, fmt::string_view format, fmt::format_args args) {
  fmt::vprint(file, fmt::vformat(format, args), args);
  fmt::vprint(format, args);
  throw fmt::format_error("");
}

}  // namespace tirc
