// Refuses a store that is sure to land beyond its shared tile, where it would overwrite another.
//
//   tile = allocate(float16, [64, 64])
//   for u in range(4):
//       tile[thread // 8, 64 * u + thread % 8] = x
//
// A store is tried with each of its counters at either end of its range, so an error needs no more
// than arithmetic on them, and under no condition that depends on anything else.
#include <algorithm>

#include "ir/arith/evaluator.h"
#include "passes/analysis/accesses.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr size_t kMostCounters = 8;

// The offset at which the store leaves its storage of `size` elements; null if none is found.
std::optional<int64_t> find_stray_offset(const Store& store, int64_t size, Site& site) {
  const Expr offset = logical_offset(store.view, store.indices, kInt64);
  const Interval reach = site.analyzer().bounds(offset);
  if (reach.min >= 0 && reach.max < size) return std::nullopt;
  std::vector<Var> counters = {site.kernel().as<Kernel>()->thread_vars[0]};
  std::vector<Interval> ranges = {
      {site.first_thread(), site.first_thread() + site.thread_count() - 1}};
  const auto add_counter = [&](const Var& var, const Expr& extent) {
    if (!as_int(extent)) return;
    counters.push_back(var);
    ranges.push_back({0, as_int(extent).value_or(0) - 1});
  };
  Expr reached = boolean(true);
  for (const Stmt& owner : site.device_owners()) {
    if (const auto* loop = owner.as<For>()) {
      if (can_leave(loop->body) || !site.analyzer().can_prove(lt(0, loop->extent)))
        return std::nullopt;
      add_counter(loop->var, loop->extent);
    } else if (const auto* parallel = owner.as<Parallel>()) {
      if (!as_ints(parallel->extents)) return std::nullopt;
      for (size_t dim = 0; dim < parallel->vars.size(); ++dim)
        add_counter(parallel->vars[dim], parallel->extents[dim]);
    } else if (const auto* branch = owner.as<If>()) {
      const bool is_in_then =
          contains(branch->then_body, [&](const Stmt& each) { return each.as<Store>() == &store; });
      reached =
          logical_and(reached, is_in_then ? branch->condition : logical_not(branch->condition));
    } else if (!owner.as<ThreadSet>()) {
      return std::nullopt;
    }
  }
  const std::optional<Evaluator> place = Evaluator::prepare(offset, counters),
                                 is_made = Evaluator::prepare(reached, counters);
  if (!place || !is_made || counters.size() > kMostCounters ||
      std::ranges::any_of(ranges, [](Interval each) { return each.max < each.min; }))
    return std::nullopt;
  for (uint32_t corner = 0; corner < 1U << counters.size(); ++corner) {
    Shape values;
    for (size_t each = 0; each < ranges.size(); ++each)
      values.push_back(corner >> each & 1 ? ranges[each].min : ranges[each].max);
    const int64_t found = (*place)(values);
    if ((*is_made)(values) != 0 && (found < 0 || found >= size)) return found;
  }
  return std::nullopt;
}

}  // namespace

void check_tile_bounds(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    if (calls(kernel, Op::ThreadReturn)) return kernel;
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      if (!store || store->view.space() != Space::Shared ||
          store->view.type != store->view.storage->type)
        return;
      const std::optional<Shape> shape = as_ints(store->view.storage->shape);
      const int64_t size = shape ? element_count(*shape) : 0;
      if (const auto offset = size > 0 ? find_stray_offset(*store, size, site) : std::nullopt)
        context.diagnostics.error(
            stmt.location(),
            fmt::format(
                "this stores to element {} of '{}', which has {}; enlarge the tile, or guard "
                "the store",
                *offset, store->view.name(), size));
    });
    return kernel;
  });
}

}  // namespace tirc::passes
