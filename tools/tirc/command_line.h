// What the user asked of tirc; docs/command-line.md is the manual.
#pragma once

#include <optional>
#include <string>

#include "compiler/options.h"
#include "runner/run.h"

namespace tirc::driver {

enum class Verb { Compile, Check, List, Run };

struct Command {
  Verb verb = Verb::Compile;
  compiler::Options options;  // For Run, the targets are empty unless --arch names some.
  runner::RunOptions run;
  std::string output;
  std::string companion;        // Where the header or manifest goes; empty for nowhere.
  std::string dependency_file;  // Empty for none.
  bool remarks = false;
  bool time_passes = false;
};

struct UsageError {
  std::string message;
};

// Null once it has answered --help or --version. Throws UsageError.
std::optional<Command> parse_command_line(int argc, const char* const* argv);

}  // namespace tirc::driver
