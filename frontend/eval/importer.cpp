#include "frontend/eval/importer.h"

#include <algorithm>
#include <filesystem>

#include "frontend/eval/at_exit.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/top_level.h"
#include "frontend/eval/unknown_effects.h"
#include "frontend/eval/usual_packages.h"
#include "frontend/syntax/parser.h"

namespace tirc::eval {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPackageFile = "__init__.py";

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path.empty() ? "." : path, error), error);
  return error ? path : real;
}

fs::path folder_of(const Module& module) {
  return fs::path(module.tree()->file->path).parent_path();
}

fs::path parent_of(const fs::path& folder) { return (folder / "..").lexically_normal(); }

// The name under which the package in `folder` is imported.
std::string package_name(const fs::path& folder) {
  const fs::path real = real_path(folder / "x").parent_path();
  const std::string own = real.filename();
  const bool is_inner = real.has_relative_path() && is_file(real.parent_path() / kPackageFile);
  return is_inner ? package_name(real.parent_path()) + "." + own : own;
}

Module* started(Module* module) {
  if (module && module->top_level) module->top_level->start();
  return module;
}

std::string without_last_part(const std::string& dotted_name) {
  const size_t dot = dotted_name.rfind('.');
  return dot == std::string::npos ? "" : dotted_name.substr(0, dot);
}

// The globals of a recorded function hold what each of its imports gave in the running program,
// under a name such as "import a.b" or "from .a import b".
MaybeValue recorded(Interpreter& in, const Module& importer, const std::string& statement) {
  return importer.is_users && importer.fallback ? importer.fallback(in, statement) : std::nullopt;
}

}  // namespace

void Importer::provide(std::string name, Provider provider) {
  for (auto parent = without_last_part(name); !parent.empty(); parent = without_last_part(parent))
    providers_.try_emplace(parent);
  providers_[std::move(name)] = std::move(provider);
}

std::shared_ptr<Module> Importer::create(const std::string& name) {
  auto module = make<Module>(name);
  in_.track(*module);
  return module;
}

Module* Importer::provided(const std::string& name) {
  if (const auto known = ours_.find(name); known != ours_.end()) return known->second.get();
  const auto entry = providers_.find(name);
  if (entry == providers_.end()) return nullptr;
  const Provider& provider = entry->second;
  if (!provider.alias.empty()) return find(provider.alias);
  Module& module = *(ours_[name] = create(name));
  if (provider.fill) provider.fill(in_, module);
  if (provider.python) {
    const auto file = syntax::make_source("<" + name + ">", std::string(provider.python->source));
    module.package = provider.python->is_package ? name : without_last_part(name);
    module.top_level = std::make_unique<TopLevel>(in_, module, syntax::parse_module(file));
  }
  return &module;
}

const std::string& Importer::key_of(const std::string& path) {
  const auto [found, is_new] = real_paths_.try_emplace(path);
  if (is_new) found->second = real_path(path);
  return found->second;
}

Module& Importer::file_at(const std::string& path, const std::string& name,
                          std::shared_ptr<const SourceFile> file) {
  const std::string& key = key_of(path);
  if (const auto known = users_.find(key); known != users_.end()) return *known->second;
  if (std::find(files_read_.begin(), files_read_.end(), path) == files_read_.end())
    files_read_.push_back(path);
  if (!file) file = syntax::read_source(path);
  std::shared_ptr<const ast::Module> tree = syntax::shared_tree(file);
  Module& module = *(users_[key] = create(name));
  module.is_users = true;
  module.members_.emplace("__file__", key);
  module.top_level = std::make_unique<TopLevel>(in_, module, std::move(tree));
  if (fs::path(path).filename() == kPackageFile) module.folders = {folder_of(module)};
  module.members_.emplace("__package__", module.folders.empty() ? without_last_part(name) : name);
  return module;
}

Module& Importer::package_at(const std::string& folder, const std::string& name) {
  const fs::path file = fs::path(folder) / kPackageFile;
  if (is_file(file)) return file_at(file, name);
  std::shared_ptr<Module>& module = users_[key_of(folder)];
  if (!module) {
    module = create(name);
    module->folders = {folder};
  }
  return *module;
}

Module& Importer::load_main(const std::shared_ptr<const SourceFile>& file) {
  const fs::path path = file->path;
  main_folders_ = {path.parent_path()};
  const std::vector<std::string>& extra = in_.options().import_folders;
  main_folders_.insert(main_folders_.end(), extra.begin(), extra.end());
  // A file inside a package may import that package by its name.
  fs::path root = path.parent_path();
  while (is_file(root / kPackageFile) && real_path(root).has_relative_path())
    root = parent_of(root);
  main_folders_.push_back(root);
  const std::string stem = path.stem();
  return file_at(path, stem == "__main__" ? "main" : stem, file);
}

std::vector<std::string> Importer::search_path(const Module* importer) {
  std::vector<std::string> folders = main_folders_;
  if (ours_.contains("sys"))
    for (const Value& entry : in_.to_values(in_.attribute(ours_["sys"], "path")))
      if (entry.as_str()) folders.push_back(*entry.as_str());
  if (importer && importer->is_users) folders.push_back(folder_of(*importer));
  return folders;
}

Module* Importer::search(const std::vector<std::string>& folders, const std::string& stem,
                         const std::string& name) {
  if (stem.empty() || stem.find_first_of("/.") != std::string::npos) return nullptr;
  const auto look = [&]() -> Module* {
    for (const fs::path folder : folders) {
      if (is_file(folder / stem / kPackageFile)) return &package_at(folder / stem, name);
      if (is_file(folder / (stem + ".py"))) return &file_at(folder / (stem + ".py"), name);
    }
    for (const fs::path folder : folders)
      if (is_folder(folder / stem)) return &package_at(folder / stem, name);
    return nullptr;
  };
  const auto known = searches_.find({stem, folders});
  return known != searches_.end() ? known->second : searches_[{stem, folders}] = look();
}

Module* Importer::submodule(Module& package, const std::string& name) {
  const std::string full_name = package.name() + "." + name;
  if (!package.folders.empty()) return search(package.folders, name, full_name);
  return package.is_users ? nullptr : provided(full_name);
}

Module* Importer::descend(Module* module, std::string_view dotted_path) {
  while (module && !dotted_path.empty()) {
    const std::string_view part = dotted_path.substr(0, dotted_path.find('.'));
    dotted_path.remove_prefix(std::min(part.size() + 1, dotted_path.size()));
    module = submodule(*module, std::string(part));
  }
  return module;
}

Module* Importer::find(const std::string& dotted_name, const Module* importer) {
  if (Module* module = provided(dotted_name)) return module;
  const std::string top = dotted_name.substr(0, dotted_name.find('.'));
  Module* module = provided(top);
  // Our own modules never import the user's.
  if (!module && (!importer || importer->is_users))
    module = search(search_path(importer), top, top);
  return descend(
      module, std::string_view(dotted_name).substr(std::min(top.size() + 1, dotted_name.size())));
}

Module* Importer::find(const std::string& dotted_name, int level, const Module& importer) {
  return level > 0 ? descend(relative_base(importer, level), dotted_name)
                   : find(dotted_name, &importer);
}

bool Importer::is_ours(const std::string& dotted_name) const {
  return providers_.contains(dotted_name.substr(0, dotted_name.find('.')));
}

Module* Importer::relative_base(const Module& importer, int level) {
  if (!importer.is_users) {
    std::string name = importer.package;
    while (--level > 0) name = without_last_part(name);
    return provided(name);
  }
  fs::path folder = folder_of(importer);
  while (--level > 0) folder = parent_of(folder);
  Module*& package = packages_[folder];
  if (!package) package = &package_at(folder, package_name(folder));
  return package;
}

Module* Importer::find_loaded(const std::string& dotted_name) {
  for (const auto& [path, module] : users_)
    if (module->name() == dotted_name) return module.get();
  return provided(dotted_name);
}

void Importer::start_packages_around(const Module& module) {
  const fs::path folder = module.folders.empty() ? folder_of(module) : parent_of(folder_of(module));
  if (!is_file(folder / kPackageFile) || key_of(folder) == "/") return;
  try {
    relative_base(module, module.folders.empty() ? 1 : 2)->top_level->start();
  } catch (const CompileError&) {
    return;  // Whoever reads one of the package's names gets its syntax error.
  }
}

Value Importer::import_by_name(const std::string& dotted_name, bool must_exist) {
  Module* module = started(find_loaded(dotted_name));
  if (!module) module = started(find(dotted_name));
  return module ? module->self() : missing(dotted_name, must_exist);
}

Value Importer::missing(const std::string& name, bool must_exist, const Module* importer) {
  Value unknown = make<Opaque>(name, in_.location());
  if (is_always_installed(name)) return unknown;
  // What a package lacks is known where the package itself is at hand.
  const std::string top = name.substr(0, name.find('.'));
  const bool may_be_installed = !top.empty() && !find(top, importer);
  if (!must_exist) {
    if (may_be_installed) in_.run_order().unknown_imports.note(unknown, in_.location());
    return unknown;
  }
  const Value error =
      in_.call(in_.builtin("ModuleNotFoundError"), {{fmt::format("No module named '{}'", name)}});
  if (may_be_installed) error.as<Instance>()->fields.set(kUnknownPackage, unknown);
  in_.raise(error);
}

Value Importer::import(Module& importer, const ast::ImportedName& imported, bool must_exist) {
  const std::string name =
      imported.alias.empty() ? imported.name.substr(0, imported.name.find('.')) : imported.name;
  if (const MaybeValue value = recorded(in_, importer, "import " + name)) return *value;
  if (!started(find(imported.name, &importer)) && must_exist)
    missing(imported.name, true, &importer);
  Module* module = find(name, &importer);
  return module ? module->self() : missing(name, must_exist, &importer);
}

Value Importer::import_from(Module& importer, const ast::ImportFrom& node, const std::string& name,
                            bool must_exist) {
  const std::string source = std::string(node.level, '.') + node.module;
  if (const MaybeValue value = recorded(in_, importer, "from " + source + " import " + name))
    return *value;
  Module* module = find(node.module, node.level, importer);
  if (!module) {
    const Value package = missing(source, must_exist, &importer);
    // To import a name is no use of the package.
    const AtExit restore(
        [&, uses = in_.run_order().unknown_uses] { in_.run_order().unknown_uses = uses; });
    return name == "*" ? package : in_.attribute(package, name);
  }
  started(module);
  if (name == "*") return module->self();
  if (const MaybeValue value = module->attribute(in_, name)) {
    started(value->as<Module>());
    return *value;
  }
  if (module->is_users || (must_exist && !is_always_installed(module->name())))
    in_.raise("ImportError",
              fmt::format("cannot import name '{}' from '{}'", name, module->name()));
  return missing(module->name() + "." + name, false);
}

}  // namespace tirc::eval
