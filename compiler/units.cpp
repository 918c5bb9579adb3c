#include "compiler/units.h"

#include <algorithm>
#include <map>
#include <set>

#include "codegen/toolkit/files.h"
#include "compiler/config.h"
#include "compiler/source.h"
#include "compiler/threads.h"

namespace tirc::compiler {
namespace {

// The names under which builds can be told apart, each once.
struct Reporters {
  std::vector<std::string> entries, members, architectures;

  void add(const Build& build) {
    add_once(entries, build.entry);
    add_once(members, describe(*build.member));
    add_once(architectures, build.code.target.name);
  }
};

void note_unless_all(Diagnostic& diagnostic, const std::vector<std::string>& names,
                     const std::vector<std::string>& all, std::string_view lead) {
  constexpr size_t kMostNames = 12;
  if (names.size() == all.size()) return;
  std::string text = fmt::format("{} {}", lead, names[0]);
  for (size_t index = 1; index < std::min(names.size(), kMostNames); ++index)
    text += ", " + names[index];
  if (names.size() > kMostNames) text += fmt::format(" and {} more", names.size() - kMostNames);
  diagnostic.notes.push_back({{}, text});
}

const Build* find_build(const Unit& unit, const Target& target) {
  const auto found = std::ranges::find_if(
      unit, [&](const Build& build) { return build.code.target.name == target.name; });
  return found == unit.end() ? nullptr : &*found;
}

void add_kernels(Build& all, const Build& build) {
  ir::Module& module = all.code.module;
  const ir::Function& host = build.code.module.host;
  ir::FunctionOptions& options = module.host.options;
  if (options.cuda_source.empty()) options.cuda_source = host.options.cuda_source;
  if (options.fast_math != host.options.fast_math ||
      (!host.options.cuda_source.empty() && host.options.cuda_source != options.cuda_source))
    throw CompileError(host.location,
                       fmt::format("'{}' differs from an earlier entry in fast math or imported "
                                   "CUDA C, so they cannot share an image; write obj or shared "
                                   "output, or compile them apart",
                                   build.name));
  module.host.body = ir::seq({module.host.body, host.body});
  module.kernels.insert(module.kernels.end(), build.code.module.kernels.begin(),
                        build.code.module.kernels.end());
  all.statements.insert(all.statements.end(), build.statements.begin(), build.statements.end());
}

// Those that a call may reach. The last has no bound.
std::vector<ConfigCase> cases_for(const Options& options, const Build& build) {
  if (options.ignores_config_cases || !options.tried.empty()) return {};
  const std::vector<frontend::Binding> given = make_request(options, build).defines;
  const auto is_given = [&](const frontend::Binding& key) {
    return std::ranges::any_of(given, [&](const frontend::Binding& each) {
      return each.name == key.name && is_same_key(each.expression, key.expression);
    });
  };
  std::vector<ConfigCase> cases;
  for (const ConfigCase& each : build.config.cases) {
    if (!std::ranges::all_of(each.member, is_given)) continue;
    cases.push_back(each);
    if (each.up_to.empty()) return cases;
  }
  if (!cases.empty()) cases.emplace_back();
  return cases;
}

}  // namespace

std::vector<Unit> plan_units(const Options& options, const std::vector<std::string>& entries,
                             const std::vector<Member>& members) {
  const std::string& path = options.config_file;
  const std::string config = path.empty() ? "" : toolkit::read_file(path);
  Unit pattern;
  for (const Target& target : limited_targets(options)) {
    pattern.push_back({.code = {target}});
    if (!path.empty()) pattern.back().config = read_config(config, path, target);
  }
  std::vector<Unit> units;
  for (const std::string& entry : entries) {
    for (const Member& member : members) {
      for (Build& build : units.emplace_back(pattern)) {
        build.entry = entry;
        build.is_one_of_several = entries.size() > 1 || entry != options.entry;
        build.member = &member;
        build.config.cases = cases_for(options, build);
      }
    }
  }
  return units;
}

void run_builds(const Options& options, std::span<Unit> units, FunctionRef<void(Build&)> stages,
                bool only_unasked) {
  std::vector<Build*> builds;
  for (Unit& unit : units)
    for (Build& build : unit)
      if (build.is_unasked || !only_unasked) builds.push_back(&build);
  const auto run = [&](size_t index) {
    report_failures(builds[index]->diagnostics, [&] { stages(*builds[index]); });
  };
  run_in_parallel(builds.size(), run,
                  units.size() == 1 && options.jobs == 0 ? kFewThreads : options.jobs);
}

void merge_diagnostics(const Options& options, const std::vector<Unit>& units,
                       Diagnostics& merged) {
  const auto identity = [](const Diagnostic& each) {
    return std::tuple(each.location.line, each.location.column, each.message);
  };
  std::vector<const Build*> builds;
  for (const Unit& unit : units)
    for (const Build& build : unit)
      if (!build.is_unasked) builds.push_back(&build);

  Reporters all;
  std::map<std::tuple<int, int, std::string>, Reporters> reporters;
  for (const Build* build : builds) {
    all.add(*build);
    for (const Diagnostic& diagnostic : build->diagnostics.all())
      reporters[identity(diagnostic)].add(*build);
  }
  for (const Build* build : builds) {
    for (Diagnostic diagnostic : build->diagnostics.all()) {
      const Reporters& who = reporters[identity(diagnostic)];
      note_unless_all(diagnostic, who.entries, all.entries, "when compiling");
      note_unless_all(diagnostic, who.members, all.members, "when compiling for");
      note_unless_all(diagnostic, who.architectures, all.architectures, "when compiling for");
      if (options.warnings_are_errors && diagnostic.severity == Severity::Warning)
        diagnostic.severity = Severity::Error;
      merged.report(std::move(diagnostic));
    }
  }
}

void check_entries(const std::vector<Unit>& units) {
  std::map<std::string, std::string> owners;  // Of C names.
  std::set<std::string> given, used;
  for (const Unit& unit : units) {
    const Build& first = unit.front();
    if (const std::string& owner = owners.try_emplace(first.name, first.entry).first->second;
        owner != first.entry)
      throw CompileError(first.code.module.host.location,
                         fmt::format("the entries {} and {} would both have the C name '{}'; "
                                     "compile them apart",
                                     owner, first.entry, first.name));
    for (const Build& build : unit) {
      for (const frontend::Binding& binding : build.bindings) {
        given.insert(binding.name);
        if (std::ranges::count(build.unused_bindings, binding.name) == 0) used.insert(binding.name);
      }
    }
  }
  for (const std::string& name : given)
    if (!used.contains(name))
      toolkit::fail(fmt::format(
          "`{}` is bound but not used: no entry has such a compile-time parameter or T.const",
          name));
}

Unit combine_kernels(const std::vector<Unit>& units) {
  Unit combined;
  for (const Build& first : units.front()) {
    const Target& target = first.code.target;
    if (!std::ranges::all_of(units, [&](const Unit& unit) { return find_build(unit, target); }))
      continue;
    Build& all = combined.emplace_back(first);
    all.diagnostics = {};
    all.times.clear();
    for (const Unit& unit : std::span(units).subspan(1))
      add_kernels(all, *find_build(unit, target));
  }
  return combined;
}

void keep_architectures_of(const Unit& model, Unit& unit) {
  std::erase_if(unit, [&](const Build& build) { return !find_build(model, build.code.target); });
}

}  // namespace tirc::compiler
