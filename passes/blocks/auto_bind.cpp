// Binds the loops of a function that has no schedule, so that it runs at all. A loop gets a thread
// for each iteration only where it is proved that no two of them touch one element that is written.
//
//   for i in range(1000):            for block in range(4, kind="block_x"):
//       for k in range(64):     ->       for thread in range(256, kind="thread_x"):
//           B[i] += A[i, k]                  if block * 256 + thread < 1000:
//                                                for k in range(64): ...
#include <algorithm>
#include <map>

#include "passes/blocks/common.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int kThreads = 256;
// Of a buffer that every thread gets for itself.
constexpr int64_t kMostPrivateBytes = 64 * 1024;

// Which loops of a nest have iterations that touch different elements of all that it writes.
class Independence {
 public:
  Independence(const Stmt& nest, const Function& function, Analyzer& analyzer)
      : defined_(defined_vars(nest)), analyzer_(analyzer) {
    IdSet written = written_storages(nest, function);
    visit(nest, [&](const Stmt& stmt) {
      if (const auto* allocate = stmt.as<Allocate>()) written.erase(allocate->storage->id);
      if (const auto* loop = stmt.as<For>()) loops_.push_back(*loop);
    });
    for_each_access(nest, [&](const Access& access) {
      if (!written.contains(access.view.storage->id)) return;
      auto& [view, indices] =
          common_.try_emplace(access.view.storage->id, access.view, access.indices).first->second;
      const bool is_plain = equal(view, access.view) && access.form == Access::Form::Element &&
                            access.lanes == 1 && numbers_elements(view);
      for (size_t dim = 0; dim < indices.size(); ++dim)
        if (!is_plain || !equal(indices[dim], access.indices[dim])) indices[dim] = int32(0);
    });
    for (auto& entry : common_) add_fused_indices(entry.second.indices);
    // Indices prove nothing about two tensors that may overlap.
    aliases_ = std::ranges::count_if(function.parameters, [&](const Parameter& each) {
                 return each.tensor && each.may_alias && common_.contains(each.tensor->id);
               }) > 1;
  }

  bool holds_for(const Var& var) const {
    return !aliases_ && std::all_of(common_.begin(), common_.end(), [&](const auto& entry) {
      const Exprs& indices = entry.second.indices;
      return std::any_of(indices.begin(), indices.end(),
                         [&](const Expr& index) { return determines(index, var); });
    });
  }

 private:
  // Whether the index is a number whose digits are loop variables, `var` among them.
  bool determines(const Expr& index, const Var& var) const {
    if (!uses(index, var) || !is_pure(index)) return false;
    std::multimap<int64_t, Expr> digits;
    Expr rest = index;
    for (const For& loop : loops_) {
      if (!uses(index, loop.var)) continue;
      const auto step =
          as_int(analyzer_.simplify(substitute(index, {{loop.var.id(), loop.var + 1}}) - index));
      if (step.value_or(0) == 0) return false;
      digits.emplace(std::abs(step.value()), loop.extent);
      rest = substitute(rest, {{loop.var.id(), int32(0)}});
    }
    Expr reach = constant(kInt64, 0);
    for (const auto& [step, extent] : digits) {
      if (!analyzer_.can_prove(lt(reach, step))) return false;
      reach = reach + (cast(kInt64, extent) - 1) * step;
    }
    return !uses_any(rest, defined_);
  }

  // Whether different indices are different elements, in every iteration.
  bool numbers_elements(const View& view) const {
    return is_whole(view) ||
           (view.strides.empty() && !(view.offset && uses_any(view.offset, defined_)) &&
            std::ranges::none_of(view.shape,
                                 [&](const Expr& extent) { return uses_any(extent, defined_); }));
  }

  // The indices `f // n` and `f % n` of a fused loop tell `f` too.
  void add_fused_indices(Exprs& indices) const {
    for (size_t known = 0; known != indices.size();) {
      known = indices.size();
      for (Expr index : Exprs(indices)) {
        if (as_call(index, Op::Cast) && index.type() == kInt64) index = index.as<Call>()->args[0];
        const Call* quotient = as_call(index, Op::FloorDiv);
        const auto is_remainder = [&](const Expr& other) {
          return analyzer_.can_prove(eq(other, quotient->args[0] % quotient->args[1]));
        };
        if (quotient && std::ranges::any_of(indices, is_remainder))
          add_once(indices, quotient->args[0]);
      }
    }
  }

  const IdSet defined_;
  Analyzer& analyzer_;
  std::vector<For> loops_;
  bool aliases_ = false;
  std::map<uint64_t, Address> common_;  // By written storage: the indices that all accesses share.
};

// Takes the independent loops out of the perfectly nested ones.
Stmt without_loops(const Stmt& stmt, FunctionRef<bool(const For&)> take) {
  const auto* loop = stmt.as<For>();
  if (!loop) return stmt;
  if (take(*loop)) return without_loops(loop->body, take);
  return map_bodies(stmt, [&](const Stmt& body) { return without_loops(body, take); });
}

bool fits_thread(const StorageFields& storage) {
  const std::optional<Shape> shape = as_ints(storage.shape);
  return shape && element_count(*shape) <= kMostPrivateBytes / storage.type.bytes();
}

Stmt in_one_thread(const Stmt& body) {
  // One thread needs one copy of a temporary, so the workspace can hold those that it cannot.
  const IdSet defined = defined_vars(body);
  Stmts temporaries;
  const Stmt rest = rewrite(body, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (!allocate || allocate->storage->space != Space::Global || fits_thread(*allocate->storage) ||
        std::ranges::any_of(allocate->storage->shape, [&](const Expr& extent) {
          return !is_pure(extent) || uses_any(extent, defined);
        }))
      return stmt;
    temporaries.push_back(stmt);
    return seq({});
  });
  return seq(
      {seq(temporaries), body.with(For{Var("block", kInt32), int32(1), rest, ForKind::BlockX})});
}

bool all_fit_threads(const Stmt& nest) {
  return !contains(nest, [](const Stmt& stmt) {
    return stmt.as<Allocate>() && !fits_thread(*stmt.as<Allocate>()->storage);
  });
}

// What an iteration allocates is its own, whatever scope the author gave it.
Stmt with_private_buffers(Stmt body) {
  visit(Stmt(body), [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->storage->space != Space::Local)
      body = move_to_space(body, allocate->storage, Space::Local);
  });
  return body;
}

// One thread for each independent iteration; null if there are none.
Stmt spread(const Stmt& nest, Site& site) {
  const bool has_order =
      calls(nest, [](const OpInfo& row) { return row.traits.has_effect || row.traits.leaves; });
  if (has_order || !all_fit_threads(nest)) return {};
  const Independence independence(nest, site.function(), site.analyzer());
  const IdSet defined = defined_vars(nest);
  std::vector<For> taken;
  const Stmt body = without_loops(nest, [&](const For& loop) {
    if (!is_pure(loop.extent) || uses_any(loop.extent, defined) ||
        !independence.holds_for(loop.var))
      return false;
    taken.push_back(loop);
    return true;
  });
  if (taken.empty()) return {};
  Expr total = constant(kInt64, 1);
  for (const For& loop : taken) total = total * maximum(loop.extent, 0);
  total = site.analyzer().simplify(total);
  if (as_int(total) && as_int(total).value() < INT32_MAX - kThreads) total = cast(kInt32, total);
  const Var block("block", total.type()), thread("thread", kInt32);
  const Expr iteration = block * kThreads + thread;
  Substitution values;
  Expr rest = iteration;
  for (auto loop = taken.rbegin(); loop != taken.rend(); ++loop) {
    const Expr extent = maximum(loop->extent, 1);
    values[loop->var.id()] = loop + 1 == taken.rend() ? rest : rest % extent;
    rest = rest / extent;
  }
  const Stmt threads =
      nest.with(For{thread, int32(kThreads),
                    when(lt(iteration, total), substitute(with_private_buffers(body), values)),
                    ForKind::ThreadX});
  return nest.with(For{block, ceildiv(total, kThreads), threads, ForKind::BlockX});
}

bool has_own_access(const Stmt& stmt) {
  bool found = false;
  for_each_own_access(stmt, [&](const Access&) { found = true; });
  return found;
}

// What a later statement needs, but only a thread can hold.
bool is_thread_state(const Stmt& stmt) {
  const auto* allocate = stmt.as<Allocate>();
  return allocate ? allocate->storage->space != Space::Global
                  : stmt.as<Let>() && has_own_access(stmt);
}

// Whether `stmt` uses what `definition` names or allocates.
bool needs(const Stmt& stmt, const Stmt& definition) {
  if (const auto* allocate = definition.as<Allocate>()) return mentions(stmt, allocate->storage);
  const auto* let = definition.as<Let>();
  return let && contains_expr(stmt, [&](const Expr& expr) { return expr.same_as(let->var); });
}

// Gives one thread the statements from the first that makes such a state to the last that needs it.
Stmt with_state_in_one_thread(Stmts stmts) {
  const auto first = std::find_if(stmts.begin(), stmts.end(), is_thread_state);
  auto end = first + 1;
  Stmts temporaries, inside;
  for (auto each = first; each != end; ++each) {
    const bool is_temporary =
        each->as<Allocate>() && !is_thread_state(*each) &&
        std::none_of(inside.begin(), inside.end(), [](const Stmt& stmt) { return stmt.as<Let>(); });
    (is_temporary ? temporaries : inside).push_back(*each);
    for (auto later = end; !is_temporary && later != stmts.end(); ++later)
      if (needs(*later, *each)) end = later + 1;
  }
  return seq({seq({stmts.begin(), first}), seq(temporaries), in_one_thread(seq(inside)),
              seq({end, stmts.end()})});
}

// A block's buffer that no thread was given needs no other scope than "global".
Stmt with_global_buffers(Stmt body) {
  for (const Stmt& stmt : statements(body))
    if (const auto* allocate = stmt.as<Allocate>();
        allocate && allocate->compactable && is_thread_state(stmt))
      body = move_to_space(body, allocate->storage, Space::Global);
  return body;
}

Stmt bind(const Stmt& stmt, Site& site) {
  if (is_device_code(stmt) || !touches(stmt, Space::Global)) return stmt;
  if (contains(stmt, [](const Stmt& each) { return is_device_code(each); })) return {};
  if (stmt.as<For>())
    if (Stmt threads = spread(stmt, site)) return threads;
  if (stmt.as<Seq>()) {
    Stmt body = with_global_buffers(stmt);
    for (Stmts stmts = statements(body); std::any_of(stmts.begin(), stmts.end(), is_thread_state);
         stmts = statements(body))
      body = with_state_in_one_thread(stmts);
    if (is_device_code(body)) return body;
    return site.rewrite_inside(body,
                               [](const Stmt& each, Site& inside) { return bind(each, inside); });
  }
  if (has_own_access(stmt)) return in_one_thread(stmt);
  // The host runs a loop only if that leaves the GPU some inner loop to spread.
  const auto* loop = stmt.as<For>();
  const bool stays =
      loop ? contains_a<For>(loop->body) && !can_leave(loop->body) : !stmt.as<While>();
  return stays ? Stmt() : in_one_thread(stmt);
}

}  // namespace

void auto_bind(Module& module, const PassContext& context) {
  if (context.auto_bind)
    Site::rewrite(module, [](const Stmt& stmt, Site& site) { return bind(stmt, site); });
}

}  // namespace tirc::passes
