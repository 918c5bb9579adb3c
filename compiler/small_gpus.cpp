#include "compiler/small_gpus.h"

#include <algorithm>

#include "ir/visitor.h"

namespace tirc::compiler {
namespace {

constexpr std::string_view kSmallGpus[] = {"sm_86", "sm_89", "sm_120"};

bool is_wanted(const Options& options) {
  const auto sets_shared_memory = [](const Limit& limit) {
    return limit.key == "max_shared_memory_per_block";
  };
  return options.emit >= Emit::Fatbin && !options.is_for_one_device &&
         !options.input.ends_with(".tir") &&
         std::ranges::none_of(options.limits, sets_shared_memory);
}

// The build whose code the driver gives to `gpu`, or null.
const Build* build_for(const Target& gpu, const Unit& unit) {
  const Build* newest = nullptr;
  for (const Build& build : unit)
    if (runs_on(build.code.target, gpu.capability)) newest = &build;
  return newest;
}

bool may_exceed(const Build& build, int64_t shared_bytes) {
  return build.code.target.limits.max_shared_memory_per_block > shared_bytes &&
         ir::contains(build.code.module.host.body, [&](const ir::Stmt& stmt) {
           const auto* launch = stmt.as<ir::Launch>();
           return launch && launch->shared_bytes &&
                  ir::as_int(launch->shared_bytes).value_or(INT64_MAX) > shared_bytes;
         });
}

// It stands in for `large`, so it has that one's bindings and SM count, which may shape tensors.
Build stand_in_for(const Build& large, Target gpu) {
  const int64_t shared_bytes = gpu.limits.max_shared_memory_per_block;
  gpu.limits = large.code.target.limits;
  gpu.limits.max_shared_memory_per_block = shared_bytes;
  return {.code = {std::move(gpu)},
          .entry = large.entry,
          .is_one_of_several = large.is_one_of_several,
          .is_unasked = true,
          .member = large.member,
          .config = large.config};
}

}  // namespace

void add_plans_for_small_gpus(const Options& options,
                              const std::optional<toolkit::Toolkit>& toolkit,
                              std::vector<Unit>& units) {
  if (!is_wanted(options)) return;
  for (const std::string_view name : kSmallGpus) {
    const Target gpu = find_target(name).value();
    const auto needs_plan = [&](const Unit& unit) {
      const Build* build = build_for(gpu, unit);
      return build && may_exceed(*build, gpu.limits.max_shared_memory_per_block);
    };
    const bool share_an_image = options.emit == Emit::Fatbin;
    const bool all_need_one = share_an_image && std::ranges::any_of(units, needs_plan);
    for (Unit& unit : units) {
      if (!all_need_one && !needs_plan(unit)) continue;
      const Build* large = build_for(gpu, unit);
      unit.insert(unit.begin() + (large + 1 - unit.data()), stand_in_for(*large, gpu));
    }
  }
  run_builds(
      options, units, [&](Build& build) { lower(options, toolkit, build); },
      /*only_unasked=*/true);
  for (Unit& unit : units) {
    for (Build& build : unit)
      if (build.is_unasked && !build.diagnostics.has_errors() &&
          !codegen::have_same_parameters(build.code.module.host, unit.front().code.module.host))
        build.diagnostics.error({}, "its parameters would be different");
    drop_failed_plans_for_small_gpus(unit);
  }
}

void drop_failed_plans_for_small_gpus(Unit& unit) {
  const auto has_failed = [](const Build& build) {
    return build.is_unasked && build.diagnostics.has_errors();
  };
  for (const Build& build : unit) {
    if (!has_failed(build)) continue;
    unit.front().diagnostics.remark(
        unit.front().code.module.host.location,
        fmt::format("GPUs with the shared memory of {} get no plan that fits them: {}",
                    build.code.target.name, first_error(build)));
  }
  std::erase_if(unit, has_failed);
}

}  // namespace tirc::compiler
