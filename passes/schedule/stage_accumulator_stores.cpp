#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/shared_plan.h"
#include "passes/analysis/thread_layouts.h"
#include "passes/analysis/tma.h"
#include "passes/declarations.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int kTile = 16;           // One stmatrix stores this many rows and columns.
constexpr int kBuffersPerWarp = 2;  // One is filled while TMA reads the other.

// A loop in an accumulator's layout that ends by storing a 16-bit value at `origin + (i, j)`.
struct AccumulatorStore {
  Layout layout;
  WarpGrid grid;
  View view;
  Exprs origin;
  int row_dim = -1;

  int64_t width() const { return layout.shape[1] / grid.columns; }
  int64_t band() const { return kTile * grid.rows; }

  Exprs element(const Expr& row, const Expr& column) const {
    Exprs indices = origin;
    indices[row_dim] = indices[row_dim] + row;
    indices.back() = indices.back() + column;
    return indices;
  }
};

std::optional<AccumulatorStore> match_store(const Stmt& stmt, Site& site) {
  const auto* loop = stmt.as<Parallel>();
  if (!loop || !loop->layout || loop->layout->is_replicated() || is_empty(loop->body))
    return std::nullopt;
  const std::optional<WarpGrid> grid = find_warp_grid(*loop->layout);
  const Stmt last = statements(loop->body).back();
  const auto* store = last.as<Store>();
  if (!grid || !store || store->value.type().bytes() != 2 || store->indices.size() < 2 ||
      count_accesses(stmt, store->view.storage) != 1)
    return std::nullopt;
  AccumulatorStore found{accumulator_layout(loop->layout->shape, *grid, site.thread_count()), *grid,
                         store->view, store->indices};
  for (int dim = 0; dim + 1 < found.origin.size(); ++dim)
    if (uses(found.origin[dim], loop->vars[0])) found.row_dim = dim;
  if (found.row_dim < 0 || found.width() % kTile != 0) return std::nullopt;
  found.origin = site.analyzer().simplify(found.element(0 - loop->vars[0], 0 - loop->vars[1]));
  IdSet varying = defined_vars(stmt);
  varying.insert(site.enclosing<Kernel>()->thread_vars[0].id());
  if (!is_independent(address(found.view, found.origin), varying,
                      written_storages(stmt, site.function())))
    return std::nullopt;
  return found;
}

class StoreStager {
 public:
  StoreStager(const Stmt& kernel, Site& site) : kernel_(kernel), site_(site) {}

  Stmt run(bool use_tma) {
    Kernel kernel = *site_
                         .rewrite_inside(kernel_,
                                         [&](const Stmt& stmt, Site&) -> Stmt {
                                           const std::optional<AccumulatorStore> store =
                                               match_store(stmt, site_);
                                           if (!store) return {};
                                           if (store->view.space() == Space::Shared)
                                             return to_shared(stmt, *store);
                                           return use_tma && store->view.space() == Space::Global
                                                      ? to_global(stmt, *store)
                                                      : Stmt();
                                         })
                         .as<Kernel>();
    // Shared memory must outlast TMA's reads of it.
    const Stmt drain =
        buffers_.empty() ? Stmt() : perform(kernel_.location(), Op::TmaStoreWaitRead, {int32(0)});
    kernel.body = seq({seq(buffers_), kernel.body, drain});
    return kernel_.with(kernel);
  }

 private:
  Expr lane() const { return site_.thread_index() % kWarpSize; }

  Exprs warp_corner(const AccumulatorStore& store) const {
    return store.layout.coordinates(site_.thread_index() / kWarpSize * kWarpSize, int32(0));
  }

  // Makes the loop store to a new fragment instead.
  static View keep_in_registers(const Stmt& stmt, const AccumulatorStore& store, Stmts& stmts) {
    Parallel loop = *stmt.as<Parallel>();
    const Storage values = make_storage(store.view.name() + "_values", Space::Fragment,
                                        store.view.type, loop.extents, stmt.location());
    Stmts body = statements(loop.body);
    body.back() = body.back().with(
        Store{whole(values), {loop.vars[0], loop.vars[1]}, body.back().as<Store>()->value});
    loop.body = seq(body);
    stmts = {stmt.with(Allocate{values, store.layout}), stmt.with(loop)};
    return whole(values);
  }

  // Stores the 16x16 tile that starts `row` and `column` from the warp's corner. Each lane names a
  // row.
  static Stmt store_tile(const View& values, const Expr& row, const Expr& column,
                         const Expr& lane_row, const Location& location) {
    Exprs registers;
    for (int quarter = 0; quarter < 4; ++quarter) {
      const Expr i = row + quarter % 2 * 8, j = column + quarter / 2 * 8;
      registers.push_back(
          reinterpret(kUInt32, make_vector({load(values, {i, j}), load(values, {i, j + 1})})));
    }
    return perform(location, Op::StoreMatrix, {lane_row, make_vector(registers), int32(0)});
  }

  Stmt to_shared(const Stmt& stmt, const AccumulatorStore& store) {
    const Exprs any_row = store.element(Var("row", kInt32), int32(0));
    if (!is_int(strides_of(store.view, kInt32).back(), 1) ||
        access_width(store.view, any_row, 8, site_) != 8)
      return {};
    Stmts stmts;
    const View values = keep_in_registers(stmt, store, stmts);
    const Exprs corner = warp_corner(store);
    const int64_t across = store.width() / kTile;
    stmts.push_back(
        for_each_piece(site_, store.layout.slots() / 8, stmt.location(), [&](const Expr& tile) {
          const Expr row = tile / across * store.band(), column = tile % across * kTile;
          const Exprs start =
              store.element(corner[0] + row + lane() % 16, corner[1] + column + lane() / 16 * 8);
          return store_tile(values, row, column, address(store.view, start), stmt.location());
        }));
    return seq(stmts);
  }

  // Whether an element that the store hits again is sent by the same warp: its tiles lie on a grid.
  bool keeps_its_warps(const AccumulatorStore& store) const {
    const auto is_on_grid = [&](const Expr& start, int64_t extent) {
      return site_.analyzer().congruence(start).modulus % extent == 0;
    };
    return is_on_grid(store.origin[store.row_dim], store.layout.shape[0]) &&
           is_on_grid(store.origin.back(), store.layout.shape[1]);
  }

  // Each warp sends its own boxes through its own buffers, so no warp waits for another.
  Stmt to_global(const Stmt& stmt, const AccumulatorStore& store) {
    if (site_.enclosing<ThreadSet>() || !may_land_late(stmt, store.view.storage, site_) ||
        !tensor_map_obstacle(store.view, store.origin, true, site_).empty())
      return {};
    const Location& at = stmt.location();
    const int row_bytes = widest_swizzle({kTile, store.width()}, store.view.type);
    const int64_t columns = row_bytes / 2, across = store.width() / columns;
    const int64_t boxes = across * store.layout.shape[0] / store.band();
    const int64_t buffers = boxes % kBuffersPerWarp == 0 ? kBuffersPerWarp : 1;
    const View staging = allocate_staging(
        store, {site_.thread_count() / kWarpSize, buffers, kTile, columns}, row_bytes, at);

    Stmts stmts;
    const View values = keep_in_registers(stmt, store, stmts);
    const Var map(store.view.name() + "_map", kTensorMap);
    Shape box_shape(store.origin.size(), 1);
    box_shape[store.row_dim] = kTile, box_shape.back() = columns;
    stmts.push_back(stmt.with(MakeTensorMap{map, store.view, box_shape, row_bytes}));
    // A store that runs again may hit the same elements, so the earlier one must have landed.
    if (site_.in_device_loop()) {
      stmts.push_back(perform(at, Op::TmaStoreWait, {int32(0)}));
      if (!keeps_its_warps(store)) stmts.push_back(perform(at, Op::SyncThreads));
    }

    const Exprs corner = warp_corner(store);
    const Expr warp = site_.thread_index() / kWarpSize;
    for (int64_t box = 0; box < boxes; ++box) {
      const Expr row = int32(box / across * store.band()), column = int32(box % across * columns),
                 buffer = int32(box % buffers);
      stmts.push_back(perform(at, Op::TmaStoreWaitRead, {int32(buffers - 1)}));
      stmts.push_back(perform(at, Op::SyncWarp));
      for (int64_t tile = 0; tile < columns; tile += kTile)
        stmts.push_back(
            store_tile(values, row, column + tile,
                       address(staging, {warp, buffer, lane() % 16, tile + lane() / 16 * 8}), at));
      stmts.push_back(perform(at, Op::FenceProxyAsync));
      stmts.push_back(perform(at, Op::SyncWarp));
      Exprs args = {address(staging, {warp, buffer, int32(0), int32(0)}), map};
      for (const Expr& coordinate :
           tma_coordinates(store.element(corner[0] + row, corner[1] + column)))
        args.push_back(coordinate);
      stmts.push_back(when(
          eq(lane(), 0), seq({perform(at, Op::TmaStore, args), perform(at, Op::TmaStoreCommit)})));
    }
    return seq(stmts);
  }

  View allocate_staging(const AccumulatorStore& store, const Shape& shape, int row_bytes,
                        const Location& location) {
    const Storage storage = make_storage(store.view.name() + "_staging", Space::Shared,
                                         store.view.type, index_constants(shape), location);
    const Stmt allocate(Allocate{.storage = storage, .self_ordered = true}, location);
    buffers_.push_back(
        with_layouts(allocate, {{storage->id, swizzled_layout(shape, storage->type, row_bytes)}}));
    return whole(storage);
  }

  const Stmt& kernel_;
  Site& site_;
  Stmts buffers_;
};

}  // namespace

void stage_accumulator_stores(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::Hopper)) return;
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    Stmt staged = StoreStager(kernel, site).run(!calls(kernel, Op::ThreadReturn));
    return fits_shared_memory(staged, context) ? staged : StoreStager(kernel, site).run(false);
  });
}

}  // namespace tirc::passes
