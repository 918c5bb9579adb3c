// The tirc program: carries out one command, prints its messages, and chooses the exit status.
#include <cstdio>

#include "codegen/toolkit/cleanup.h"
#include "compiler/compiler.h"
#include "compiler/family.h"
#include "compiler/outputs.h"
#include "compiler/source.h"
#include "compiler/tables.h"
#include "frontend/recording/load.h"
#include "tools/tirc/command_line.h"

namespace tirc::driver {
namespace {

enum ExitStatus { Done, Refused, Usage };

std::optional<compiler::Compilation> compile(const Command& command) {
  Diagnostics diagnostics;
  std::optional<compiler::Compilation> result = compiler::compile(command.options, diagnostics);
  print(diagnostics, command.messages);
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
        {command.dependency_file,
         compiler::dependency_rule(command.output, result->inputs, command.phony_dependencies)});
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
  print(diagnostics, command.messages);
  compiler::write_outputs({{"-", text}});
  return !diagnostics.has_errors();
}

// Only the member that will run is compiled.
void choose_member(Command& command) {
  std::vector<frontend::Binding> values;
  for (const auto& [name, value] : command.run.inputs) values.push_back({name, value});
  for (const frontend::Binding& key : compiler::narrow_to_member(command.options, values))
    std::erase_if(command.run.inputs, [&](const auto& input) { return input.name == key.name; });
}

bool run(Command command) {
  const runner::Placement placement =
      runner::choose_placement(command.run, command.options.targets);
  command.options.targets = {placement.target};
  command.options.is_run_by_tirc = true;
  if (!command.options.axes.empty()) choose_member(command);
  const std::optional<compiler::Compilation> result = compile(command);
  return result && runner::run(*result, placement, command.run);
}

bool evaluate(const compiler::Options& options) {
  const Target target = compiler::limited_targets(options).back();
  compiler::write_outputs({{"-", recording::evaluate(compiler::make_request(options, target))}});
  return true;
}

bool perform(const Command& command) {
  switch (command.verb) {
    case Verb::Compile:
    case Verb::Layout:
      return compile_to_files(command);
    case Verb::Check:
      return compile(command).has_value();
    case Verb::List:
      return list(command);
    case Verb::Evaluate:
      return evaluate(command.options);
    case Verb::Run:
      return run(command);
    case Verb::Tune:
      runner::tune(command.options, command.run, command.tune, command.output);
      return true;
  }
  return false;
}

ExitStatus run_command_line(int argc, const char* const* argv) {
  Command command;
  try {
    if (!parse_command_line(argc, argv, command)) return Done;
  } catch (const UsageError& error) {
    print({Severity::Error, {}, error.message, {{{}, "see 'tirc --help'"}}}, command.messages);
    return Usage;
  }

  toolkit::install_signal_cleanup();
  bool done = false;
  Diagnostics failures;
  compiler::report_failures(failures, [&] { done = perform(command); });
  print(failures, command.messages);
  return done ? Done : Refused;
}

}  // namespace
}  // namespace tirc::driver

int main(int argc, char** argv) { return tirc::driver::run_command_line(argc, argv); }
