#include "compiler/options.h"

#include <algorithm>
#include <utility>

#include "passes/passes.h"

namespace tirc::compiler {

std::span<const Kind> kinds() {
  static constexpr Kind kKinds[] = {
      {Emit::Object, "obj", ".o", ".h", false, false},
      {Emit::Shared, "shared", ".so", ".h", false, false},
      {Emit::Fatbin, "fatbin", ".fatbin", ".json", false, false},
      {Emit::Cubin, "cubin", ".cubin", ".json", false, true},
      {Emit::Ptx, "ptx", ".ptx", ".json", true, true},
      {Emit::Llvm, "llvm", ".ll", "", true, true},
      {Emit::Tir, "tir", ".tir", "", true, true},
  };
  return kKinds;
}

std::vector<Target> default_targets() {
  return {find_target("sm_80").value(), find_target("sm_90a").value()};
}

bool is_older(const Target& a, const Target& b) {
  return std::pair(a.capability, a.arch_specific) < std::pair(b.capability, b.arch_specific);
}

bool runs_on(const Target& target, int capability) {
  return target.arch_specific ? target.capability == capability : target.capability <= capability;
}

Target newest(const std::vector<Target>& targets) {
  return *std::max_element(targets.begin(), targets.end(), is_older);
}

std::vector<Target> limited_targets(const Options& options) {
  std::vector<Target> targets = options.targets;
  std::sort(targets.begin(), targets.end(), is_older);
  for (Target& target : targets)
    for (const Limit& limit : options.limits) target.set_limit(limit.key, limit.value);
  return targets;
}

bool takes_several_entries(const Options& options) {
  return !options.is_for_one_device && options.emit != Emit::Layout && options.emit != Emit::Tir;
}

std::vector<std::string> printable_stages() {
  std::vector<std::string> names = {"all", "frontend"};
  for (const passes::Pass& pass : passes::pipeline())
    if (std::find(names.begin(), names.end(), pass.name) == names.end())
      names.emplace_back(pass.name);
  return names;
}

}  // namespace tirc::compiler
