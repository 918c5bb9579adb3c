#include "compiler/compiler.h"

#include <algorithm>
#include <new>

#include "codegen/device/device.h"
#include "codegen/toolkit/binaries.h"
#include "codegen/toolkit/files.h"
#include "compiler/outputs.h"
#include "compiler/small_gpus.h"
#include "compiler/source.h"
#include "compiler/threads.h"
#include "compiler/units.h"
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

template <class T>
void append(std::vector<T>& to, const std::vector<T>& items) {
  to.insert(to.end(), items.begin(), items.end());
}

bool has_errors(const std::vector<Unit>& units) {
  return std::ranges::any_of(units, [](const Unit& unit) {
    return std::ranges::any_of(unit,
                               [](const Build& build) { return build.diagnostics.has_errors(); });
  });
}

// All but the fatbin.
codegen::HostEntry host_entry(const Unit& unit) {
  codegen::HostEntry entry = {.name = unit[0].name, .keys = unit[0].member->keys};
  if (!entry.keys.empty()) entry.name += "[" + describe(*unit[0].member) + "]";
  for (const Build& build : unit) {
    codegen::HostArchitecture& code = entry.architectures.emplace_back(build.code);
    for (const ir::DeviceFunction& kernel : code.module.kernels)
      code.kernel_symbols.push_back(codegen::kernel_symbol(kernel.name, code.target));
  }
  return entry;
}

// The entries that the options name; else a recording's; else one with no name.
std::vector<std::string> named_entries(const Options& options) {
  if (!options.entries.empty()) return options.entries;
  if (!options.entry.empty() || !takes_several_entries(options) ||
      !frontend::is_recording(options.input))
    return {options.entry};
  Diagnostics diagnostics;
  std::vector<std::string> names;
  for (const frontend::Entry& entry :
       frontend::list_entries(make_request(options, options.targets.back()), diagnostics))
    names.push_back(entry.name);
  if (diagnostics.has_errors()) return {options.entry};  // Loading it says why.
  if (names.empty()) toolkit::fail(fmt::format("'{}' records no kernel", options.input));
  return names;
}

class Compiler {
 public:
  explicit Compiler(const Options& options)
      : options_(options), toolkit_(find_toolkit(options)), members_(find_members(options)) {}

  std::optional<Compilation> run(Diagnostics& diagnostics) {
    lower_entries(named_entries(options_));
    if (const std::vector<std::string> all = units_[0][0].offered_entries; !all.empty())
      lower_entries(all);
    if (!has_errors(units_)) {
      if (units_[0][0].is_one_of_several) check_entries(units_);
      add_plans_for_small_gpus(options_, toolkit_, units_);
      generate_all_code();
    }
    merge_diagnostics(options_, units_, diagnostics);
    merge_diagnostics(options_, combined_, diagnostics);
    if (diagnostics.has_errors()) return std::nullopt;

    summarize();
    if (options_.emit == Emit::Tir)
      result_.artifact = ir::to_string(units_[0][0].code.module);
    else if (options_.emit == Emit::Llvm || options_.emit == Emit::Layout)
      result_.artifact = images()[0].text;
    else if (toolkit_ && holds_device_code_alone())
      package_device_code();
    else if (toolkit_)
      package_functions();
    return std::move(result_);
  }

  bool passes_over_first() const {
    return std::ranges::any_of(units_, [](const Unit& unit) {
      return std::ranges::any_of(unit, &Build::passes_over_first);
    });
  }

 private:
  void lower_entries(const std::vector<std::string>& entries) {
    units_ = plan_units(options_, entries, members_);
    if (is_stream(options_.input) && units_.size() * options_.targets.size() > 1)
      toolkit::fail(
          fmt::format("'{}' can be read only once, but each entry, architecture and member reads "
                      "the source; save it to a file",
                      options_.input));
    run_builds(options_, units_, [&](Build& build) { lower(options_, toolkit_, build); });
  }

  bool holds_device_code_alone() const {
    return options_.emit >= Emit::Llvm && options_.emit < Emit::Object;
  }

  void generate_all_code() {
    if (holds_device_code_alone() && units_.size() > 1) combined_ = {combine_kernels(units_)};
    std::vector<Unit>& units = combined_.empty() ? units_ : combined_;
    run_builds(options_, units, [&](Build& build) { generate_code(options_, toolkit_, build); });
    for (Unit& unit : units) drop_failed_plans_for_small_gpus(unit);
  }

  // The builds that hold the code, where that is all in one image for each architecture.
  const Unit& images() const { return (combined_.empty() ? units_ : combined_).front(); }

  void summarize() {
    result_ = {units_[0][0].name, units_[0][0].code.module.host.parameters};
    for (const std::vector<Unit>* units : {&units_, &combined_}) {
      for (const Unit& unit : *units) {
        for (const Build& build : unit) {
          for (const std::string& line : build.configurations)
            add_once(result_.configurations,
                     fmt::format("configuration of {} for {}: {}", build.code.module.host.name,
                                 build.code.target.name, line));
          append(result_.kernels, build.kernels);
          append(result_.times, build.times);
          for (const std::string& input : build.inputs) add_once(result_.inputs, input);
        }
      }
    }
    if (!options_.config_file.empty()) result_.inputs.push_back(options_.config_file);
  }

  // One that serves all the builds.
  void stage(std::string_view name, FunctionRef<void()> action) {
    timed(result_.times, "", name, action);
  }

  std::string make_fatbin(const Unit& unit) const {
    if (options_.emit < Emit::Fatbin || options_.skip_ptxas) return "";
    std::vector<toolkit::Image> images;
    for (const Build& build : unit)
      images.push_back({&build.code.target, build.assembled_ptx, build.cubin});
    return toolkit::make_fatbin(toolkit_.value(), images);
  }

  void package_device_code() {
    if (options_.emit == Emit::Ptx) result_.artifact = images()[0].code.ptx;
    if (options_.emit == Emit::Cubin) result_.artifact = images()[0].cubin;
    if (options_.emit == Emit::Fatbin)
      stage("fatbinary", [&] { result_.artifact = make_fatbin(images()); });
    std::vector<codegen::HostEntry> entries;
    for (Unit& unit : units_) {
      if (!combined_.empty()) keep_architectures_of(images(), unit);
      entries.push_back(host_entry(unit));
    }
    stage("manifest", [&] { result_.companion = codegen::emit_manifest(entries); });
  }

  std::vector<codegen::HostEntry> join_members() const {
    std::vector<codegen::HostEntry> joined(units_.size());
    const auto join = [&](size_t index) {
      joined[index] = host_entry(units_[index]);
      joined[index].fatbin = make_fatbin(units_[index]);
    };
    run_in_parallel(joined.size(), join, options_.jobs);
    if (options_.axes.empty()) return joined;
    std::vector<codegen::HostEntry> families;
    for (size_t index = 0; index < joined.size(); ++index) {
      if (index % members_.size() == 0) families.push_back({units_[index][0].name});
      families.back().members.push_back(std::move(joined[index]));
    }
    return families;
  }

  void package_functions() {
    const Emit emit = options_.emit;
    std::vector<codegen::HostEntry> entries;
    stage("fatbinary", [&] { entries = join_members(); });
    stage("host", [&] {
      // A check makes the header too, to find host code that no stub could run.
      for (const codegen::HostEntry& entry : entries)
        result_.companion += (result_.companion.empty() ? "" : "\n") + codegen::emit_header(entry);
      if (emit >= Emit::Object)
        result_.artifact =
            codegen::emit_host_object(entries, {options_.host_triple, emit == Emit::Shared});
    });
    if (emit == Emit::Shared)
      stage("link",
            [&] { result_.artifact = toolkit::link_shared(*toolkit_, {result_.artifact}); });
  }

  const Options& options_;
  const std::optional<Toolkit> toolkit_;
  const std::vector<Member> members_;
  std::vector<Unit> units_;
  std::vector<Unit> combined_;  // One, where several entries share an image; else none.
  Compilation result_;
};

void on_deep_stack(Diagnostics& diagnostics, FunctionRef<void()> action) {
  run_in_parallel(1, [&](size_t) { report_failures(diagnostics, action); });
}

}  // namespace

std::optional<Compilation> compile(const Options& options, Diagnostics& diagnostics) {
  std::optional<Compilation> result;
  std::optional<Compiler> compiler;
  Diagnostics messages;
  on_deep_stack(messages, [&] { result = compiler.emplace(options).run(messages); });
  // The choice is made before ptxas and -Werror have their say.
  if (!result && compiler && compiler->passes_over_first()) {
    Options first = options;
    first.takes_first_configuration = true;
    Diagnostics again;
    result = compile(first, again);
    if (result) messages = std::move(again);
  }
  for (const Diagnostic& message : messages.all()) diagnostics.report(message);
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
