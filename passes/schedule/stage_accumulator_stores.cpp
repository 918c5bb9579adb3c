// A thread holds an accumulator in pairs of elements, which make narrow stores. So each warp puts
// its rows in shared memory, and TMA sends them while the warp goes on:
//
//   for i, j in parallel(128, 256):           for each box of 16 rows by 128 bytes:
//       C[m + i, n + j] = half(c[i, j])  ->       stmatrix(staging[warp], the box of c)
//                                                 tma_store(staging[warp], C, the box's corner)
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/thread_layouts.h"
#include "passes/analysis/tile_corners.h"
#include "passes/analysis/tma.h"
#include "passes/analysis/uniformity.h"
#include "passes/analysis/variants.h"
#include "passes/passes.h"
#include "passes/tensor/tensor_tiles.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int kTile = 16;           // One stmatrix stores this many rows and columns.
constexpr int kBuffersPerWarp = 2;  // One is filled while TMA reads the other.

// A loop in an accumulator's layout that ends by storing a value at `origin + (i, j)`, or adding
// it. A transposed one stores it at `origin + (j, i)`.
struct AccumulatorStore {
  Layout layout;
  WarpGrid grid;
  View view;
  Exprs origin;
  bool adds = false;
  bool has_whole_rows = false;  // In each thread, as they come from tensor memory.
  int row_dim = -1, column_dim = -1;

  bool is_transposed() const { return row_dim > column_dim; }
  int64_t width() const { return layout.shape[1] / grid.columns; }
  int64_t height() const { return has_whole_rows ? kWarpSize : kTile; }  // Of a warp's part.
  int64_t band() const { return height() * grid.rows; }

  Exprs element(const Expr& row, const Expr& column) const {
    Exprs indices = origin;
    indices[row_dim] = indices[row_dim] + row;
    indices[column_dim] = indices[column_dim] + column;
    return indices;
  }
};

// A store, or an atomic that TMA can do, as the store of its operand.
std::optional<Store> written_value(const Stmt& stmt) {
  if (const auto* store = stmt.as<Store>()) return *store;
  const Call* add = as_call(stmt, Op::AtomicAdd);
  if (!add || !is_int(add->args[2], static_cast<int>(MemoryOrder::Relaxed)) ||
      !add->args[1].type().is_float())
    return std::nullopt;
  const Address& sum = *add->args[0].as<Address>();
  return Store{sum.view, sum.indices, add->args[1]};
}

std::optional<AccumulatorStore> match_store(const Stmt& stmt, Site& site) {
  const auto* loop = stmt.as<Parallel>();
  if (!loop || !loop->layout || loop->layout->is_replicated() || is_empty(loop->body))
    return std::nullopt;
  const Shape& shape = loop->layout->shape;
  std::optional<WarpGrid> grid = find_warp_grid(*loop->layout);
  const std::optional<Layout> rows = lane_layout(shape, site.thread_count());
  const bool has_whole_rows =
      rows && rows->thread == loop->layout->thread && calls(site.kernel(), Op::TileTensorGemm);
  if (has_whole_rows) {
    const int across = shape[1] / rows->contiguous_run(1);
    grid = {site.thread_count() / kWarpSize / across, across};
  }
  const Stmt last = statements(loop->body).back();
  const std::optional<Store> store = written_value(last);
  if (!grid || !store || store->value.type().lanes > 1 ||
      (store->view.type.bytes() != 2 && store->view.type.bytes() != 4) ||
      store->indices.size() < 2 || count_accesses(stmt, store->view.storage) != 1)
    return std::nullopt;
  AccumulatorStore found{
      has_whole_rows ? *rows : accumulator_layout(shape, *grid, site.thread_count()),
      *grid,
      store->view,
      store->indices,
      !last.as<Store>(),
      has_whole_rows};
  const int last_dim = static_cast<int>(found.origin.size()) - 1;
  const bool is_transposed = !uses(found.origin.back(), loop->vars[1]);
  (is_transposed ? found.row_dim : found.column_dim) = last_dim;
  for (int dim = 0; dim < last_dim; ++dim)
    if (uses(found.origin[dim], loop->vars[is_transposed ? 1 : 0]))
      (is_transposed ? found.column_dim : found.row_dim) = dim;
  if (found.row_dim < 0 || found.column_dim < 0 || found.width() % kTile != 0) return std::nullopt;
  // Plain stores of words fill whole sectors either way.
  if (is_transposed && (has_whole_rows || (found.view.type.bytes() != 2 && !found.adds)))
    return std::nullopt;
  found.origin = site.analyzer().simplify(found.element(0 - loop->vars[0], 0 - loop->vars[1]));
  IdSet varying = defined_vars(stmt);
  varying.insert(site.enclosing<Kernel>()->thread_vars[0].id());
  if (!is_independent(address(found.view, found.origin), varying,
                      written_storages(stmt, site.function())))
    return std::nullopt;
  return found;
}

// A GEMM whose operands were swapped leaves its result in the flipped layout. With its variables
// swapped too, a loop over that is a transposed store. A few rows are stored sooner as they are,
// unless more GEMMs are waiting.
Stmt with_accumulators_axes(const Stmt& stmt, bool is_between_gemms) {
  constexpr int64_t kFewRows = 64;
  const auto* old = stmt.as<Parallel>();
  if (!old || !old->layout || old->vars.size() != 2 ||
      (old->layout->shape[0] <= kFewRows && !is_between_gemms) || find_warp_grid(*old->layout) ||
      !any_access(stmt, [&](const Access& access) {
        return access.writes && access.view.space() != Space::Fragment &&
               (access.view.type.bytes() == 2 || (is_between_gemms && calls(stmt, Op::AtomicAdd)));
      }))
    return stmt;
  const Layout layout = flipped(*old->layout);
  return find_warp_grid(layout) ? stmt.with(Parallel{{old->vars[1], old->vars[0]},
                                                     {old->extents[1], old->extents[0]},
                                                     old->body,
                                                     layout})
                                : stmt;
}

Stmt with_accumulators_axes(const Stmt& body) {
  return rewrite(body, [](const Stmt& stmt) {
    if (!is_sequential_loop(stmt)) return with_accumulators_axes(stmt, false);
    return map_bodies(stmt, [](const Stmt& inner) {
      Stmts stmts = statements(inner);
      if (std::ranges::none_of(stmts, [](const Stmt& each) { return !!each.as<Gemm>(); }))
        return inner;
      for (Stmt& each : stmts) each = with_accumulators_axes(each, true);
      return seq(stmts);
    });
  });
}

class StoreStager {
 public:
  StoreStager(const Stmt& kernel, Site& site, Diagnostics& diagnostics)
      : kernel_(kernel), site_(site), diagnostics_(diagnostics) {}

  Stmt run(bool use_tma) {
    const auto stage = [&](const Stmt& stmt, Site&) -> Stmt {
      const std::optional<AccumulatorStore> store = match_store(stmt, site_);
      if (store && store->view.space() == Space::Shared) return to_shared(stmt, *store);
      if (!use_tma) return {};
      if (store && can_send(stmt, *store)) return to_global(stmt, *store);
      Stmt partly_sent = store ? Stmt() : where_unmasked(stmt);
      if (!partly_sent)
        explain(stmt, store ? find_obstacle(stmt, *store)
                            : "it fills no whole box of a tensor with elements of 2 or 4 bytes");
      return partly_sent;
    };
    Kernel kernel = *site_.rewrite_inside(kernel_, stage).as<Kernel>();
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
    Stmts body = statements(loop.body);
    Expr value = written_value(body.back()).value().value;
    // Three warpgroups have no registers to spare for a second copy, so they narrow tile by tile.
    if (const Call* narrowing = as_call(value, Op::Cast);
        narrowing && value.type().bytes() == 2 && narrowing->args[0].type() == kFloat32 &&
        !store.has_whole_rows && store.layout.threads() > 2 * kWarpgroupSize)
      value = Expr(narrowing->args[0]);
    const Storage values = make_storage(store.view.name() + "_values", Space::Fragment,
                                        value.type(), loop.extents, stmt.location());
    body.back() = body.back().with(Store{whole(values), {loop.vars[0], loop.vars[1]}, value});
    loop.body = seq(body);
    stmts = {stmt.with(Allocate{values, store.layout}), stmt.with(loop)};
    return whole(values);
  }

  // Where in a 16x16 tile the eight elements start whose address this lane gives to stmatrix.
  std::pair<Expr, Expr> lane_start(const AccumulatorStore& store) const {
    if (!store.is_transposed()) return {lane() % 16, lane() / 16 * 8};
    return {lane() / 8 % 2 * 8, lane() / 16 * 8 + lane() % 8};
  }

  // Stores the 16x16 tile that starts `row` and `column` from the warp's corner. Each lane names a
  // row.
  static Stmt store_tile(const View& values, const Expr& row, const Expr& column,
                         const Expr& lane_row, bool transposes, const Location& location) {
    const Type type = lane_row.as<Address>()->view.type;
    Exprs registers;
    for (int quarter = 0; quarter < 4; ++quarter) {
      const Expr i = row + quarter % 2 * 8, j = column + quarter / 2 * 8;
      registers.push_back(reinterpret(
          kUInt32,
          make_vector({cast(type, load(values, {i, j})), cast(type, load(values, {i, j + 1}))})));
    }
    return perform(location, Op::StoreMatrix,
                   {lane_row, make_vector(registers), int32(transposes)});
  }

  // The same for `columns` of 32-bit values, which have no stmatrix: each lane stores its own
  // pairs. The swizzle puts the pairs of two neighbouring rows in the same banks, so where a box is
  // wide enough, the lanes of odd rows start with its other half.
  Stmt store_pairs(const View& values, const Expr& row, const Expr& column, int64_t columns,
                   const View& staging, FunctionRef<Exprs(const Expr&, const Expr&)> place,
                   const Location& location) const {
    const int64_t half = columns > kTile ? kTile : 0;
    const Expr is_odd = half ? eq(lane() / 4 % 2, 1) : boolean(false);
    Stmts stores;
    for (int64_t right = 0; right < columns; right += 8) {
      for (const int down : {0, 8}) {
        const auto value = [&](int next) {
          return select(is_odd, load(values, {row + down, column + ((right ^ half) + next)}),
                        load(values, {row + down, column + (right + next)}));
        };
        const Expr start = (lane() / 4 % 2 * half + right) % columns;
        stores.emplace_back(Store{staging, place(lane() / 4 + down, start + lane() % 4 * 2),
                                  make_vector({value(0), value(1)})},
                            location);
      }
    }
    return seq(stores);
  }

  // The same, transposed, a word at a time. Odd lanes start with the second of each pair, which
  // lies in the other half of the banks.
  Stmt store_words(const View& values, const Expr& row, const Expr& column, int64_t columns,
                   const View& staging, FunctionRef<Exprs(const Expr&, const Expr&)> place,
                   const Location& location) const {
    Stmts stores;
    for (int64_t right = 0; right < columns; right += 8)
      for (const int down : {0, 8})
        for (const int next : {0, 1}) {
          const auto value = [&](int second) {
            return load(values, {row + down, column + (right + second)});
          };
          stores.emplace_back(
              Store{staging, place(lane() / 4 + down, lane() % 4 * 2 + (lane() + next) % 2 + right),
                    select(eq(lane() % 2, 1), value(1 - next), value(next))},
              location);
        }
    return seq(stores);
  }

  // The same for 16 columns of each lane's own row.
  Stmt store_rows(const View& values, const Expr& row, const Expr& column, const View& staging,
                  FunctionRef<Exprs(const Expr&, const Expr&)> place,
                  const Location& location) const {
    const int run = kWidestAccessBytes / values.type.bytes();
    Stmts stores;
    for (int first = 0; first < kTile; first += run) {
      Exprs lanes;
      for (int each = 0; each < run; ++each)
        lanes.push_back(load(values, {row, column + (first + each)}));
      stores.emplace_back(Store{staging, place(lane(), int32(first)), make_vector(lanes)},
                          location);
    }
    return seq(stores);
  }

  Stmt to_shared(const Stmt& stmt, const AccumulatorStore& store) {
    const Var any("line", kInt32);
    const Exprs any_row =
        store.is_transposed() ? store.element(int32(0), any) : store.element(any, int32(0));
    if (store.adds || store.has_whole_rows || store.view.type.bytes() != 2 ||
        !is_int(strides_of(store.view, kInt32).back(), 1) ||
        access_width(store.view, any_row, 8, site_) != 8)
      return {};
    Stmts stmts;
    const View values = keep_in_registers(stmt, store, stmts);
    const Exprs corner = warp_corner(store);
    const int64_t across = store.width() / kTile;
    stmts.push_back(
        for_each_piece(site_, store.layout.slots() / 8, stmt.location(), [&](const Expr& tile) {
          const Expr row = tile / across * store.band(), column = tile % across * kTile;
          const auto [down, right] = lane_start(store);
          const Exprs start = store.element(corner[0] + row + down, corner[1] + column + right);
          return store_tile(values, row, column, address(store.view, start), store.is_transposed(),
                            stmt.location());
        }));
    return seq(stmts);
  }

  // Whether an element that the store hits again is sent by the same warp: its tiles lie on a grid.
  bool keeps_its_warps(const AccumulatorStore& store) const {
    const auto is_on_grid = [&](const Expr& start, int64_t extent) {
      return site_.analyzer().congruence(start).modulus % extent == 0;
    };
    return is_on_grid(store.origin[store.row_dim], store.layout.shape[0]) &&
           is_on_grid(store.origin[store.column_dim], store.layout.shape[1]);
  }

  // Why TMA cannot send it; empty if it can.
  std::string find_obstacle(const Stmt& stmt, const AccumulatorStore& store) const {
    if (site_.enclosing<ThreadSet>()) return "only some of the block's threads make it";
    if (!may_land_late(stmt, store.view.storage, site_))
      return fmt::format("the kernel may use '{}' again, or signal that it is written",
                         store.view.name());
    return tensor_map_obstacle(store.view, store.origin, true, site_);
  }

  // Pairs of 32-bit values fill whole sectors as they are, so only a GEMM's result gains.
  bool gains(const AccumulatorStore& store) const {
    return store.view.space() == Space::Global &&
           (store.view.type.bytes() == 2 || store.has_whole_rows || calls(kernel_, Op::TileWgmma));
  }

  bool can_send(const Stmt& stmt, const AccumulatorStore& store) const {
    return gains(store) && find_obstacle(stmt, store).empty();
  }

  void explain(const Stmt& stmt, const std::string& reason) const {
    const auto* loop = stmt.as<Parallel>();
    if (loop && loop->layout && loop->vars.size() == 2 && find_warp_grid(*loop->layout) &&
        calls(kernel_, Op::TileWgmma) && any_access(stmt, [](const Access& access) {
          return access.writes && access.view.space() == Space::Global;
        }))
      remark_on(kernel_, stmt.location(), "the store does not use TMA: " + reason, diagnostics_);
  }

  // A masked store goes by TMA in the tiles where its mask hides nothing. In a loop, the plain
  // stores of one tile could overtake TMA's of another.
  Stmt where_unmasked(const Stmt& stmt) {
    const auto* loop = stmt.as<Parallel>();
    const auto* mask = loop ? loop->body.as<If>() : nullptr;
    if (!mask || !is_empty(mask->else_body) || site_.in_device_loop()) return {};
    const Stmt unmasked = map_bodies(stmt, [&](const Stmt&) { return mask->then_body; });
    std::optional<AccumulatorStore> store = match_store(unmasked, site_);
    if (!store) return {};
    // Nor can TMA store at a negative row.
    Expr is_inside = boolean(true);
    for (Expr& start : std::span(store->origin).first(store->origin.size() - 1)) {
      if (site_.analyzer().can_prove(le(0, start))) continue;
      is_inside = logical_and(is_inside, le(0, start));
      start = maximum(start, 0);
    }
    if (!can_send(stmt, *store) ||
        !is_independent(mask->condition, {}, written_storages(stmt, site_.function())))
      return {};
    Expr test = holds_throughout(mask->condition, true, *loop, site_.analyzer());
    if (test) test = logical_and(test, is_inside);
    if (!test || !Uniformity(kernel_).is_uniform(test) || uses_any(test, defined_vars(stmt)))
      return {};
    return stmt.with(If{site_.analyzer().simplify(test), to_global(unmasked, *store), stmt});
  }

  // Each warp sends its own boxes through its own buffers, so no warp waits for another.
  Stmt to_global(const Stmt& stmt, const AccumulatorStore& store) {
    const Location& at = stmt.location();
    int row_bytes = widest_swizzle({kTile, store.width()}, store.view.type);
    const int64_t columns = row_bytes / store.view.type.bytes(), across = store.width() / columns;
    const int64_t boxes = across * store.layout.shape[0] / store.band();
    const int64_t buffers =
        boxes % kBuffersPerWarp == 0 && !store.has_whole_rows ? kBuffersPerWarp : 1;
    Shape shape = {site_.thread_count() / kWarpSize, buffers, store.height(), columns};
    if (store.is_transposed()) {
      std::swap(shape[2], shape[3]);
      row_bytes = kTile * store.view.type.bytes();
    }
    const View staging = allocate_staging(store, shape, row_bytes, at);

    Stmts stmts;
    const View values = keep_in_registers(stmt, store, stmts);
    const Var map(store.view.name() + "_map", kTensorMap);
    Shape box_shape(store.origin.size(), 1);
    box_shape[store.row_dim] = store.height(), box_shape[store.column_dim] = columns;
    stmts.push_back(stmt.with(MakeTensorMap{map, store.view, box_shape, row_bytes}));
    // A store that runs again may hit the same elements, so the earlier one must have landed.
    if (site_.in_device_loop() && !store.adds) {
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
      const bool by_pairs = !store.has_whole_rows && store.view.type.bytes() == 4;
      for (int64_t tile = 0; tile < columns; tile += by_pairs ? columns : kTile) {
        const auto place = [&](const Expr& i, const Expr& j) {
          return store.is_transposed() ? Exprs{warp, buffer, tile + j, i}
                                       : Exprs{warp, buffer, i, tile + j};
        };
        const auto [down, right] = lane_start(store);
        stmts.push_back(by_pairs && store.is_transposed()
                            ? store_words(values, row, column, columns, staging, place, at)
                        : by_pairs ? store_pairs(values, row, column, columns, staging, place, at)
                        : store.has_whole_rows
                            ? store_rows(values, row, column + tile, staging, place, at)
                            : store_tile(values, row, column + tile,
                                         address(staging, place(down, right)),
                                         store.is_transposed(), at));
      }
      Exprs args = {address(staging, {warp, buffer, int32(0), int32(0)}), map};
      for (const Expr& coordinate :
           tma_coordinates(store.element(corner[0] + row, corner[1] + column)))
        args.push_back(coordinate);
      stmts.push_back(perform(at, Op::FenceProxyAsync));
      stmts.push_back(perform(at, Op::SyncWarp));
      stmts.push_back(
          when(eq(lane(), 0), seq({perform(at, store.adds ? Op::TmaReduceAdd : Op::TmaStore, args),
                                   perform(at, Op::TmaStoreCommit)})));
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
  Diagnostics& diagnostics_;
  Stmts buffers_;
};

}  // namespace

void stage_accumulator_stores(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::Hopper)) return;
  if (calls(module.host.body, Op::TileWgmma))
    module.host.body = with_accumulators_axes(module.host.body);
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    Stmt staged =
        StoreStager(kernel, site, context.diagnostics).run(!calls(kernel, Op::ThreadReturn));
    if (fits_shared_memory(staged, context)) return staged;
    if (calls(staged, Op::TmaStoreCommit) && !calls(kernel, Op::TmaStoreCommit))
      remark_on(kernel, kernel.location(),
                "accumulators are not stored by TMA: its buffers do not fit in shared memory",
                context.diagnostics);
    return StoreStager(kernel, site, context.diagnostics).run(false);
  });
}

}  // namespace tirc::passes
