// Carries out many `tirc run` commands in one process, because a process takes longer to start
// using a GPU than tirc takes to compile and run a small program.
//
// Each line of stdin holds one command's arguments, with tabs between them. The command's messages
// are followed, on stderr, by a line "exit STATUS".
#include <fmt/core.h>

#include <iostream>
#include <sstream>

#include "compiler/compiler.h"
#include "tools/tirc/command_line.h"

namespace tirc::driver {
namespace {

bool run(Command& command, Diagnostics& diagnostics) {
  const runner::Placement placement =
      runner::choose_placement(command.run, command.options.targets);
  command.options.targets = {placement.target};
  command.options.is_run_by_tirc = true;
  const auto compiled = compiler::compile(command.options, diagnostics);
  return compiled && runner::run(*compiled, placement, command.run);
}

int exit_status(const std::string& line) {
  std::vector<std::string> words;
  std::istringstream stream(line);
  for (std::string word; std::getline(stream, word, '\t');) words.push_back(word);
  std::vector<const char*> arguments = {"tirc"};
  for (const std::string& word : words) arguments.push_back(word.c_str());

  Command command;
  try {
    if (!parse_command_line(static_cast<int>(arguments.size()), arguments.data(), command) ||
        command.verb != Verb::Run)
      throw UsageError{"a batch holds only 'run' commands"};
  } catch (const UsageError& error) {
    print({Severity::Error, {}, error.message}, command.messages);
    return 2;
  }
  bool done = false;
  Diagnostics diagnostics;
  compiler::report_failures(diagnostics, [&] { done = run(command, diagnostics); });
  print(diagnostics, command.messages);
  return done ? 0 : 1;
}

}  // namespace
}  // namespace tirc::driver

int main() {
  for (std::string line; std::getline(std::cin, line);)
    fmt::print(stderr, "exit {}\n", tirc::driver::exit_status(line));
}
