#include <array>

#include "ir/printer.h"
#include "passes/blocks/common.h"
#include "passes/declarations.h"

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

bool binds_threads(const Stmt& stmt) {
  return contains(stmt, [](const Stmt& each) { return axis_of(each) >= kAxes; });
}

// A kernel cannot allocate global memory, so its temporaries go where their users can reach them.
Stmt localize_temporaries(const Stmt& nest) {
  return rewrite(nest, [](Stmt body) {
    if (!body.as<Seq>()) return body;
    for (const Stmt& stmt : statements(body))
      if (const auto* allocate = stmt.as<Allocate>();
          allocate && allocate->storage->space == Space::Global)
        body = move_to_space(body, allocate->storage,
                             binds_threads(body) ? Space::Shared : Space::Local);
    return body;
  });
}

class Unifier {
 public:
  Unifier(const Stmt& nest, Analyzer& analyzer) : nest_(nest), analyzer_(analyzer) {}

  Stmt run() {
    const IdSet inside = defined_vars(nest_);
    visit(nest_, [&](const Stmt& stmt) {
      if (axis_of(stmt) >= 0) record(stmt, inside);
    });
    Kernel kernel;
    for (int axis = 0; axis < 2 * kAxes; ++axis) {
      if (!is_needed(axis)) continue;
      axes_[axis].var = Var(kVarNames[axis], kInt32);
      (axis < kAxes ? kernel.block_vars : kernel.thread_vars).push_back(axes_[axis].var);
      if (axis < kAxes)
        kernel.grid.push_back(axes_[axis].extent);
      else
        kernel.threads.push_back(thread_count(axes_[axis]));
    }
    const Stmt nest = localize_temporaries(nest_);
    const Stmt body = unbind(nest, 0);
    kernel.body = accumulates_unbound_ ? unbind(nest, 0) : body;
    return nest_.with(kernel);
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
      axis = {as_int(extent) ? index_constant(*as_int(extent)) : extent, stmt};
    else if (!analyzer_.can_prove(eq(extent, axis.extent)))
      throw CompileError(
          stmt.location(),
          fmt::format("{} is bound with the extent {} here, and with {} earlier in the same kernel",
                      name, to_string(extent), to_string(axis.extent)),
          {{axis.first_loop.location(), "it is first bound here"}});
  }

  // The x axes, and every axis up to the last that is bound.
  bool is_needed(int axis) const {
    bool needed = axis % kAxes == 0;
    for (int later = axis; later / kAxes == axis / kAxes; ++later)
      needed = needed || axes_[later].first_loop;
    return needed;
  }

  // Where the extent varies, the block is launched for its largest value.
  int64_t thread_count(const Axis& axis) {
    const int64_t most = analyzer_.bounds(axis.extent).max;
    if (!as_int(axis.extent) && most > UINT16_MAX)
      throw CompileError(axis.first_loop.location(),
                         fmt::format("the number of threads, '{}', must have a bound that is known "
                                     "while compiling",
                                     to_string(axis.extent)));
    return most;
  }

  // `bound` has a bit for each axis that a loop around `stmt` binds.
  Stmt unbind(const Stmt& stmt, unsigned bound) {
    if (const int index = axis_of(stmt); index >= 0) {
      const For& loop = *stmt.as<For>();
      if (can_leave(loop.body) && !calls(loop.body, Op::ThreadReturn))
        throw CompileError(stmt.location(),
                           "a loop that is bound to threads cannot be left by break or continue");
      const Axis& axis = axes_[index];
      const Expr value = is_int(axis.extent, 1) ? int32(0) : Expr(axis.var);
      const Stmt body =
          unbind(substitute(loop.body, {{loop.var.id(), value}}), bound | 1U << index);
      return index < kAxes || as_int(axis.extent) ? body : when(lt(axis.var, axis.extent), body);
    }
    if (const auto* block = stmt.as<Block>())
      for (int axis = kAxes; axis < 2 * kAxes; ++axis)
        // A cross-thread reduction ends in one plain store.
        if (axes_[axis].var && any_uses(block->reduced, axes_[axis].var)) bound = ~0U;
    if (stmt.as<Store>()) return once(stmt, bound);
    return map_bodies(stmt, [&](const Stmt& body) { return unbind(body, bound); });
  }

  // All threads run a store that is outside their loop. That does no harm until one builds on the
  // old value, and from then on the first thread stores alone.
  Stmt once(const Stmt& stmt, unsigned bound) {
    const View& view = stmt.as<Store>()->view;
    if (view.space() != Space::Global && view.space() != Space::Shared) return stmt;
    Expr first = boolean(true);
    for (int axis = kAxes; axis < 2 * kAxes; ++axis)
      if ((bound >> axis & 1) == 0 && !is_int(axes_[axis].extent, 1))
        first = logical_and(first, eq(axes_[axis].var, 0));
    if (is_int(first, 1) || calls(stmt, Op::LaneIndex)) return stmt;
    accumulates_unbound_ |= count_accesses(stmt, view.storage) > 1;
    return accumulates_unbound_ ? when(first, stmt) : stmt;
  }

  const Stmt& nest_;
  Analyzer& analyzer_;
  std::array<Axis, size_t{2} * kAxes> axes_;
  bool accumulates_unbound_ = false;
};

}  // namespace

void unify_thread_bindings(Module& module, const PassContext& /*context*/) {
  if (!contains(module.host.body, [](const Stmt& stmt) { return is_bound_loop(stmt); })) return;
  Site::rewrite(module, [](const Stmt& stmt, Site& site) {
    if (stmt.as<Kernel>()) return stmt;
    return is_bound_loop(stmt) ? Unifier(stmt, site.analyzer()).run() : Stmt();
  });
}

}  // namespace tirc::passes
