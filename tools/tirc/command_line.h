// What the user asked of tirc; docs/command-line.md is the manual.
#pragma once

#include <string>

#include "compiler/options.h"
#include "runner/run.h"
#include "runner/tune/tune.h"
#include "tools/tirc/messages.h"

namespace tirc::driver {

enum class Verb { Compile, Check, List, Run, Tune, Layout, Evaluate };

struct Command {
  Verb verb = Verb::Compile;
  compiler::Options options;  // For Run and Tune, the targets are only those of --arch.
  runner::RunOptions run;
  runner::TuneOptions tune;
  std::string output;
  std::string companion;        // Where the header or manifest goes; empty for nowhere.
  std::string dependency_file;  // Empty for none.
  bool phony_dependencies = false;
  MessageStyle messages;
  bool time_passes = false;
};

struct UsageError {
  std::string message;
};

// False once it has answered --help or --version. Throws UsageError, with `command.messages` set.
bool parse_command_line(int argc, const char* const* argv, Command& command);

}  // namespace tirc::driver
