#include "passes/grid/tile_axes.h"

#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/loop_accesses.h"
#include "passes/analysis/scheduling.h"
#include "passes/grid/resize_tiles.h"
#include "passes/grid/tile_dims.h"

namespace tirc::passes {
namespace {

constexpr size_t kGridDims = 3;

// An access to a tensor, and where on the axis it lies.
struct TensorAccess {
  View view;
  bool writes = false;
  bool is_atomic = false;
  bool is_on_axis = false;
  const void* statement = nullptr;  // The parallel loop or the copy; null if that may run twice.
  int dim = -1;                     // If one index is `start` plus the position.
  Expr start;
  Exprs indices;
};

// Walks the kernel for one axis, checks that its positions are independent, and lists the accesses
// to tensors.
class PositionCheck {
 public:
  PositionCheck(const Stmt& kernel, const TileAxis& axis) : axis_(axis) { walk(kernel, false); }

  bool is_independent = true;
  // No guard keeps a position that the author's tiles did not reach within such a table.
  bool indexes_table = false;
  std::vector<TensorAccess> accesses;

 private:
  void walk(const Stmt& stmt, bool repeats) {
    if (const auto* loop = stmt.as<Parallel>()) return add_loop(stmt, *loop, repeats);
    if (const auto* allocate = stmt.as<Allocate>()) {
      int crossings = 0;
      for (int dim = 0; dim < allocate->storage->shape.size(); ++dim)
        crossings += axis_.has(allocate->storage, dim);
      is_independent = is_independent && crossings < 2;
    }
    const auto* copy = stmt.as<Copy>();
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.space() != Space::Global) return;
      TensorAccess& found = add(access, stmt, repeats);
      if (access.form != Access::Form::Region) return;
      if (!copy) return void(is_independent = false);
      const bool is_source = &access.view == &copy->source.view;
      place_copy(found, is_source ? copy->source : copy->destination,
                 is_source ? copy->destination : copy->source);
    });
    for_each_body(stmt, [&](const Stmt& body) { walk(body, repeats || is_sequential_loop(stmt)); });
  }

  TensorAccess& add(const Access& access, const Stmt& statement, bool repeats) {
    return accesses.emplace_back(TensorAccess{.view = access.view,
                                              .writes = access.writes,
                                              .is_atomic = access.traits.atomic,
                                              .statement = repeats ? nullptr : statement.identity(),
                                              .indices = access.indices});
  }

  void place_copy(TensorAccess& access, const Region& tensor, const Region& tile) const {
    const std::vector<int> in_tensor = spanned_dims(tensor), in_tile = spanned_dims(tile);
    for (size_t index = 0; index < in_tile.size(); ++index) {
      if (!axis_.has(tile.view.storage, in_tile[index])) continue;
      access.is_on_axis = true;
      access.dim = in_tensor[index];
      access.start = tensor.origin[access.dim];
    }
  }

  void add_loop(const Stmt& stmt, const Parallel& loop, bool repeats) {
    std::vector<Var> positions = loop.vars;
    std::erase_if(positions, [&](const Var& var) { return !axis_.has(var); });
    is_independent = is_independent && positions.size() < 2;
    for_each_access(stmt, [&](const Access& access) {
      const Storage& storage = access.view.storage;
      if (storage->space != Space::Global) {
        // What one position leaves in a tile without the axis, the others could read.
        if (access.writes && !positions.empty() && !axis_.crosses(storage))
          is_independent = is_independent && storage->space == Space::Local;
        indexes_table =
            indexes_table || (!positions.empty() && may_overrun(access, positions[0], loop));
        return;
      }
      TensorAccess& found = add(access, stmt, repeats);
      found.is_on_axis = !positions.empty();
      for (int dim = 0; found.is_on_axis && dim < access.indices.size(); ++dim) {
        const Expr start = Analyzer().simplify(access.indices[dim] - positions[0]);
        if (!any_of_vars(start, loop.vars)) found.dim = dim, found.start = start;
      }
    });
  }

  bool may_overrun(const Access& access, const Var& position, const Parallel& loop) const {
    for (int dim = 0; dim < access.indices.size(); ++dim) {
      const Expr& index = access.indices[dim];
      if (!axis_.has(access.view.storage, dim) && Sources(loop.body).depends_on(index, position) &&
          !Analyzer().can_prove(logical_and(le(0, index), lt(index, access.view.shape[dim]))))
        return true;
    }
    return false;
  }

  static bool any_of_vars(const Expr& expr, const std::vector<Var>& vars) {
    return std::ranges::any_of(vars, [&](const Var& var) { return uses(expr, var); });
  }

  const TileAxis& axis_;
};

// Whether an element that `write` reaches from one position is reached by `other` from that
// position alone, if at all. Two blocks would otherwise race for it.
bool keeps_to_its_position(const TensorAccess& write, const TensorAccess& other,
                           const IdSet& loop_vars, const Function& function) {
  if (write.view.storage != other.view.storage)
    return !may_alias(write.view.storage, other.view.storage, function);
  if (!other.is_on_axis) return false;
  if ((write.is_atomic && other.is_atomic) ||
      (write.statement && write.statement == other.statement))
    return true;
  return write.dim >= 0 && write.dim == other.dim && equal(write.view, other.view) &&
         is_pure(write.start) && !uses_any(write.start, loop_vars) &&
         is_int(Analyzer().simplify(write.start - other.start), 0);
}

class AxisFinder {
 public:
  AxisFinder(const Stmt& kernel, Site& site)
      : stmt_(kernel),
        kernel_(*kernel.as<Kernel>()),
        site_(site),
        dims_(kernel),
        inner_vars_(defined_vars(kernel_.body)),
        grid_dims_(kernel_.grid.size()) {}

  TileAxis describe(const Region& region, int dim) {
    return {dims_.class_of({region.view.storage->id, dim}), as_int(region.extents[dim]).value()};
  }

  // Gives the axis a counter, or says why not.
  std::string spread_over_grid(TileAxis& axis) {
    if (dims_.is_pinned(axis.dims) || dims_.is_summed(axis.dims))
      return "values move along them, or a statement takes only some";
    const PositionCheck check(stmt_, axis);
    if (!check.is_independent) return "a statement mixes them";
    std::vector<TensorAccess> writes = check.accesses;
    std::erase_if(writes, [](const TensorAccess& access) { return !access.writes; });
    for (const TensorAccess& write : writes)
      for (const TensorAccess& other : check.accesses)
        if (!keeps_to_its_position(write, other, inner_vars_, site_.function()))
          return fmt::format("they share elements of '{}'", write.view.name());
    if (writes.empty()) return "nothing is stored";

    TileAxis found = axis;
    if (!choose_counter(found, writes[0])) {
      found.counter = kernel_.block_vars[0];
      found.count = kernel_.grid[0];
    } else {
      found.is_free = is_int(found.count, 1) || stands_only_in_positions(found, kernel_.body);
      if (!check.indexes_table) found.length = covered_length(found, writes);
    }
    found.stays_whole = std::ranges::any_of(writes, [&](const TensorAccess& write) {
      return (is_int(found.count, 1) && may_be_in_place(write, check.accesses, false)) ||
             may_overwrite_other_positions(found, write, check.accesses);
    });
    found.may_step_back = found.is_free && found.length && may_store_twice(found, check.accesses);
    axis = found;
    return "";
  }

  // The depth can change where the loop does nothing but fetch tiles and multiply them.
  void spread_over_loop(TileAxis& axis, const Stmt& stmt) {
    const For& loop = *stmt.as<For>();
    const Stmts body = statements(loop.body);
    const auto is_plain = [&](const Stmt& each) {
      if (const auto* copy = each.as<Copy>())
        return copy->op == Op::TileCopy && copy->source.view.space() == Space::Global &&
               axis.crosses(copy->destination.view.storage) &&
               has_zero_bits(safe_value(copy->source.view, site_.function()));
      if (as_call(each, Op::SyncThreads)) return true;
      const auto* gemm = each.as<Gemm>();
      return gemm ? is_int(gemm->clear, 0) && axis.crosses(gemm->a.view.storage) &&
                        !axis.crosses(gemm->c.view.storage)
                  : each.as<Let>() && is_pure(each.as<Let>()->value);
    };
    if (dims_.is_pinned(axis.dims) || !std::ranges::all_of(body, is_plain)) return;
    // Each tile is filled before it is used, once an iteration, and is touched nowhere else.
    IdSet filled;
    for (const Stmt& each : body) {
      if (const auto* copy = each.as<Copy>()) {
        const Storage& tile = copy->destination.view.storage;
        if (!filled.insert(tile->id).second ||
            count_accesses(stmt_, tile) != count_accesses(stmt, tile))
          return;
      } else if (const auto* gemm = each.as<Gemm>()) {
        if (!filled.contains(gemm->a.view.storage->id) ||
            !filled.contains(gemm->b.view.storage->id))
          return;
      }
    }
    TileAxis found = axis;
    found.counter = loop.var;
    found.count = loop.extent;
    const PositionCheck check(stmt, found);
    std::vector<TensorAccess> fetches = check.accesses;
    std::erase_if(fetches, [](const TensorAccess& access) { return !access.is_on_axis; });
    found.is_free = true;
    found.length = covered_length(found, fetches);
    if (check.is_independent && stands_only_in_positions(found, without_lets(body))) axis = found;
  }

 private:
  // Their pure values are inlined already; one that is still used shows as a variable of its own.
  static Stmt without_lets(Stmts stmts) {
    Substitution values;
    for (Stmt& stmt : stmts) {
      stmt = substitute(stmt, values);
      if (!stmt.as<Let>()) continue;
      values[stmt.as<Let>()->var.id()] = stmt.as<Let>()->value;
      stmt = seq({});
    }
    return seq(stmts);
  }

  // The block variable that `write` multiplies by the size, or a new one if it has none.
  bool choose_counter(TileAxis& axis, const TensorAccess& write) {
    if (write.dim < 0) return false;
    for (size_t dim = 0; dim < kernel_.grid.size(); ++dim) {
      const Var& block = kernel_.block_vars[dim];
      if (!uses(write.start, block) ||
          uses(Analyzer().simplify(write.start - block * axis.size), block))
        continue;
      axis.counter = block;
      axis.count = kernel_.grid[dim];
      return counters_.insert(block.id()).second;
    }
    if (!as_int(write.start) || grid_dims_ == kGridDims) return false;
    ++grid_dims_;
    axis.counter = Var("piece", kInt32);
    axis.count = int32(1);
    return true;
  }

  // With `position - counter * size` for each variable of the axis, the counter must cancel.
  static bool stands_only_in_positions(const TileAxis& axis, const Stmt& scope) {
    const Stmt moved =
        with_tile_size(scope, axis, axis.size, 0 - axis.counter * axis.size, axis.counter);
    return !contains(moved, [&](const Stmt& stmt) {
      if (const auto* let = stmt.as<Let>();
          let && is_pure(let->value) &&
          !contains_expr(moved, [&](const Expr& each) { return equal(each, let->var); }))
        return false;
      bool remains = false;
      for_each_expr(stmt, [&](const Expr& expr) {
        remains =
            remains || (uses(expr, axis.counter) && uses(Analyzer().simplify(expr), axis.counter));
      });
      return remains;
    });
  }

  // The extent at which all of `accesses` leave their tensors, if the tiles reach that far.
  Expr covered_length(const TileAxis& axis, std::span<const TensorAccess> accesses) const {
    const Function& function = site_.function();
    if (!function.options.guard_bounds || any_access(stmt_, [&](const Access& access) {
          return access.view.space() == Space::Global &&
                 is_made_from_address(access.view.storage, function);
        }))
      return {};
    const Expr start = is_int(axis.count, 1) && !uses_counter(accesses[0], axis)
                           ? int32(0)
                           : axis.counter * axis.size;
    Expr length;
    for (const TensorAccess& access : accesses) {
      if (access.dim < 0 || !is_int(Analyzer().simplify(access.start - start), 0)) return {};
      const Expr& extent = access.view.shape[access.dim];
      if (length && !equal(length, extent)) return {};
      length = extent;
    }
    return is_pure(length) && !uses_any(length, defined_vars(stmt_)) &&
                   site_.analyzer().can_prove(le(length, axis.count * axis.size))
               ? length
               : Expr();
  }

  static bool uses_counter(const TensorAccess& access, const TileAxis& axis) {
    return access.start && uses(access.start, axis.counter);
  }

  // Whether a caller might pass one tensor for `write` and for a read on, or off, the axis. One
  // block that owns whole rows may overwrite the rows that it has read.
  bool may_be_in_place(const TensorAccess& write, std::span<const TensorAccess> accesses,
                       bool is_on_axis) const {
    // What streams through the loop along the axis is also read by the tile's neighbours, if any.
    const bool has_neighbours =
        is_on_axis && kernel_.grid.size() > 1 &&
        std::ranges::none_of(kernel_.grid, [](const Expr& extent) { return is_int(extent, 1); });
    return std::ranges::any_of(accesses, [&](const TensorAccess& read) {
      if (read.writes || read.is_on_axis != is_on_axis) return false;
      return read.view.storage == write.view.storage ||
             ((read.statement || !has_neighbours) && is_alike(read.view, write.view));
    });
  }

  // In place, a block may also overwrite what another of its positions has read, as in subtracting
  // the first of its rows from all. That leaves out what other blocks read too, such as the
  // operands of a GEMM's loop.
  bool may_overwrite_other_positions(const TileAxis& axis, const TensorAccess& write,
                                     std::span<const TensorAccess> accesses) const {
    const bool has_gemm = contains_a<Gemm>(stmt_);
    const Sources sources(kernel_.body);
    const auto moves_with_block = [&](const Expr& index) {
      return is_int(axis.count, 1) || sources.depends_on(index, axis.counter);
    };
    return std::ranges::any_of(accesses, [&](const TensorAccess& read) {
      const bool is_own = read.dim >= 0 && read.dim == write.dim &&
                          is_int(Analyzer().simplify(read.start - write.start), 0);
      return !read.writes && !is_own && (read.statement || !has_gemm) &&
             read.view.storage != write.view.storage && is_alike(read.view, write.view) &&
             std::ranges::any_of(read.indices, moves_with_block);
    });
  }

  static bool is_alike(const View& first, const View& second) {
    return first.type.bytes() == second.type.bytes() && equal(first.shape, second.shape);
  }

  // Two blocks then compute the same values, from inputs that neither changes, and store no others
  // on the way. A vector that starts where the tile does must stay aligned.
  bool may_store_twice(const TileAxis& axis, std::span<const TensorAccess> accesses) const {
    return std::ranges::all_of(accesses, [&](const TensorAccess& access) {
      const bool is_last_dim = access.dim + 1 == access.view.shape.size();
      if (access.is_on_axis && is_last_dim && access.dim > 0 &&
          !site_.analyzer().is_multiple(axis.length * access.view.type.bytes(), kWidestAccessBytes))
        return false;
      if (!access.writes) return true;
      const auto is_rival = [&](const TensorAccess& other) {
        return other.writes && other.view.storage == access.view.storage &&
               other.statement != access.statement;
      };
      return !access.is_atomic && access.statement && std::ranges::none_of(accesses, is_rival) &&
             !may_be_in_place(access, accesses, true);
    });
  }

  const Stmt& stmt_;
  const Kernel& kernel_;
  Site& site_;
  TileDims dims_;
  const IdSet inner_vars_;
  size_t grid_dims_;
  IdSet counters_;
};

// A thread's own array that outlives a parallel loop shows which iterations the thread ran.
bool carries_locals_between_iterations(const Stmt& stmt) {
  return stmt.as<Parallel>() && any_access(stmt, [&](const Access& access) {
           return access.writes && access.view.space() == Space::Local &&
                  !contains(stmt, [&](const Stmt& each) {
                    return each.as<Allocate>() &&
                           each.as<Allocate>()->storage == access.view.storage;
                  });
         });
}

// Outside a parallel loop, every thread makes it.
bool has_bare_atomic(const Stmt& stmt) {
  if (stmt.as<Parallel>()) return false;
  bool found =
      is_thread_local(stmt) && calls(stmt, [](const OpInfo& row) { return row.traits.atomic; });
  for_each_expr(stmt, [&](const Expr& expr) {
    for_each_access(expr, [&](const Access& access) { found |= access.traits.atomic; });
  });
  for_each_body(stmt, [&](const Stmt& body) { found = found || has_bare_atomic(body); });
  return found;
}

}  // namespace

bool TileAxis::crosses(const Storage& tile) const {
  const auto first = dims.lower_bound({tile->id, 0});
  return first != dims.end() && first->first == tile->id;
}

bool TileAxis::crosses(const Parallel& loop) const {
  return std::ranges::any_of(loop.vars, [&](const Var& var) { return has(var); });
}

bool TileAxis::allows(int64_t new_size) const {
  if (new_size == size) return true;
  if (!counter) return false;
  const bool is_covered =
      size % new_size == 0 ||
      (is_free && (length || (as_int(count) && as_int(count).value() * size % new_size == 0)));
  return is_covered && (!stays_whole || is_int(count_with(new_size, count), 1));
}

Expr TileAxis::count_with(int64_t new_size, const Expr& extent) const {
  if (new_size == size) return extent;
  if (length) return cast(extent.type(), ceildiv(length, new_size));
  return size % new_size == 0 ? extent * (size / new_size) : extent * size / new_size;
}

std::array<size_t, 2> resizing_order(const GemmAxes& axes) {
  if (axes.rows.is_free || axes.rows.length) return {0, 1};
  return {1, 0};
}

GemmAxes find_gemm_axes(const Stmt& kernel, const Stmt& loop, const Gemm& gemm, Site& site) {
  AxisFinder finder(kernel, site);
  const auto last = [](const Region& region) {
    return static_cast<int>(region.extents.size()) - 1;
  };
  GemmAxes axes = {finder.describe(gemm.c, last(gemm.c) - 1), finder.describe(gemm.c, last(gemm.c)),
                   finder.describe(gemm.a, last(gemm.a) - gemm.transpose_a)};
  for (const auto& [axis, name] :
       {std::pair(&axes.rows, "rows"), std::pair(&axes.columns, "columns")})
    if (const std::string obstacle = finder.spread_over_grid(*axis); !obstacle.empty())
      axes.obstacles.push_back(
          fmt::format("the tile keeps its {} {}: {}", axis->size, name, obstacle));
  finder.spread_over_loop(axes.depth, loop);
  return axes;
}

TileAxis find_row_axis(const Stmt& kernel, const Storage& tile, Site& site) {
  AxisFinder finder(kernel, site);
  TileAxis rows = finder.describe(whole_region(whole(tile)), 0);
  finder.spread_over_grid(rows);
  return rows;
}

std::string regrouping_obstacle(const Stmt& kernel, const Function& function) {
  const Kernel& fields = *kernel.as<Kernel>();
  // Any block may wait for the kernel before, or let the next one start.
  const Stmt body = rewrite(fields.body, [](const Stmt& stmt) {
    return as_call(stmt, Op::GridDependencyWait) || as_call(stmt, Op::GridDependencyLaunch)
               ? seq({})
               : stmt;
  });
  const Effects effects = effects_of(body, function).ordered_beyond(SyncScope::ThreadSet);
  if (is_scheduled_by_hand(kernel) || fields.options.cluster > 1 || effects.sees_launch ||
      fields.options.assumed_sms > 0 || effects.acquires != SyncScope::None ||
      effects.releases != SyncScope::None)
    return "it synchronises by hand";
  if (effects.opaque || effects.observable) return "it prints, asserts or calls foreign code";
  const bool sees_threads =
      contains_a<ThreadSet>(body) || has_bare_atomic(body) ||
      contains(body, [](const Stmt& stmt) { return carries_locals_between_iterations(stmt); }) ||
      calls(body, [](const OpInfo& row) { return row.traits.varying && !row.traits.atomic; }) ||
      contains_expr(body, [&](const Expr& expr) { return equal(expr, fields.thread_vars[0]); });
  return sees_threads ? "it tells its threads apart" : "";
}

}  // namespace tirc::passes
