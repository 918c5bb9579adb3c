// A bare barrier in a role's branch holds back that role alone, unless the other roles have one
// too.
//
//   with thread_set(0, 128):                with thread_set(0, 128):
//       table[0] = n; sync_threads()            table[0] = n; named_barrier(0, 256)
//   with thread_set(128, 128):      ->      with thread_set(128, 128):
//       sync_threads(); x = table[0]            named_barrier(0, 256); x = table[0]
//
// Under `block_wide_sync` the author has said that they meet. Otherwise each role may just as well
// mean its own threads, so they are joined only where that is harmless:
//
// 1. All roles pass as many barriers: by a count that is proved equal, or under control flow that
//    is the same down to the variables that steer it.
// 2. None waits before a barrier for a signal that follows it.
// 3. None reads before a barrier what only comes to be after it. Such roles take turns.
#include "passes/tiles/join_role_barriers.h"

#include <algorithm>
#include <map>

#include "passes/analysis/effects.h"
#include "passes/analysis/trip_counts.h"
#include "passes/analysis/uniformity.h"

namespace tirc::passes {
namespace {

// Stands for every numbered barrier and atomic; an mbarrier goes by its storage.
constexpr uint64_t kOtherChannel = 0;

// What a stretch of one role's code waits for and signals, and its use of shared memory.
struct Stretch {
  IdSet waits, sends;
  IdSet reads, writes;

  void add(const Stmt& stmt, bool with_bodies) {
    const auto note = [&](const Expr& expr) {
      const auto* called = expr.as<Call>();
      if (!called) return;
      const OpTraits& traits = info(called->op).traits;
      const auto* barrier = traits.mbarrier ? called->args[0].as<Address>() : nullptr;
      const uint64_t channel = barrier ? barrier->view.storage->id : kOtherChannel;
      if (traits.acquires > SyncScope::ThreadSet || (traits.atomic && !stmt.as<Evaluate>()))
        waits.insert(channel);
      if (traits.releases > SyncScope::ThreadSet || traits.atomic) sends.insert(channel);
    };
    for_each_expr(stmt, [&](const Expr& expr) { visit(expr, note); });
    for_each_own_access(stmt, [&](const Access& access) {
      const uint64_t storage = access.view.storage->id;
      if (access.traits.mbarrier && (stmt.as<Copy>() || stmt.as<Gemm>())) sends.insert(storage);
      if (!access.traits.mbarrier && access.view.space() == Space::Shared)
        (access.writes ? writes : reads).insert(storage);
    });
    if (with_bodies) for_each_body(stmt, [&](const Stmt& body) { add(body, true); });
  }
};

bool have_in_common(const IdSet& a, const IdSet& b) {
  return std::ranges::any_of(a, [&](uint64_t id) { return b.contains(id); });
}

bool loads_from(const Expr& expr, FunctionRef<bool(const Storage&)> is_meant) {
  return contains(expr, [&](const Expr& each) {
    return each.as<Load>() && is_meant(each.as<Load>()->view.storage);
  });
}

// Whether it matters where a Let of this value stands.
bool is_snapshot(const Expr& value) {
  return loads_from(value, [](const Storage& storage) { return storage->space != Space::Global; });
}

// The statements that decide how many barriers a role passes: the barriers, what leaves their
// loops, what sets a variable that steers any of these, and the control flow around them all.
class Steering {
 public:
  explicit Steering(const Stmt& roles) {
    for (size_t known = SIZE_MAX; known != ids_.size();) {
      known = ids_.size();
      grow(roles);
    }
  }

  bool includes(const Stmt& stmt) const {
    return can_leave(stmt) || contains(stmt, [&](const Stmt& each) {
             return as_call(each, Op::SyncThreads) || sets_variable(each);
           });
  }

  bool sets_variable(const Stmt& stmt) const {
    if (const auto* let = stmt.as<Let>(); let && ids_.contains(let->var.id()))
      return is_snapshot(let->value);
    bool sets = stmt.as<Allocate>() && ids_.contains(stmt.as<Allocate>()->storage->id);
    for_each_own_access(stmt, [&](const Access& access) {
      sets |= access.writes && ids_.contains(access.view.storage->id);
    });
    return sets;
  }

 private:
  void grow(const Stmt& stmt) {
    const auto* let = stmt.as<Let>();
    if (!includes(stmt) && !(let && ids_.contains(let->var.id()))) return;
    for_each_expr(stmt, [&](const Expr& root) {
      visit(root, [&](const Expr& expr) {
        if (const auto* variable = expr.as<Variable>()) ids_.insert(variable->id);
        if (const auto* loaded = expr.as<Load>(); loaded && loaded->view.space() == Space::Local)
          ids_.insert(loaded->view.storage->id);
      });
    });
    for_each_body(stmt, [&](const Stmt& body) { grow(body); });
  }

  IdSet ids_;  // Of variables and of locals.
};

// The way of one thread through its barriers.
struct Route {
  int thread = 0;
  Exprs steps;                        // Extents, conditions and assignments, between marks.
  std::vector<Stretch> stretches{1};  // Before each barrier, and after the last.
  size_t stretches_before_loops = SIZE_MAX;
  std::vector<const void*> barriers;
  Stretch repeated;     // The loops that hold barriers, which come both before and after one.
  Stmt branch;          // The block's thread set in which it passes its first barrier.
  size_t position = 0;  // Of that, among the roles.
  std::optional<TripCount> passed = TripCount();  // How many it passes, if that can be said.
  bool is_comparable = true;
  bool follows_remote_copy = false;
  // These spell the role's own variables and locals in terms that all roles share.
  Substitution names;
  std::map<uint64_t, Storage> locals;
  size_t variables = 0;

  bool ever_waits() const {
    return std::ranges::any_of(stretches, [](const Stretch& each) { return !each.waits.empty(); });
  }

  // Whether it reads after a barrier what it wrote before, and so has a use for one of its own.
  bool trades_within() const {
    IdSet written;
    for (const Stretch& stretch : stretches) {
      if (have_in_common(stretch.reads, written)) return true;
      written.merge(IdSet(stretch.writes));
    }
    return false;
  }
};

// The statements of the threads that share a route's barriers, in the order of the source.
class Timeline {
 public:
  Timeline(const Stmt& roles, const Route& own, const std::vector<Route>& routes)
      : barriers_(own.barriers) {
    for (const Route& route : routes)
      if (route.barriers == barriers_) threads_.push_back(route.thread);
    add(roles);
  }

  bool writes(uint64_t storage) const { return first_with(&Stretch::writes, {storage}) != kNever; }

  // Whether this role hands `storage` to `reader` across a barrier of each, and by no signal.
  bool hands_over_by_barriers(const Timeline& reader, uint64_t storage,
                              const std::vector<Timeline>& all) const {
    const size_t write = first_with(&Stretch::writes, {storage}),
                 read = reader.first_with(&Stretch::reads, {storage});
    if (write >= last_barrier_ || !events_[write].sends.empty() || read == kNever ||
        read < reader.first_barrier_)
      return false;
    // A third role may pass the signal on.
    IdSet signals = sends_from(write);
    for (size_t round = 0; round < all.size(); ++round)
      for (const Timeline& each : all)
        if (&each != this && &each != &reader)
          signals.merge(each.sends_from(each.first_with(&Stretch::waits, signals)));
    return reader.first_with(&Stretch::waits, signals) > read;
  }

 private:
  static constexpr size_t kNever = SIZE_MAX;

  void add(const Stmt& stmt) {
    if (const auto* set = stmt.as<ThreadSet>();
        set && std::ranges::none_of(threads_, [&](int thread) {
          return set->first <= thread && thread < set->first + set->count;
        }))
      return;
    if (std::ranges::count(barriers_, stmt.identity()) > 0) {
      first_barrier_ = std::min(first_barrier_, events_.size());
      last_barrier_ = events_.size();
    }
    events_.emplace_back().add(stmt, false);
    for_each_body(stmt, [&](const Stmt& body) { add(body); });
  }

  size_t first_with(IdSet Stretch::* kind, const IdSet& ids) const {
    for (size_t index = 0; index < events_.size(); ++index)
      if (have_in_common(events_[index].*kind, ids)) return index;
    return kNever;
  }

  IdSet sends_from(size_t first) const {
    IdSet sent;
    for (size_t index = first; index < events_.size(); ++index)
      sent.merge(IdSet(events_[index].sends));
    return sent;
  }

  std::vector<const void*> barriers_;
  std::vector<int> threads_;
  std::vector<Stretch> events_;
  size_t first_barrier_ = kNever, last_barrier_ = 0;
};

// Branches of the block that follow each other.
class Roles {
 public:
  Roles(const Stmts& stmts, const Stmt& kernel, const Uniformity& uniformity)
      : uniformity_(uniformity), steering_(seq(stmts)), own_vars_(defined_vars(seq(stmts))) {
    const int threads = kernel.as<Kernel>()->threads[0];
    std::set<int> leaders = {0};
    visit(seq(stmts), [&](const Stmt& each) {
      if (const auto* set = each.as<ThreadSet>())
        leaders.insert({set->first, (set->first + set->count) % threads});
    });
    for (const int thread : leaders) {
      Route& route = routes_.emplace_back(Route{.thread = thread});
      for (size_t position = 0; position < stmts.size(); ++position) {
        if (route.barriers.empty()) route.branch = stmts[position], route.position = position;
        follow(stmts[position], route, Runs());
      }
    }
    note_other_writes(kernel, stmts, false);
  }

  // Empty unless they are one barrier of the block.
  std::set<const void*> common_barriers(bool always) const {
    std::set<const void*> barriers;
    for (const Route& route : routes_) {
      if (route.barriers.empty()) return {};
      barriers.insert(route.barriers.begin(), route.barriers.end());
    }
    const bool meet =
        always || ((count_alike() || (steer_alike() && !awaits_later_signal())) && !reads_early());
    return meet ? barriers : std::set<const void*>();
  }

  // Whether roles trade values with nothing but these barriers between them, and it is not known
  // if they pass equally many. Neither meaning is then safe.
  bool is_ambiguous() const {
    const auto is_counted = [](const Route& route) {
      return route.passed && is_constant(*route.passed);
    };
    const auto is_bare = [](const Route& route) {
      return !route.barriers.empty() && !route.ever_waits();
    };
    return !std::ranges::all_of(routes_, is_counted) && std::ranges::all_of(routes_, is_bare) &&
           !reads_early() && trade_values();
  }

  // Whether roles that signal each other also trade a buffer that only these barriers could order.
  bool trades_past_signals(const Stmt& roles) const {
    if (std::ranges::none_of(routes_, &Route::ever_waits) ||
        std::ranges::any_of(routes_, [](const Route& route) { return route.barriers.empty(); }))
      return false;
    std::vector<Timeline> timelines;
    std::set<std::vector<const void*>> seen;
    IdSet written;
    for (const Route& route : routes_) {
      if (seen.insert(route.barriers).second) timelines.emplace_back(roles, route, routes_);
      for (const Stretch& stretch : route.stretches) written.merge(IdSet(stretch.writes));
    }
    for (const uint64_t storage : written) {
      if (written_elsewhere_.contains(storage)) continue;
      // It is not known whose values a role reads, so no writer may have a signal for it.
      for (const Timeline& reader : timelines)
        if (!reader.writes(storage) && std::ranges::all_of(timelines, [&](const Timeline& each) {
              return !each.writes(storage) ||
                     each.hands_over_by_barriers(reader, storage, timelines);
            }))
          return true;
    }
    return false;
  }

 private:
  enum Mark { kBarrier, kLoop, kBranch, kEnd, kOther };

  bool trade_values() const {
    std::vector<Stretch> totals(routes_.size());
    IdSet written;
    for (size_t role = 0; role < routes_.size(); ++role) {
      for (const Stretch& stretch : routes_[role].stretches) {
        totals[role].reads.merge(IdSet(stretch.reads));
        totals[role].writes.merge(IdSet(stretch.writes));
      }
      written.merge(IdSet(totals[role].writes));
    }
    return std::ranges::any_of(totals, [&](const Stretch& total) {
      return std::ranges::any_of(total.reads, [&](uint64_t storage) {
        return written.contains(storage) && !total.writes.contains(storage);
      });
    });
  }

  // `runs` is how often the statement is reached, if that can be said.
  void follow(const Stmt& stmt, Route& route, const std::optional<Runs>& runs) {
    const auto* set = stmt.as<ThreadSet>();
    if (set && (route.thread < set->first || route.thread >= set->first + set->count)) return;
    if (!steering_.includes(stmt)) {
      if (const auto* let = stmt.as<Let>()) route.names[let->var.id()] = spell(let->value, route);
      return route.stretches.back().add(stmt, true);
    }
    if (as_call(stmt, Op::SyncThreads)) return pass_barrier(stmt, route, runs);
    const bool is_step = !set && !stmt.as<Seq>();
    if (is_step) add_step(stmt, route);
    bool is_first = true;
    for_each_body(stmt, [&](const Stmt& body) {
      follow(body, route, is_step ? runs_of_body(stmt, is_first, route, runs) : runs);
      is_first = false;
      route.follows_remote_copy = !as_call(body, Op::SyncThreads) && calls(body, Op::StoreRemote);
      if (is_step) route.steps.push_back(int32(kEnd));
    });
    if (can_leave(stmt)) route.passed.reset();
  }

  static void pass_barrier(const Stmt& stmt, Route& route, const std::optional<Runs>& runs) {
    // That which ends a copy to another block is the copy's own.
    if (route.follows_remote_copy) return;
    route.steps.push_back(int32(kBarrier));
    route.barriers.push_back(stmt.identity());
    route.stretches.emplace_back();
    if (!runs) route.passed.reset();
    if (runs && route.passed) route.passed->push_back(*runs);
  }

  std::optional<Runs> runs_of_body(const Stmt& stmt, bool is_first, const Route& route,
                                   std::optional<Runs> runs) const {
    if (!runs || (!stmt.as<For>() && !stmt.as<If>())) return std::nullopt;
    const Expr control =
        spell(stmt.as<For>() ? stmt.as<For>()->extent : stmt.as<If>()->condition, route);
    if (!uniformity_.is_uniform(control) || has_effect(control) || is_snapshot(control) ||
        uses_any(control, own_vars_))
      return std::nullopt;
    if (stmt.as<For>()) runs->extents.push_back(control);
    if (stmt.as<If>()) runs->conditions.push_back(is_first ? control : logical_not(control));
    return runs;
  }

  void add_step(const Stmt& stmt, Route& route) {
    route.stretches.back().add(stmt, false);
    const bool repeats = is_sequential_loop(stmt);
    if (repeats && calls(stmt, Op::SyncThreads)) {
      route.stretches_before_loops = std::min(route.stretches_before_loops, route.stretches.size());
      route.repeated.add(stmt, true);
    }
    route.steps.push_back(int32(repeats ? kLoop : stmt.as<If>() ? kBranch : kOther));
    for_each_expr(stmt, [&](const Expr& expr) {
      route.steps.push_back(spell(expr, route));
      route.is_comparable &= uniformity_.is_uniform(expr) && (!has_effect(expr) || can_leave(stmt));
    });
    route.is_comparable &=
        !uniformity_.diverges(stmt) && !is_collective(stmt) && !stmt.as<Parallel>();
    if (const auto* allocate = stmt.as<Allocate>()) {
      const Storage& own = allocate->storage;
      const Storage& common = locals_.try_emplace(route.locals.size(), own).first->second;
      route.is_comparable &= own->type == common->type && equal(own->shape, common->shape);
      route.locals[own->id] = common;
      route.steps.push_back(address(whole(common), Exprs(common->shape.size(), int32(0))));
    }
    if (const auto* store = stmt.as<Store>())
      route.steps.push_back(spell(load(store->view, store->indices), route));
    for (const Var& var : bound_vars(stmt))
      route.names[var.id()] =
          variables_.try_emplace({route.variables++, var.type().name()}, var).first->second;
  }

  static Expr spell(const Expr& expr, const Route& route) {
    return rewrite(substitute(expr, route.names), [&](const Expr& each) -> Expr {
      const auto* loaded = each.as<Load>();
      if (!loaded || !route.locals.contains(loaded->view.storage->id)) return each;
      Load common = *loaded;
      common.view.storage = route.locals.at(loaded->view.storage->id);
      return {each.type(), common};
    });
  }

  void note_other_writes(const Stmt& stmt, const Stmts& roles, bool in_set) {
    if (std::ranges::any_of(roles, [&](const Stmt& each) { return each.same_as(stmt); })) return;
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.writes) written_elsewhere_.insert(access.view.storage->id);
      if (access.writes && in_set) written_by_other_roles_.insert(access.view.storage->id);
    });
    for_each_body(stmt, [&](const Stmt& body) {
      note_other_writes(body, roles, in_set || stmt.as<ThreadSet>());
    });
  }

  bool count_alike() const {
    // Roles that signal each other, or whose counts vary, are joined only if they gain by it.
    const bool is_plain = std::ranges::all_of(routes_, [](const Route& route) {
      return route.passed && is_constant(*route.passed) && !route.ever_waits();
    });
    const std::optional<TripCount>& first = routes_[0].passed;
    return (is_plain || (trade_values() && !may_await_later_signal())) &&
           std::ranges::all_of(routes_, [&](const Route& route) {
             return first && route.passed && are_equal(*route.passed, *first);
           });
  }

  // Where it is not known which barriers pair up.
  bool may_await_later_signal() const {
    IdSet awaited, sent;
    for (const Route& route : routes_) {
      awaited.merge(IdSet(route.repeated.waits));
      sent.merge(IdSet(route.repeated.sends));
      for (size_t stretch = 1; stretch < route.stretches.size(); ++stretch) {
        awaited.merge(IdSet(route.stretches[stretch - 1].waits));
        sent.merge(IdSet(route.stretches[stretch].sends));
      }
    }
    return have_in_common(awaited, sent);
  }

  bool steer_alike() const {
    // Roles that signal each other may read shared memory at different moments.
    const bool signal = std::ranges::any_of(routes_, &Route::ever_waits);
    const auto may_differ = [&](const Expr& step) {
      return loads_from(step, [&](const Storage& storage) {
        if (storage->space == Space::Local) return written_by_other_roles_.contains(storage->id);
        return storage->space == Space::Shared ? signal : storage->space != Space::Global;
      });
    };
    return std::ranges::all_of(routes_, [&](const Route& route) {
      return route.is_comparable && equal(route.steps, routes_[0].steps) &&
             std::ranges::none_of(route.steps, may_differ);
    });
  }

  bool awaits_later_signal() const {
    IdSet awaited;
    for (size_t stretch = 1; stretch < routes_[0].stretches.size(); ++stretch) {
      for (const Route& route : routes_) awaited.merge(IdSet(route.stretches[stretch - 1].waits));
      for (const Route& route : routes_)
        for (const uint64_t channel : route.stretches[stretch].sends)
          if (awaited.contains(channel)) return true;
    }
    return false;
  }

  // Only up to the first loop is it known which stretches run at the same time.
  bool reads_early() const {
    if (std::ranges::any_of(routes_, &Route::ever_waits)) return false;
    size_t count = SIZE_MAX;
    IdSet filled, written;
    for (const Route& route : routes_) {
      count = std::min({count, route.stretches_before_loops, route.stretches.size()});
      for (const Stretch& stretch : route.stretches) written.merge(IdSet(stretch.writes));
    }
    for (size_t stretch = 0; stretch < count; ++stretch) {
      for (const Route& route : routes_)
        for (const uint64_t storage : route.stretches[stretch].reads)
          if (written.contains(storage) && !filled.contains(storage) &&
              !route.stretches[stretch].writes.contains(storage) &&
              (!written_elsewhere_.contains(storage) || takes_over(route, storage)))
            return true;
      for (const Route& route : routes_) filled.merge(IdSet(route.stretches[stretch].writes));
    }
    return false;
  }

  // A buffer that was filled before may be read for those values, and the barrier then holds back
  // its next writer. That is not so where the writer is a whole `if` that ends before the reader's
  // begins, and each has a use of its own for its barriers.
  bool takes_over(const Route& reader, uint64_t storage) const {
    return reader.trades_within() && std::ranges::any_of(routes_, [&](const Route& writer) {
             return writer.position < reader.position &&
                    writer.branch.location().line != reader.branch.location().line &&
                    writer.trades_within() &&
                    std::ranges::any_of(
                        writer.stretches,
                        [&](const Stretch& each) { return each.writes.contains(storage); });
           });
  }

  const Uniformity& uniformity_;
  const Steering steering_;
  const IdSet own_vars_;
  std::vector<Route> routes_;
  // The first role's stand for those of the others, by the order in which they are defined.
  std::map<std::pair<size_t, std::string>, Var> variables_;
  std::map<size_t, Storage> locals_;
  IdSet written_elsewhere_, written_by_other_roles_;
};

class RoleJoiner {
 public:
  RoleJoiner(const Stmt& kernel, bool always)
      : kernel_(kernel),
        uniformity_(kernel),
        threads_(kernel.as<Kernel>()->threads[0]),
        always_(always) {}

  // For code that the whole block runs.
  Stmt join_in(const Stmt& body) {
    Stmts stmts = statements(body);
    for (auto first = stmts.begin(); first != stmts.end();) {
      if (!first->as<ThreadSet>() || first->as<ThreadSet>()->count == threads_) {
        *first = map_bodies(*first, [&](const Stmt& inner) { return join_in(inner); });
        ++first;
        continue;
      }
      const auto end = std::find_if(first, stmts.end(), [](const Stmt& each) {
        return !each.as<ThreadSet>() && !each.as<Let>() && !each.as<Allocate>() &&
               !(each.as<Store>() && each.as<Store>()->view.space() == Space::Local);
      });
      const Stmts roles(first, end);
      std::set<const void*> joined;
      if (calls(seq(roles), Op::SyncThreads)) {
        const Roles branches(roles, kernel_, uniformity_);
        joined = branches.common_barriers(always_);
        if (joined.empty() && (branches.is_ambiguous() || branches.trades_past_signals(seq(roles))))
          throw CompileError(
              first->location(),
              "these branches trade values, and may not reach T.sync_threads() equally often; "
              "write T.sync_threads(id, count) with the block's threads, or with the branch's own");
      }
      for (; first != end; ++first) *first = widen(*first, joined);
    }
    return seq(stmts);
  }

 private:
  Stmt widen(const Stmt& stmt, const std::set<const void*>& joined) const {
    return rewrite(stmt, [&](const Stmt& each) {
      return joined.contains(each.identity())
                 ? perform(each.location(), Op::NamedBarrier, {int32(0), int32(threads_)})
                 : each;
    });
  }

  const Stmt& kernel_;
  const Uniformity uniformity_;
  const int threads_;
  const bool always_;
};

}  // namespace

Stmt join_role_barriers(const Stmt& kernel, const FunctionOptions& options) {
  if (!contains_a<ThreadSet>(kernel)) return kernel;
  RoleJoiner joiner(kernel, options.block_wide_sync);
  return map_bodies(kernel, [&](const Stmt& body) { return joiner.join_in(body); });
}

}  // namespace tirc::passes
