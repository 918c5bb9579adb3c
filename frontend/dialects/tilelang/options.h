// `pass_configs` and `compile_flags`.
#pragma once

#include "frontend/dialects/tilelang/names.h"
#include "ir/function.h"

namespace tirc::tilelang {

// The settings that change what a program means. The others are hints, and are dropped.
struct CompileOptions {
  void read_pass_configs(Session& session, const Value& configs);
  void read_flags(Session& session, const Value& flags);
  void include(const CompileOptions& other);
  void apply_to(ir::Function& function) const;

  bool fast_math = false;
  bool no_bounds_guards = false;
  bool wide_indices = false;
};

// tilelang.PassConfigKey.
Value pass_config_keys();
// T.annotate_pass_configs and T.annotate_compile_flags.
void define_options(Vocabulary& words);

}  // namespace tirc::tilelang
