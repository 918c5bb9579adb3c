#include "compiler/compiler.h"

#include <algorithm>
#include <new>

#include "codegen/toolkit/binaries.h"
#include "codegen/toolkit/files.h"
#include "compiler/config.h"
#include "compiler/stages.h"
#include "compiler/threads.h"
#include "ir/printer.h"

namespace tirc::compiler {
namespace {

using toolkit::Toolkit;

// A check does without one, and then ends after the passes.
std::optional<Toolkit> find_toolkit(const Options& options) {
  if (options.emit == Emit::Tir && !options.report) return std::nullopt;
  try {
    return Toolkit::find(options.cuda_path);
  } catch (const CompileError&) {
    if (options.emit != Emit::Nothing || options.report || !options.cuda_path.empty()) throw;
    return std::nullopt;
  }
}

// Oldest first, so that the order of --arch does not show in the output.
std::vector<Target> limited_targets(const Options& options) {
  std::vector<Target> targets = options.targets;
  std::sort(targets.begin(), targets.end(), is_older);
  for (Target& target : targets)
    for (const Limit& limit : options.limits) target.set_limit(limit.key, limit.value);
  return targets;
}

std::vector<Build> plan_builds(const Options& options) {
  const std::vector<Target> targets = limited_targets(options);
  const std::string& path = options.config_file;
  const std::string config = path.empty() ? "" : toolkit::read_file(path);
  std::vector<Build> builds(targets.size());
  for (size_t index = 0; index < builds.size(); ++index) {
    builds[index].code.target = targets[index];
    if (!path.empty()) builds[index].config = config_bindings(config, path, targets[index]);
  }
  return builds;
}

bool has_reported(const Build& build, const Diagnostic& diagnostic) {
  const std::vector<Diagnostic>& all = build.diagnostics.all();
  return std::any_of(all.begin(), all.end(), [&](const Diagnostic& each) {
    return each.message == diagnostic.message && each.location.line == diagnostic.location.line &&
           each.location.column == diagnostic.location.column;
  });
}

// A message that only some architectures gave says which.
void merge_diagnostics(const std::vector<Build>& builds, const Options& options,
                       Diagnostics& merged) {
  for (const Build& build : builds) {
    for (Diagnostic diagnostic : build.diagnostics.all()) {
      std::string names;
      size_t count = 0;
      for (const Build& other : builds)
        if (has_reported(other, diagnostic))
          names += (count++ > 0 ? ", " : "") + other.code.target.name;
      if (count < builds.size()) diagnostic.notes.push_back({{}, "when compiling for " + names});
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
    for (const std::string& input : build.inputs)
      if (std::find(result.inputs.begin(), result.inputs.end(), input) == result.inputs.end())
        result.inputs.push_back(input);
  }
  if (!options.config_file.empty()) result.inputs.push_back(options.config_file);
  return result;
}

std::string make_fatbin(const Toolkit& toolkit, const std::vector<Build>& builds) {
  std::vector<toolkit::Image> images;
  for (const Build& build : builds)
    images.push_back({&build.code.target, build.code.ptx, build.cubin});
  return toolkit::make_fatbin(toolkit, images);
}

// The stages that join the architectures.
void package(Emit emit, const Toolkit& toolkit, const std::vector<Build>& builds,
             Compilation& result) {
  const auto stage = [&](std::string_view name, FunctionRef<void()> action) {
    timed(result.times, "", name, action);
  };
  codegen::HostEntry entry = {result.name};
  for (const Build& build : builds) entry.architectures.push_back(build.code);

  if (emit >= Emit::Fatbin)
    stage("fatbinary", [&] { entry.fatbin = make_fatbin(toolkit, builds); });
  if (emit == Emit::Ptx) result.artifact = builds.front().code.ptx;
  if (emit == Emit::Cubin) result.artifact = builds.front().cubin;
  if (emit == Emit::Fatbin) result.artifact = entry.fatbin;
  // A check makes the manifest too, to find host code that no stub could run.
  if (emit < Emit::Object)
    return stage("manifest", [&] { result.companion = codegen::emit_manifest(entry); });

  stage("host", [&] {
    result.artifact = codegen::emit_host_object(entry);
    result.companion = codegen::emit_header(entry);
  });
  if (emit == Emit::Shared)
    stage("link", [&] { result.artifact = toolkit::link_shared(toolkit, {result.artifact}); });
}

std::optional<Compilation> compile_or_throw(const Options& options, Diagnostics& diagnostics) {
  const std::optional<Toolkit> toolkit = find_toolkit(options);
  std::vector<Build> builds = plan_builds(options);
  run_in_parallel(builds.size(), [&](size_t index) {
    Build& build = builds[index];
    report_failures(build.diagnostics, [&] { run_stages(options, toolkit, build); });
  });
  merge_diagnostics(builds, options, diagnostics);
  if (diagnostics.has_errors()) return std::nullopt;

  Compilation result = summarize(builds, options);
  if (options.emit == Emit::Tir)
    result.artifact = ir::to_string(builds.front().code.module);
  else if (options.emit == Emit::Llvm)
    result.artifact = builds.front().llvm;
  else if (toolkit)
    package(options.emit, *toolkit, builds, result);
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
