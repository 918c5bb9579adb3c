// The rates are those of NVIDIA's table of instruction throughput for compute capability 9.0. A
// warpgroup has one warp on each quarter of the multiprocessor, which issues once in a cycle.
#include "passes/schedule/step_cost.h"

#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/matrix_operand.h"

namespace tirc::passes {
namespace {

constexpr double kSpecialFunctionCycles = 8;  // Four lanes in a cycle.
constexpr double kSharedBytesPerCycle = 128;
constexpr double kSharedLatency = 30, kShuffleLatency = 30, kGlobalLatency = 260;
constexpr double kBarrierLatency = 40;
// A warp stalls at a wgmma while this many of its own are waiting, as the profiler's samples show.
constexpr double kQueuedInstructions = 4;
constexpr double kMostLoadedAhead = 32;  // In registers.
constexpr int64_t kTypicalTrips = 8;

const Layout& layout_of(const Region& region, const Allocations& allocations) {
  return allocations.at(region.view.storage->id).layout.value();
}

// An instruction of 64 rows takes a cycle for every two columns, unless its operands take longer to
// come from shared memory.
StepCost wgmma_cost(const Gemm& gemm, const Allocations& allocations) {
  const Layout& accumulator = layout_of(gemm.c, allocations);
  const WarpGrid grid = find_warp_grid(accumulator).value();
  const int64_t columns = wgmma_columns(gemm, grid, accumulator.threads() + kWarpgroupSize);
  const int64_t instructions = accumulator.slots() * 2 / columns * operand_a(gemm).depth() *
                               gemm.a.view.type.bytes() / kStepBytes;
  const int64_t shared_rows = columns * operand_b(gemm).step_bytes / kStepBytes +
                              (gemm.a.view.space() == Space::Shared ? 64 : 0);
  const double each =
      std::max(static_cast<double>(columns) / 2,
               static_cast<double>(shared_rows * kStepBytes) / kSharedBytesPerCycle);
  return {.busy = {static_cast<double>(instructions) * each}, .queued = kQueuedInstructions * each};
}

class CostCounter {
 public:
  explicit CostCounter(const Allocations& allocations) : allocations_(allocations) {}

  StepCost cost;

  void add(const Stmt& stmt, double times) {
    if (const auto* reduce = stmt.as<Reduce>()) return add_reduce(*reduce, times);
    if (const auto* copy = stmt.as<Copy>()) {
      const int64_t elements = element_count(as_ints(copy->source.extents).value_or(Shape()));
      return add_access(copy->source.view.space(), copy->source.view.type.bytes(),
                        times * static_cast<double>(elements) / kWarpgroupSize, true);
    }
    if (const auto* store = stmt.as<Store>()) {
      add(store->value, times);
      return add_access(store->view.space(), store->value.type().bytes(), times * slots(), false);
    }
    for_each_expr(stmt, [&](const Expr& expr) { add(expr, times); });
    if (const auto* loop = stmt.as<For>())
      times *= static_cast<double>(as_int(loop->extent).value_or(kTypicalTrips));
    // Its first arm stands for a branch, as that is where skip-masks puts the common case.
    if (const auto* branch = stmt.as<If>()) return add(branch->then_body, times);
    if (stmt.as<Parallel>()) loop_ = stmt.as<Parallel>();
    for_each_body(stmt, [&](const Stmt& body) { add(body, times); });
    if (stmt.as<Parallel>()) loop_ = nullptr;
  }

 private:
  // How many different values a thread computes of `expr`, or of a statement if that is null.
  double slots(const Expr& expr = {}) const {
    if (!loop_ || !loop_->layout) return 1;
    int64_t count = 1;
    for (const Digit& digit : loop_->layout->slot)
      if (!expr || digit.dim == Digit::kReplica || uses(expr, loop_->vars[digit.dim]))
        count *= digit.extent;
    return static_cast<double>(count);
  }

  void add_access(Space space, int bytes, double count, bool loads) {
    if (space != Space::Shared && space != Space::Global) return;
    cost.busy[kLoadStore] += count * bytes * kWarpgroupSize / kSharedBytesPerCycle;
    // A vector in shared memory is near enough to be loaded a little at a time.
    if (loads && loop_ && touches(loop_->body, Space::Fragment) &&
        (space == Space::Global || (loop_->vars.size() > 1 && count >= slots())))
      cost.registers = std::min(cost.registers + count, kMostLoadedAhead);
    if (loads)
      cost.latency =
          std::max(cost.latency, space == Space::Global ? kGlobalLatency : kSharedLatency);
  }

  // Indices are left out, since they are mostly constants once the loop is unrolled.
  void add(const Expr& expr, double times) {
    if (const auto* loaded = expr.as<Load>())
      add_access(loaded->view.space(), expr.type().bytes(), times * slots(expr), true);
    const auto* called = expr.as<Call>();
    if (!called) return;
    for (const Expr& argument : called->args) add(argument, times);
    const Op op = called->op;
    if (op == Op::MakeVector || op == Op::Reinterpret || op == Op::ExtractLane) return;
    const double count = times * slots(expr);
    if (op == Op::StoreMatrix || info(op).traits.atomic)
      add_access(Space::Shared, called->args[1 % called->args.size()].type().bytes(), count, false);
    if (op == Op::FenceProxyAsync) cost.latency += times * kSharedLatency;
    const bool is_special = (op >= Op::Exp && op <= Op::Erf) ||
                            (op >= Op::FastExp && op <= Op::FastRcp) ||
                            (op == Op::Div && expr.type().is_float());
    if (is_special) cost.busy[kSpecialFunctions] += count * kSpecialFunctionCycles;
    // An addition and a multiplication fuse.
    const auto is_product = [](const Expr& each) { return as_call(each, Op::Mul) != nullptr; };
    if ((op != Op::Add && op != Op::Sub) || std::ranges::none_of(called->args, is_product))
      cost.busy[kArithmetic] += count;
  }

  void add_reduce(const Reduce& reduce, double times) {
    cost.busy[kArithmetic] +=
        times * static_cast<double>(layout_of(reduce.source, allocations_).slots());
    cost.latency += times * 2 * kShuffleLatency;
    if (crosses_warps(reduce, allocations_))
      cost.latency += times * (kBarrierLatency + 2 * kSharedLatency);
  }

  const Allocations& allocations_;
  const Parallel* loop_ = nullptr;
};

}  // namespace

StepCost cost_of(const Stmt& stmt, const Allocations& allocations) {
  if (const auto* gemm = stmt.as<Gemm>()) return wgmma_cost(*gemm, allocations);
  CostCounter counter(allocations);
  counter.add(stmt, 1);
  return counter.cost;
}

bool crosses_warps(const Reduce& reduce, const Allocations& allocations) {
  int64_t threads = 1;
  for (const Digit& digit : layout_of(reduce.source, allocations).thread) {
    threads *= digit.extent;
    if (digit.dim == reduce.dim && threads > kWarpSize) return true;
  }
  return false;
}

std::string_view unit_name(Unit unit) {
  constexpr std::array<std::string_view, kUnits> kNames = {
      "tensor cores", "arithmetic units", "special-function units", "load and store units"};
  return kNames[unit];
}

}  // namespace tirc::passes
