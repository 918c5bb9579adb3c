// Unrolls a loop fully where it asks for that, indexes registers, or is short. Of the innermost
// loops that are left, those that load run several iterations at a time, so that merge-accesses and
// hoist-loads can work across them:
//
//   for k in range(n):                for turn in range(n // 4):
//       total += X[k]         ->          total += X[turn * 4]; ...; total += X[turn * 4 + 3]
//                                     for k in range(n % 4): total += X[n // 4 * 4 + k]
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/passes.h"
#include "passes/tiles/straight_line.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// In expression nodes after unrolling. A larger loop stays a loop, and any registers that it
// indexes go to local memory.
constexpr int64_t kLargestNeeded = 1 << 21;  // It asks to be unrolled and indexes registers.
constexpr int64_t kLargestRequested = 1 << 18;
constexpr int64_t kLargestVoluntary = 1 << 15;
// Over a whole function, for the loops that can do without.
constexpr int64_t kMostOptionalGrowth = 1 << 19;
// No larger array could stay in registers.
constexpr int64_t kLargestRegisterArray = 1 << 14;

// In instructions, as `instruction_count` guesses them: a short loop, one turn of a longer one, and
// what both may add to a function.
constexpr int64_t kLongestShortLoop = 512, kLongestTurn = 384, kMostGrowthForSpeed = 8192;

// A grid is sparse if it has no more threads than this for each multiprocessor. Only each thread's
// own loads then hide the latency of memory, so its turns are longer.
constexpr int64_t kFewThreads = 256, kLongestSparseTurn = 1536, kDeepestTurn = 64;

// Each round settles the extents of one more level of a nest such as a butterfly.
constexpr int kMostRounds = 4;

// Directly, through bindings, or through the extent of an inner loop.
bool indexes_registers(const For& loop) {
  IdSet varying = {loop.var.id()};
  const auto varies = [&](const Expr& expr) { return uses_any(expr, varying); };
  visit(loop.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>(); let && is_pure(let->value) && varies(let->value))
      varying.insert(let->var.id());
    if (const auto* inner = stmt.as<For>();
        inner && is_pure(inner->extent) && varies(inner->extent))
      varying.insert(inner->var.id());
  });
  return any_access(loop.body, [&](const Access& access) {
    return access.view.space() == Space::Local && varies(access.indices[0]) &&
           as_int(access.view.shape[0]) <= kLargestRegisterArray;
  });
}

// The scheduler has shaped the loops of asynchronous work and of tensor cores already.
bool is_plain_innermost(const For& loop) {
  return !can_leave(loop.body) && !has_sequential_loop(loop.body) &&
         !calls(loop.body, [](const OpInfo& row) {
           const OpTraits& traits = row.traits;
           return (traits.asynchronous && row.op != Op::CpAsync) || row.op == Op::CpAsyncCommit ||
                  traits.mbarrier || (traits.observable && row.op != Op::CallExtern) ||
                  row.op == Op::Mma || row.op == Op::SparseMma;
         });
}

Stmt copies_of(const For& loop, const Expr& first, int64_t count) {
  Stmts copies;
  for (int64_t index = 0; index < count; ++index)
    copies.push_back(refresh_definitions(substitute(loop.body, {{loop.var.id(), first + index}})));
  return seq(copies);
}

Stmt unroll_in_turns(const Stmt& stmt, int64_t factor) {
  const For& loop = *stmt.as<For>();
  const Type type = loop.var.type();
  const Var named("extent", type), turn("turn", type), rest("rest", type);
  const bool is_named = !as_int(loop.extent);
  const Expr count = is_named ? named : loop.extent, turns = count / factor;
  return seq({is_named ? stmt.with(Let{named, maximum(loop.extent, 0)}) : Stmt(),
              stmt.with(For{turn, turns, copies_of(loop, turn * factor, factor)}),
              is_named
                  ? stmt.with(For{rest, count % factor, copies_of(loop, turns * factor + rest, 1)})
                  : copies_of(loop, turns * factor, as_int(count).value() % factor)});
}

// All its loads from tensors fit in registers at once, so unrolled it waits for memory only once.
bool loads_a_little(const For& loop) {
  constexpr int64_t kMostBytes = 128;
  int64_t bytes = 0;
  for_each_access(loop.body, [&](const Access& access) {
    if (access.reads && access.view.space() == Space::Global)
      bytes += access.view.type.bytes() * access.lanes;
  });
  return bytes > 0 && as_int(loop.extent).value_or(INT32_MAX) <= kMostBytes / bytes;
}

Stmt unroll_for_speed(const Stmt& stmt, bool is_sparse, int64_t& budget) {
  const auto* loop = stmt.as<For>();
  if (!loop || !is_plain_innermost(*loop) ||
      (loop->var.type() != kInt32 && loop->var.type() != kInt64))
    return stmt;
  const int64_t cost = instruction_count(loop->body);
  const std::optional<int64_t> count = as_int(loop->extent);
  const int64_t longest_whole = (loads_a_little(*loop) ? 2 : 1) * kLongestShortLoop;
  if (count && *count <= std::min(longest_whole, budget) / cost) {
    budget -= std::max<int64_t>(*count, 0) * cost;
    return copies_of(*loop, constant(loop->var.type(), 0), *count);
  }
  const bool loads = any_access(loop->body, [](const Access& access) {
    return access.reads && access.view.space() != Space::Local;
  });
  int64_t factor = count ? 8 : 4;
  while (is_sparse && factor < kDeepestTurn && count >= 4 * factor) factor *= 2;
  const int64_t longest = std::min(is_sparse ? kLongestSparseTurn : kLongestTurn, budget);
  while (factor * cost > longest && factor > 1) factor /= 2;
  if (!loads || factor == 1 || has_ordered_effect(loop->body)) return stmt;
  budget -= factor * cost;
  return unroll_in_turns(stmt, factor);
}

// The code generator has ptxas leave the turns alone.
Stmt unroll_a_little(const Stmt& stmt) {
  constexpr int64_t kFactor = 4;
  const auto* loop = stmt.as<For>();
  return loop && loop->var.type() == kInt32 && as_int(loop->extent).value_or(0) >= 2 * kFactor &&
                 is_plain_innermost(*loop) && !has_ordered_effect(loop->body) &&
                 kFactor * instruction_count(loop->body) <= kLongestTurn
             ? unroll_in_turns(stmt, kFactor)
             : stmt;
}

// A producer that has given up its registers has few for loads in flight.
Stmt unroll_where_registers_allow(const Stmt& stmt, bool is_sparse, int64_t& budget) {
  constexpr int64_t kFewestRegisters = 64;
  const auto gives_them_up = [](const Stmt& each) {
    const Call* request = as_call(each, Op::LowerRegisters);
    return request && *as_int(request->args[0]) < kFewestRegisters;
  };
  if (stmt.as<Seq>() && std::ranges::any_of(stmt.as<Seq>()->stmts, gives_them_up))
    return rewrite(stmt, [](const Stmt& each) { return unroll_a_little(each); });
  return unroll_for_speed(map_bodies(stmt,
                                     [&](const Stmt& body) {
                                       return unroll_where_registers_allow(body, is_sparse, budget);
                                     }),
                          is_sparse, budget);
}

bool has_open_extent(const Stmt& stmt) { return stmt.as<For>() && !as_int(stmt.as<For>()->extent); }

// Sets `again` where the copies hold loops whose extents may now be constants.
Stmt unroll_loop(const Stmt& stmt, int64_t& budget, bool& again) {
  if (!stmt.as<For>()) return stmt;
  const For& loop = *stmt.as<For>();
  const bool requested = loop.loop_kind != ForKind::Serial;
  const std::optional<int64_t> count = as_int(loop.extent);
  const bool registers = count && indexes_registers(loop);
  if (count && (requested || registers) && !can_leave(loop.body)) {
    int64_t size = 1;
    visit_exprs(loop.body, [&](const Expr&) { ++size; });
    const bool needed = requested && registers;
    const int64_t wanted =
        std::min(requested ? kLargestRequested : kLargestVoluntary, budget + size);
    if (*count <= (needed ? kLargestNeeded : wanted) / size) {
      if (!needed) budget -= std::max<int64_t>(*count - 1, 0) * size;
      again = again || contains(loop.body, [](const Stmt& each) { return has_open_extent(each); });
      return copies_of(loop, constant(loop.var.type(), 0), *count);
    }
  }
  return stmt;
}

Stmt as_serial(const Stmt& stmt) {
  if (!stmt.as<For>()) return stmt;
  For loop = *stmt.as<For>();
  loop.loop_kind = ForKind::Serial;
  loop.stages = 0;
  return stmt.with(loop);
}

}  // namespace

void unroll(Module& module, const PassContext& context) {
  int64_t budget = kMostOptionalGrowth;
  Stmt& body = module.host.body;
  bool again = true;
  for (int round = 0; again && round < kMostRounds; ++round) {
    if (round > 0) simplify(module.host);
    again = false;
    body = rewrite(body, [&](const Stmt& stmt) { return unroll_loop(stmt, budget, again); });
  }
  body = rewrite(body, [](const Stmt& stmt) { return as_serial(stmt); });
  if (!context.optimize) return;
  budget = kMostGrowthForSpeed;
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site&) {
    const Kernel& fields = *kernel.as<Kernel>();
    const std::optional<Shape> grid = as_ints(fields.grid);
    const bool is_sparse = grid && element_count(*grid) * fields.threads[0] <=
                                       kFewThreads * context.target.limits.num_sms;
    return unroll_where_registers_allow(kernel, is_sparse, budget);
  });
}

}  // namespace tirc::passes
