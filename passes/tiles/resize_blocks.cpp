// A kernel that is written in tiles alone gives the same results with any number of threads. Where
// its tiles are too small to give each thread a wide access, or a reduction needs barriers that one
// warp would not, it gets fewer:
//
//   with T.Kernel(262144, threads=256):     A row of 200 float16 is one element for each thread,
//       T.copy(X[row, 0], x)                and two barriers for each reduction. With 32 threads it
//       T.reduce_max(x, peak)               is one load of 16 bytes, and five shuffles.
//
// merge-blocks later puts several such blocks into each one that is launched. Where each thread has
// a long share of a fragment, or the grid leaves the GPU short of threads, it gets more, which keep
// more loads in flight.
#include <algorithm>
#include <bit>

#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"
#include "passes/tiles/free_layout.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// Of one tile, for each thread.
constexpr int64_t kLongestRun = 8, kLongestReducedShare = 32, kLargestShare = 16;
// No fewer warps may fit on a multiprocessor for lack of shared memory.
constexpr int64_t kSharedBytesPerWarp = 4096;
constexpr int64_t kResidentThreads = 1024;

// What the kernel's tiles are like, and whether anything in it can tell how many threads it has.
class Survey {
 public:
  bool is_free = true;
  bool reduces = false;
  // A loop goes through a tensor and reduces nothing, so barriers cost little.
  bool streams = false;
  int64_t largest = 0, largest_fragment = 0, largest_gather = 0;  // In elements.
  int narrowest = 4;      // In bytes, among the tensors that are walked along their rows.
  int widest_stored = 1;  // A run of it must fit one access, or each store writes half a sector.
  int64_t shared_bytes = 0;
  int64_t result_bytes = 1;  // Of the largest reduction.

  Survey(const Stmt& kernel, Site& site)
      : thread_(kernel.as<Kernel>()->thread_vars[0]), site_(site) {
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      if (is_free) note(stmt);
    });
  }

  // Of the elements that a thread takes with one access.
  int64_t run() const {
    return std::min<int64_t>(kWidestAccessBytes / std::max(narrowest, widest_stored), kLongestRun);
  }

 private:
  void note(const Stmt& stmt) {
    const auto* branch = stmt.as<If>();
    const auto* set = stmt.as<ThreadSet>();
    const bool picks_first_thread =
        branch ? !branch->else_body && equal(branch->condition, eq(thread_, 0))
               : set && set->first == 0 && set->count == 1;
    if (picks_first_thread) return;
    // Every thread makes a call that stands outside a parallel loop.
    const bool is_harmless = as_call(stmt, Op::SyncThreads) || as_call(stmt, Op::Assume) ||
                             (as_call(stmt, Op::AtomicAdd) && site_.enclosing<Parallel>());
    for_each_expr(stmt, [&](const Expr& expr) {
      is_free &= !uses(expr, thread_) && (is_harmless || !has_effect(expr));
    });
    is_free &= !set && !stmt.as<Gemm>() && !stmt.as<While>();
    if (const auto* reduce = stmt.as<Reduce>())
      result_bytes = std::max(result_bytes, tile_bytes(reduce->destination.view.storage));
    reduces |= stmt.as<Reduce>() || stmt.as<Scan>();
    streams |= is_sequential_loop(stmt) && contains_a<Parallel>(stmt) &&
               touches(stmt, Space::Global) && !contains_a<Reduce>(stmt) && !contains_a<Scan>(stmt);
    if (const auto* allocate = stmt.as<Allocate>()) note_storage(*allocate);
    if (const auto* copy = stmt.as<Copy>()) {
      is_free &= copy->op == Op::TileCopy && !copy->layout;
      if (is_free) note_loop(*copy_as_loop(*copy, stmt.location(), site_).as<Parallel>());
    }
    if (const auto* loop = stmt.as<Parallel>()) note_loop(*loop);
  }

  void note_storage(const Allocate& allocate) {
    const StorageFields& storage = *allocate.storage;
    const std::optional<Shape> shape = as_ints(storage.shape);
    is_free &= shape && !(allocate.layout && storage.space == Space::Fragment);
    if (!shape) return;
    if (storage.space == Space::Shared)
      shared_bytes += element_count(*shape) * storage.type.bytes();
    if (storage.space == Space::Fragment)
      largest_fragment = std::max(largest_fragment, element_count(*shape));
    largest = std::max(largest, largest_fragment);
    if (storage.space == Space::Local && !site_.enclosing<Parallel>()) outer_.insert(storage.id);
  }

  void note_loop(const Parallel& loop) {
    const std::optional<Shape> shape = as_ints(loop.extents);
    is_free &= shape && !loop.layout && !has_sequential_loop(loop.body);
    if (!is_free) return;
    largest = std::max(largest, element_count(shape.value()));
    Analyzer& analyzer = site_.analyzer();
    const Analyzer::Scope scope(analyzer);
    for (size_t dim = 0; dim < shape.value().size(); ++dim)
      analyzer.bind_range(loop.vars[dim], loop.extents[dim]);
    for_each_access(loop.body, [&](const Access& access) {
      // Such a local carries values between the iterations that one thread runs.
      is_free &= !access.writes || !outer_.contains(access.view.storage->id);
      if (access.view.space() != Space::Global) return;
      if (access.writes) widest_stored = std::max(widest_stored, access.view.type.bytes());
      if (short_stride(access, loop.vars.back(), analyzer) > 0)
        narrowest = std::min(narrowest, access.view.type.bytes());
      else if (any_uses(access.indices, loop.vars.back()))
        largest_gather = std::max(largest_gather, element_count(*shape));
    });
  }

  const Var& thread_;
  Site& site_;
  IdSet outer_;
};

int64_t threads_for(const Survey& survey) {
  const bool by_one_warp =
      survey.reduces && !survey.streams && survey.largest <= kLongestReducedShare * kWarpSize;
  // Longer runs would scatter a gather's accesses further still.
  const int64_t warps =
      std::max({int64_t{1}, (survey.largest_gather - 1) / kWarpSize + 1,
                by_one_warp ? 1 : (survey.largest - 1) / (survey.run() * kWarpSize) + 1,
                (survey.shared_bytes - 1) / kSharedBytesPerWarp + 1});
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(warps)) * kWarpSize;
}

// A block without loops ends about as soon with fewer threads, so there a grid that turns out small
// loses little.
bool still_fills(const Kernel& kernel, int64_t threads, const Target& target) {
  const std::optional<Shape> grid = as_ints(kernel.grid);
  return grid ? element_count(*grid) >= kResidentThreads * target.limits.num_sms / threads
              : !has_sequential_loop(kernel.body);
}

int64_t fewer_threads(const Kernel& kernel, const Survey& survey, const Target& target) {
  if (!still_fills(kernel, kernel.threads[0], target)) return kernel.threads[0];
  int64_t threads = threads_for(survey);
  while (threads < kernel.threads[0] && !still_fills(kernel, threads, target)) threads *= 2;
  // A thread without an element fills nothing.
  return std::min(threads, std::max(threads_for(survey),
                                    (survey.largest + kWarpSize - 1) / kWarpSize * kWarpSize));
}

int64_t more_threads(const Kernel& kernel, const Survey& survey, const Target& target) {
  // The blocks that share a loop already fill the GPU, and each warp would add to their hand-over.
  if (kernel.options.splits > 1 || survey.largest_gather > kWarpSize) return 0;
  constexpr int64_t kFewRuns = 3;  // For each thread. More threads would hardly finish sooner.
  const Limits& limits = target.limits;
  const int64_t runs = (survey.largest - 1) / survey.run() + 1;
  int64_t wanted = survey.largest_fragment /
                   std::max<int64_t>(kLargestShare, 2 * kWidestAccessBytes / survey.narrowest);
  const std::optional<Shape> grid = as_ints(kernel.grid);
  if (grid && runs >= kFewRuns * kernel.threads[0]) {
    const int64_t blocks = (std::max<int64_t>(element_count(*grid), 1) - 1) / limits.num_sms + 1;
    wanted = std::max(wanted, std::min(runs, kResidentThreads / blocks));
  }
  // Each warp may hand its part of a reduction over in shared memory.
  const int64_t room = std::min(limits.max_shared_memory_per_block / 16,
                                limits.max_shared_memory_per_block - survey.shared_bytes);
  wanted = std::min({wanted, limits.max_threads_per_block, limits.max_thread_x,
                     std::max<int64_t>(room, 0) / survey.result_bytes * kWarpSize});
  // No thread is to idle through a last run, unless some did already.
  const bool is_even = runs % kernel.threads[0] == 0;
  for (int64_t threads = wanted / kWarpSize * kWarpSize;
       threads >= (is_even ? 2 : 1) * kernel.threads[0]; threads -= kWarpSize)
    if (runs % threads == 0) return threads;
  return is_even ? 0 : static_cast<int64_t>(std::bit_floor<uint64_t>(wanted));
}

}  // namespace

void resize_blocks(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& stmt, Site& site) {
    Kernel kernel = *stmt.as<Kernel>();
    const KernelOptions& options = kernel.options;
    if (options.fixed_launch || options.cooperative || options.cluster > 1 ||
        options.min_blocks_per_sm > 1)
      return stmt;
    const Survey survey(stmt, site);
    // The threads decide the order of a sum, and the grid's size would decide them.
    if (!survey.is_free || survey.largest == 0 || (context.batch_invariant && survey.reduces))
      return stmt;
    const int64_t named = kernel.threads[0], fewer = fewer_threads(kernel, survey, context.target);
    if (fewer < named)
      kernel.threads[0] = fewer;
    else if (!context.keeps_tiles)
      kernel.threads[0] = std::max(named, more_threads(kernel, survey, context.target));
    if (kernel.threads[0] == named) return stmt;
    context.diagnostics.remark(
        stmt.location(),
        fmt::format("each block runs with {} threads, not {}, since {} {} elements",
                    kernel.threads[0], named, fewer < named ? "no tile has over" : "a tile has",
                    survey.largest));
    return stmt.with(kernel);
  });
}

}  // namespace tirc::passes
