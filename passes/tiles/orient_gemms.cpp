// Turns GEMMs that wgmma cannot do as they stand into ones that it can.
//
// wgmma reads 8- and 32-bit operands from shared memory only along K, and works on 64 rows. Its A
// may come from registers, though, which threads fill in any order. So where B is in the way, or
// there are few rows, the operands change places, since (A B)^T = B^T A^T:
//
//   for k in range(n):                ct[j, i] = c[i, j]                 # No element moves.
//       gemm(a, b, c)          ->     for k in range(n):
//                                         held[j, l] = b[l, j]
//                                         gemm(held, a^T, ct)
//                                     c[i, j] = ct[j, i]
//
// Where that cannot be done, B is transposed in shared memory. Its rows can then take any order,
// which lets an A that comes from an accumulator stay in its threads.
#include <algorithm>
#include <utility>

#include "passes/analysis/accesses.h"
#include "passes/analysis/accumulations.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/analysis/shared_budget.h"
#include "passes/passes.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int kWarpsInGroup = kWarpgroupSize / kWarpSize;

bool is_in_the_way(const MatrixOperand& operand) {
  return operand.view().space() == Space::Shared && !operand.k_major && operand.type().bits() != 16;
}

// The division of an accumulator with the most warpgroups along its rows, if all have work.
std::optional<WarpGrid> warpgroup_grid(const Shape& shape, int threads) {
  std::optional<WarpGrid> best;
  for (const WarpGrid grid : warp_grids(shape, threads))
    if (grid.rows % kWarpsInGroup == 0 && grid.rows * grid.columns * kWarpSize == threads)
      best = grid;
  return best;
}

// Which column of the held tile each row of the transposed accumulator stands for. Any order will
// do, so it is the one in which a thread's rows are neighbours there, and a warp's loads miss each
// other's banks.
class RowOrder {
 public:
  RowOrder(int64_t rows, WarpGrid grid, Type type, bool is_in_registers) {
    const int64_t band = 16 * grid.rows, bands = rows / band, pair = bands % 2 == 0 ? 2 : 1;
    if (!is_in_registers)
      places_ = {{8, 0, 1}, {2, 0, 8}, {grid.rows, 0, 16}, {bands, 0, band}};
    else if (type.bits() == 32 && pair == 1)
      places_ = {{2, 0, 8},       {2, 0, 1}, {2, 0, 4},
                 {2, 0, 16},      {2, 0, 2}, {grid.rows / 2, 0, 32},
                 {bands, 0, band}};
    else
      places_ = {{2, 0, 8}, {pair, 0, band},    {4, 0, 2},
                 {2, 0, 1}, {grid.rows, 0, 16}, {bands / pair, 0, band * pair}};
  }

  Expr row_of(const Expr& column) const {
    Expr row = int32(0);
    int64_t below = 1;
    for (const Digit& place : places_) {
      row = row + column / below % place.extent * place.stride;
      below *= place.extent;
    }
    return row;
  }

  // The layout of the transposed tile, with each element in the thread that `reoriented` gives it.
  Layout transposed(const Layout& reoriented) const {
    Digits thread;
    for (const Digit& digit : reoriented.thread) {
      if (digit.dim != 0) {
        thread.push_back(digit.dim == 1 ? Digit{digit.extent, 0, digit.stride} : digit);
        continue;
      }
      for (int64_t stride = digit.stride; stride < digit.stride * digit.extent;) {
        thread.push_back(along_columns(stride));
        stride *= thread.back().extent;
      }
    }
    return complete_layout({reoriented.shape[1], reoriented.shape[0]}, thread).value();
  }

 private:
  Digit along_columns(int64_t row_stride) const {
    int64_t below = 1;
    auto place = places_.begin();
    for (; place->stride != row_stride || place->extent == 1; ++place) below *= place->extent;
    return {place->extent, 1, below};
  }

  Digits places_;  // The digits of a column, least significant first, and their steps in the row.
};

Stmt laid_out_loop(const Layout& layout, const Location& location,
                   FunctionRef<Store(const Expr&, const Expr&)> body) {
  Parallel loop = *parallel_loop(index_constants(layout.shape), location, [&](const Exprs& at) {
                     return Stmt(body(at[0], at[1]), location);
                   }).as<Parallel>();
  loop.layout = layout;
  return {loop, location};
}

View allocate_fragment(Stmts& stmts, const std::string& name, Type type, const Layout& layout,
                       const Location& location) {
  const Storage storage =
      make_storage(name, Space::Fragment, type, index_constants(layout.shape), location);
  stmts.emplace_back(Allocate{storage, layout}, location);
  return whole(storage);
}

// How one accumulator is reoriented.
struct Orientation {
  Storage accumulator;
  Layout layout;  // Of the reoriented accumulator.
  WarpGrid grid;
  RowOrder order;
  Type type;
  bool swaps;  // Otherwise only the rows change places.
  bool through_registers;

  bool agrees_with(const Orientation& other) const {
    return layout == other.layout && type == other.type && swaps == other.swaps &&
           through_registers == other.through_registers;
  }

  // That of the author's accumulator.
  Layout own_layout() const {
    return swaps ? order.transposed(layout) : flipped(order.transposed(layout));
  }

  Stmt reorient_gemm(const Stmt& stmt, const View& reoriented) const {
    Gemm gemm = *stmt.as<Gemm>();
    gemm.c = whole_region(reoriented);
    if (swaps) {
      std::swap(gemm.a, gemm.b);
      gemm.transpose_a = !std::exchange(gemm.transpose_b, !gemm.transpose_a);
    }
    if (!through_registers) return stmt.with(gemm);
    Stmts stmts;
    const MatrixOperand a = operand_a(gemm);
    const Layout in_registers =
        operand_layout({layout.shape[0], a.depth()}, type, 1, true, grid, layout.threads());
    const View held =
        allocate_fragment(stmts, a.view().name() + "_held", type, in_registers, stmt.location());
    stmts.push_back(laid_out_loop(
        order.transposed(in_registers), stmt.location(), [&](const Expr& k, const Expr& column) {
          return Store{held, {order.row_of(column), k}, load(a.view(), a.element(column, k))};
        }));
    gemm.a = whole_region(held);
    gemm.transpose_a = false;
    return seq({seq(stmts), stmt.with(gemm)});
  }

  Stmt apply(const Stmt& accumulation) const {
    const Location& at = accumulation.location();
    Stmts stmts;
    const View reoriented =
        allocate_fragment(stmts, accumulator->name + "_transposed", accumulator->type, layout, at);
    const auto place = [&](const Expr& i, const Expr& j) {
      return swaps ? Exprs{order.row_of(j), i} : Exprs{order.row_of(i), j};
    };
    if (!accumulation.as<Gemm>() || !is_int(accumulation.as<Gemm>()->clear, 1))
      stmts.push_back(laid_out_loop(own_layout(), at, [&](const Expr& i, const Expr& j) {
        return Store{reoriented, place(i, j), load(whole(accumulator), {i, j})};
      }));
    stmts.push_back(rewrite(accumulation, [&](const Stmt& each) {
      const auto* gemm = each.as<Gemm>();
      return gemm && gemm->c.view.storage == accumulator ? reorient_gemm(each, reoriented) : each;
    }));
    stmts.push_back(laid_out_loop(own_layout(), at, [&](const Expr& i, const Expr& j) {
      return Store{whole(accumulator), {i, j}, load(reoriented, place(i, j))};
    }));
    return seq(stmts);
  }
};

bool may_orient(const Gemm& gemm, const Site& site) {
  return gemm.op == Op::TileGemm && gemm.metadata.empty() &&
         site.first_thread() % kWarpgroupSize == 0 && gemm.b.view.space() == Space::Shared;
}

std::optional<Orientation> choose_orientation(const Gemm& gemm, const Site& site) {
  const MatrixOperand a = operand_a(gemm), b = operand_b(gemm);
  Shape shape = matrix_shape(gemm.c);
  const bool swaps = !is_in_the_way(a);
  // An A of words is read well enough as it lies, and its accumulator then keeps its fast stores.
  const bool gains = swaps ? is_in_the_way(b) || shape[0] % 64 != 0 : a.type().bits() == 8;
  if (swaps) std::swap(shape[0], shape[1]);
  const int threads = site.thread_count();
  const std::optional<WarpGrid> grid = warpgroup_grid(shape, threads);
  if (!gains || !grid || !may_orient(gemm, site) || site.layout(gemm.c.view.storage) ||
      a.view().space() != Space::Shared || !is_whole(a.view()))
    return std::nullopt;
  const bool through_registers = is_in_the_way(a) || is_in_the_way(b);
  return Orientation{gemm.c.view.storage,
                     accumulator_layout(shape, *grid, threads),
                     *grid,
                     RowOrder(shape[0], *grid, b.type(), through_registers),
                     b.type(),
                     swaps,
                     through_registers};
}

// Whether an accumulator meets no other fragment, and leaves in plain rows, so that any layout will
// do for it. An author who permutes a tensor has the usual one in mind.
bool stands_alone(const Storage& accumulator, const Stmt& kernel, Analyzer& analyzer) {
  return !contains(kernel, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<Parallel>();
    if (!is_collective(stmt) || !touches(stmt, accumulator) || stmt.as<Gemm>()) return false;
    return !loop || loop->layout || loop->vars.size() != 2 ||
           any_access(stmt, [&](const Access& access) {
             if (access.view.space() == Space::Fragment) return access.view.storage != accumulator;
             // Words would be transposed into shared memory one at a time.
             if (access.writes && access.view.space() == Space::Shared &&
                 access.view.type.bytes() != 2)
               return true;
             return access.writes &&
                    !has_unit_stride(access.view,
                                     Exprs(access.indices.begin(), access.indices.end()),
                                     loop->vars[1], analyzer);
           });
  });
}

Stmt reorient_accumulators(const Stmt& kernel, Site& site) {
  std::map<uint64_t, std::optional<Orientation>> orientations;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    if (!stmt.as<Gemm>()) return;
    const std::optional<Orientation> orientation = choose_orientation(*stmt.as<Gemm>(), site);
    std::optional<Orientation>& agreed =
        orientations.try_emplace(stmt.as<Gemm>()->c.view.storage->id, orientation).first->second;
    if (agreed && (!orientation || !orientation->agrees_with(*agreed))) agreed.reset();
  });
  // A result that feeds another GEMM, or is reduced, is wanted with whole rows in a warp. And
  // accumulators that meet in an epilogue must lie in the same threads.
  const bool wants_rows = contains(kernel, [](const Stmt& stmt) {
    return stmt.as<Reduce>() ||
           (stmt.as<Gemm>() && stmt.as<Gemm>()->a.view.space() == Space::Fragment);
  });
  if (wants_rows ||
      std::ranges::any_of(orientations, [](const auto& each) { return !each.second; }))
    std::erase_if(orientations, [&](const auto& each) {
      const std::optional<Orientation>& orientation = each.second;
      // Warpgroups that divide the few columns would each read all of the large operand.
      return !orientation || orientation->through_registers || orientation->grid.columns > 1 ||
             !stands_alone(orientation->accumulator, kernel, site.analyzer());
    });
  Stmt result = kernel;
  for (const auto& entry : orientations) {
    const Orientation& orientation = entry.second.value();
    result = rewrite_accumulations(result, orientation.accumulator,
                                   [&](const Stmt& each) { return orientation.apply(each); });
    result = with_layouts(result, {{orientation.accumulator->id, orientation.own_layout()}});
  }
  return result;
}

// A thread holds pairs of an accumulator's columns, but of an A operand four bytes. A sum over K
// may take any order, so both operands take the one in which those are the same elements.
struct DepthOrder {
  Type type;

  Expr place_of(const Expr& k) const {
    return type.bits() == 8 ? k / 16 * 16 + k / 2 % 4 * 4 + k / 8 % 2 * 2 + k % 2
                            : k / 8 * 8 + k % 2 * 4 + k / 2 % 4;
  }
  Expr found_at(const Expr& place) const {
    return type.bits() == 8 ? place / 16 * 16 + place / 2 % 2 * 8 + place / 4 % 4 * 2 + place % 2
                            : place / 8 * 8 + place % 4 * 2 + place / 4 % 2;
  }
};

// The accumulators, and the matrices that are computed from them in registers.
IdSet find_results(const Stmt& kernel) {
  IdSet results;
  visit(kernel, [&](const Stmt& stmt) {
    if (const auto* gemm = stmt.as<Gemm>()) results.insert(gemm->c.view.storage->id);
    if (!stmt.as<Parallel>() || !any_access(stmt, [&](const Access& access) {
          return access.reads && results.contains(access.view.storage->id);
        }))
      return;
    visit(stmt, [&](const Stmt& each) {
      const auto* store = each.as<Store>();
      if (store && store->view.space() == Space::Fragment && store->indices.size() == 2)
        results.insert(store->view.storage->id);
    });
  });
  return results;
}

// No element moves to another thread.
Region reorder_a(const MatrixOperand& a, WarpGrid grid, int threads, Stmts& stmts,
                 const Location& at) {
  const Shape shape = matrix_shape(a.region);
  const View reordered = allocate_temporary(stmts, a.view().name() + "_reordered", Space::Fragment,
                                            a.type(), shape, at);
  stmts.push_back(laid_out_loop(
      accumulator_layout(shape, grid, threads), at, [&](const Expr& i, const Expr& k) {
        return Store{
            reordered, {i, DepthOrder{a.type()}.place_of(k)}, load(a.view(), a.element(i, k))};
      }));
  return whole_region(reordered);
}

// With both layouts fixed, it is a read that does not fit, which infer-layouts serves by shuffles.
Region convert_a(const MatrixOperand& a, WarpGrid grid, int threads, Stmts& stmts,
                 const Location& at) {
  const Shape shape = matrix_shape(a.region);
  View from = a.view();
  for (const Layout& layout : {accumulator_layout(shape, grid, threads),
                               operand_layout(shape, a.type(), 1, true, grid, threads)}) {
    const View to = allocate_fragment(stmts, a.view().name() + "_held", a.type(), layout, at);
    stmts.push_back(laid_out_loop(layout, at, [&](const Expr& i, const Expr& k) {
      return Store{to, {i, k}, load(from, {i, k})};
    }));
    from = to;
  }
  return whole_region(from);
}

// Each thread reads words of neighbouring rows of B, and writes 16 bytes of each of their columns.
Region transpose_b(const MatrixOperand& b, bool reorders, int threads, Stmts& stmts,
                   const Location& at) {
  const Shape shape = matrix_shape(b.region);
  const int64_t deep = kWidestAccessBytes / b.type().bytes();
  int64_t wide = 4 / b.type().bytes();
  while (wide > 1 && element_count(shape) < threads * deep * wide) wide /= 2;
  Digits thread = coalesced_layout({shape[0] / deep, shape[1]}, threads, 1, wide).thread;
  for (Digit& digit : thread) digit.stride *= digit.dim == 0 ? deep : 1;
  const Layout reading = complete_layout(shape, thread).value();
  const Layout writing = flipped(reading);

  const View held = allocate_fragment(stmts, b.view().name() + "_held", b.type(), reading, at);
  const View reoriented = allocate_temporary(stmts, b.view().name() + "_transposed", Space::Shared,
                                             b.type(), writing.shape, at);
  stmts.push_back(laid_out_loop(reading, at, [&](const Expr& k, const Expr& j) {
    const Expr row = reorders ? DepthOrder{b.type()}.found_at(k) : k;
    return Store{held, {k, j}, load(b.view(), b.element(j, row))};
  }));
  stmts.push_back(laid_out_loop(writing, at, [&](const Expr& j, const Expr& k) {
    return Store{reoriented, {j, k}, load(held, {k, j})};
  }));
  return whole_region(reoriented);
}

// Null if nothing is gained.
Stmt stage_operands(const Stmt& stmt, const IdSet& results, bool has_room, Site& site) {
  const Gemm& old = *stmt.as<Gemm>();
  const MatrixOperand a = operand_a(old), b = operand_b(old);
  if (!may_orient(old, site) || a.type().bits() == 16) return {};
  const Layout* given = site.layout(old.c.view.storage);
  const std::optional<WarpGrid> grid =
      given ? find_warp_grid(*given) : warpgroup_grid(matrix_shape(old.c), site.thread_count());
  if (!grid || grid->rows % kWarpsInGroup != 0 || (is_in_the_way(b) && !has_room)) return {};
  const bool is_result = results.contains(a.view().storage->id) && !old.transpose_a &&
                         is_whole(a.view()) && equal(old.a.extents, a.view().shape) &&
                         a.view().shape.size() == 2 && grid->columns == 1 &&
                         old.policy != WarpPolicy::FullColumn && !site.layout(a.view().storage);
  Gemm gemm = old;
  Stmts stmts;
  if (is_result && !is_in_the_way(b) && a.type().bits() == 8)
    gemm.a = convert_a(a, *grid, site.thread_count(), stmts, stmt.location());
  if (is_in_the_way(b)) {
    if (is_result) gemm.a = reorder_a(a, *grid, site.thread_count(), stmts, stmt.location());
    gemm.b = transpose_b(b, is_result, site.thread_count(), stmts, stmt.location());
    gemm.transpose_b = true;
  }
  if (is_in_the_way(a)) {
    gemm.a = whole_region(allocate_temporary(stmts, a.view().name() + "_held", Space::Fragment,
                                             a.type(), matrix_shape(a.region), stmt.location()));
    stmts.push_back(copy_as_loop({old.a, gemm.a}, stmt.location(), site));
  }
  return stmts.empty() ? Stmt() : seq({seq(stmts), stmt.with(gemm)});
}

// The tiles that threads now read keep the swizzle that TMA can write.
Stmt with_swizzled_operands(const Stmt& oriented, const Stmt& kernel, Site& site) {
  LayoutMap layouts;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    if (!stmt.as<Gemm>()) return;
    for (const MatrixOperand& operand :
         {operand_a(*stmt.as<Gemm>()), operand_b(*stmt.as<Gemm>())}) {
      const Storage& tile = operand.view().storage;
      const std::optional<Shape> shape = as_ints(tile->shape);
      if (!is_in_the_way(operand) || !shape || site.layout(tile) || is_addressed(tile, kernel))
        continue;
      if (const int bytes = widest_swizzle(*shape, tile->type))
        layouts[tile->id] = swizzled_layout(*shape, tile->type, bytes);
    }
  });
  return with_layouts(oriented, layouts);
}

}  // namespace

void orient_gemms(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::Wgmma)) return;
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    const Stmt reoriented = reorient_accumulators(kernel, site);
    const IdSet results = find_results(reoriented);
    const auto staged = [&](bool has_room) {
      return site.rewrite_inside(reoriented, [&](const Stmt& stmt, Site&) {
        return stmt.as<Gemm>() ? stage_operands(stmt, results, has_room, site) : Stmt();
      });
    };
    Stmt oriented = staged(true);
    if (!oriented.same_as(reoriented) && !fits_shared_memory(oriented, context))
      oriented = staged(false);
    return oriented.same_as(kernel) ? kernel : with_swizzled_operands(oriented, kernel, site);
  });
}

}  // namespace tirc::passes
