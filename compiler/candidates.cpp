#include "compiler/candidates.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "codegen/toolkit/binaries.h"
#include "codegen/toolkit/files.h"
#include "compiler/config.h"
#include "compiler/stages.h"
#include "compiler/threads.h"
#include "frontend/syntax/parser.h"
#include "frontend/tir/reader.h"
#include "ir/printer.h"

namespace tirc::compiler {
namespace {

using frontend::Binding;
using frontend::Configuration;

// One compilation, and what came of it.
struct Attempt {
  Candidate candidate;
  bool is_reference = false;
  std::optional<Compilation> compiled;
  Diagnostic error;
};

bool binds(const std::vector<Binding>& bindings, const std::string& name) {
  return std::any_of(bindings.begin(), bindings.end(),
                     [&](const Binding& binding) { return binding.name == name; });
}

std::vector<Configuration> distinct_space(const Options& options, const std::string& config,
                                          const std::vector<Binding>& axes) {
  const Target target = limited_targets(options).front();
  frontend::Request request = make_request(options, target);
  if (!options.config_file.empty())
    request.config = config_bindings(config, options.config_file, target);
  std::vector<Configuration> found, space;
  run_in_parallel(1, [&](size_t) { found = frontend::find_space(request, axes); });
  if (found.empty())
    toolkit::fail(
        "there is nothing to tune: the entry has no @tilelang.autotune configurations; give some "
        "values with --try NAME=A,B,C");
  std::set<std::string> seen;
  for (Configuration& configuration : found) {
    std::erase_if(configuration,
                  [&](const Binding& binding) { return binds(options.defines, binding.name); });
    if (seen.insert(describe(configuration)).second) space.push_back(std::move(configuration));
  }
  return space;
}

void compile_attempt(Options options, Attempt& attempt) {
  Candidate& candidate = attempt.candidate;
  options.defines.insert(options.defines.end(), candidate.bindings.begin(),
                         candidate.bindings.end());
  options.name = candidate.name;
  options.emit = Emit::Object;
  options.is_for_one_device = true;
  if (attempt.is_reference) options.optimize = false;
  Diagnostics diagnostics;
  attempt.compiled = compile(options, diagnostics);
  if (attempt.compiled) {
    candidate.signature =
        ir::to_string(ir::Module{{candidate.name, attempt.compiled->parameters, ir::seq({})}});
    return;
  }
  const std::vector<Diagnostic>& all = diagnostics.all();
  attempt.error = *std::find_if(all.begin(), all.end(), [](const Diagnostic& each) {
    return each.severity == Severity::Error;
  });
  candidate.refusal = attempt.error.message;
}

// The file's own defaults come first. The others stand in if those do not compile or run.
std::vector<Attempt> plan_references(const std::vector<Attempt>& attempts) {
  std::vector<Configuration> compiled;
  for (const Attempt& attempt : attempts)
    if (attempt.compiled) compiled.push_back(attempt.candidate.bindings);
  if (compiled.empty()) {
    const Attempt& first = attempts.front();
    CompileError error(first.error.location, first.error.message, first.error.notes);
    error.diagnostic.notes.push_back(
        {{}, fmt::format("no candidate compiles; this is {}", describe(first.candidate.bindings))});
    throw error;
  }
  std::vector<Attempt> references;
  for (const Configuration& bindings : {Configuration(), compiled.front(), compiled.back()})
    references.push_back(
        {{.bindings = bindings, .name = fmt::format("reference{}", references.size())}, true});
  if (compiled.size() == 1) references.pop_back();
  return references;
}

}  // namespace

CandidateSet compile_candidates(const Options& options, const std::vector<Binding>& axes,
                                FunctionRef<void(size_t done, size_t total)> on_compiled) {
  const toolkit::Toolkit toolkit = toolkit::Toolkit::find(options.cuda_path);
  CandidateSet set = {options.targets.front().name};
  if (!options.config_file.empty()) set.config = toolkit::read_file(options.config_file);

  std::vector<Attempt> attempts;
  for (const Configuration& bindings : distinct_space(options, set.config, axes))
    attempts.push_back(
        {{.bindings = bindings, .name = fmt::format("candidate{}", attempts.size())}});
  std::mutex mutex;
  size_t done = 0;
  on_compiled(done, attempts.size());
  const auto compile_one = [&](size_t index) {
    compile_attempt(options, attempts[index]);
    const std::scoped_lock lock(mutex);
    on_compiled(++done, attempts.size());
  };
  run_in_parallel(attempts.size(), compile_one, options.jobs);

  std::vector<Attempt> references = plan_references(attempts);
  run_in_parallel(
      references.size(), [&](size_t index) { compile_attempt(options, references[index]); },
      options.jobs);

  std::vector<std::string_view> objects;
  for (const std::vector<Attempt>* group : {&attempts, &references}) {
    for (const Attempt& attempt : *group) {
      (attempt.is_reference ? set.references : set.candidates).push_back(attempt.candidate);
      if (!attempt.compiled) continue;
      objects.emplace_back(attempt.compiled->artifact);
      set.inputs = attempt.compiled->inputs;
    }
  }
  std::erase(set.inputs, options.config_file);  // A result may replace the file that it extends.
  set.library = toolkit::link_shared(toolkit, objects);
  return set;
}

std::vector<ir::Parameter> parameters_of(const Candidate& candidate) {
  return tir::read_module(syntax::make_source(candidate.name, candidate.signature)).host.parameters;
}

std::string describe(const Configuration& bindings) {
  std::string text;
  for (const Binding& binding : bindings)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", binding.name, binding.expression);
  return text.empty() ? "the defaults" : text;
}

}  // namespace tirc::compiler
