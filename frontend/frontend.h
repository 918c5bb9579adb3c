// From a user's Python file to IR.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/diagnostic.h"
#include "ir/function.h"
#include "ir/target.h"

namespace tirc::frontend {

// A value for a factory's parameter or a T.const name.
struct Binding {
  std::string name;
  std::string expression;  // Python, evaluated in the file's scope.
};

struct Request {
  std::string path;
  std::vector<std::string> include_folders;  // Searched for imports after the file's own folder.
  std::string entry;                         // May be empty where the file has just one.
  std::vector<Binding> defines;              // One that nothing uses is an error.
  std::vector<Binding> config;               // Yields to `defines`; the same holds.
  Target target;
  // With no `entry`, an IRModule of several public functions gives Result::entries, not an error.
  bool takes_several_entries = false;
  // Other entries get these bindings too, so those unused go to Result::unused_bindings.
  bool shares_bindings = false;
  // Which configuration the first @autotune on the way takes, in place of the parameters' defaults.
  std::optional<size_t> configuration;
};

struct Result {
  // Null if an error was reported, or with `entries`. The host function has the entry's name.
  std::optional<ir::Module> module;
  std::vector<std::string> entries;  // Each is to be loaded by a request of its own.
  std::vector<std::string> unused_bindings;
  std::vector<std::string> files;  // Every source file that was read, the main one first.
  std::string request;             // Of a recorded kernel: what the Python package knows it by.
  // Set if the entry passes through an @autotune: what a configuration gave, as "tile=64 stages=2".
  std::optional<std::string> autotuned;
};

// Whether the input is a recording of a Python program's kernels, and not a Python file.
bool is_recording(const std::string& path);

// Evaluates the entry, and what it returns, down to a kernel. Faults of the program or of the
// request go to `diagnostics`; only InternalError is thrown.
Result load(const Request& request, Diagnostics& diagnostics);

struct Entry {
  std::string name;
  std::vector<std::string> needs;  // The names that have no value unless one is bound.
};

// The entries of `request.path`, in source order. No entry is run.
std::vector<Entry> list_entries(const Request& request, Diagnostics& diagnostics);

}  // namespace tirc::frontend
