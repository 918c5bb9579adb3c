// The tirc program: carries out one command, prints its messages, and chooses the exit status.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "codegen/toolkit/cleanup.h"
#include "compiler/compiler.h"
#include "compiler/outputs.h"
#include "compiler/tables.h"
#include "tools/tirc/command_line.h"

namespace tirc::driver {
namespace {

enum ExitStatus { Done, Refused, Usage };

bool wants_colour() {
  const char* terminal = std::getenv("TERM");
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(STDERR_FILENO) && terminal && std::string_view(terminal) != "dumb" &&
         !(no_colour && *no_colour);
}

void print(const Diagnostic& diagnostic) {
  std::fputs(render(diagnostic, wants_colour()).c_str(), stderr);
}

void print(const Diagnostics& diagnostics, const Command& command) {
  for (const Diagnostic& diagnostic : diagnostics.all())
    if (command.remarks || diagnostic.severity != Severity::Remark) print(diagnostic);
}

std::optional<compiler::Compilation> compile(const Command& command) {
  Diagnostics diagnostics;
  std::optional<compiler::Compilation> result = compiler::compile(command.options, diagnostics);
  print(diagnostics, command);
  if (result && command.time_passes) fmt::print(stderr, "{}", compiler::time_table(*result));
  if (result && command.options.report)
    fmt::print(command.output == "-" ? stderr : stdout, "{}", compiler::resource_table(*result));
  return result;
}

bool compile_to_files(const Command& command) {
  const std::optional<compiler::Compilation> result = compile(command);
  if (!result) return false;
  std::vector<compiler::OutputFile> files = {
      {command.output, result->artifact, command.options.emit == compiler::Emit::Shared}};
  if (!command.companion.empty()) files.push_back({command.companion, result->companion});
  if (!command.dependency_file.empty())
    files.push_back(
        {command.dependency_file, compiler::dependency_rule(command.output, result->inputs)});
  compiler::write_outputs(files, result->inputs);
  return true;
}

bool list(const Command& command) {
  Diagnostics diagnostics;
  std::string text;
  for (const frontend::Entry& entry : compiler::list_entries(command.options, diagnostics)) {
    text += entry.name;
    for (const std::string& name : entry.needs) text += " " + name;
    text += "\n";
  }
  print(diagnostics, command);
  compiler::write_outputs({{"-", text}});
  return !diagnostics.has_errors();
}

bool run(Command command) {
  const runner::Placement placement =
      runner::choose_placement(command.run, command.options.targets);
  command.options.targets = {placement.target};
  const std::optional<compiler::Compilation> result = compile(command);
  return result && runner::run(*result, placement, command.run);
}

bool perform(const Command& command) {
  switch (command.verb) {
    case Verb::Compile:
      return compile_to_files(command);
    case Verb::Check:
      return compile(command).has_value();
    case Verb::List:
      return list(command);
    case Verb::Run:
      return run(command);
    case Verb::Tune:
      runner::tune(command.options, command.run, command.tune, command.output);
      return true;
  }
  return false;
}

ExitStatus run_command_line(int argc, const char* const* argv) {
  std::optional<Command> command;
  try {
    command = parse_command_line(argc, argv);
  } catch (const UsageError& error) {
    print({Severity::Error, {}, error.message, {{{}, "see 'tirc --help'"}}});
    return Usage;
  }
  if (!command) return Done;

  toolkit::install_signal_cleanup();
  bool done = false;
  Diagnostics failures;
  compiler::report_failures(failures, [&] { done = perform(*command); });
  print(failures, *command);
  return done ? Done : Refused;
}

}  // namespace
}  // namespace tirc::driver

int main(int argc, char** argv) { return tirc::driver::run_command_line(argc, argv); }
