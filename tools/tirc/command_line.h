// What the user asked of tirc; docs/command-line.md is the manual.
#pragma once

#include <optional>
#include <string>

#include "compiler/options.h"
#include "runner/run.h"
#include "runner/tune/tune.h"

namespace tirc::driver {

enum class Verb { Compile, Check, List, Run, Tune };

struct Command {
  Verb verb = Verb::Compile;
  compiler::Options options;  // For Run and Tune, the targets are only those of --arch.
  runner::RunOptions run;
  runner::TuneOptions tune;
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
