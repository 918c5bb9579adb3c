// Arithmetic in a pipelined loop of GEMMs may read a tensor directly: a bias, a mask, scales, or
// weights to be unpacked. Its threads then wait for memory in each iteration. This pass gives what
// they read a shared tile, which the producer fetches ahead like any other:
//
//   for k in pipelined(n):                         for k in pipelined(n):
//       gemm(q, keys, s)                               gemm(q, keys, s)
//       for i, j in parallel(128, 64):       ->        copy(Bias[m, 64 * k], bias_tile)
//           s[i, j] += Bias[m + i, 64 * k + j]         for i, j in parallel(128, 64):
//                                                          s[i, j] += bias_tile[i, j]
//
// A copy to a fragment, and one that converts its elements, are split in the same way. Only boxes
// that TMA can fetch are staged. A column of scales is better left: the next iterations find their
// elements in the same cache lines.
#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/async_copy.h"
#include "passes/analysis/fetches.h"
#include "passes/analysis/load_boxes.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/tile_fills.h"
#include "passes/analysis/tma.h"
#include "passes/analysis/variants.h"
#include "passes/passes.h"
#include "passes/schedule/deliveries.h"
#include "passes/schedule/ring_room.h"

namespace tirc::passes {
namespace {

// The loads of one statement that share a tile. Steps and bounds count from `base`.
struct Read {
  View tensor;
  Exprs base;
  Shape least, most;
  std::vector<std::pair<Expr, Exprs>> loads;  // Each with its steps.
  Stmt fetch;                                 // Null until the read is given a tile.

  int64_t elements() const {
    int64_t count = 1;
    for (size_t dim = 0; dim < base.size(); ++dim) count *= most[dim] - least[dim] + 1;
    return count;
  }
  const View& tile() const { return fetch.as<Copy>()->destination.view; }
  int64_t bytes() const { return elements() * tensor.type.bytes(); }
  // A tile has only the dimensions that the box spans.
  Exprs in_tile(const Exprs& steps) const {
    Exprs indices;
    for (size_t dim = 0; dim < base.size(); ++dim)
      if (most[dim] > least[dim]) indices.push_back(steps[dim] - least[dim]);
    return indices;
  }
};

// Neighbouring boxes, such as the two halves that a rotary embedding reads, make one.
bool absorb(Read& read, const Read& other, Analyzer& analyzer) {
  if (!equal(read.tensor, other.tensor)) return false;
  Read joined = read;
  auto [load, steps] = other.loads[0];
  for (size_t dim = 0; dim < read.base.size(); ++dim) {
    const auto distance = as_int(analyzer.simplify(other.base[dim] - read.base[dim]));
    if (!distance || std::abs(*distance) > read.elements()) return false;
    joined.least[dim] = std::min(read.least[dim], other.least[dim] + *distance);
    joined.most[dim] = std::max(read.most[dim], other.most[dim] + *distance);
    steps[dim] = steps[dim] + *distance;
  }
  if (joined.elements() > read.elements() + other.elements()) return false;
  joined.loads.emplace_back(load, steps);
  read = joined;
  return true;
}

std::vector<Read> reads_of_loop(const Stmt& loop, Site& site) {
  const LoadBoxes boxes(loop, site);
  std::vector<Read> reads;
  visit_exprs(loop, [&](const Expr& expr) {
    const auto* loaded = expr.as<Load>();
    if (!loaded || loaded->view.space() != Space::Global || expr.type().lanes > 1) return;
    const std::optional<LoadBox> box = boxes.of(*loaded);
    if (!box) return;
    const Read read{loaded->view, box->base, box->least, box->most, {{expr, box->steps}}};
    // A diagonal, or a long stride, would fetch much that nobody reads.
    if (read.elements() <= 2 * box->iterations && std::ranges::none_of(reads, [&](Read& each) {
          return absorb(each, read, site.analyzer());
        }))
      reads.push_back(read);
  });
  return reads;
}

std::vector<Read> reads_of_copy(const Copy& copy) {
  const Space to = copy.destination.view.space();
  const bool converts = to == Space::Shared && copy.source.view.type != copy.destination.view.type;
  std::optional<Shape> most = as_ints(copy.source.extents);
  if (copy.op != Op::TileCopy || copy.source.view.space() != Space::Global || !most ||
      (to != Space::Fragment && !converts))
    return {};
  for (int64_t& last : *most) --last;
  return {{copy.source.view, copy.source.origin, Shape(most->size()), *most}};
}

// Widens the box to whole 16-byte pieces and makes its copy. False if TMA could not do that.
bool add_tile(Read& read, const Location& location, Site& site) {
  if (read.base.empty() || read.most.back() <= read.least.back()) return false;
  const int64_t unit = kWidestAccessBytes / read.tensor.type.bytes();
  if (unit == 0) return false;
  const Congruence start = site.analyzer().congruence(read.base.back() + read.least.back());
  read.least.back() -= (start.remainder % unit + unit) % unit;
  int64_t width = read.most.back() - read.least.back() + 1;
  // A row that takes several boxes is cut at multiples of their alignment.
  constexpr int64_t kLongestBox = 256;
  const int64_t piece = width > kLongestBox ? kTmaAlignment / read.tensor.type.bytes() : unit;
  width = (width + piece - 1) / piece * piece;
  read.most.back() = read.least.back() + width - 1;

  Region box{read.tensor};
  Exprs shape;
  for (size_t dim = 0; dim < read.base.size(); ++dim) {
    box.origin.push_back(site.analyzer().simplify(read.base[dim] + read.least[dim]));
    box.extents.push_back(int32(read.most[dim] - read.least[dim] + 1));
    if (read.most[dim] > read.least[dim]) shape.push_back(box.extents.back());
  }
  if (!tensor_map_obstacle(box.view, box.origin, false, site).empty()) return false;
  const Storage tile =
      make_storage(read.tensor.name() + "_tile", Space::Shared, read.tensor.type, shape, location);
  read.fetch = Stmt(Copy{box, whole_region(whole(tile))}, location);
  return true;
}

Stmt with_tile(const Stmt& stmt, const Read& read) {
  if (const auto* original = stmt.as<Copy>()) {
    Copy copy = *original;
    Exprs extents;
    for (const int dim : spanned_dims(copy.source)) extents.push_back(copy.source.extents[dim]);
    copy.source = {read.tile(), read.in_tile(Exprs(read.base.size(), int32(0))), extents};
    return stmt.with(copy);
  }
  return rewrite_exprs(stmt, [&](const Expr& expr) {
    for (const auto& [loaded, steps] : read.loads)
      if (expr.as<Load>() && equal(expr, loaded)) return load(read.tile(), read.in_tile(steps));
    return expr;
  });
}

// With a swizzle that TMA can write, which another might not be.
Stmt allocation(const Storage& tile) {
  Stmt plain(Allocate{tile}, tile->location);
  const Shape shape = constant_shape(tile->shape, tile->location, tile->name);
  const int row_bytes =
      shape.size() == 2 && shape[0] % 8 == 0 ? widest_swizzle(shape, tile->type) : 0;
  if (row_bytes == 0) return plain;
  return with_layouts(plain, {{tile->id, swizzled_layout(shape, tile->type, row_bytes)}});
}

class ReadStager {
 public:
  ReadStager(const Stmt& kernel, Site& site, const PassContext& context)
      : kernel_(kernel),
        site_(site),
        context_(context),
        written_(written_storages(kernel, site.function())) {}

  Stmt run() {
    site_.rewrite_inside(kernel_, [&](const Stmt& stmt, Site&) {
      if (!stmt.as<Parallel>() && !stmt.as<Copy>()) return Stmt();
      find_reads(stmt);
      return stmt;
    });
    if (reads_.empty()) return kernel_;
    const Stmt trial = staged();
    const Fetches fetches(trial.as<Kernel>()->body, trial, site_.function(), true);
    drop_if([&](const Read& read) { return !fetches.find(read.fetch); });
    if (!reads_.empty()) keep_what_fits();
    return staged();
  }

 private:
  // The pipelined loop that the current statement stands in, beside its GEMMs; else null. A wait
  // for a tile inside a branch with no GEMM would keep the loop's iterations apart.
  Stmt pipelined_loop() const {
    const std::span<const Stmt> owners = site_.device_owners();
    const auto loop = std::find_if(owners.rbegin(), owners.rend(), is_sequential_loop);
    return loop != owners.rend() && requested_stages(*loop) > 0 && contains_a<Gemm>(owners.back())
               ? *loop
               : Stmt();
  }

  // Whether the producer's own threads can fill this statement's tile.
  bool is_gathered(const Stmt& stmt) const {
    const Storage tile = stmt.as<Parallel>() ? loaded_shared_tile(stmt) : nullptr;
    return tile && (element_count(as_ints(tile->shape).value_or(Shape())) <= kMostPlainLoads ||
                    as_async_copy(stmt, site_));
  }

  void find_reads(const Stmt& stmt) {
    const Stmt loop = pipelined_loop();
    if (!loop || !touches(stmt, Space::Global) || is_gathered(stmt)) return;
    const IdSet loop_vars = defined_vars(loop),
                loop_writes = written_storages(loop, site_.function());
    for (Read& read :
         stmt.as<Copy>() ? reads_of_copy(*stmt.as<Copy>()) : reads_of_loop(stmt, site_)) {
      // What each iteration reads again stays in the cache. A box may hold elements that the
      // program skips, so it must lie in a tensor of known size that no block writes.
      if (!is_independent(address(read.tensor, read.base), loop_vars, loop_writes) &&
          site_.parameter(read.tensor.storage) && is_whole(read.tensor) &&
          !written_.contains(read.tensor.storage->id) && add_tile(read, stmt.location(), site_))
        reads_.emplace_back(stmt, std::move(read));
    }
  }

  void drop_if(FunctionRef<bool(const Read&)> predicate) {
    std::erase_if(reads_, [&](const auto& entry) { return predicate(entry.second); });
  }

  // A large tile can do with one stage, since it is released as soon as it has been read.
  void keep_what_fits() {
    int64_t bytes = double_buffered_bytes(staged());
    for (const auto& [stmt, read] : reads_) bytes -= 2 * read.bytes();
    int64_t most = most_shared_bytes(kernel_, bytes, site_, context_.target);
    // Where two stages do not fit anyway, a few small tiles still do.
    constexpr int64_t kSmallTiles = 1024;
    const int64_t budget = shared_memory_budget(kernel_, context_.target);
    if (bytes > budget && shared_bytes_needed(kernel_, context_.target) + kLargeTileBytes <= budget)
      most = bytes + kSmallTiles;
    drop_if([&](const Read& read) {
      const int64_t wanted = read.bytes() * (read.bytes() < kLargeTileBytes ? 2 : 1);
      if (bytes + wanted <= most) {
        bytes += wanted;
        return false;
      }
      remark_on(kernel_, read.fetch.location(),
                fmt::format("'{}' is not prefetched: a tile of {} bytes for it does not fit in "
                            "shared memory",
                            read.tensor.name(), read.bytes()),
                context_.diagnostics);
      return true;
    });
  }

  Stmt staged() const {
    return site_.rewrite_inside(kernel_, [&](const Stmt& stmt, Site&) {
      Stmts fetches;
      Stmt reader = stmt;
      for (const auto& [owner, read] : reads_) {
        if (!owner.same_as(stmt)) continue;
        fetches.push_back(seq({allocation(read.tile().storage), read.fetch}));
        reader = with_tile(reader, read);
      }
      return fetches.empty() ? Stmt() : seq({seq(fetches), reader});
    });
  }

  const Stmt& kernel_;
  Site& site_;
  const PassContext& context_;
  const IdSet written_;
  std::vector<std::pair<Stmt, Read>> reads_;  // Each with the statement that makes it.
};

}  // namespace

void stage_tensor_reads(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    return context.target.has(Feature::Wgmma) && calls(kernel, Op::TileGemm) &&
                   kernel.as<Kernel>()->threads[0] % kWarpgroupSize == 0 &&
                   !has_own_roles(kernel) && may_take_shared_memory(kernel, site, context.target)
               ? ReadStager(kernel, site, context).run()
               : kernel;
  });
}

}  // namespace tirc::passes
