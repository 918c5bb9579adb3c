#include "passes/schedule/register_split.h"

#include "passes/analysis/accesses.h"
#include "passes/analysis/liveness.h"
#include "passes/schedule/overlap_gemms.h"

namespace tirc::passes {
namespace {

// What ptxas can put to use beyond a consumer's need, to run further ahead.
constexpr int kComfort = 32;
// The need is only an estimate, and a spill costs more than a second block gains.
constexpr int kMargin = 12;

RegisterSplit even_split(int consumers, bool gathers, int blocks, const Target& target) {
  return {0, register_limit(consumers + producer_size(gathers, {}), blocks, target)};
}

// Whether the producer may have tables to search, besides its copies to issue.
bool reads_tables(const Stmt& kernel) {
  return any_access(kernel, [](const Access& access) {
    return access.form == Access::Form::Element && access.reads &&
           access.view.space() == Space::Global && access.view.type.is_integer();
  });
}

RegisterSplit split_one_block(const Stmt& kernel, bool gathers, int registers,
                              const Target& target) {
  const int consumers = static_cast<int>(kernel.as<Kernel>()->threads[0]);
  const int groups = consumers / kWarpgroupSize, wanted = registers + kComfort;
  const RegisterSplit even = even_split(consumers, gathers, 1, target);
  if (groups == 1 || wanted <= even.consumer || !target.has(Feature::RegisterResizing)) return even;
  const auto keeping = [&](int kept) {
    return RegisterSplit{kept, (even.consumer * (groups + 1) - kept) / groups / 8 * 8};
  };
  // Of the splits that give the consumers enough, the one that leaves the producer most.
  constexpr int kFewest = 24, kMost = 88;
  const int most = gathers || reads_tables(kernel) ? kMost : 56 - 8 * groups;
  const int fewest = gathers ? (groups == 2 ? 40 : 32) : kFewest;
  RegisterSplit split = even;
  for (int kept = most; kept >= fewest && split.consumer < wanted; kept -= 8)
    if (kept < even.consumer && keeping(kept).consumer > split.consumer) split = keeping(kept);
  return split;
}

}  // namespace

int producer_size(bool gathers, const RegisterSplit& split) {
  return gathers || split.producer ? kWarpgroupSize : kWarpSize;
}

std::optional<RegisterSplit> split_registers(const Stmt& kernel, bool gathers, int blocks,
                                             int registers, const Target& target) {
  const int consumers = static_cast<int>(kernel.as<Kernel>()->threads[0]);
  if (blocks == 1) return split_one_block(kernel, gathers, registers, target);
  const RegisterSplit even = even_split(consumers, gathers, blocks, target);
  if (registers + kComfort <= even.consumer) return even;
  // One instruction must fit the 128 registers that a thread then starts with.
  constexpr int kWidestGemm = 192;
  const bool is_wide = contains(kernel, [](const Stmt& stmt) {
    return stmt.as<Gemm>() && *as_int(stmt.as<Gemm>()->c.extents.back()) > kWidestGemm;
  });
  const RegisterSplit halves = gathers ? RegisterSplit{56, 200} : RegisterSplit{40, 216};
  const bool may_halve = blocks == 2 && consumers == kWarpgroupSize && !is_wide &&
                         target.has(Feature::RegisterResizing);
  const RegisterSplit split = may_halve ? halves : even;
  return registers + kMargin <= split.consumer ? std::optional(split) : std::nullopt;
}

int most_registers(const Stmt& kernel, bool gathers, int blocks, const Target& target) {
  int registers = static_cast<int>(target.limits.max_registers_per_thread);
  if (blocks == 1) return split_registers(kernel, gathers, 1, registers, target).value().consumer;
  while (registers > 0 && !split_registers(kernel, gathers, blocks, registers, target)) --registers;
  return registers;
}

int64_t fragment_registers(const Stmt& kernel) {
  return peak_fragment_bytes(kernel) / 4 / kernel.as<Kernel>()->threads[0];
}

int64_t spare_registers(const Stmt& kernel, const Target& target) {
  constexpr int kAddressesAndCounters = 24;
  const int all = static_cast<int>(target.limits.max_registers_per_thread);
  return split_one_block(kernel, false, all, target).consumer - kAddressesAndCounters -
         fragment_registers(kernel);
}

bool would_spill(const Stmt& kernel, const Target& target) {
  return spare_registers(kernel, target) < 0;
}

}  // namespace tirc::passes
