// tirc-opt runs chosen passes on printed IR or on a kernel's source, and prints the result.
#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>
#include <set>

#include "frontend/frontend.h"
#include "frontend/syntax/parser.h"
#include "frontend/tir/reader.h"
#include "ir/phases.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "passes/passes.h"

namespace tirc {
namespace {

enum ExitStatus { Done, Refused, Usage };

struct Options {
  frontend::Request request;
  std::vector<std::string_view> passes;
  bool optimize = true;
  bool auto_bind = false;
  bool remarks = false;
};

// What the flags say, before it is checked.
struct Flags {
  std::string arch = "sm_90a";
  std::vector<std::string> defines;
  std::vector<std::string> limits;
  std::vector<std::string> passes;
  std::string through;
  int level = 3;
};

void list_passes() {
  std::set<std::string_view> listed;
  for (const passes::Pass& pass : passes::pipeline())
    if (listed.insert(pass.name).second) fmt::print("{}\n", pass.name);
  throw CLI::Success();
}

frontend::Binding split_binding(const char* flag, const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos)
    throw CLI::ValidationError(flag, fmt::format("expected NAME=VALUE, found '{}'", text));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Target chosen_target(const Flags& flags) {
  std::optional<Target> target = find_target(flags.arch);
  if (!target)
    throw CLI::ValidationError("--arch", fmt::format("there is no architecture '{}'", flags.arch));
  for (const std::string& limit : flags.limits) {
    const auto [key, digits] = split_binding("--limit", limit);
    const char* end = digits.data() + digits.size();
    int64_t value = 0;
    if (std::from_chars(digits.data(), end, value).ptr != end || value <= 0 ||
        !target->set_limit(key, value))
      throw CLI::ValidationError("--limit", fmt::format("cannot set '{}'", limit));
  }
  return *target;
}

const passes::Pass& find_pass(const std::string& name) {
  for (const passes::Pass& pass : passes::pipeline())
    if (pass.name == name) return pass;
  throw CLI::ValidationError(fmt::format("there is no pass '{}'; see --list-passes", name));
}

std::vector<std::string_view> chosen_passes(const Flags& flags) {
  std::vector<std::string_view> chosen;
  if (!flags.through.empty())
    for (const passes::Pass *pass = passes::pipeline().data(), *last = &find_pass(flags.through);
         pass <= last; ++pass)
      if (flags.level > 0 || !pass->optional) chosen.push_back(pass->name);
  for (const std::string& name : flags.passes) chosen.push_back(find_pass(name).name);
  return chosen;
}

Options parse_options(CLI::App& app, int argc, char** argv) {
  Options options;
  Flags flags;
  const auto repeatable = [&](const char* name, auto& values, const char* help) {
    app.add_option(name, values, help)->allow_extra_args(false);
  };
  app.add_option("file", options.request.path, "A kernel's .py file, or printed IR")->required();
  app.add_option("--entry", options.request.entry, "The kernel of a .py file");
  repeatable("-D", flags.defines, "NAME=EXPR: binds a factory argument or a T.const name");
  repeatable("-I", options.request.include_folders, "A folder to search for imports");
  app.add_option("--arch", flags.arch, "One architecture")->capture_default_str();
  repeatable("--limit", flags.limits, "KEY=N: sets a fact of the target");
  app.add_option("-O", flags.level, "0 or 3")->check(CLI::IsMember({0, 3}))->capture_default_str();
  app.add_option("--through", flags.through,
                 "First runs the pipeline up to and including this pass");
  repeatable("--pass", flags.passes, "Runs this pass; may be repeated");
  app.add_flag("--auto-bind", options.auto_bind, "Lets the auto-bind pass act");
  app.add_flag("--remarks", options.remarks, "Shows what the passes decided");
  app.add_flag_callback("--list-passes", list_passes, "Lists the passes in pipeline order");
  app.parse(argc, argv);

  for (const std::string& each : flags.defines)
    options.request.defines.push_back(split_binding("-D", each));
  options.request.target = chosen_target(flags);
  options.passes = chosen_passes(flags);
  options.optimize = flags.level > 0;
  return options;
}

std::optional<ir::Module> read_input(const frontend::Request& request, Diagnostics& diagnostics) {
  if (request.path.ends_with(".py")) return frontend::load(request, diagnostics).module;
  return tir::read_module(syntax::read_source(request.path));
}

// Shows the module that a pass broke, which the errors' locations alone cannot.
bool verify_after(const passes::Pass& pass, const ir::Module& module, Diagnostics& diagnostics) {
  ir::verify(module, diagnostics);
  if (!diagnostics.has_errors()) return true;
  fmt::print(stderr, "{}", ir::to_string(module));
  diagnostics.error({}, fmt::format("the pass '{}' left the invalid IR above", pass.name));
  return false;
}

// A pass may stand in several phases, and this is the first that the module has not left. It may
// skip ahead to that phase if the passes between would have had nothing to remove.
const passes::Pass* admit(std::string_view name, const ir::Function& host,
                          Diagnostics& diagnostics) {
  const passes::Pass* found = nullptr;
  for (const passes::Pass& pass : passes::pipeline())
    if (pass.name == name && (!found || found->phases.takes < host.phase)) found = &pass;
  const ir::Phase needed = found->phases.takes;
  if (host.phase <= needed) ir::check_phase(host, needed, diagnostics);
  if (host.phase <= needed && !diagnostics.has_errors()) return found;
  diagnostics.error({}, fmt::format("the pass '{}' comes too {}: it takes the phase '{}', and this "
                                    "is '{}'; see --list-passes",
                                    name, host.phase < needed ? "early" : "late",
                                    ir::name_of(needed), ir::name_of(host.phase)));
  return nullptr;
}

void transform_and_print(const Options& options, Diagnostics& diagnostics) {
  std::optional<ir::Module> module = read_input(options.request, diagnostics);
  if (module) ir::verify(*module, diagnostics);
  if (diagnostics.has_errors()) return;
  for (const std::string_view name : options.passes) {
    const passes::Pass* pass = admit(name, module.value().host, diagnostics);
    if (!pass) return;
    pass->run(module.value(),
              {options.request.target, diagnostics, options.optimize, options.auto_bind});
    if (diagnostics.has_errors() || !verify_after(*pass, module.value(), diagnostics)) return;
  }
  fmt::print("{}", ir::to_string(module.value()));
}

ExitStatus run(const Options& options) {
  Diagnostics diagnostics;
  try {
    transform_and_print(options, diagnostics);
  } catch (const CompileError& error) {
    diagnostics.report(error.diagnostic);
  } catch (const InternalError& error) {
    diagnostics.error({}, fmt::format("internal error: {}", error.what()));
  }
  for (const Diagnostic& each : diagnostics.all())
    if (options.remarks || each.severity != Severity::Remark)
      fmt::print(stderr, "{}", render(each));
  return diagnostics.has_errors() ? Refused : Done;
}

}  // namespace
}  // namespace tirc

int main(int argc, char** argv) {
  CLI::App app("Runs chosen passes of tirc, verifies the IR after each, and prints it.",
               "tirc-opt");
  try {
    return tirc::run(tirc::parse_options(app, argc, argv));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? tirc::Done : tirc::Usage;
  }
}
