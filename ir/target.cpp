#include "ir/target.h"

namespace tirc {
namespace {

struct Architecture {
  std::string_view name;
  int capability;
  int shared_kilobytes;
  int sms;
};

constexpr Architecture kArchitectures[] = {
    {"sm_75", 75, 64, 40},      {"sm_80", 80, 163, 108},    {"sm_86", 86, 99, 84},
    {"sm_87", 87, 163, 16},     {"sm_89", 89, 99, 128},     {"sm_90a", 90, 227, 132},
    {"sm_100", 100, 227, 148},  {"sm_100a", 100, 227, 148}, {"sm_103", 103, 227, 148},
    {"sm_103a", 103, 227, 148}, {"sm_120", 120, 99, 170},   {"sm_120a", 120, 99, 170},
};

struct LimitKey {
  std::string_view name;
  int64_t Limits::* field;
};

constexpr LimitKey kLimitKeys[] = {
    {"max_shared_memory_per_block", &Limits::max_shared_memory_per_block},
    {"max_threads_per_block", &Limits::max_threads_per_block},
    {"max_thread_x", &Limits::max_thread_x},
    {"max_thread_y", &Limits::max_thread_y},
    {"max_thread_z", &Limits::max_thread_z},
    {"max_grid_x", &Limits::max_grid_x},
    {"max_grid_y", &Limits::max_grid_y},
    {"max_grid_z", &Limits::max_grid_z},
    {"max_blocks_per_cluster", &Limits::max_blocks_per_cluster},
    {"max_registers_per_thread", &Limits::max_registers_per_thread},
    {"max_registers_per_block", &Limits::max_registers_per_block},
    {"max_local_memory_per_block", &Limits::max_local_memory_per_block},
    {"max_vthread", &Limits::max_vthread},
    {"max_vector_bytes", &Limits::max_vector_bytes},
    {"max_kernels", &Limits::max_kernels},
    {"num_sms", &Limits::num_sms},
};

}  // namespace

bool Target::has(Feature feature) const {
  switch (feature) {
    case Feature::Any:
      return true;
    case Feature::AsyncCopy:
      return capability >= 80;
    case Feature::Float8Mma:
      return capability >= 89;
    case Feature::Hopper:
      return capability >= 90;
    case Feature::Wgmma:
      return capability == 90;
    case Feature::RegisterResizing:
      return arch_specific;
    case Feature::TensorMemory:
      return arch_specific && capability / 10 == 10;
    case Feature::LaunchControl:
      return arch_specific && capability >= 100;
  }
  return false;
}

std::string_view architectures_with(Feature feature) {
  switch (feature) {
    case Feature::Any:
      return "any";
    case Feature::AsyncCopy:
      return "sm_80 or later";
    case Feature::Float8Mma:
      return "sm_89 or later";
    case Feature::Hopper:
      return "sm_90 or later";
    case Feature::Wgmma:
      return "sm_90a";
    case Feature::RegisterResizing:
      return "sm_90a, sm_100a, sm_103a or sm_120a";
    case Feature::TensorMemory:
      return "sm_100a or sm_103a";
    case Feature::LaunchControl:
      return "sm_100a, sm_103a or sm_120a";
  }
  return {};
}

bool Target::set_limit(std::string_view key, int64_t value) {
  for (const LimitKey& limit : kLimitKeys) {
    if (limit.name != key) continue;
    limits.*limit.field = value;
    return true;
  }
  return false;
}

std::optional<Target> find_target(std::string_view name) {
  if (name == "sm_90") name = "sm_90a";
  for (const Architecture& each : kArchitectures) {
    if (each.name != name) continue;
    return Target{std::string(name),
                  each.capability,
                  name.ends_with('a'),
                  {.max_shared_memory_per_block = each.shared_kilobytes * 1024,
                   .max_blocks_per_cluster = each.capability >= 90 ? 8 : 1,
                   .num_sms = each.sms}};
  }
  return std::nullopt;
}

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const Architecture& each : kArchitectures) names.emplace_back(each.name);
  return names;
}

std::vector<std::string> limit_names() {
  std::vector<std::string> names;
  for (const LimitKey& limit : kLimitKeys) names.emplace_back(limit.name);
  return names;
}

}  // namespace tirc
