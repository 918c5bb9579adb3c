#include "passes/grid/workload.h"

#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/im2col.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/analysis/tile_fills.h"
#include "passes/analysis/tma.h"

namespace tirc::passes {
namespace {

// What an inner loop or a region of unknown extent is taken to have.
constexpr int64_t kTypicalExtent = 16;

double elements_of(const Exprs& extents) {
  double count = 1;
  for (const Expr& extent : extents)
    count *= static_cast<double>(as_int(extent).value_or(kTypicalExtent));
  return count;
}

// Where rows do not start on cache lines, each row of a box takes two requests.
double straddling(const View& tensor) {
  constexpr int64_t kLineBytes = 128;
  const int64_t row_bytes = as_int(tensor.shape.back()).value_or(0) * tensor.type.bytes();
  return row_bytes > kLineBytes && row_bytes % (kLineBytes / 2) != 0 ? 1.6 : 1;
}

class Surveyor {
 public:
  explicit Surveyor(const GemmAxes& axes)
      : axes_{&axes.rows, &axes.columns, &axes.depth},
        sizes_{axes.rows.size, axes.columns.size, axes.depth.size} {}

  // Adds the work of `stmt`, which runs `times` times.
  void add_work(const Stmt& stmt, double times, Volume& fetched, Volume& operations,
                Workload& work) const {
    if (const auto* loop = stmt.as<Parallel>()) {
      add_loop(*loop, times, fetched, operations, work);
    } else if (const auto* copy = stmt.as<Copy>()) {
      const bool loads = copy->source.view.space() == Space::Global;
      const Region &tile = loads ? copy->destination : copy->source,
                   &other = loads ? copy->source : copy->destination;
      const double elements = times * elements_of(tile.extents);
      const Volume::Axes axes = axes_of(tile.view.storage);
      if (other.view.space() != Space::Global)
        operations.add(elements, axes, sizes_);
      else
        (loads ? fetched : work.stored_bytes)
            .add(elements * other.view.type.bytes() * (loads ? straddling(other.view) : 1), axes,
                 sizes_);
    } else if (const auto* gemm = stmt.as<Gemm>()) {
      Volume::Axes axes = axes_of(gemm->c.view.storage);
      axes[2] = axes_[2]->crosses(gemm->a.view.storage);
      work.multiply_adds.add(times * elements_of(gemm->c.extents) *
                                 static_cast<double>(operand_a(*gemm).depth()) *
                                 gemm->a.view.type.bytes() / 2,
                             axes, sizes_);
      for (const MatrixOperand& operand : {operand_a(*gemm), operand_b(*gemm)}) {
        if (operand.k_major || operand.type().bits() == 16) continue;
        work.turns_operand = true;
        operations.add(times * elements_of(operand.region.extents) * operand.type().bytes() / 2,
                       axes_of(operand.view().storage), sizes_);
      }
    } else if (const auto* reduce = stmt.as<Reduce>()) {
      operations.add(times * elements_of(reduce->source.extents),
                     axes_of(reduce->source.view.storage), sizes_);
    } else {
      const double trips = stmt.as<For>() ? elements_of({stmt.as<For>()->extent}) : 1;
      for_each_body(stmt, [&](const Stmt& body) {
        add_work(body, times * trips, fetched, operations, work);
      });
    }
  }

  void add_bytes(const Storage& tile, Volume& volume) const {
    volume.add(elements_of(tile->shape) * tile->type.bytes(), axes_of(tile), sizes_);
  }

 private:
  Volume::Axes axes_of(const Storage& tile) const {
    return {axes_[0]->crosses(tile), axes_[1]->crosses(tile), axes_[2]->crosses(tile)};
  }

  // An access counts once for each value of the variables that it uses.
  void add_loop(const Parallel& loop, double times, Volume& fetched, Volume& operations,
                Workload& work) const {
    const auto add = [&](Volume& volume, double amount, const Exprs* indices) {
      Volume::Axes axes = {};
      for (size_t dim = 0; dim < loop.vars.size(); ++dim) {
        if (indices && !any_uses(*indices, loop.vars[dim])) continue;
        amount *= elements_of({loop.extents[dim]});
        for (size_t axis = 0; axis < axes.size(); ++axis)
          axes[axis] |= axes_[axis]->has(loop.vars[dim]);
      }
      volume.add(times * amount, axes, sizes_);
    };
    for_each_access(loop.body, [&](const Access& access) {
      if (access.view.space() == Space::Global)
        add(access.writes ? work.stored_bytes : fetched, access.view.type.bytes(), &access.indices);
    });
    // Index arithmetic is mostly hoisted, and a multiply and an add fuse into one FMA.
    int values = 0;
    visit_exprs(loop.body,
                [&](const Expr& expr) { values += expr.as<Call>() && expr.type().is_float(); });
    add(operations, (values + 1) / 2.0, nullptr);
  }

  const std::array<const TileAxis*, 3> axes_;
  const TileSizes sizes_;
};

Expr bytes_of_tensors(const Stmt& kernel, const Function& function) {
  Effects effects = effects_of(kernel, function);
  effects.reads.merge(effects.writes);
  Expr total = constant(kInt64, 0);
  for (const auto& [id, tensor] : effects.reads) {
    if (tensor->space != Space::Global || is_made_from_address(tensor, function)) continue;
    Expr bytes = constant(kInt64, tensor->type.bytes());
    for (const Expr& extent : tensor->shape) bytes = bytes * cast(kInt64, extent);
    total = total + bytes;
  }
  return total;
}

bool is_plain_gemm(const Stmt& kernel, const MainLoop& main, Site& site) {
  int gemms = 0;
  bool is_plain = true;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    const auto* copy = stmt.as<Copy>();
    if (copy && copy->destination.view.space() == Space::Shared)
      is_plain = is_plain && copy->source.view.space() == Space::Global &&
                 tensor_map_obstacle(copy->source.view, copy->source.origin, false, site).empty();
    if (gathers_windows(stmt) && loaded_shared_tile(stmt))
      is_plain = is_plain && plan_im2col(stmt, site).obstacle.empty();
    if (const auto* gemm = stmt.as<Gemm>()) {
      ++gemms;
      for (const MatrixOperand& operand : {operand_a(*gemm), operand_b(*gemm)})
        is_plain = is_plain && operand.view().space() == Space::Shared;
    }
    is_plain = is_plain && !stmt.as<Reduce>() && !stmt.as<Scan>();
  });
  return is_plain && gemms > 0 && main.loop.as<For>() &&
         std::ranges::all_of(statements(main.loop.as<For>()->body), [](const Stmt& stmt) {
           return ((stmt.as<Copy>() || gathers_windows(stmt)) && loaded_shared_tile(stmt)) ||
                  stmt.as<Gemm>() || stmt.as<Let>() || as_call(stmt, Op::SyncThreads);
         });
}

}  // namespace

void Volume::add(double amount, Axes axes, const TileSizes& given) {
  size_t term = 0;
  for (size_t axis = 0; axis < axes.size(); ++axis)
    if (axes[axis]) term |= 1U << axis, amount /= static_cast<double>(given[axis]);
  terms_[term] += amount;
}

double Volume::at(const TileSizes& sizes) const {
  double total = 0;
  for (size_t term = 0; term < terms_.size(); ++term) {
    double amount = terms_[term];
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      if (term >> axis & 1) amount *= static_cast<double>(sizes[axis]);
    total += amount;
  }
  return total;
}

Workload measure_workload(const Stmt& kernel, const MainLoop& main, const GemmAxes& axes,
                          Site& site, const Target& target) {
  Workload work;
  const Surveyor surveyor(axes);
  for_each_body(main.loop, [&](const Stmt& body) {
    surveyor.add_work(body, 1, work.fetched_bytes, work.operations, work);
  });
  // What is loaded outside the loop stalls a block as its stores do.
  for (const Stmts* part : {&main.before, &main.epilogue})
    surveyor.add_work(seq(*part), 1, work.stored_bytes, work.epilogue_operations, work);
  for (const Accumulator& accumulator : main.accumulators)
    surveyor.add_bytes(accumulator.storage, work.partial_bytes);

  const IdSet filled = written_storages(main.loop, site.function());
  visit(kernel, [&](const Stmt& stmt) {
    if (!stmt.as<Allocate>()) return;
    const Storage& tile = stmt.as<Allocate>()->storage;
    if (tile->space == Space::Fragment) surveyor.add_bytes(tile, work.register_bytes);
    if (tile->space != Space::Shared) return;
    surveyor.add_bytes(tile, filled.contains(tile->id) ? work.stage_bytes : work.shared_bytes);
    size_t index = 0;
    for (const TileAxis* axis : {&axes.rows, &axes.columns, &axes.depth}) {
      if (axis->has(tile, static_cast<int>(tile->shape.size()) - 1) && filled.contains(tile->id))
        work.contiguous_bytes[index] = tile->type.bytes();
      ++index;
    }
  });
  work.loads_in_epilogue = any_access(seq(main.epilogue), [](const Access& access) {
    return access.reads && access.view.space() == Space::Global;
  });
  work.tensor_bytes = bytes_of_tensors(kernel, site.function());
  work.is_plain_gemm = target.has(Feature::Hopper) && is_plain_gemm(kernel, main, site);
  work.is_pipelined =
      work.is_plain_gemm || (main.loop.as<For>() && main.loop.as<For>()->stages > 1);
  return work;
}

}  // namespace tirc::passes
