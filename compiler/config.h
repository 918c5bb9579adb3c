// The file of `--config`; docs/command-line.md gives its format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "frontend/frontend.h"

namespace tirc::compiler {

// Version 2 added cases.
inline constexpr int kOldestConfigVersion = 1;
inline constexpr int kConfigVersion = 2;

// Bindings for some of a family's members, or for some sizes. The first that fits a call serves it.
struct ConfigCase {
  std::vector<frontend::Binding> member;
  std::map<std::string, int64_t> up_to;  // The largest value of each dynamic size that it names.
  std::vector<frontend::Binding> bindings;
};

struct Config {
  std::vector<frontend::Binding> bindings;
  std::vector<ConfigCase> cases;
};

// What `text`, read from `path`, gives to `target`. Throws CompileError.
Config read_config(const std::string& text, const std::string& path, const Target& target);

}  // namespace tirc::compiler
