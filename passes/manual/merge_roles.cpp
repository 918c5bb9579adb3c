// An author may write both roles in one loop, and leave the ring's depth to T.Pipelined:
//
//   for k in pipelined(n):                            for k in pipelined(n):
//       with thread_set(128, 128):                        copy(A[k], a)
//           wait(empty, (k + 1) % 2)          ->          gemm(a, b, c)
//           tma_copy(A[k], a, full); arrive(full)
//       with thread_set(0, 128):
//           wait(full, k % 2); gemm(a, b, c); arrive(empty)
//
// The mbarriers are run here, with the statements in the order of the source. If no wait then
// blocks, that order is one in which the GPU could have run them, and so gives a right result. Any
// threads may do a tile statement, so long as none of them keeps something to itself.
#include "passes/manual/merge_roles.h"

#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/tile_fills.h"
#include "passes/grid/resize_tiles.h"
#include "passes/grid/tile_axes.h"

namespace tirc::passes {
namespace {

bool uses_mbarriers(const Stmt& stmt) {
  return calls(stmt, [](const OpInfo& row) { return row.traits.mbarrier; });
}

// Runs a kernel's mbarrier operations in the order of the source.
class BarrierRun {
 public:
  // False if a wait would block, or if what happens is not known at compile time.
  bool completes(const Stmt& stmt, int64_t threads) {
    constexpr int kMostSteps = 1 << 16;
    if (++steps_ > kMostSteps) return false;
    if (const auto* let = stmt.as<Let>()) values_[let->var.id()] = substitute(let->value, values_);
    if (!uses_mbarriers(stmt)) return !can_leave(stmt);
    if (stmt.as<Seq>())
      return std::ranges::all_of(statements(stmt),
                                 [&](const Stmt& each) { return completes(each, threads); });
    if (const auto* set = stmt.as<ThreadSet>()) return completes(set->body, set->count);
    if (const auto* branch = stmt.as<If>()) {
      const std::optional<int64_t> holds = value_of(branch->condition);
      return holds && completes(seq({*holds ? branch->then_body : branch->else_body}), threads);
    }
    if (const auto* loop = stmt.as<For>()) {
      const std::optional<int64_t> trips = value_of(loop->extent);
      for (int64_t trip = 0; trip < trips.value_or(0); ++trip) {
        values_[loop->var.id()] = constant(loop->var.type(), trip);
        if (!completes(loop->body, threads)) return false;
      }
      return trips.has_value();
    }
    const Call* operation = stmt.as<Evaluate>() ? stmt.as<Evaluate>()->value.as<Call>() : nullptr;
    return operation && performs(*operation, threads);
  }

 private:
  struct Barrier {
    int64_t expected = 0, arrived = 0, phase = 0;
  };

  std::optional<int64_t> value_of(const Expr& expr) const {
    return as_int(substitute(expr, values_));
  }

  bool performs(const Call& operation, int64_t threads) {
    const Address* place = operation.args.empty() ? nullptr : operation.args[0].as<Address>();
    const std::optional<int64_t> offset =
        place ? value_of(logical_offset(place->view, place->indices, kInt64)) : std::nullopt;
    const std::optional<int64_t> operand =
        operation.args.size() == 2 ? value_of(operation.args[1]) : std::nullopt;
    if (!offset) return false;
    Barrier& barrier = barriers_[{place->view.storage->id, *offset}];
    if (operation.op == Op::MbarrierInit) barrier = {operand.value_or(0)};
    if (operation.op == Op::MbarrierWait)
      return barrier.expected > 0 && operand && (*operand & 1) != barrier.phase;
    if (operation.op == Op::MbarrierArrive) {
      barrier.arrived += threads;
      if (barrier.arrived == barrier.expected) barrier = {barrier.expected, 0, barrier.phase ^ 1};
    }
    return (operation.op == Op::MbarrierInit || operation.op == Op::MbarrierArrive) &&
           barrier.arrived < barrier.expected;
  }

  Substitution values_;
  std::map<std::pair<uint64_t, int64_t>, Barrier> barriers_;  // By storage and offset.
  int steps_ = 0;
};

class RoleMerger {
 public:
  explicit RoleMerger(const Function& function) : function_(function) {}

  // Null where it is not possible.
  Stmt run(const Stmt& stmt) {
    Kernel kernel = *stmt.as<Kernel>();
    const ThreadRange block = {0, static_cast<int>(kernel.threads[0])};
    kernel.body = merge(kernel.body, block, false);
    std::set<ThreadRange> computing;
    for (const auto& [id, threads] : holders_) computing.insert(threads);
    int64_t threads = 0;
    for (const ThreadRange& each : computing) threads += each.end - each.first;
    if (threads > 0) kernel.threads = {std::min<int64_t>(threads, block.end)};
    const Stmt merged = stmt.with(kernel);
    return is_possible_ && regrouping_obstacle(merged, function_).empty() ? without_layouts(merged)
                                                                          : Stmt();
  }

 private:
  Stmt merge(const Stmt& stmt, ThreadRange threads, bool is_role) {
    for (const Op op :
         {Op::MbarrierInit, Op::MbarrierArrive, Op::MbarrierWait, Op::FenceMbarrierInit,
          Op::FenceProxyAsync, Op::RaiseRegisters, Op::LowerRegisters})
      if (as_call(stmt, op)) return seq({});
    if (const auto* set = stmt.as<ThreadSet>())
      return merge(set->body, {set->first, set->first + set->count}, true);
    if (is_collective(stmt)) {
      if (is_role || !cleared_fragment(stmt)) note_registers(stmt, threads);
      return stmt.as<Copy>() ? with_plain_copy(stmt) : stmt;
    }
    // Each thread of a role has its own locals, and does its own stores.
    for_each_own_access(stmt, [&](const Access& access) {
      is_possible_ &= access.view.space() != Space::Fragment && !(is_role && access.writes);
    });
    return map_bodies(stmt, [&](const Stmt& body) { return merge(body, threads, is_role); });
  }

  // Two roles that use one fragment have one each.
  void note_registers(const Stmt& stmt, ThreadRange threads) {
    for_each_access(stmt, [&](const Access& access) {
      if (access.view.space() == Space::Fragment)
        is_possible_ &= holders_.emplace(access.view.storage->id, threads).first->second == threads;
    });
  }

  // Outside its tensor, TMA reads zeros whatever the function's options.
  Stmt with_plain_copy(const Stmt& stmt) {
    Copy copy = *stmt.as<Copy>();
    if (copy.op != Op::TileTmaCopy) return stmt;
    is_possible_ &= !copy.multicast && !copy.paired && function_.options.guard_bounds &&
                    has_zero_bits(safe_value(copy.source.view, function_));
    const Stmt plain = stmt.with(Copy{copy.source, copy.destination});
    is_possible_ &= loaded_shared_tile(plain) != nullptr;
    return plain;
  }

  const Function& function_;
  std::map<uint64_t, ThreadRange> holders_;  // Of each fragment, by id.
  bool is_possible_ = true;
};

}  // namespace

Stmt merge_roles(const Stmt& kernel, const Function& function) {
  const Kernel& fields = *kernel.as<Kernel>();
  if (!uses_mbarriers(kernel)) return {};
  const Stmt merged = RoleMerger(function).run(kernel);
  return merged && BarrierRun().completes(fields.body, fields.threads[0]) ? merged : Stmt();
}

}  // namespace tirc::passes
