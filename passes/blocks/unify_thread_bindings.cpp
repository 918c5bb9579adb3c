// Makes each outermost bound loop a kernel, and all its loops over one axis one variable.
//
//   for b in range(4, kind="block_x"):            with kernel(grid=[4], threads=[32]):
//       N[b] += 1                                     if tx == 0:
//       for t in range(32, kind="thread_x"):  ->          N[bx] += 1
//           S[t] = A[b, t]                            S[tx] = A[bx, tx]
//       for u in range(32, kind="thread_x"):          B[bx, tx] = S[31 - tx]
//           B[b, u] = S[31 - u]
//
// Every thread now reaches the statements that stood outside its loop, hence the guard.
#include <algorithm>
#include <array>
#include <utility>

#include "ir/printer.h"
#include "passes/blocks/common.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int kAxes = 3;
constexpr std::array kAxisNames = {"blockIdx.x",  "blockIdx.y",  "blockIdx.z",
                                   "threadIdx.x", "threadIdx.y", "threadIdx.z"};
constexpr std::array kVarNames = {"bx", "by", "bz", "tx", "ty", "tz"};

// An index into the tables above, or negative.
int axis_of(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  return loop ? static_cast<int>(loop->loop_kind) - static_cast<int>(ForKind::BlockX) : -1;
}

// A kernel cannot allocate global memory, so its temporaries go where their users can reach them.
Stmt localize_temporaries(Stmt body, bool in_thread) {
  for (const Stmt& stmt : statements(body)) {
    const auto* allocate = stmt.as<Allocate>();
    if (!allocate || allocate->storage->space != Space::Global) continue;
    if (in_thread && binds_threads(body))
      throw CompileError(stmt.location(),
                         fmt::format("'{}' stands between two loops over threads, so it needs a "
                                     "scope, \"shared\" or \"local\"",
                                     allocate->storage->name));
    body =
        move_to_space(body, allocate->storage, binds_threads(body) ? Space::Shared : Space::Local);
  }
  return map_bodies(body, [&](const Stmt& inner) {
    return inner.as<Allocate>() ? inner
                                : localize_temporaries(inner, in_thread || axis_of(body) >= kAxes);
  });
}

// Runs `body` only where `runs` holds, but takes every thread to its barriers. So all of them
// compute the names that use nothing in `varying`, which may be what leads them there.
Stmt in_some_threads(const Stmt& body, const Expr& runs, IdSet varying) {
  const auto meets = [](const Stmt& stmt) {
    return calls(stmt, Op::SyncThreads) || contains_a<AllReduce>(stmt);
  };
  if (!meets(body)) return when(runs, body);
  Stmts stmts = statements(body);
  for (Stmt& stmt : stmts) {
    if (stmt.as<AllReduce>())
      throw CompileError(stmt.location(),
                         "T.tvm_thread_allreduce needs constant extents of threads");
    const auto* let = stmt.as<Let>();
    if (let &&
        (uses_any(let->value, varying) || has_effect(let->value) || touches(stmt, Space::Local))) {
      varying.insert(let->var.id());
      stmt = stmt.with(Let{let->var, if_then_else(runs, let->value, constant(let->var.type(), 0))});
    } else if (meets(stmt)) {
      bool is_same = true;
      for_each_expr(stmt, [&](const Expr& expr) { is_same &= !uses_any(expr, varying); });
      for_each_own_access(
          stmt, [&](const Access& access) { is_same &= access.view.space() != Space::Local; });
      if (!is_same)
        throw CompileError(stmt.location(),
                           "where an extent of threads is not constant, the way to a barrier "
                           "cannot depend on a thread's own values");
      stmt = map_bodies(stmt,
                        [&](const Stmt& inner) { return in_some_threads(inner, runs, varying); });
    } else if (!let && !stmt.as<Allocate>()) {
      stmt = when(runs, stmt);
    }
  }
  return seq(stmts);
}

class Unifier {
 public:
  Unifier(const Stmt& nest, Site& site, const PassContext& context)
      : nest_(nest),
        analyzer_(site.analyzer()),
        cuda_source_(site.function().options.cuda_source),
        context_(context) {}

  Stmt run() {
    const IdSet inside = defined_vars(nest_);
    visit(nest_, [&](const Stmt& stmt) {
      if (axis_of(stmt) >= 0) record(stmt, inside);
    });
    // Tensor cores imply the lanes of a warp.
    if (!axes_[kAxes].first_loop && calls(nest_, Op::Mma)) axes_[kAxes].extent = int32(kWarpSize);
    Kernel kernel;
    for (int axis = 0; axis < 2 * kAxes; ++axis) {
      if (!is_needed(axis)) continue;
      axes_[axis].var = Var(kVarNames[axis], kInt32);
      (axis < kAxes ? kernel.block_vars : kernel.thread_vars).push_back(axes_[axis].var);
      if (axis < kAxes)
        kernel.grid.push_back(axes_[axis].extent);
      else
        kernel.threads.push_back(largest_value(axes_[axis].extent));
    }
    const Stmt check = limit_threads(kernel.threads);
    const Stmt nest = localize_temporaries(nest_, false);
    kernel.body = unbind(nest, 0);
    if (accumulates_unbound_) {
      read_unbound_.clear();
      kernel.body = unbind(nest, 0);
    }
    kernel.options.cooperative = calls(nest, Op::SyncGrid);
    if (calls(nest, Op::CallExtern)) keep_launch_for_cuda_source(kernel);
    return seq({check, nest_.with(kernel)});
  }

 private:
  struct Axis {
    Expr extent = int32(1);
    Stmt first_loop;
    Var var;
  };

  void record(const Stmt& stmt, const IdSet& inside) {
    const char* name = kAxisNames[axis_of(stmt)];
    const Expr extent = analyzer_.simplify(stmt.as<For>()->extent);
    if (!is_pure(extent) || uses_any(extent, inside))
      throw CompileError(stmt.location(),
                         fmt::format("the extent '{}' of {} must be known before the kernel starts",
                                     to_string(extent), name));
    Axis& axis = axes_[axis_of(stmt)];
    if (!axis.first_loop)
      axis = {as_int(extent) ? index_constant(as_int(extent).value()) : extent, stmt};
    else if (!analyzer_.can_prove(eq(extent, axis.extent)))
      context_.diagnostics.report(
          {Severity::Error,
           stmt.location(),
           fmt::format(
               "{} is bound with the extent {} here, and with {} earlier in the same kernel", name,
               to_string(extent), to_string(axis.extent)),
           {{axis.first_loop.location(), "it is first bound here"}}});
  }

  // The block is launched with one dimension, which imported CUDA C could notice.
  void keep_launch_for_cuda_source(Kernel& kernel) const {
    const auto names = [&](const char* word) {
      return cuda_source_.find(word) != std::string::npos;
    };
    if (element_count(kernel.threads) != kernel.threads[0] &&
        std::ranges::any_of(std::array{"threadIdx", "blockDim", "%tid", "%ntid"}, names))
      throw CompileError(nest_.location(),
                         "the CUDA source reads threadIdx or blockDim, so only threadIdx.x can be "
                         "bound; or pass the thread's index as an argument");
    kernel.options.fixed_launch = true;
  }

  // The x axes, and every axis up to the last that is bound.
  bool is_needed(int axis) const {
    bool needed = axis % kAxes == 0;
    for (int later = axis; later / kAxes == axis / kAxes; ++later)
      needed = needed || axes_[later].first_loop;
    return needed;
  }

  int64_t largest_value(const Expr& extent) {
    const Call* narrowing = as_call(extent, Op::Cast);
    const bool is_size = narrowing && narrowing->args[0].type().is_signed();
    return analyzer_.bounds(is_size ? narrowing->args[0] : extent).max;
  }

  // Where an extent varies, the block is launched for its largest value. One that may be too large
  // gets all the threads that the others leave, and the stub checks that those are enough.
  Stmt limit_threads(Shape& threads) const {
    const Limits& limits = context_.target.limits;
    const Shape most = {limits.max_thread_x, limits.max_thread_y, limits.max_thread_z};
    int open = -1;
    int64_t room = limits.max_threads_per_block;
    for (int axis = 0; axis < threads.size(); ++axis) {
      if (as_int(axes_[kAxes + axis].extent))
        room /= std::max<int64_t>(threads[axis], 1);
      else if (std::exchange(open, axis) >= 0 && !fits(threads))
        throw CompileError(axes_[kAxes + axis].first_loop.location(),
                           "only one axis of threads may have an extent with no small bound");
    }
    if (open < 0 || (fits(threads) && threads[open] <= most[open])) return {};
    threads[open] = std::clamp<int64_t>(room, 1, most[open]);
    const Axis& axis = axes_[kAxes + open];
    return axis.first_loop.with(
        Assert{le(axis.extent, threads[open]),
               fmt::format("the extent of {}, {}, must be at most {}", kAxisNames[kAxes + open],
                           to_string(axis.extent), threads[open])});
  }

  bool fits(const Shape& threads) const {
    double count = 1;
    for (const int64_t extent : threads) count *= static_cast<double>(extent);
    return count <= static_cast<double>(context_.target.limits.max_threads_per_block);
  }

  // `bound` has a bit for each axis that a loop around `stmt` binds.
  Stmt unbind(const Stmt& stmt, unsigned bound) {
    if (const int index = axis_of(stmt); index >= 0) {
      const For& loop = *stmt.as<For>();
      if (can_leave(loop.body) && !calls(loop.body, Op::ThreadReturn))
        throw CompileError(stmt.location(),
                           "a loop that is bound to threads cannot be left by break or continue");
      visit(loop.body, [&](const Stmt& each) {
        const auto* allocate = each.as<Allocate>();
        if (allocate && any_uses(allocate->storage->shape, loop.var))
          throw CompileError(each.location(),
                             fmt::format("the shape of '{}' depends on '{}', but must be known "
                                         "before the kernel starts",
                                         allocate->storage->name, loop.var.name()));
      });
      const Axis& axis = axes_[index];
      const Expr value = is_int(axis.extent, 1) ? int32(0) : Expr(axis.var);
      const Stmt body =
          unbind(substitute(loop.body, {{loop.var.id(), value}}), bound | 1U << index);
      return index < kAxes || as_int(axis.extent)
                 ? body
                 : in_some_threads(body, lt(axis.var, axis.extent), {axis.var.id()});
    }
    if (const auto* block = stmt.as<Block>())
      for (int axis = kAxes; axis < 2 * kAxes; ++axis)
        // A cross-thread reduction ends in one plain store.
        if (axes_[axis].var && any_uses(block->reduced, axes_[axis].var)) bound = ~0U;
    // A test of the lane has already chosen among the threads of a warp.
    if (stmt.as<If>() && contains(stmt.as<If>()->condition,
                                  [](const Expr& part) { return as_call(part, Op::LaneIndex); }))
      bound |= 1U << kAxes;
    for_each_own_access(stmt, [&](const Access& access) {
      if (!access.writes && !is_int(is_first(access.view.space(), bound), 1))
        read_unbound_.insert(access.view.storage->id);
    });
    if (stmt.as<Store>()) return once(stmt, bound);
    if (Stmt atomic = atomic_once(stmt, bound)) return atomic;
    return map_bodies(stmt, [&](const Stmt& body) { return unbind(body, bound); });
  }

  // Of the threads that share this space, and would all run a statement outside their loops.
  Expr is_first(Space space, unsigned bound) const {
    Expr first = boolean(true);
    for (int axis = space == Space::Global ? 0 : kAxes; axis < 2 * kAxes; ++axis)
      if ((bound >> axis & 1) == 0 && !is_int(axes_[axis].extent, 1))
        first = logical_and(first, eq(axes_[axis].var, 0));
    return first;
  }

  // Null unless `stmt` is an atomic outside a bound loop.
  Stmt atomic_once(const Stmt& stmt, unsigned bound) const {
    const auto* let = stmt.as<Let>();
    const Expr value = let ? let->value : stmt.as<Evaluate>() ? stmt.as<Evaluate>()->value : Expr();
    const auto* atomic = value.as<Call>();
    if (!atomic || !info(atomic->op).traits.atomic || atomic->op == Op::AtomicLoad) return {};
    const Expr first = is_first(atomic->args[0].as<Address>()->view.space(), bound);
    if (is_int(first, 1)) return {};
    if (let && contains_expr(nest_, [&](const Expr& expr) { return expr.same_as(let->var); }))
      throw CompileError(stmt.location(),
                         "every thread would get another result from this atomic: put it inside "
                         "the bound loops, and pass the result on through shared memory");
    return when(first, stmt.with(Evaluate{value}));
  }

  // All threads run a store that is outside their loop. That does no harm until one builds on the
  // old value, and from then on the first thread stores alone.
  Stmt once(const Stmt& stmt, unsigned bound) {
    const View& view = stmt.as<Store>()->view;
    if (view.space() != Space::Global && view.space() != Space::Shared) return stmt;
    const Expr first = is_first(view.space(), bound);
    if (is_int(first, 1) || calls(stmt, Op::LaneIndex)) return stmt;
    const bool accumulates = read_unbound_.contains(view.storage->id);
    const bool spans_blocks = !equal(first, is_first(Space::Shared, bound));
    if (accumulates && spans_blocks &&
        count_accesses(nest_, view.storage) > count_accesses(stmt, view.storage))
      throw CompileError(
          stmt.location(),
          fmt::format("this store stands outside a loop over blockIdx, and the other blocks "
                      "cannot wait for it before they use '{}'; move it to a kernel of its own",
                      view.name()));
    accumulates_unbound_ |= accumulates;
    return accumulates_unbound_ ? when(first, stmt) : stmt;
  }

  const Stmt& nest_;
  Analyzer& analyzer_;
  const std::string& cuda_source_;
  const PassContext& context_;
  std::array<Axis, size_t{2} * kAxes> axes_;
  IdSet read_unbound_;  // The storages that a statement outside a bound loop has read so far.
  bool accumulates_unbound_ = false;
};

}  // namespace

void unify_thread_bindings(Module& module, const PassContext& context) {
  if (!contains(module.host.body, [](const Stmt& stmt) { return is_bound_loop(stmt); })) return;
  Site::rewrite(module, [&](const Stmt& stmt, Site& site) {
    if (stmt.as<Kernel>()) return stmt;
    return is_bound_loop(stmt) ? Unifier(stmt, site, context).run() : Stmt();
  });
}

}  // namespace tirc::passes
