// Gives each thread its own iterations of the parallel loops, and its own registers of the
// fragments. With 128 threads and a layout of runs of 4:
//
//   for j in parallel(1024):          for run in unrolled(2):
//       x[j] = X[j]           ->          for lane in vectorized(4):
//                                             x[run * 4 + lane] = X[run * 512 + tx * 4 + lane]
#include <algorithm>
#include <utility>

#include "passes/analysis/addressing.h"
#include "passes/analysis/fragment_access.h"
#include "passes/passes.h"
#include "passes/tiles/straight_line.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// A loop that needs no constant register indices is unrolled only up to this many runs.
constexpr int64_t kMostUnrolledRuns = 16;
constexpr int kLongestRun = 16;

bool is_memory_effect(const Stmt& stmt) {
  // Each replica needs what foreign code leaves in its local arrays.
  if (as_call(stmt, Op::CallExtern) && any_access(stmt, [](const Access& access) {
        return access.writes && access.view.space() == Space::Local;
      }))
    return false;
  if (stmt.as<Evaluate>()) return !can_leave(stmt);
  const auto* store = stmt.as<Store>();
  return store && (store->view.space() == Space::Global || store->view.space() == Space::Shared);
}

// Every replica keeps its copy of a fragment up to date, but only one may be seen from outside.
Stmt guard_replicas(const Stmt& body, const Expr& is_first) {
  const bool writes_fragment = any_access(body, [](const Access& access) {
    return access.writes && access.view.space() == Space::Fragment;
  });
  if (!writes_fragment) return when(is_first, body);
  return rewrite(
      body, [&](const Stmt& stmt) { return is_memory_effect(stmt) ? when(is_first, stmt) : stmt; });
}

// Its runs may be short and many, and their loads should still be in flight together.
bool is_short_gather(const Stmt& stmt) {
  constexpr int64_t kMostElements = 128, kMostInstructions = 2048;
  const Parallel& loop = *stmt.as<Parallel>();
  const int64_t elements = loop.layout.value().slots();
  return elements <= kMostElements && !has_sequential_loop(stmt) &&
         elements * instruction_count(loop.body) <= kMostInstructions &&
         any_access(stmt, [](const Access& access) {
           return access.reads && access.view.space() == Space::Global;
         });
}

Stmt lower_static_loop(const Stmt& stmt, const Site& site) {
  const Parallel& loop = *stmt.as<Parallel>();
  const Layout& layout = loop.layout.value();
  TIRC_CHECK(layout.threads() <= site.thread_count(), "a loop's layout has too many threads");
  int run = 1;
  if (!layout.slot.empty() && layout.slot[0].stride == 1)
    while (run < kLongestRun && layout.slot[0].extent % (2 * run) == 0) run *= 2;
  const Var outer("run", kInt32), inner("lane", kInt32);
  Exprs element = layout.coordinates(site.thread_index(), outer * run);
  if (run > 1) element[layout.slot[0].dim] = element[layout.slot[0].dim] + inner;

  Substitution values;
  Expr inside = boolean(true);
  for (int dim = 0; dim < element.size(); ++dim) {
    values[loop.vars[dim].id()] = element[dim];
    if (layout.padded_extent(dim) > layout.shape[dim])
      inside = logical_and(inside, lt(element[dim], layout.shape[dim]));
  }
  Stmt body = when(inside, guard_replicas(substitute(loop.body, values),
                                          layout.is_first_replica(site.thread_index())));
  if (run > 1) body = stmt.with(For{inner, int32(run), body, ForKind::Vectorized});
  const int64_t runs = layout.slots() / run;
  const bool unrolled =
      runs <= kMostUnrolledRuns || touches(stmt, Space::Fragment) || is_short_gather(stmt);
  return stmt.with(For{outer, int32(runs), body, unrolled ? ForKind::Unrolled : ForKind::Serial});
}

// How many neighbouring iterations a thread takes of a loop whose extent is dynamic: what the
// narrowest global access along its rows allows.
int dynamic_run(const Parallel& loop, Site& site) {
  if (has_ordered_effect(loop.body)) return 1;
  const Var& var = loop.vars.back();
  const int64_t length = as_int(loop.extents.back()).value_or(kLongestRun);
  std::optional<int> run;
  for_each_access(loop.body, [&](const Access& access) {
    if (access.view.space() != Space::Global ||
        !has_unit_stride(access.view, access.indices, var, site.analyzer()))
      return;
    const Exprs start = substitute(access.indices, {{var.id(), int32(0)}});
    run = std::min(run.value_or(kLongestRun), access_width(access.view, start, length, site));
  });
  return run.value_or(1);
}

// The threads take turns at runs of iterations, in row-major order.
Stmt lower_dynamic_loop(const Stmt& stmt, int run, const Site& site) {
  const Parallel& loop = *stmt.as<Parallel>();
  const Type type = loop.vars.size() == 1 ? kInt32 : kInt64;
  const Var turn("turn", type);
  Stmts stmts;
  Substitution values;
  Expr total = constant(type, 1), rest = turn * site.thread_count() + site.thread_index();
  for (size_t dim = loop.vars.size(); dim-- > 0;) {
    const Var extent("extent", type);
    Expr count = maximum(loop.extents[dim], 0);
    if (run > 1 && dim + 1 == loop.vars.size()) count = (count - 1) / run + 1;
    stmts.push_back(stmt.with(Let{extent, cast(type, count)}));
    values[loop.vars[dim].id()] = dim == 0 ? rest : rest % extent;
    rest = rest / extent;
    total = total * extent;
  }
  Stmt body = loop.body;
  if (run > 1) {
    const Var lane("lane", kInt32), length("length", loop.extents.back().type());
    stmts.push_back(stmt.with(Let{length, loop.extents.back()}));
    Expr& position = values[loop.vars.back().id()];
    position = cast(kInt32, position) * run + lane;
    body = stmt.with(
        For{lane, int32(run), when(lt(loop.vars.back(), length), body), ForKind::Vectorized});
  }
  stmts.push_back(stmt.with(For{turn, ceildiv(total - site.thread_index(), site.thread_count()),
                                substitute(body, values)}));
  return seq(stmts);
}

// Layout inference has shown that all threads use the same slot, so the first thread's stands for
// all.
class FragmentLowerer : public Mutator {
 public:
  explicit FragmentLowerer(Var thread) : thread_(std::move(thread)) {}

  Stmt mutate_stmt(const Stmt& stmt) override {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->storage->space == Space::Fragment) {
      if (!allocate->layout) return seq({});
      const StorageFields& fragment = *allocate->storage;
      const Storage local = make_storage(fragment.name, Space::Local, fragment.type,
                                         {int32(allocate->layout->slots())}, fragment.location);
      registers_[fragment.id] = {local, *allocate->layout};
      return stmt.with(Allocate{local});
    }
    const int outer = first_thread_;
    if (const auto* set = stmt.as<ThreadSet>()) first_thread_ = set->first;
    Stmt result = Mutator::mutate_stmt(stmt);
    first_thread_ = outer;
    const auto* store = stmt.as<Store>() ? result.as<Store>() : nullptr;
    if (!store || store->view.space() != Space::Fragment) return result;
    const Address place = locate(store->view, store->indices);
    return stmt.with(Store{place.view, place.indices, reinterpret(place.view.type, store->value)});
  }

  Expr mutate_expr(const Expr& original) override {
    Expr expr = Mutator::mutate_expr(original);
    if (const auto* loaded = expr.as<Load>(); loaded && loaded->view.space() == Space::Fragment) {
      const Address place = locate(loaded->view, loaded->indices);
      return reinterpret(expr.type(), load(place.view, place.indices));
    }
    const auto* named = expr.as<Address>();
    return named && named->view.space() == Space::Fragment
               ? Expr(kPointer, locate(named->view, named->indices))
               : expr;
  }

 private:
  struct Registers {
    Storage storage;
    Layout layout;
  };

  Address locate(const View& view, const Exprs& indices) const {
    const Registers& registers = registers_.at(view.storage->id);
    const Exprs element =
        substitute(storage_indices(view, indices), {{thread_.id(), int32(first_thread_)}});
    // The remainder keeps an element that only a false condition reaches inside the array.
    return {whole(registers.storage),
            {cast(kInt32, registers.layout.slot_of(element) % registers.layout.slots())}};
  }

  Var thread_;
  int first_thread_ = 0;
  std::unordered_map<uint64_t, Registers> registers_;
};

// Neighbouring sets with no thread in common become one chain of branches, which is the form in
// which ptxas lets each have its own number of registers.
Stmt branch_on_sets(std::span<const Stmt> sets, const Var& thread) {
  const ThreadSet& set = *sets[0].as<ThreadSet>();
  const Expr member = logical_and(le(set.first, thread), lt(thread, set.first + set.count));
  return sets[0].with(
      If{member, set.body, sets.size() > 1 ? branch_on_sets(sets.subspan(1), thread) : Stmt()});
}

ThreadRange range_of(const Stmt& set) {
  return {set.as<ThreadSet>()->first, set.as<ThreadSet>()->first + set.as<ThreadSet>()->count};
}

// Adds `next` to the sets of a chain, or to the end of the one that has all its threads. Only whole
// warps may change their order, since the lanes of one warp take its branches in turn.
bool join_chain(Stmts& chain, const Stmt& next) {
  const ThreadRange threads = range_of(next);
  const auto is_whole_warps = [](const Stmt& set) {
    return range_of(set).first % kWarpSize == 0 && range_of(set).end % kWarpSize == 0;
  };
  const auto later = std::ranges::find_if(
      chain, [&](const Stmt& set) { return range_of(set).end > threads.first; });
  if (later != chain.end() &&
      (!is_whole_warps(next) || !std::ranges::all_of(chain, is_whole_warps)))
    return false;
  if (later == chain.end() || !range_of(*later).overlaps(threads)) {
    chain.insert(later, next);
    return true;
  }
  if (!range_of(*later).covers(threads)) return false;
  ThreadSet outer = *later->as<ThreadSet>();
  outer.body = seq({outer.body, refresh_definitions(next)});
  *later = later->with(outer);
  return true;
}

Stmt lower_thread_sets(const Stmt& body, const Var& thread) {
  Stmts result, chain;
  const auto add = [&](const Stmt& stmt) {
    result.push_back(
        map_bodies(stmt, [&](const Stmt& inner) { return lower_thread_sets(inner, thread); }));
  };
  const auto end_chain = [&] {
    if (!chain.empty()) add(branch_on_sets(std::exchange(chain, {}), thread));
  };
  for (const Stmt& stmt : statements(body)) {
    if (stmt.as<ThreadSet>() && join_chain(chain, stmt)) continue;
    // A definition goes ahead of the chain, unless that has it too.
    const auto* let = stmt.as<Let>();
    const bool goes_ahead =
        stmt.as<Allocate>() ||
        (let && is_pure(let->value) && !defined_vars(seq(chain)).contains(let->var.id()));
    if (!goes_ahead) end_chain();
    if (stmt.as<ThreadSet>())
      chain.push_back(stmt);
    else
      add(stmt);
  }
  end_chain();
  return seq(result);
}

}  // namespace

void lower_to_threads(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    const Var& thread = kernel.as<Kernel>()->thread_vars[0];
    const Stmt lowered = site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) -> Stmt {
      const auto* loop = stmt.as<Parallel>();
      if (!loop) return {};
      if (loop->layout) return lower_static_loop(stmt, site);
      return lower_dynamic_loop(stmt, context.optimize ? dynamic_run(*loop, site) : 1, site);
    });
    return lower_thread_sets(FragmentLowerer(thread).mutate_stmt(lowered), thread);
  });
}

}  // namespace tirc::passes
