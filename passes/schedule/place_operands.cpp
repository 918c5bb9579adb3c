// wgmma takes its A operand from registers or from shared memory. This pass puts it where it costs
// least, wherever the author had it.
//
// The result of one GEMM stays in registers for the next. That spares a store, a fence and two
// barriers, which would keep the warpgroups in step:
//
//   copy(scores, p_shared)           ->      copy(scores, p_fragment)
//   gemm(p_shared, v, out)                   gemm(p_fragment, v, out)
//
// It goes the other way where the accumulators leave no room: ptxas cannot build an operand in the
// registers that it is converted from, and would spill it and run each wgmma alone.
//
// An operand that lasts through a loop waits in shared memory. In registers it would take twice its
// size, since each iteration must copy it (see lower-gemms):
//
//   copy(Q[m, :], q_fragment)                copy(Q[m, :], q_shared)
//   for k in range(n):               ->      for k in range(n):
//       gemm(q_fragment, keys, s)                gemm(q_shared, keys, s)
#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/liveness.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/tile_fills.h"
#include "passes/passes.h"
#include "passes/schedule/register_split.h"
#include "passes/schedule/ring_room.h"

namespace tirc::passes {
namespace {

constexpr const char* kSharedLine = "'{}' lies in shared memory, to spare registers";

// Whether wgmma can take the operands as they lie, with a multiple of `rows` rows.
bool suits_wgmma_rows(const Gemm& gemm, int64_t rows) {
  const std::optional<Shape> shape = as_ints(gemm.c.extents);
  return gemm.op == Op::TileGemm && gemm.metadata.empty() && shape && shape->size() == 2 &&
         shape->front() % rows == 0 && gemm.b.view.space() == Space::Shared &&
         (gemm.a.view.type.bits() == 16 || (gemm.transpose_b && !gemm.transpose_a));
}

bool is_whole_matrix(const Region& region) {
  return is_whole(region.view) && region.extents.size() == 2 &&
         equal(region.extents, region.view.shape) &&
         equal(region.origin, whole_region(region.view).origin);
}

Stmt moved_to(Space space, const Storage& old, const Stmt& kernel) {
  const Storage moved = make_storage(old->name, space, old->type, old->shape, old->location);
  return edit_allocations(replace_storage(kernel, old, moved), [&](Allocate& allocate) {
    if (allocate.storage == old) allocate = {moved};
  });
}

Stmt with_line(const Stmt& stmt, std::string line) {
  Kernel kernel = *stmt.as<Kernel>();
  kernel.options.plan.push_back(std::move(line));
  return stmt.with(kernel);
}

// The matrix that `stmt` overwrites, each element from the same element of fragments, of which one
// is in `results`. Null if there is none.
Storage computed_from(const IdSet& results, const Stmt& stmt) {
  if (fills_tile(stmt)) {
    const Copy& copy = *stmt.as<Copy>();
    return results.contains(copy.source.view.storage->id) && !copy.layout &&
                   is_whole_matrix(copy.source) && is_whole_matrix(copy.destination)
               ? copy.destination.view.storage
               : nullptr;
  }
  const auto* loop = stmt.as<Parallel>();
  if (!loop || loop->vars.size() != 2 || loop->layout) return nullptr;
  const Stmts stmts = statements(loop->body);
  if (stmts.empty()) return nullptr;
  Storage written = overwritten_tile({loop->vars, loop->extents, stmts.back()});
  if (const auto* store = stmts.back().as<Store>(); store && store->view.space() == Space::Fragment)
    written = store->view.storage;
  if (!written || !std::all_of(stmts.begin(), stmts.end() - 1, [&](const Stmt& each) {
        return (each.as<Let>() || each.as<Store>()) && !touches(each, written);
      }))
    return nullptr;
  const Exprs element(loop->vars.begin(), loop->vars.end());
  bool reads_result = false;
  const bool strays = any_access(stmt, [&](const Access& access) {
    if (access.view.space() != Space::Fragment || access.indices.size() < 2) return false;
    reads_result |= access.reads && results.contains(access.view.storage->id);
    return !is_whole(access.view) || !equal(access.indices, element) ||
           !equal(access.view.shape, loop->extents);
  });
  return reads_result && !strays && written->shape.size() == 2 ? written : nullptr;
}

// The tiles in `space` that are computed from accumulators, and then only multiplied in the same
// body.
std::vector<Storage> find_passing_tiles(Space space, const Stmt& kernel) {
  IdSet results;
  visit(kernel, [&](const Stmt& stmt) {
    if (const auto* gemm = stmt.as<Gemm>()) results.insert(gemm->c.view.storage->id);
  });
  std::vector<Storage> tiles;
  visit(kernel, [&](const Stmt& body) {
    if (!body.as<Seq>()) return;
    const Stmts& stmts = body.as<Seq>()->stmts;
    for (auto stmt = stmts.begin(); stmt != stmts.end(); ++stmt) {
      const Storage tile = computed_from(results, *stmt);
      if (tile && tile->space == Space::Fragment) results.insert(tile->id);
      if (!tile || tile->space != space || tile->type.bits() != 16) continue;
      const int64_t uses = std::count_if(stmt + 1, stmts.end(), [&](const Stmt& each) {
        const auto* gemm = each.as<Gemm>();
        return gemm && gemm->a.view.storage == tile && !gemm->transpose_a &&
               is_whole_matrix(gemm->a);
      });
      const bool is_read_in_place = any_access(
          *stmt, [&](const Access& access) { return access.view.storage == tile && access.reads; });
      if (uses > 0 && !is_read_in_place &&
          count_accesses(kernel, tile) == count_accesses(*stmt, tile) + uses)
        tiles.push_back(tile);
    }
  });
  return tiles;
}

Stmt place_passing_tiles(const Stmt& original, const Target& target) {
  // Each warp must hold whole rows, and the same ones in every GEMM.
  const int64_t rows = original.as<Kernel>()->threads[0] / kWarpgroupSize * kWarpgroupRows;
  if (contains(original, [&](const Stmt& stmt) {
        const auto* allocate = stmt.as<Allocate>();
        const auto* gemm = stmt.as<Gemm>();
        return (allocate && allocate->storage->space == Space::Fragment && allocate->layout) ||
               (gemm && (gemm->policy == WarpPolicy::FullColumn || !suits_wgmma_rows(*gemm, rows)));
      }))
    return original;
  const auto registers = [&](const Storage& tile) {
    return element_count(constant_shape(tile->shape, tile->location, tile->name)) *
           tile->type.bytes() / 4 / original.as<Kernel>()->threads[0];
  };
  Stmt kernel = original;
  for (const Storage& tile : find_passing_tiles(Space::Shared, original)) {
    const Stmt moved = moved_to(Space::Fragment, tile, kernel);
    // A fragment that is dead by then, such as a gate, leaves it room.
    const int64_t peak = peak_fragment_bytes(kernel), spare = spare_registers(kernel, target);
    const int64_t beside = peak_fragment_bytes(
        kernel, [&](const Stmt& stmt) { return is_collective(stmt) && touches(stmt, tile); });
    const int64_t freed = spare < 0 ? 0 : (peak - beside) / 4 / original.as<Kernel>()->threads[0];
    if (peak_fragment_bytes(moved) <= peak && registers(tile) <= spare + freed)
      kernel = with_line(moved, fmt::format("'{}' stays in registers", tile->name));
  }
  for (const Storage& tile : find_passing_tiles(Space::Fragment, original)) {
    if (registers(tile) < 2 * spare_registers(kernel, target)) continue;
    const Stmt moved = moved_to(Space::Shared, tile, kernel);
    // One that counts among the fragments already is in the way only if they do not fit.
    if ((peak_fragment_bytes(moved) == peak_fragment_bytes(kernel) ||
         would_spill(kernel, target)) &&
        double_buffered_bytes(moved) <= shared_memory_budget(kernel, target))
      kernel = with_line(moved, fmt::format(kSharedLine, tile->name));
  }
  return kernel;
}

// A loop that fetches tiles, and the fragments that its GEMMs take as A and that it never writes.
std::vector<std::pair<Stmt, Storage>> find_lasting_operands(const Stmt& kernel,
                                                            const Function& function) {
  std::vector<std::pair<Stmt, Storage>> found;
  IdSet seen;
  visit(kernel, [&](const Stmt& loop) {
    if (!is_sequential_loop(loop) ||
        !contains(loop, [](const Stmt& each) { return loaded_shared_tile(each) != nullptr; }))
      return;
    IdSet changing = written_storages(loop, function);
    visit(loop, [&](const Stmt& each) {
      if (each.as<Allocate>()) changing.insert(each.as<Allocate>()->storage->id);
      const auto* gemm = each.as<Gemm>();
      if (!gemm || gemm->a.view.space() != Space::Fragment || !is_whole(gemm->a.view) ||
          !suits_wgmma_rows(*gemm, kWarpgroupRows))
        return;
      const Storage& operand = gemm->a.view.storage;
      if (!changing.contains(operand->id) && seen.insert(operand->id).second)
        found.emplace_back(loop, operand);
    });
  });
  return found;
}

// Whether a copy from a tensor fills the fragment before anything else uses it, and then only GEMMs
// read it. The tile can then be filled in its place.
bool is_only_loaded(const Storage& operand, const Stmt& kernel) {
  int uses = 0;
  visit(kernel, [&](const Stmt& stmt) {
    uses += stmt.as<Gemm>() && stmt.as<Gemm>()->a.view.storage == operand;
  });
  return count_accesses(kernel, operand) == uses + 1 && contains(kernel, [&](const Stmt& body) {
           const Stmts stmts = statements(body);
           const auto first = std::ranges::find_if(
               stmts, [&](const Stmt& each) { return touches(each, operand); });
           return first != stmts.end() && fills_tile(*first) &&
                  first->as<Copy>()->destination.view.storage == operand &&
                  count_accesses(body, operand) == uses + 1;
         });
}

Stmt copied_before(const Stmt& loop, const Storage& operand, const Stmt& kernel) {
  const View tile = whole(make_storage(operand->name + "_tile", Space::Shared, operand->type,
                                       operand->shape, operand->location));
  const Stmt reading_tile = rewrite(loop, [&](const Stmt& each) {
    if (!each.as<Gemm>() || each.as<Gemm>()->a.view.storage != operand) return each;
    return replace_storage(each, operand, tile.storage);
  });
  return rewrite(kernel, [&](const Stmt& stmt) {
    if (!stmt.same_as(loop)) return stmt;
    return seq({loop.with(Allocate{tile.storage}),
                loop.with(Copy{whole_region(whole(operand)), whole_region(tile)}), reading_tile});
  });
}

Stmt share_lasting_operands(Stmt kernel, Site& site, const PassContext& context) {
  for (size_t kept = 0;;) {
    const auto operands = find_lasting_operands(kernel, site.function());
    if (kept >= operands.size()) return kernel;
    const auto& [loop, operand] = operands[kept];
    const Stmt moved = is_only_loaded(operand, kernel) ? moved_to(Space::Shared, operand, kernel)
                                                       : copied_before(loop, operand, kernel);
    // A spill is worse than the loss of a stage.
    if (would_spill(kernel, context.target)
            ? fits_shared_memory(moved, context)
            : double_buffered_bytes(moved) <=
                  most_shared_bytes(kernel, double_buffered_bytes(kernel), site, context.target))
      kernel = with_line(moved, fmt::format(kSharedLine, operand->name));
    else
      ++kept;
  }
}

}  // namespace

void place_operands(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    if (!context.target.has(Feature::Wgmma) || !contains_a<Gemm>(kernel) ||
        kernel.as<Kernel>()->threads[0] % kWarpgroupSize != 0 || is_scheduled_by_hand(kernel) ||
        contains_a<ThreadSet>(kernel) || !may_take_shared_memory(kernel, site, context.target))
      return kernel;
    return place_passing_tiles(share_lasting_operands(kernel, site, context), context.target);
  });
}

}  // namespace tirc::passes
