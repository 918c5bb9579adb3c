// Gives each fragment and parallel loop a layout in which a thread's iterations find their elements
// in its own registers (layout_solver.h). Where no layout suits all of a loop's accesses, the
// fragment is converted first, by shuffles or through shared memory:
//
//   for i, j in parallel(64, 64):             for i, j in parallel(64, 64): x_shared[i, j] = x[i,
//   j]
//       y[i, j] = x[i, j] + x[j, i]    ->     for i, j in parallel(64, 64):
//                                                 y[i, j] = x_shared[i, j] + x_shared[j, i]
#include <algorithm>

#include "passes/analysis/allocations.h"
#include "passes/analysis/thread_layouts.h"
#include "passes/analysis/thread_values.h"
#include "passes/passes.h"
#include "passes/tiles/free_layout.h"
#include "passes/tiles/layout_solver.h"
#include "passes/tiles/order_iterations.h"
#include "passes/tiles/shuffle_layout.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// Replicas of an iteration would each see a different value, or race with its one store.
bool is_repeatable(const Stmt& loop, const Function& function) {
  const IdSet written = written_storages(loop, function);
  const bool rereads = any_access(loop, [&](const Access& access) {
    const Space space = access.view.space();
    return access.form == Access::Form::Element && access.reads &&
           (space == Space::Global || space == Space::Shared) &&
           written.contains(access.view.storage->id);
  });
  return !rereads && !contains(loop, [](const Stmt& stmt) {
    bool uses_result = false;
    for_each_expr(stmt, [&](const Expr& expr) { uses_result = uses_result || has_effect(expr); });
    return uses_result && !stmt.as<Evaluate>();
  });
}

bool holds_collective_work(const Stmt& stmt) {
  return contains(stmt,
                  [](const Stmt& each) { return is_collective(each) || each.as<ThreadSet>(); });
}

// Null for a Parallel loop of dynamic extent too: it has no layout, and counts as scalar code.
const Parallel* as_static_loop(const Stmt& stmt) {
  const auto* loop = stmt.as<Parallel>();
  return loop && as_ints(loop->extents) ? loop : nullptr;
}

// Null unless `loop` writes a box of the fragment, at a constant place.
Stmt widen_to_fragment(const Stmt& stmt, const Storage& fragment, Site& site) {
  constexpr int64_t kMostBoxes = 8;  // Each thread tests all its elements.
  const Parallel& loop = *stmt.as<Parallel>();
  const Shape box = as_ints(loop.extents).value(), all = as_ints(fragment->shape).value();
  if (box.size() != all.size() || box == all ||
      element_count(all) > kMostBoxes * element_count(box) ||
      ThreadValues(site.kernel()).knows_its_thread(stmt))
    return {};
  std::optional<Shape> corner;
  for_each_access(stmt, [&](const Access& access) {
    if (!access.writes || access.view.storage != fragment || !is_whole(access.view)) return;
    Exprs offsets = access.indices;
    for (size_t dim = 0; dim < box.size(); ++dim) offsets[dim] = offsets[dim] - loop.vars[dim];
    corner = as_ints(site.analyzer().simplify(offsets));
  });
  if (!corner) return {};
  Substitution shifted;
  Expr inside = boolean(true);
  for (size_t dim = 0; dim < box.size(); ++dim) {
    const int64_t first = (*corner)[dim], end = first + box[dim];
    const Var& var = loop.vars[dim];
    if (first < 0 || end > all[dim]) return {};
    shifted[var.id()] = var - first;
    if (first > 0) inside = logical_and(inside, le(first, var));
    if (end < all[dim]) inside = logical_and(inside, lt(var, end));
  }
  return stmt.with(
      Parallel{loop.vars, index_constants(all), when(inside, substitute(loop.body, shifted))});
}

// They are those that nothing gave a layout.
Stmt without_unused_fragments(const Stmt& kernel) {
  return rewrite(kernel, [](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    return allocate && allocate->storage->space == Space::Fragment && !allocate->layout ? seq({})
                                                                                        : stmt;
  });
}

// Makes the loads in a statement's own expressions read another storage.
class LoadRedirector : public Mutator {
 public:
  LoadRedirector(Storage from, Storage to) : from_(std::move(from)), to_(std::move(to)) {}

  Expr mutate_expr(const Expr& original) override {
    Expr expr = Mutator::mutate_expr(original);
    if (!expr.as<Load>() || expr.as<Load>()->view.storage != from_) return expr;
    Load moved = *expr.as<Load>();
    moved.view.storage = to_;
    return {expr.type(), moved};
  }

 protected:
  Stmt mutate_body(const Stmt& /*owner*/, const Stmt& body) override { return body; }

 private:
  Storage from_, to_;
};

class LayoutInference {
 public:
  LayoutInference(const Stmt& kernel, Site& site, const PassContext& context)
      : kernel_(kernel), uniformity_(kernel), site_(site), context_(context) {}

  // Gives the kernel itself, or one with other parallel loops, for which inference must start anew.
  Stmt solve() {
    site_.visit_inside(kernel_, [&](const Stmt& stmt) { collect(stmt); });
    problem_.solve();
    for (const auto& [id, owner] : owners_)
      if (!problem_.fragments.contains(id))
        problem_.fragments[id] = coalesced_layout(as_ints(owner.storage->shape).value(),
                                                  owner.count, owner.storage->shape.size() - 1, 1);
    for (const FragmentUser& user : problem_.users) users_[user.stmt.identity()] = &user;
    return site_.rewrite_inside(kernel_, [&](const Stmt& stmt, Site&) -> Stmt {
      if (!stmt.as<Parallel>()) return {};
      if (may_race(stmt)) return serialize_updates(stmt, site_, context_.diagnostics);
      const Stmt wider = context_.optimize ? over_whole_fragment(stmt) : Stmt();
      return wider ? wider : stmt;
    });
  }

  Stmt run() { return without_unused_fragments(with_layouts(apply(kernel_), problem_.fragments)); }

 private:
  struct Owner {
    Storage storage;
    int first, count;
  };

  // Whether the loop may be an update that order-iterations left, and is not in registers.
  bool may_race(const Stmt& loop) const {
    const auto found = users_.find(loop.identity());
    return any_access(loop, [&](const Access& access) {
      const Storage& storage = access.view.storage;
      if (!access.writes || storage->space == Space::Local || storage->space == Space::Global ||
          count_accesses(loop, storage) < 2)
        return false;
      return storage->space == Space::Shared || found == users_.end() ||
             std::ranges::count(problem_.misfits(*found->second, *found->second->layout), storage) >
                 0;
    });
  }

  // A loop that writes a box of a fragment would deal it out to all threads, though only some hold
  // it. So it covers the whole fragment, under a guard. Null if the loop is not of this kind.
  Stmt over_whole_fragment(const Stmt& stmt) const {
    const auto found = users_.find(stmt.identity());
    if (found == users_.end() || !as_static_loop(stmt) || stmt.as<Parallel>()->layout) return {};
    const FragmentUser& user = *found->second;
    for (const Storage& fragment : problem_.misfits(user, user.layout.value()))
      if (Stmt wider = widen_to_fragment(stmt, fragment, site_)) return wider;
    return {};
  }

  // Fragment accesses are gathered to the nearest statement that the whole thread set reaches,
  // since a conversion can stand only there.
  Stmt user_of(const Stmt& stmt) const {
    for (const Stmt& owner : site_.device_owners()) {
      const bool whole = is_sequential_loop(owner) || uniformity_.diverges(owner);
      if (owner.as<Parallel>() || (whole && !holds_collective_work(owner))) return owner;
    }
    return stmt;
  }

  void collect(const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->layout && allocate->storage->space == Space::Fragment)
      problem_.fragments[allocate->storage->id] = *allocate->layout;
    if (const auto* reduce = stmt.as<Reduce>()) problem_.reductions.push_back(*reduce);
    if (as_static_loop(stmt)) add_loop(stmt);
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.space() != Space::Fragment) return;
      claim(access.view.storage, stmt);
      if (access.form == Access::Form::Region || as_call(stmt, Op::WgmmaWait)) return;
      const Stmt user = user_of(stmt);
      if (problem_.users.empty() || !problem_.users.back().stmt.same_as(user))
        add_scalar_code(user);
      const Parallel* loop = as_static_loop(user);
      problem_.users.back().accesses.emplace_back(access, loop ? loop->vars : std::vector<Var>(),
                                                  uniformity_, site_.analyzer());
    });
  }

  // The threads that an author's layout does not mention repeat the others.
  Layout over_thread_set(Layout layout, const Location& location) const {
    const int threads = site_.thread_count();
    if (layout.threads() == threads) return layout;
    if (threads % layout.threads() != 0)
      throw CompileError(location, fmt::format("this layout is for {} threads, but {} run here",
                                               layout.threads(), threads));
    layout.thread.push_back({threads / layout.threads()});
    return canonical(layout);
  }

  void add_loop(const Stmt& stmt) {
    Parallel loop = *stmt.as<Parallel>();
    if (loop.layout) loop.layout = over_thread_set(*loop.layout, stmt.location());
    problem_.users.push_back(
        {.stmt = stmt,
         .free = loop.layout ? *loop.layout : free_layout(loop, context_.optimize, site_),
         .layout = loop.layout,
         .priority = touches(stmt, Space::Global) * 2 + touches(stmt, Space::Shared),
         .repeatable = is_repeatable(stmt, site_.function())});
  }

  void add_scalar_code(const Stmt& stmt) {
    constexpr int kAboveLoops = 4;
    problem_.users.push_back({.stmt = stmt,
                              .free = replicated_layout({}, site_.thread_count()),
                              .priority = kAboveLoops,
                              .repeatable = !stmt.as<Parallel>()});
  }

  void claim(const Storage& storage, const Stmt& stmt) {
    const Owner here{storage, site_.first_thread(), site_.thread_count()};
    const auto [entry, is_first] = owners_.try_emplace(storage->id, here);
    if (is_first && problem_.fragments.contains(storage->id))
      problem_.fragments[storage->id] =
          over_thread_set(problem_.fragments[storage->id], storage->location);
    const Owner& owner = entry->second;
    if (owner.first == here.first && owner.count == here.count) return;
    throw CompileError(
        stmt.location(),
        fmt::format(
            "the fragment '{}' lives in threads {} to {}, so threads {} to {} cannot use it; "
            "pass it through shared memory",
            storage->name, owner.first, owner.first + owner.count - 1, here.first,
            here.first + here.count - 1));
  }

  Stmt apply(const Stmt& stmt) {
    const auto found = users_.find(stmt.identity());
    const bool only_own = !stmt.as<Parallel>() && (holds_collective_work(stmt) ||
                                                   (stmt.as<If>() && !uniformity_.diverges(stmt)));
    if (found == users_.end() || only_own) {
      Stmts before;
      const std::map<uint64_t, Storage> outer = published_;
      if (context_.optimize && is_sequential_loop(stmt)) publish_invariants(stmt, before);
      const Stmt inner = map_bodies(stmt, [&](const Stmt& body) { return apply(body); });
      published_ = outer;
      return seq(
          {seq(before), found == users_.end() ? inner : convert_operands(inner, *found->second)});
    }
    const FragmentUser& user = *found->second;
    Stmt result = stmt;
    if (const Parallel* loop = as_static_loop(stmt))
      result = stmt.with(Parallel{loop->vars, loop->extents, loop->body, user.layout});
    Stmts before, after;
    for (const Storage& fragment : problem_.misfits(user, user.layout.value())) {
      if (const Storage moved = published_.contains(fragment->id)
                                    ? published_.at(fragment->id)
                                    : shuffle(fragment, user, before)) {
        result = replace_storage(result, fragment, moved);
        continue;
      }
      const Storage copy = publish(fragment, stmt.location(), before);
      if (written_storages(stmt, site_.function()).contains(fragment->id))
        after.push_back(
            move_tile(copy, fragment, problem_.fragments.at(fragment->id), stmt.location()));
      result = replace_storage(result, fragment, copy);
      if (!stmt.as<Parallel>()) result = read_before_writing(result, copy);
    }
    return seq({seq(before), result, seq(after)});
  }

  // A small fragment that the loop only reads goes to shared memory once, and not in every trip.
  void publish_invariants(const Stmt& loop, Stmts& before) {
    constexpr int64_t kMostBytes = 4096;
    if (contains_a<ThreadSet>(loop) || uniformity_.diverges(loop)) return;
    IdSet changed = written_storages(loop, site_.function());
    visit(loop, [&](const Stmt& stmt) {
      if (const auto* allocate = stmt.as<Allocate>()) changed.insert(allocate->storage->id);
      const auto found = users_.find(stmt.identity());
      if (found == users_.end() || !stmt.as<Parallel>()) return;
      const FragmentUser& user = *found->second;
      for (const Storage& fragment : problem_.misfits(user, user.layout.value())) {
        Stmts unused;
        if (!changed.contains(fragment->id) && !published_.contains(fragment->id) &&
            tile_bytes(fragment) <= kMostBytes && !shuffle(fragment, user, unused))
          published_[fragment->id] = publish(fragment, stmt.location(), before);
      }
    });
  }

  // Every thread runs a scalar statement, so all must have read a shared element before any stores
  // it.
  static Stmt read_before_writing(const Stmt& code, const Storage& shared) {
    return rewrite(code, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      if (!store || store->view.storage != shared) return stmt;
      Stmts stmts;
      const auto read = [&](const Expr& expr) {
        if (is_pure(expr)) return expr;
        const Var value("value", expr.type());
        stmts.push_back(stmt.with(Let{value, expr}));
        return Expr(value);
      };
      Store late = *store;
      late.value = read(late.value);
      for (Expr& index : late.indices) index = read(index);
      return seq({seq(stmts), stmt.with(late)});
    });
  }

  // For a tile operation, branch or loop whose own expressions read a fragment.
  Stmt convert_operands(Stmt stmt, const FragmentUser& user) {
    Stmts before;
    for (const Storage& fragment : problem_.misfits(user, user.layout.value()))
      stmt = LoadRedirector(fragment, publish(fragment, stmt.location(), before)).mutate_stmt(stmt);
    const auto* loop = stmt.as<While>();
    if (!loop || before.empty()) return seq({seq(before), stmt});
    const Stmt leave = when(logical_not(loop->condition), perform(stmt.location(), Op::Break));
    return stmt.with(While{boolean(true), seq({seq(before), leave, loop->body})});
  }

  // Copies a fragment that a loop only reads to one in the layout that the loop wants. Null unless
  // shuffles can do that.
  Storage shuffle(const Storage& fragment, const FragmentUser& user, Stmts& stmts) {
    const auto first = std::ranges::find(user.accesses, fragment, &FragmentAccess::storage);
    if (!context_.optimize || !as_static_loop(user.stmt) ||
        owners_.at(fragment->id).first % kWarpSize != 0)
      return nullptr;
    const std::optional<Layout> wanted = first->fragment_layout_for(user.layout.value());
    const auto is_served = [&](const FragmentAccess& access) {
      return access.storage != fragment || (!access.writes && access.fits(*user.layout, *wanted));
    };
    if (!wanted || !std::ranges::all_of(user.accesses, is_served)) return nullptr;
    Storage moved = make_storage(fragment->name + "_shuffled", Space::Fragment, fragment->type,
                                 fragment->shape, fragment->location);
    const Stmt loop = shuffle_layout(fragment, problem_.fragments.at(fragment->id), moved, *wanted,
                                     user.stmt.location());
    if (!loop) return nullptr;
    stmts.insert(stmts.end(), {user.stmt.with(Allocate{moved, wanted}), loop});
    return moved;
  }

  // Copies a fragment to a new shared storage, where any thread can reach any element.
  Storage publish(const Storage& fragment, const Location& location, Stmts& stmts) {
    context_.diagnostics.remark(location,
                                fmt::format("'{}' passes through shared memory here, because other "
                                            "threads hold the elements that this statement needs",
                                            fragment->name));
    Storage copy = allocate_temporary(stmts, fragment->name + "_shared", Space::Shared,
                                      fragment->type, as_ints(fragment->shape).value(), location)
                       .storage;
    stmts.push_back(move_tile(fragment, copy, problem_.fragments.at(fragment->id), location));
    return copy;
  }

  static Stmt move_tile(const Storage& from, const Storage& to, const Layout& layout,
                        const Location& location) {
    Parallel loop = *parallel_loop(from->shape, location, [&](const Exprs& at) {
                       return Stmt(Store{whole(to), at, load(whole(from), at)}, location);
                     }).as<Parallel>();
    loop.layout = layout;
    loop.layout->shape.resize(loop.vars.size(), 1);
    return {loop, location};
  }

  const Stmt& kernel_;
  Uniformity uniformity_;
  Site& site_;
  const PassContext& context_;
  LayoutProblem problem_;
  std::map<uint64_t, Owner> owners_;
  std::map<uint64_t, Storage> published_;  // Ahead of the loops around the current statement.
  std::unordered_map<const void*, const FragmentUser*> users_;
};

}  // namespace

void infer_layouts(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    for (Stmt current = kernel;;) {
      LayoutInference inference(current, site, context);
      Stmt ordered = inference.solve();
      if (ordered.same_as(current)) return inference.run();
      current = std::move(ordered);
    }
  });
}

}  // namespace tirc::passes
