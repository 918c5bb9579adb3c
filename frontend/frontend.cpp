#include "frontend/frontend.h"

#include <algorithm>
#include <map>

#include "frontend/dialects/tilelang/factory.h"
#include "frontend/dialects/tilelang/modules.h"
#include "frontend/dialects/tilelang/space.h"
#include "frontend/dialects/tvmscript/modules.h"
#include "frontend/dialects/tvmscript/printed.h"
#include "frontend/dialects/tvmscript/relax.h"
#include "frontend/eval/at_exit.h"
#include "frontend/eval/module.h"
#include "frontend/recording/load.h"

namespace tirc::frontend {
namespace {

// One file, ready to be evaluated for one target.
class Program {
 public:
  Program(const Request& request, Diagnostics& diagnostics)
      : request_(request),
        session_({.import_folders = request.include_folders}, request.target, diagnostics),
        bindings_(session_, request) {
    tilelang::add_modules(session_, bindings_);
    tvmscript::add_modules(session_, bindings_);
  }

  void compile(Result& result);
  std::vector<Entry> entries();
  tilelang::Space space(const std::vector<Binding>& axes, std::string_view flag);
  const std::vector<std::string>& files() const { return session_.files_read(); }
  const std::optional<std::string>& autotuned() const { return bindings_.autotuned; }

 private:
  void read();
  void read_for_bindings();
  tilelang::Names chosen_entries();
  Location definition_of(const std::string& name) const;
  tilelang::Names entry_names();
  std::vector<std::pair<std::string, tilelang::Method>> methods() const;
  eval::MaybeValue find_entry(const std::string& name, Location& location);
  tilelang::Names needs(const ast::FunctionDef& entry);

  const Request& request_;
  trace::Session session_;
  trace::Bindings bindings_;
  eval::Module* module_ = nullptr;
};

void Program::read() { module_ = &session_.load(tvmscript::read_printed(request_.path)); }

// Each goes by its own name, or by `Class.name` where that is not enough.
std::vector<std::pair<std::string, tilelang::Method>> Program::methods() const {
  const std::vector<tilelang::Method> all = tilelang::find_methods(module_->tree()->body);
  std::vector<std::pair<std::string, tilelang::Method>> named;
  for (const tilelang::Method& method : all) {
    const auto is_namesake = [&](const auto& other) { return other.name == method.name; };
    const bool is_alone =
        std::count_if(all.begin(), all.end(), is_namesake) == 1 && !definition_of(method.name).file;
    named.emplace_back(is_alone ? method.name : method.owner + "." + method.name, method);
  }
  return named;
}

// Also sets `location`.
eval::MaybeValue Program::find_entry(const std::string& name, Location& location) {
  for (const auto& [short_name, method] : methods()) {
    if (name != short_name && name != method.owner + "." + method.name) continue;
    location = method.location;
    if (const eval::MaybeValue owner = module_->find(session_, method.owner))
      return session_.attribute(*owner, method.name);
  }
  // `factory.kernel` is one of those that the factory gives to Relax.
  const std::string own = name.substr(0, name.find('.'));
  location = definition_of(own);
  return own == name || location.file ? module_->find(session_, own) : std::nullopt;
}

tilelang::Names Program::entry_names() {
  tilelang::Names names;
  for (const ast::FunctionDef* entry : tilelang::find_entries(session_, *module_))
    names.push_back(entry->name);
  for (const auto& method : methods()) names.push_back(method.first);
  return names;
}

tilelang::Names Program::chosen_entries() {
  if (!request_.entry.empty()) return {request_.entry};
  tilelang::Names names = entry_names();
  if (names.size() == 1) return names;
  tilelang::Names exported = names;
  std::map<std::string, size_t> public_functions;  // Of each IRModule.
  const std::set<std::string> for_relax = tvmscript::kernels_for_relax(module_->tree()->body);
  for (const auto& [name, method] : methods()) {
    if (method.is_private && !(request_.takes_several_entries && for_relax.contains(method.name)))
      std::erase(exported, name);
    else
      ++public_functions[method.owner];
  }
  for (const ast::FunctionDef* entry : tilelang::find_entries(session_, *module_))
    if (tilelang::is_private(*entry)) std::erase(exported, entry->name);
  const bool is_one_module =
      public_functions.size() == 1 && public_functions.begin()->second == exported.size();
  if (exported.size() == 1 || (is_one_module && request_.takes_several_entries)) return exported;
  if (names.empty())
    throw CompileError({}, fmt::format("{} defines no @T.prim_func or @tilelang.jit function; "
                                       "--entry can name any other that leads to a kernel",
                                       request_.path));
  throw CompileError({}, fmt::format("{} has several entries: choose one of {} with --entry",
                                     request_.path, trace::join(names)));
}

Location Program::definition_of(const std::string& name) const {
  Location location;
  for (const ast::StmtPtr& stmt : module_->tree()->body)
    if (const auto* function = stmt->as<ast::FunctionDef>(); function && function->name == name)
      location = stmt->location;
  return location;
}

void Program::read_for_bindings() {
  read();
  bindings_.set_scope(*module_, {{"T", session_.find_module("tilelang.language")->self()},
                                 {"torch", session_.find_module("torch")->self()}});
}

void Program::compile(Result& result) {
  read_for_bindings();
  const tilelang::Names chosen = chosen_entries();
  if (chosen.size() > 1) {
    result.entries = chosen;
    return;
  }
  const std::string& name = chosen.front();
  Location location;
  const eval::MaybeValue entry = find_entry(name, location);
  if (!entry) {
    const tilelang::Names names = entry_names();
    throw CompileError({}, fmt::format("{} has no `{}`; its entries are: {}", request_.path, name,
                                       names.empty() ? "none" : trace::join(names)));
  }
  const eval::Interpreter::At at(session_, location);
  const size_t dot = name.find('.');
  const auto kernel = tilelang::resolve_entry(session_, bindings_, *entry, name, [&] {
    return tvmscript::handed_kernel(session_, name.substr(0, dot),
                                    dot == std::string::npos ? "" : name.substr(dot + 1));
  });
  for (const Diagnostic& message : kernel->messages.all()) session_.diagnostics().report(message);
  if (!kernel->function) return;
  if (request_.shares_bindings)
    result.unused_bindings = bindings_.unused_names();
  else
    bindings_.report_unused(name, location);
  ir::Function& host = result.module.emplace(ir::Module{*kernel->function}).host;
  host.name = name.substr(name.find('.') + 1);
  if (session_.has_told_sm_count)
    host.options.assumed_sms = static_cast<int>(request_.target.limits.num_sms);
}

tilelang::Names Program::needs(const ast::FunctionDef& entry) {
  tilelang::Names names = tilelang::needed_names(entry);
  if (names.empty() || !tilelang::has_decorator(entry, "autotune")) return names;
  try {
    const eval::Value factory = module_->find(session_, entry.name).value_or(eval::Value());
    for (const std::string& tuned : tilelang::tuned_names(session_, factory))
      std::erase(names, tuned);
  } catch (const CompileError&) {
    return names;  // The configurations depend on arguments, so they may supply none.
  }
  return names;
}

std::vector<Entry> Program::entries() {
  read();
  std::vector<Entry> entries;
  for (const ast::FunctionDef* entry : tilelang::find_entries(session_, *module_))
    entries.push_back({entry->name, needs(*entry)});
  for (const auto& method : methods()) entries.push_back({method.first});
  return entries;
}

tilelang::Space Program::space(const std::vector<Binding>& axes, std::string_view flag) {
  if (!axes.empty()) {
    read_for_bindings();
    return tilelang::space_of_axes(session_, bindings_, axes, flag);
  }
  tilelang::Space found;
  bindings_.on_autotune = [&](const eval::Value& configs) {
    if (found.empty()) found = tilelang::space_of_dicts(session_, bindings_, configs);
  };
  try {
    Result unused;
    compile(unused);
  } catch (const CompileError&) {
    if (found.empty()) throw;  // Otherwise it may be the first configuration's fault alone.
  }
  return found;
}

void load_python(const Request& request, Diagnostics& diagnostics, Result& result) {
  Program program(request, diagnostics);
  const eval::AtExit even_after_errors([&] {
    result.files = program.files();
    result.autotuned = program.autotuned();
  });
  program.compile(result);
}

}  // namespace

bool is_recording(const std::string& path) { return path.ends_with(".json"); }

Result load(const Request& request, Diagnostics& diagnostics) {
  Diagnostics messages;
  Result result;
  try {
    if (is_recording(request.path))
      recording::load(request, messages, result);
    else
      load_python(request, messages, result);
  } catch (const CompileError& error) {
    messages.report(error.diagnostic);
  }
  if (messages.has_errors()) result.module.reset();
  for (const Diagnostic& message : messages.all()) diagnostics.report(message);
  return result;
}

std::vector<Entry> list_entries(const Request& request, Diagnostics& diagnostics) {
  try {
    if (is_recording(request.path)) return recording::list_entries(request);
    return Program(request, diagnostics).entries();
  } catch (const CompileError& error) {
    diagnostics.report(error.diagnostic);
    return {};
  }
}

std::vector<Configuration> find_space(const Request& request, const std::vector<Binding>& axes,
                                      std::string_view flag) {
  Diagnostics repeated_by_each_candidate;
  return Program(request, repeated_by_each_candidate).space(axes, flag);
}

}  // namespace tirc::frontend
