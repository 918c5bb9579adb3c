// `pass_configs` and `compile_flags`.
#pragma once

#include "frontend/dialects/tilelang/names.h"
#include "ir/function.h"

namespace tirc::tilelang {

// The settings that change what a program means. Any other is known to be a hint, or is refused.
struct CompileOptions {
  void read_pass_configs(Session& session, const Value& configs);
  void read_flags(Session& session, const Value& flags);
  // What `outer` sets overrules what is here.
  void include(const CompileOptions& outer);
  void apply_to(ir::Function& function) const;

  std::optional<bool> fast_math;
  std::optional<bool> guard_bounds;
  std::optional<bool> flush_denormals;
  std::optional<bool> fuse_multiply_add;
  std::optional<bool> block_wide_sync;
  bool precise_division = false;  // And square roots, even under fast math.
  bool wide_indices = false;
  std::vector<std::string> preprocessor_flags;
  std::string headers;  // Text that precedes the CUDA source.
};

// tilelang.PassConfigKey.
Value pass_config_keys();
// T.annotate_pass_configs and T.annotate_compile_flags.
void define_options(Vocabulary& words);

}  // namespace tirc::tilelang
