// What a compilation is asked to do.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/frontend.h"
#include "ir/target.h"

namespace tirc::compiler {

// In the order that the stages make them.
enum class Emit { Nothing, Layout, Tir, Llvm, Ptx, Cubin, Fatbin, Object, Shared };

struct Kind {
  Emit emit;
  std::string_view name;  // For --emit.
  std::string_view suffix;
  std::string_view companion_suffix;  // Of the header or manifest written beside it, if any.
  bool is_text;
  bool holds_one_architecture;
};

std::span<const Kind> kinds();

struct Limit {
  std::string key;  // One of limit_names().
  int64_t value = 0;
};

struct Options {
  std::string input;  // A .py file, or printed IR in a .tir file.
  std::vector<std::string> include_folders;
  std::string entry;
  std::vector<std::string> entries;  // In place of `entry`, where several are named.
  std::vector<frontend::Binding> defines;
  std::vector<frontend::Binding> axes;   // Of a family: each name, and an iterable of its values.
  std::vector<frontend::Binding> tried;  // Likewise, in place of @autotune's configurations.
  std::string config_file;
  bool ignores_config_cases = false;
  bool takes_first_configuration = false;  // Whatever the cost model says.
  std::vector<Target> targets;             // All different; just one for a kind that holds one.
  std::vector<Limit> limits;               // Set in every target.
  Emit emit = Emit::Object;
  std::string name;                // The C name; empty for the default.
  std::string cuda_path;           // Empty to search.
  std::string host_triple;         // Empty for this machine.
  std::string drawn_buffer;        // For Emit::Layout.
  size_t jobs = 0;                 // How many builds run at once; 0 for one on each core.
  bool is_run_by_tirc = false;     // No program calls it, so a name that C refuses is changed.
  bool skip_ptxas = false;         // Leaves the fatbin empty. The simulator reads only the PTX.
  bool is_for_one_device = false;  // So other GPUs need no plan.
  bool warns_of_dropped_accesses = false;  // The simulator reports what bounds guards drop.
  bool optimize = true;
  bool early_launch_trigger = false;
  bool keeps_tiles = false;
  bool batch_invariant = false;
  bool auto_bind = false;  // Schedules the loop nests that are bound to no threads.
  bool line_info = false;
  bool warnings_are_errors = false;
  bool report = false;  // Fills Compilation::kernels, even for a kind that needs no ptxas.
  std::vector<std::string> print_after;  // Names of passes, "frontend" or "all".
  bool verify = false;                   // Checks the IR after the frontend and each pass.
};

std::vector<Target> default_targets();
// By capability, and an `a` target is newer than its plain one.
bool is_older(const Target& a, const Target& b);
// Whether the code of `target`, or its PTX, runs on a GPU of this capability.
bool runs_on(const Target& target, int capability);
Target newest(const std::vector<Target>& targets);
// With the limits set. Oldest first, so that the order of --arch does not show in the output.
std::vector<Target> limited_targets(const Options& options);

// Whether the output can hold more than one entry.
bool takes_several_entries(const Options& options);

// What Options::print_after may hold.
std::vector<std::string> printable_stages();

}  // namespace tirc::compiler
