// What the compiler knows about each GPU architecture.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tirc {

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpgroupSize = 128;

// A group of instructions that some architectures have.
enum class Feature {
  Any,
  AsyncCopy,         // cp.async, mbarriers, and mma.sync on bfloat16 and tf32.
  Float8Mma,         // mma.sync on 8-bit floats, and conversions to and from them.
  Hopper,            // TMA, clusters, stmatrix, elect.sync, proxy fences.
  Wgmma,             // sm_90a alone.
  RegisterResizing,  // setmaxnreg.
  TensorMemory,      // tcgen05.
  LaunchControl,     // clusterlaunchcontrol.
};

// The facts that `--limit` can set.
struct Limits {
  static constexpr int64_t kNone = INT64_MAX;

  int64_t max_shared_memory_per_block = 0;
  int64_t max_local_memory_per_block = int64_t{512} * 1024;  // Despite the name, one thread's.
  int64_t max_threads_per_block = 1024;
  int64_t max_thread_x = 1024;
  int64_t max_thread_y = 1024;
  int64_t max_thread_z = 64;
  int64_t max_grid_x = INT32_MAX;
  int64_t max_grid_y = 65535;
  int64_t max_grid_z = 65535;
  int64_t max_blocks_per_cluster = 1;
  int64_t max_registers_per_thread = 255;
  int64_t max_registers_per_block = 65536;
  int64_t max_vthread = kNone;
  int64_t max_vector_bytes = kNone;  // Of a vectorized loop; tirc splits what is too wide.
  int64_t max_kernels = kNone;
  int64_t num_sms = 0;  // Of the architecture's best-known GPU. Launches ask the device instead.
};

struct Target {
  std::string name;            // "sm_90a".
  int capability = 0;          // 90.
  bool arch_specific = false;  // An `a` target, whose PTX runs on no other architecture.
  Limits limits;

  bool has(Feature feature) const;
  // False if `key` names no limit.
  bool set_limit(std::string_view key, int64_t value);
};

// "sm_90" finds sm_90a.
std::optional<Target> find_target(std::string_view name);
std::vector<std::string> target_names();
std::vector<std::string> limit_names();
// For messages: "sm_90 or later".
std::string_view architectures_with(Feature feature);

}  // namespace tirc
