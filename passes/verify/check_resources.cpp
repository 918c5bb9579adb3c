// Holds a kernel to the target's limits: its launch before lowering, and its memory once planned.
#include <algorithm>

#include "ir/arith/evaluator.h"
#include "passes/analysis/accesses.h"
#include "passes/analysis/shared_plan.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Refuses `what` if `amount` is over the limit that `key` names.
void check_limit(const PassContext& context, const Location& location, const std::string& what,
                 int64_t amount, std::string_view key, int64_t limit,
                 std::vector<Note> notes = {}) {
  if (amount <= limit) return;
  context.diagnostics.report(
      {Severity::Error, location,
       fmt::format("{}, and {} is {} on {}", what, key, limit, context.target.name),
       std::move(notes)});
}

// Of the storages whose size is known; the stub checks the others.
void check_memory(const Stmt& kernel, const PassContext& context,
                  FunctionRef<Expr(const Allocate&)> offset_of) {
  int64_t shared = 0, local = 0;
  std::vector<Note> shared_notes, local_notes;
  visit(kernel, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    const auto bytes = allocate ? as_int(allocated_bytes(*allocate)) : std::nullopt;
    if (!bytes) return;
    const Note note{stmt.location(),
                    fmt::format("'{}' takes {} bytes", allocate->storage->name, *bytes)};
    if (allocate->storage->space == Space::Local) {
      local += *bytes;
      local_notes.push_back(note);
    } else if (allocate->storage->space == Space::Shared) {
      shared = std::max(shared, as_int(offset_of(*allocate)).value_or(0) + *bytes);
      shared_notes.push_back(note);
    }
  });
  const Limits& limits = context.target.limits;
  check_limit(context, kernel.location(),
              fmt::format("the kernel needs {} bytes of shared memory", shared), shared,
              "max_shared_memory_per_block", limits.max_shared_memory_per_block, shared_notes);
  check_limit(context, kernel.location(),
              fmt::format("each thread needs {} bytes of local memory", local), local,
              "max_local_memory_per_block", limits.max_local_memory_per_block, local_notes);
}

void check_extents(const Stmt& stmt, const PassContext& context) {
  const Kernel& kernel = *stmt.as<Kernel>();
  const Limits& limits = context.target.limits;
  const Location& at = stmt.location();
  const int64_t threads = element_count(kernel.threads);
  if (threads < 1)
    context.diagnostics.error(at, fmt::format("a block of {} threads cannot be launched", threads));
  check_limit(context, at, fmt::format("a block has {} threads", threads), threads,
              "max_threads_per_block", limits.max_threads_per_block);
  const Shape most_threads = {limits.max_thread_x, limits.max_thread_y, limits.max_thread_z};
  for (size_t axis = 0; axis < kernel.threads.size(); ++axis)
    if (kernel.threads.size() > 1 || threads <= limits.max_threads_per_block)
      check_limit(context, at,
                  fmt::format("a block has {} threads along {}", kernel.threads[axis], "xyz"[axis]),
                  kernel.threads[axis], fmt::format("max_thread_{}", "xyz"[axis]),
                  most_threads[axis]);
  const Shape most_blocks = {limits.max_grid_x, limits.max_grid_y, limits.max_grid_z};
  for (size_t axis = 0; axis < kernel.grid.size(); ++axis) {
    const int64_t blocks = as_int(kernel.grid[axis]).value_or(0);
    check_limit(context, at, fmt::format("the grid has {} blocks along {}", blocks, "xyz"[axis]),
                blocks, fmt::format("max_grid_{}", "xyz"[axis]), most_blocks[axis]);
  }
  check_limit(context, at, fmt::format("a cluster has {} blocks", kernel.options.cluster),
              kernel.options.cluster, "max_blocks_per_cluster", limits.max_blocks_per_cluster);
}

// The counts that a warpgroup certainly asks for, in order.
void add_requests(const Stmt& stmt, const Var& thread, int64_t first, Shape& counts) {
  for (const Op op : {Op::RaiseRegisters, Op::LowerRegisters})
    if (const Call* request = as_call(stmt, op)) counts.push_back(as_int(request->args[0]).value());
  const auto* set = stmt.as<ThreadSet>();
  if (set && (first < set->first || first >= set->first + set->count)) return;
  if (const auto* branch = stmt.as<If>()) {
    const auto test = Evaluator::prepare(branch->condition, {thread});
    const Stmt taken = !test                  ? Stmt()
                       : (*test)({&first, 1}) ? branch->then_body
                                              : branch->else_body;
    if (taken) add_requests(taken, thread, first, counts);
    return;
  }
  for_each_body(stmt, [&](const Stmt& body) { add_requests(body, thread, first, counts); });
}

// A warpgroup that asks for more than the others can give up waits for ever.
void check_register_pool(const Stmt& stmt, const PassContext& context) {
  constexpr int64_t kFewest = 24, kStep = 8;
  const Kernel& kernel = *stmt.as<Kernel>();
  const int64_t threads = kernel.threads[0];
  if (kernel.threads.size() > 1 || threads < kWarpgroupSize || !calls(stmt, Op::RaiseRegisters))
    return;
  int64_t asked = 0;
  for (int64_t first = 0; first + kWarpgroupSize <= threads; first += kWarpgroupSize) {
    Shape counts;
    add_requests(kernel.body, kernel.thread_vars[0], first, counts);
    asked += (counts.size() == 1 ? counts[0] : kFewest) * kWarpgroupSize;
  }
  const int64_t limit = context.target.limits.max_registers_per_block;
  const int64_t pool =
      limit / std::max(kernel.options.min_blocks_per_sm, 1) / threads / kStep * kStep * threads;
  if (asked > pool)
    context.diagnostics.error(
        stmt.location(),
        fmt::format("the warpgroups ask for {} registers, but a block of {} threads starts with at "
                    "most {}, since max_registers_per_block is {} on {}",
                    asked, threads, pool, limit, context.target.name));
}

int64_t widest_element(const Stmt& body) {
  int bytes = 0;
  for_each_access(body,
                  [&](const Access& access) { bytes = std::max(bytes, access.view.type.bytes()); });
  visit_exprs(body, [&](const Expr& expr) {
    // Not the casts of indices.
    if (as_call(expr, Op::Cast) && !is_pure(expr)) bytes = std::max(bytes, expr.type().bytes());
  });
  return bytes;
}

void check_statement(const Stmt& stmt, const PassContext& context) {
  const Limits& limits = context.target.limits;
  if (const Call* request = as_call(stmt, Op::RaiseRegisters)) {
    // Requests come in steps of 8, so 256 stands for all that a thread can use.
    constexpr int64_t kMostUsable = 255;
    const int64_t count = as_int(request->args[0]).value();
    check_limit(context, stmt.location(), fmt::format("each thread asks for {} registers", count),
                std::min(count, kMostUsable), "max_registers_per_thread",
                limits.max_registers_per_thread);
  }
  const auto* loop = stmt.as<For>();
  const int64_t extent = loop ? as_int(loop->extent).value_or(0) : 0;
  if (loop && loop->loop_kind == ForKind::VirtualThread)
    check_limit(context, stmt.location(), fmt::format("there are {} virtual threads", extent),
                extent, "max_vthread", limits.max_vthread);
  if (loop && loop->loop_kind == ForKind::Vectorized && limits.max_vector_bytes != Limits::kNone) {
    const int64_t bytes = extent * widest_element(loop->body);
    check_limit(context, stmt.location(), fmt::format("a vector has {} bytes", bytes), bytes,
                "max_vector_bytes", limits.max_vector_bytes);
  }
}

}  // namespace

void check_launch(Module& module, const PassContext& context) {
  Stmts kernels;
  visit(module.host.body, [&](const Stmt& stmt) {
    check_statement(stmt, context);
    if (!stmt.as<Kernel>()) return;
    check_extents(stmt, context);
    check_register_pool(stmt, context);
    kernels.push_back(stmt);
  });
  const auto count = static_cast<int64_t>(kernels.size());
  check_limit(context, module.host.location, fmt::format("the function has {} kernels", count),
              count, "max_kernels", context.target.limits.max_kernels);
  if (!context.diagnostics.has_errors()) return;
  // No later pass will run, so say now what memory is already too much.
  for (const Stmt& kernel : kernels) {
    const SharedPlan plan = plan_shared(kernel, true);
    check_memory(kernel, context,
                 [&](const Allocate& allocate) { return plan.offsets.at(allocate.storage->id); });
  }
}

void check_shared_memory(Module& module, const PassContext& context) {
  visit(module.host.body, [&](const Stmt& stmt) {
    if (stmt.as<Kernel>())
      check_memory(stmt, context, [](const Allocate& allocate) { return allocate.byte_offset; });
  });
}

}  // namespace tirc::passes
