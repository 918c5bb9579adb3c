// Finds modules: ours by name, then the user's in folders.
#pragma once

#include "frontend/eval/interpreter.h"

namespace tirc::eval {

class Importer {
 public:
  // One of the three, or none for a package that only holds others.
  struct Provider {
    std::function<void(Interpreter&, Module&)> fill;
    std::optional<EmbeddedModule> python;
    std::string alias;
  };

  explicit Importer(Interpreter& in) : in_(in) {}

  void provide(std::string name, Provider provider);
  Module& load_main(const std::shared_ptr<const SourceFile>& file);
  const std::vector<std::string>& files_read() const { return files_read_; }

  // Each is null if there is no such module. `importer`, if given, adds its own folder.
  Module* find(const std::string& dotted_name, const Module* importer = nullptr);
  // After `level` leading dots.
  Module* find(const std::string& dotted_name, int level, const Module& importer);
  Module* submodule(Module& package, const std::string& name);

  // One that has been imported already, or one of ours.
  Module* find_loaded(const std::string& dotted_name);
  // Whether tirc provides the package that `dotted_name` starts with.
  bool is_ours(const std::string& dotted_name) const;
  // Python runs a package before any module in it.
  void start_packages_around(const Module& module);

  Value import_by_name(const std::string& dotted_name, bool must_exist);
  // What an import binds; for "*", the module. What is not found is an Opaque, or an ImportError if
  // it `must_exist`.
  Value import(Module& importer, const ast::ImportedName& imported, bool must_exist);
  Value import_from(Module& importer, const ast::ImportFrom& node, const std::string& name,
                    bool must_exist);

 private:
  Module* provided(const std::string& name);
  const std::string& key_of(const std::string& path);
  Module* descend(Module* module, std::string_view dotted_path);
  Module* search(const std::vector<std::string>& folders, const std::string& stem,
                 const std::string& name);
  Module& package_at(const std::string& folder, const std::string& name);
  Module& file_at(const std::string& path, const std::string& name,
                  std::shared_ptr<const SourceFile> file = nullptr);
  Module* relative_base(const Module& importer, int level);
  std::vector<std::string> search_path(const Module* importer);
  std::shared_ptr<Module> create(const std::string& name);
  Value missing(const std::string& name, bool must_exist, const Module* importer = nullptr);

  Interpreter& in_;
  std::map<std::string, Provider> providers_;
  std::map<std::string, std::shared_ptr<Module>> ours_;
  std::map<std::string, std::shared_ptr<Module>> users_;  // By real path.
  // What the file system has answered. A large package asks the same thousands of times.
  std::map<std::string, std::string> real_paths_;
  std::map<std::pair<std::string, std::vector<std::string>>, Module*> searches_;
  std::map<std::string, Module*> packages_;  // By folder.
  std::vector<std::string> main_folders_;
  std::vector<std::string> files_read_;
};

}  // namespace tirc::eval
