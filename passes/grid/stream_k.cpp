// The order of two launches takes the place of flags. So the workspace may hold anything on entry,
// no block waits for another, and the shares are added in the same order on every run:
//
//   kernel(x in 44):                  kernel(x in 44, rank in 3):
//       total = first value               total = first value if rank == 0 else 0
//       for k in range(96):               for k in range(32 * rank, 32 * rank + 32):
//           gemm(a, b, total)     ->          gemm(a, b, total)
//       epilogue(total)                   partial[3 * x + rank] = total
//                                     kernel(x in 44):
//                                         total = partial[3 * x] + ... + partial[3 * x + 2]
//                                         epilogue(total)
//
// The second kernel is cut by rows where it can be, since few blocks would read slowly.
#include "passes/grid/stream_k.h"

#include <algorithm>

#include "passes/grid/resize_tiles.h"
#include "passes/grid/split_rows.h"
#include "passes/tiles/combining.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

int64_t most_tiles(int splits, const Target& target) { return 2 * target.limits.num_sms / splits; }

// The grid's blocks, or `most` if it has more.
Expr count_up_to(const Exprs& grid, int64_t most) {
  Expr blocks = constant(kInt64, 1);
  for (const Expr& extent : grid)
    blocks = minimum(blocks * minimum(maximum(cast(kInt64, extent), 0), most), most);
  return cast(kInt32, blocks);
}

Stmt without_unused_allocations(const Stmt& kernel) {
  return rewrite(kernel, [&](const Stmt& stmt) {
    return stmt.as<Allocate>() && !touches(kernel, stmt.as<Allocate>()->storage) ? seq({}) : stmt;
  });
}

class WorkspaceSplitter {
 public:
  WorkspaceSplitter(const Stmt& kernel, int splits, Site& site, const Target& target)
      : stmt_(kernel),
        kernel_(*kernel.as<Kernel>()),
        main_(find_main_loop(kernel, site.function()).value()),
        splits_(splits),
        site_(site),
        target_(target),
        at_(main_.loop.location()) {}

  Stmt run() {
    for (size_t axis = kernel_.grid.size(); axis-- > 0;)
      tile_ = tile_ * cast(kInt32, kernel_.grid[axis]) + kernel_.block_vars[axis];
    const Expr tiles =
        count_up_to(kernel_.grid, as_ints(kernel_.grid) ? INT32_MAX : most_tiles(splits_, target_));
    Stmts stmts;
    for (const Accumulator& accumulator : main_.accumulators) {
      const StorageFields& total = *accumulator.storage;
      Exprs shape = total.shape;
      shape.insert(shape.begin(), tiles * splits_);
      partials_.push_back(
          make_storage(total.name + "_partial", Space::Global, total.type, shape, at_));
      stmts.emplace_back(Allocate{partials_.back()}, at_);
    }
    return seq({seq(stmts), compute_shares(), finish()});
  }

 private:
  Stmt compute_shares() const {
    const Var rank("rank", kInt32), block("block", kInt32);
    Stmts clears, stores;
    for (size_t index = 0; index < partials_.size(); ++index) {
      const auto& [storage, combine] = main_.accumulators[index];
      const View total = whole(storage);
      // The other operations give the same with their first value counted once or many times.
      if (combine == Op::Add)
        clears.push_back(parallel_loop(total.shape, at_, [&](const Exprs& at) {
          return Stmt(Store{total, at, identity_of(Op::Add, total.type)}, at_);
        }));
      stores.emplace_back(Copy{whole_region(total), share(index, rank)}, at_);
    }
    Kernel kernel = kernel_;
    kernel.body = substitute(
        main_.replaced_in(kernel.body, seq({when(ne(rank, 0), seq(clears)),
                                            main_.share(rank, splits_), seq(stores)})),
        {{kernel.block_vars.back().id(), block / splits_}, {rank.id(), block % splits_}});
    kernel.block_vars.back() = block;
    kernel.grid.back() = kernel.grid.back() * splits_;
    return without_unused_allocations(stmt_.with(kernel));
  }

  Stmt finish() const {
    const Var step("step", kInt32);
    Stmts first, others;
    for (size_t index = 0; index < partials_.size(); ++index) {
      const View total = whole(main_.accumulators[index].storage);
      first.emplace_back(Copy{share(index, int32(0)), whole_region(total)}, at_);
      others.push_back(parallel_loop(total.shape, at_, [&](const Exprs& at) {
        const Region next = share(index, step + 1);
        Exprs place = at;
        place.insert(place.begin(), next.origin[0]);
        const Expr value =
            call(main_.accumulators[index].combine, {load(total, at), load(next.view, place)});
        return Stmt(Store{total, at, value}, at_);
      }));
    }
    const Stmt sum(For{step, int32(splits_ - 1), seq(others)}, at_);
    Kernel kernel = kernel_;
    kernel.body = main_.replaced_in(kernel.body, seq({seq(first), sum, seq(main_.epilogue)}));
    kernel.options = {.plan = {"adds up the shares in the workspace, and runs the epilogue"}};

    const std::optional<Shape> grid = as_ints(kernel.grid);
    const int64_t most = grid ? element_count(*grid) : most_tiles(splits_, target_);
    const Analyzer::Scope scope(site_.analyzer());
    for (const Expr& extent : kernel.grid) site_.analyzer().assume(le(extent, most));
    return with_fewer_rows(without_layouts(without_unused_allocations(stmt_.with(kernel))),
                           grid ? most : most / 2, site_, target_);
  }

  Region share(size_t accumulator, const Expr& rank) const {
    Region region = whole_region(whole(partials_[accumulator]));
    region.origin[0] = tile_ * splits_ + rank;
    region.extents[0] = int32(1);
    return region;
  }

  const Stmt& stmt_;
  const Kernel& kernel_;
  const MainLoop main_;
  const int splits_;
  Site& site_;
  const Target& target_;
  const Location at_;
  Expr tile_ = int32(0);           // The block's number.
  std::vector<Storage> partials_;  // One for each accumulator.
};

}  // namespace

std::pair<Exprs, Exprs> LastWave::cut(const Exprs& grid) const {
  std::pair grids(grid, grid);
  grids.first[axis] = constant(grid[axis].type(), first);
  grids.second[axis] = grid[axis] - first;
  return grids;
}

std::pair<Stmt, Stmt> LastWave::cut(const Stmt& kernel) const {
  Kernel whole_waves = *kernel.as<Kernel>(), rest = whole_waves;
  std::tie(whole_waves.grid, rest.grid) = cut(kernel.as<Kernel>()->grid);
  const Var block("block", kInt32);
  rest.body = substitute(rest.body, {{rest.block_vars[axis].id(), block + first}});
  rest.block_vars[axis] = block;
  return {kernel.with(whole_waves), kernel.with(rest)};
}

std::optional<LastWave> find_last_wave(const Exprs& grid, int64_t sms) {
  const std::optional<Shape> extents = as_ints(grid);
  if (!extents || std::ranges::min(*extents) < 1) return std::nullopt;
  // The longest axis has the thinnest slices.
  const size_t axis = std::ranges::max_element(*extents) - extents->begin();
  const int64_t blocks = element_count(*extents), slice = blocks / (*extents)[axis];
  const int64_t first = blocks / sms * sms / slice;
  if (first == 0 || first == (*extents)[axis]) return std::nullopt;
  return LastWave{axis, first};
}

Expr fits_workspace(const Exprs& grid, int splits, const Target& target) {
  const int64_t most = most_tiles(splits, target);
  return le(count_up_to(grid, most + 1), most);
}

Stmt split_through_workspace(const Stmt& kernel, int splits, Site& site, const Target& target) {
  return WorkspaceSplitter(kernel, splits, site, target).run();
}

}  // namespace tirc::passes
