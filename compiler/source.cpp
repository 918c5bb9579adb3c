#include "compiler/source.h"

#include <algorithm>
#include <cctype>

#include "codegen/toolkit/files.h"
#include "frontend/syntax/parser.h"
#include "frontend/tir/reader.h"
#include "ir/verifier.h"

namespace tirc::compiler {
namespace {

std::string default_name(const ir::Function& entry, const std::string& input) {
  if (entry.name != "main") return entry.name;
  std::string name = toolkit::stem_of(input);
  std::replace_if(name.begin(), name.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
  return name.empty() || std::isdigit(name[0]) ? "_" + name : name;
}

// Only a name that a program will call has to suit C.
std::string choose_name(const Options& options, Build& build) {
  const ir::Function& entry = build.code.module.host;
  std::string name = options.name.empty() ? default_name(entry, options.input) : options.name;
  if (build.is_one_of_several && !options.name.empty()) name += "_" + entry.name;
  if (options.emit < Emit::Object) return name;
  const bool is_valid = codegen::is_valid_c_name(name);
  if (is_valid && !codegen::is_in_c_library(name)) return name;
  if (options.is_run_by_tirc) return name + "_";
  if (!is_valid)
    throw CompileError(
        entry.location,
        fmt::format("'{}' cannot name a C function; choose a name with --name", name));
  build.diagnostics.warning(
      entry.location, fmt::format("'{}' would replace the C library's function of that name in a "
                                  "program that links it; choose another with --name",
                                  name));
  return name;
}

void load_python(const Options& options, const Choice& choice, Build& build) {
  frontend::Request request = make_request(options, build);
  request.config.insert(request.config.end(), choice.bindings.begin(), choice.bindings.end());
  request.configuration = choice.configuration;
  frontend::Result result = frontend::load(request, build.diagnostics);
  build.bindings = request.defines;
  build.bindings.insert(build.bindings.end(), request.config.begin(), request.config.end());
  build.inputs = std::move(result.files);
  build.code.request = std::move(result.request);
  build.offered_entries = std::move(result.entries);
  build.unused_bindings = std::move(result.unused_bindings);
  build.autotuned = std::move(result.autotuned);
  if (result.module) build.code.module = std::move(*result.module);
}

void load_printed_ir(const Options& options, Build& build) {
  if (!options.defines.empty() || !options.config_file.empty() || !build.entry.empty())
    toolkit::fail("printed IR has one entry and nothing to bind; drop -D, --config and --entry");
  build.inputs = {options.input};
  build.code.module = tir::read_module(syntax::read_source(options.input));
  ir::verify(build.code.module, build.diagnostics);
}

}  // namespace

bool load_source(const Options& options, const Choice& choice, Build& build) {
  timed(build, "frontend", [&] {
    if (options.input.ends_with(".tir"))
      load_printed_ir(options, build);
    else
      load_python(options, choice, build);
  });
  if (build.diagnostics.has_errors() || !build.offered_entries.empty()) return false;
  build.name = choose_name(options, build);
  // Kernels are named after their host function, so a profiler shows the C name.
  build.code.module.host.name = kernel_prefix(build.name, *build.member);
  return true;
}

frontend::Request make_request(const Options& options, const Target& target) {
  return {.path = options.input,
          .include_folders = options.include_folders,
          .entry = options.entry,
          .defines = options.defines,
          .target = target};
}

frontend::Request make_request(const Options& options, const Build& build) {
  frontend::Request request = make_request(options, build.code.target);
  request.entry = build.entry;
  request.takes_several_entries = takes_several_entries(options);
  request.shares_bindings = build.is_one_of_several;
  request.config = build.config.bindings;
  request.defines.insert(request.defines.end(), build.member->bindings.begin(),
                         build.member->bindings.end());
  return request;
}

std::string describe(const frontend::Configuration& bindings) {
  std::string text;
  for (const frontend::Binding& binding : bindings)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", binding.name, binding.expression);
  return text.empty() ? "the defaults" : text;
}

std::string describe(const Choice& choice, const Build& loaded) {
  const std::string autotuned = loaded.autotuned.value_or("");
  if (autotuned.empty()) return describe(choice.bindings);
  return choice.bindings.empty() ? autotuned : describe(choice.bindings) + " " + autotuned;
}

bool binds(const std::vector<frontend::Binding>& bindings, const std::string& name) {
  return std::ranges::count(bindings, name, &frontend::Binding::name) > 0;
}

}  // namespace tirc::compiler
