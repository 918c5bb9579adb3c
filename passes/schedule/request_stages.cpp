// Pipelines a loop that fetches tiles and multiplies them, though its author asked for no stages:
//
//   for k in serial(n):              ->      for k in pipelined(n, stages=3):
//       copy(A[m, k], a); copy(B[k, n], b); gemm(a, b, c)
#include <algorithm>

#include "passes/analysis/allocations.h"
#include "passes/analysis/fetches.h"
#include "passes/analysis/liveness.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/tile_fills.h"
#include "passes/analysis/variants.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int kStages = 3;

bool fetches(const Stmt& stmt) { return loaded_shared_tile(stmt) != nullptr; }
bool multiplies(const Stmt& stmt) { return stmt.as<Gemm>() != nullptr; }

// Such a loop has nothing else to do while it waits for memory.
bool only_fetches_and_multiplies(const For& loop) {
  const Stmts stmts = statements(loop.body);
  return std::ranges::any_of(stmts, fetches) && std::ranges::any_of(stmts, multiplies) &&
         std::ranges::all_of(stmts, [&](const Stmt& stmt) {
           return fetches(stmt) || multiplies(stmt) || stmt.as<Let>() || stmt.as<Allocate>();
         });
}

// With wgmma, a producer also pays where there is arithmetic between the GEMMs. But small blocks
// hide each other's loads, if a multiprocessor gets several, and the largest need the registers
// that it would take.
bool gains_from_producer(const Stmt& kernel, Site& site, const Target& target) {
  constexpr int64_t kLeastFragmentBytes = int64_t{64} * 1024,
                    kMostFragmentBytes = int64_t{200} * 1024;
  const int64_t bytes = peak_fragment_bytes(kernel);
  return target.has(Feature::Wgmma) && kernel.as<Kernel>()->threads[0] % kWarpgroupSize == 0 &&
         bytes <= kMostFragmentBytes &&
         (bytes >= kLeastFragmentBytes ||
          site.analyzer().can_prove(is_one_wave(*kernel.as<Kernel>(), target)));
}

// So little that a second stage is sure to fit.
bool fetches_little(const Stmts& stmts) {
  constexpr int64_t kMostBytes = int64_t{48} * 1024;
  int64_t bytes = 0;
  for (const Stmt& stmt : stmts)
    if (const Storage tile = loaded_shared_tile(stmt)) bytes += tile_bytes(tile);
  return bytes <= kMostBytes;
}

// Fewer than kStages for a loop that also does arithmetic; 0 for what is not to be pipelined. A
// block without GEMMs that `is_alone` on its multiprocessor has no other to hide its loads.
int stages_to_request(const Stmt& stmt, bool is_alone) {
  const auto* loop = stmt.as<For>();
  if (!loop || loop->stages > 0 || loop->loop_kind != ForKind::Serial ||
      as_int(loop->extent).value_or(kStages + 1) <= kStages)
    return 0;
  if (only_fetches_and_multiplies(*loop)) return kStages;
  const Stmts stmts = statements(loop->body);
  return std::ranges::any_of(stmts, fetches) &&
                 (std::ranges::any_of(stmts, multiplies) || (is_alone && fetches_little(stmts))) &&
                 !contains(loop->body, [](const Stmt& each) { return requested_stages(each) > 0; })
             ? 2
             : 0;
}

}  // namespace

void request_stages(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    if (has_own_roles(kernel)) return kernel;
    const bool has_gemms = contains_a<Gemm>(kernel);
    const bool is_alone =
        !has_gemms && site.analyzer().can_prove(is_one_wave(*kernel.as<Kernel>(), context.target));
    const bool allows_arithmetic = !has_gemms || gains_from_producer(kernel, site, context.target);
    return rewrite(kernel, [&](const Stmt& stmt) {
      const int stages = stages_to_request(stmt, is_alone);
      if (stages == 0) return stmt;
      if (stages < kStages && !allows_arithmetic) {
        remark_on(kernel, stmt.location(),
                  "the loop's loads are not prefetched: it asks for no stages, as "
                  "T.Pipelined(..., num_stages=2) would",
                  context.diagnostics);
        return stmt;
      }
      For staged = *stmt.as<For>();
      staged.stages = stages;
      return stmt.with(staged);
    });
  });
}

}  // namespace tirc::passes
