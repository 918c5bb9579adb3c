#include "compiler/compiler.h"

#include <algorithm>
#include <map>
#include <new>

#include "codegen/toolkit/binaries.h"
#include "codegen/toolkit/files.h"
#include "compiler/config.h"
#include "compiler/outputs.h"
#include "compiler/stages.h"
#include "compiler/threads.h"
#include "ir/printer.h"

namespace tirc::compiler {
namespace {

using toolkit::Toolkit;

// A check does without one, and then ends after the passes.
std::optional<Toolkit> find_toolkit(const Options& options) {
  if (options.emit == Emit::Layout) return std::nullopt;
  if (options.emit == Emit::Tir && !options.report) return std::nullopt;
  try {
    return Toolkit::find(options.cuda_path);
  } catch (const CompileError&) {
    if (options.emit != Emit::Nothing || options.report || !options.cuda_path.empty()) throw;
    return std::nullopt;
  }
}

// Each member's are together, in the order of the targets.
std::vector<Build> plan_builds(const Options& options, const std::vector<Member>& members) {
  const std::vector<Target> targets = limited_targets(options);
  const std::string& path = options.config_file;
  const std::string config = path.empty() ? "" : toolkit::read_file(path);
  std::vector<Build> builds;
  for (const Member& member : members) {
    for (const Target& target : targets) {
      builds.push_back({.code = {target}, .member = &member});
      if (!path.empty()) builds.back().config = config_bindings(config, path, target);
    }
  }
  return builds;
}

// Which builds gave one message.
struct Reporters {
  std::vector<std::string> members, architectures;
};

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

void note_unless_all(Diagnostic& diagnostic, const std::vector<std::string>& names, size_t all) {
  constexpr size_t kMostNames = 12;
  if (names.size() == all) return;
  std::string text = "when compiling for " + names[0];
  for (size_t index = 1; index < std::min(names.size(), kMostNames); ++index)
    text += ", " + names[index];
  if (names.size() > kMostNames) text += fmt::format(" and {} more", names.size() - kMostNames);
  diagnostic.notes.push_back({{}, text});
}

// A message that only some members or architectures gave says which.
void merge_diagnostics(const std::vector<Build>& builds, const Options& options,
                       Diagnostics& merged) {
  const auto identity = [](const Diagnostic& each) {
    return std::tuple(each.location.line, each.location.column, each.message);
  };
  std::map<std::tuple<int, int, std::string>, Reporters> reporters;
  for (const Build& build : builds) {
    for (const Diagnostic& diagnostic : build.diagnostics.all()) {
      add_once(reporters[identity(diagnostic)].members, describe(*build.member));
      add_once(reporters[identity(diagnostic)].architectures, build.code.target.name);
    }
  }
  for (const Build& build : builds) {
    for (Diagnostic diagnostic : build.diagnostics.all()) {
      const Reporters& who = reporters[identity(diagnostic)];
      note_unless_all(diagnostic, who.members, builds.size() / options.targets.size());
      note_unless_all(diagnostic, who.architectures, options.targets.size());
      if (options.warnings_are_errors && diagnostic.severity == Severity::Warning)
        diagnostic.severity = Severity::Error;
      merged.report(std::move(diagnostic));
    }
  }
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& items) {
  to.insert(to.end(), items.begin(), items.end());
}

Compilation summarize(const std::vector<Build>& builds, const Options& options) {
  Compilation result = {builds.front().name, builds.front().code.module.host.parameters};
  for (const Build& build : builds) {
    append(result.kernels, build.kernels);
    append(result.times, build.times);
    for (const std::string& input : build.inputs) add_once(result.inputs, input);
  }
  if (!options.config_file.empty()) result.inputs.push_back(options.config_file);
  return result;
}

// One member's architectures, joined.
codegen::HostEntry join(const Options& options, const Toolkit& toolkit,
                        std::span<const Build> builds) {
  codegen::HostEntry entry = {.name = builds[0].name, .keys = builds[0].member->keys};
  if (!entry.keys.empty()) entry.name += "[" + describe(*builds[0].member) + "]";
  std::vector<toolkit::Image> images;
  for (const Build& build : builds) {
    entry.architectures.push_back(build.code);
    images.push_back({&build.code.target, build.assembled_ptx, build.cubin});
  }
  if (options.emit >= Emit::Fatbin && !options.skip_ptxas)
    entry.fatbin = toolkit::make_fatbin(toolkit, images);
  return entry;
}

codegen::HostEntry join_all(const Options& options, const Toolkit& toolkit,
                            std::span<const Build> builds) {
  if (options.axes.empty()) return join(options, toolkit, builds);
  const size_t each = options.targets.size();
  codegen::HostEntry family = {builds[0].name};
  family.members.resize(builds.size() / each);
  const auto join_member = [&](size_t index) {
    family.members[index] = join(options, toolkit, builds.subspan(index * each, each));
  };
  run_in_parallel(family.members.size(), join_member, options.jobs);
  return family;
}

// The stages that serve all the builds.
void package(const Options& options, const Toolkit& toolkit, const std::vector<Build>& builds,
             Compilation& result) {
  const auto stage = [&](std::string_view name, FunctionRef<void()> action) {
    timed(result.times, "", name, action);
  };
  const Emit emit = options.emit;
  codegen::HostEntry entry;
  stage("fatbinary", [&] { entry = join_all(options, toolkit, builds); });
  if (emit == Emit::Ptx) result.artifact = builds.front().code.ptx;
  if (emit == Emit::Cubin) result.artifact = builds.front().cubin;
  if (emit == Emit::Fatbin) result.artifact = entry.fatbin;
  if (emit >= Emit::Ptx && emit < Emit::Object)
    return stage("manifest", [&] { result.companion = codegen::emit_manifest(entry); });

  stage("host", [&] {
    // A check makes the header too, to find host code that no stub could run.
    result.companion = codegen::emit_header(entry);
    if (emit >= Emit::Object)
      result.artifact =
          codegen::emit_host_object(entry, {options.host_triple, emit == Emit::Shared});
  });
  if (emit == Emit::Shared)
    stage("link", [&] { result.artifact = toolkit::link_shared(toolkit, {result.artifact}); });
}

std::optional<Compilation> compile_or_throw(const Options& options, Diagnostics& diagnostics) {
  const std::optional<Toolkit> toolkit = find_toolkit(options);
  if (is_stream(options.input) && (options.targets.size() > 1 || !options.axes.empty()))
    toolkit::fail(
        fmt::format("'{}' can be read only once, but each architecture and member reads the "
                    "source; save it to a file",
                    options.input));
  const std::vector<Member> members = find_members(options);
  std::vector<Build> builds = plan_builds(options, members);
  const auto run_build = [&](size_t index) {
    Build& build = builds[index];
    report_failures(build.diagnostics, [&] { run_stages(options, toolkit, build); });
  };
  run_in_parallel(builds.size(), run_build,
                  options.axes.empty() && options.jobs == 0 ? kFewThreads : options.jobs);
  merge_diagnostics(builds, options, diagnostics);
  if (diagnostics.has_errors()) return std::nullopt;

  Compilation result = summarize(builds, options);
  if (options.emit == Emit::Tir)
    result.artifact = ir::to_string(builds.front().code.module);
  else if (options.emit == Emit::Llvm || options.emit == Emit::Layout)
    result.artifact = builds.front().text;
  else if (toolkit)
    package(options, *toolkit, builds, result);
  return result;
}

void on_deep_stack(Diagnostics& diagnostics, FunctionRef<void()> action) {
  run_in_parallel(1, [&](size_t) { report_failures(diagnostics, action); });
}

}  // namespace

std::optional<Compilation> compile(const Options& options, Diagnostics& diagnostics) {
  std::optional<Compilation> result;
  on_deep_stack(diagnostics, [&] { result = compile_or_throw(options, diagnostics); });
  return result;
}

std::vector<frontend::Entry> list_entries(const Options& options, Diagnostics& diagnostics) {
  std::vector<frontend::Entry> entries;
  on_deep_stack(diagnostics, [&] {
    entries =
        frontend::list_entries(make_request(options, limited_targets(options).back()), diagnostics);
  });
  return entries;
}

void report_failures(Diagnostics& diagnostics, FunctionRef<void()> action) {
  try {
    action();
  } catch (const CompileError& error) {
    diagnostics.report(error.diagnostic);
  } catch (const std::bad_alloc&) {
    diagnostics.error({}, "out of memory");
  } catch (const std::exception& error) {
    diagnostics.report(
        {Severity::Error,
         {},
         fmt::format("internal compiler error: {}", error.what()),
         {{{}, "this is a bug in tirc; please report it with the file and the command"}}});
  }
}

}  // namespace tirc::compiler
