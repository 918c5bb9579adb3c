// Works out how the tensors of a call may overlap, for the runtime to check. The other passes take
// different tensors for different memory, so an overlap is allowed only where that makes no
// difference:
//
//   - in any way, if no kernel writes one of the two and also touches the other;
//   - in place, element on element, if each element is read before it is written, by the same block
//     and in the same iteration of each loop around both accesses;
//   - otherwise not at all.
//
//   for i in T.Parallel(128):
//       B[bx * 128 + i] = A[bx * 128 + i] + W[i]        B may be A, but must not overlap W
//
// Scheduling only moves reads earlier and writes later, which keeps such a read ahead of its write.
// It remains that the reading thread may not be the writing one. That is known once the barriers
// are placed, so check-in-place-order comes then, and withdraws what they do not order.
#include <algorithm>

#include "passes/host/collision.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

using Accesses = std::vector<TensorAccess>;
using Naming = Collision::Naming;

bool has_write(const Accesses& accesses) {
  return std::ranges::any_of(accesses, &TensorAccess::writes);
}

bool has(const Shape& indices, size_t index) { return std::ranges::count(indices, index) > 0; }

void add(Shape& indices, size_t index) {
  if (!has(indices, index)) indices.push_back(static_cast<int64_t>(index));
}

// The If whose two branches hold them, or null.
const Nest* separating_branch(const Point& a, const Point& b) {
  for (size_t depth = 0; depth < std::min(a.nests.size(), b.nests.size()); ++depth)
    if (a.nests[depth].id == b.nests[depth].id && a.nests[depth].branch != b.nests[depth].branch)
      return &a.nests[depth];
  return nullptr;
}

// Of the blocks and the loops around both.
std::vector<Var> common_variables(const Point& a, const Point& b) {
  std::vector<Var> vars;
  for (const Nest& nest : a.nests)
    if (b.is_inside(nest)) vars.insert(vars.end(), nest.vars.begin(), nest.vars.end());
  return vars;
}

// What one kernel does with two tensors.
class TensorPair {
 public:
  TensorPair(const TensorAccesses& kernel, const Storage& written, const Storage& other)
      : kernel_(kernel), written_(written), other_(other) {}

  bool is_in_conflict() const {
    return kernel_.by_tensor.contains(written_->id) && kernel_.by_tensor.contains(other_->id) &&
           (has_write(accesses(written_)) || has_write(accesses(other_)));
  }

  // Indices are easier to reason about, but need a call to give both tensors the same strides.
  Naming naming() const {
    if (written_->shape.size() != other_->shape.size()) return Naming::Offsets;
    const bool are_dense = written_->strides.empty() && other_->strides.empty();
    for (size_t dim = 1; are_dense && dim < written_->shape.size(); ++dim) {
      const auto a = as_int(written_->shape[dim]), b = as_int(other_->shape[dim]);
      if (a && b && a != b) return Naming::Offsets;
    }
    return all_accesses([](const TensorAccess& each) { return is_whole(each.view); })
               ? Naming::Indices
               : Naming::Offsets;
  }

  bool reads_before_writing() {
    const int bytes = written_->type.bytes();
    return other_->type.bytes() == bytes && all_accesses([&](const TensorAccess& each) {
             return each.is_understood && each.view.type.bytes() == bytes;
           }) &&
           all_conflicts([&](const TensorAccess& first, const TensorAccess& second) {
             return is_read_then_write(first, second);
           });
  }

  // Whether each read that matters is part of the value that is stored over it. No compiler can
  // then put the two in the wrong order.
  bool is_ordered_by_values() const { return is_ordered_by_values_; }

  bool is_ordered_between_threads() const {
    return all_accesses([](const TensorAccess& each) { return each.is_understood; }) &&
           all_conflicts([&](const TensorAccess& first, const TensorAccess& second) {
             return are_threads_ordered(first, second);
           });
  }

 private:
  const Accesses& accesses(const Storage& tensor) const { return kernel_.by_tensor.at(tensor->id); }

  bool all_accesses(FunctionRef<bool(const TensorAccess&)> holds) const {
    return std::ranges::all_of(accesses(written_), holds) &&
           std::ranges::all_of(accesses(other_), holds);
  }

  // In the order of the text.
  bool all_conflicts(FunctionRef<bool(const TensorAccess&, const TensorAccess&)> holds) const {
    for (const TensorAccess& a : accesses(written_))
      for (const TensorAccess& b : accesses(other_))
        if ((a.writes || b.writes) && !(a.order < b.order ? holds(a, b) : holds(b, a)))
          return false;
    return true;
  }

  bool is_read_then_write(const TensorAccess& first, const TensorAccess& second) {
    const bool is_either_or = separating_branch(first, second) != nullptr;
    const bool swaps = is_either_or && first.writes;
    const TensorAccess &read = swaps ? second : first, &write = swaps ? first : second;
    Collision collision(kernel_, read, write, naming());
    if (!collision.implies_same(common_variables(first, second))) return false;
    if (collision.is_impossible()) return true;
    if (read.writes && !is_either_or) return false;
    is_ordered_by_values_ &= is_either_or || read.stmt.same_as(write.stmt);
    return !read.lands_in || (!swaps && has_landed(read, write)) ||
           (is_either_or && !is_divided_by_threads(read, write));
  }

  bool is_divided_by_threads(const Point& a, const Point& b) const {
    return contains(separating_branch(a, b)->control, [&](const Expr& each) {
      const auto* loaded = each.as<Load>();
      return loaded
                 ? std::ranges::any_of(kernel_.sources_of(*loaded),
                                       [&](const Var& var) { return equal(var, kernel_.thread); })
                 : equal(each, kernel_.thread);
    });
  }

  // A copy into shared memory may be asynchronous, and is then awaited where the tile is first
  // used.
  bool has_landed(const TensorAccess& read, const TensorAccess& write) const {
    const bool are_apart = are_in_different_threads(read, write);
    if (are_apart && std::ranges::any_of(read.nests, [&](const Nest& nest) {
          return is_sequential_loop(nest.owner) && !write.is_inside(nest);
        }))
      return false;  // Two roles, whose loops run side by side.
    bool is_used_later = are_apart;
    for (auto [use, end] = kernel_.tile_reads.equal_range(read.lands_in->id); use != end; ++use) {
      if (runs_between(use->second, read, write) && covers(use->second, write)) return true;
      is_used_later |= use->second.order > write.order;
    }
    return !is_used_later;
  }

  Interval threads_at(const Point& point) const { return point.analyzer().bounds(kernel_.thread); }

  bool are_in_different_threads(const Point& first, const Point& second) const {
    const Interval a = threads_at(first), b = threads_at(second);
    return a.max < b.min || b.max < a.min;
  }

  bool covers(const Point& outer, const Point& inner) const {
    const Interval a = threads_at(outer), b = threads_at(inner);
    return a.min <= b.min && b.max <= a.max;
  }

  bool are_threads_ordered(const TensorAccess& first, const TensorAccess& second) const {
    const bool is_either_or = separating_branch(first, second) != nullptr;
    // Any other read after a write was shown to miss it, unless a role of its own now makes it.
    if (is_either_or ? !is_divided_by_threads(first, second)
                     : first.writes && !are_in_different_threads(first, second))
      return true;
    if (is_awaited_by_all(first) || is_awaited_by_all(second) || is_one_thread(first, second))
      return true;
    const Point* done = completion_of(first);
    if (!done) return false;
    if (has_between(*done, second,
                    [&](const Point& each) { return is_barrier(each, first, second); }))
      return true;

    IdSet same;
    for (const Var& var : common_variables(first, second)) same.insert(var.id());
    Collision collision(kernel_, first, second, naming(), same);
    const Collision::Threads threads = collision.threads();
    if (threads != Collision::Threads::SameWarp) return threads == Collision::Threads::Same;
    return has_between(*done, second, [](const Point& each) {
      const Call* sync = as_call(each.stmt, Op::SyncWarp);
      return sync && sync->args.empty();
    });
  }

  // Whoever uses a tile that TMA or a pipeline filled has waited for all of it.
  bool is_awaited_by_all(const TensorAccess& read) const {
    if (read.writes || !read.lands_in) return false;
    return kernel_.self_ordered.contains(read.lands_in->id) ||
           calls(read.stmt, [](const OpInfo& op) { return op.traits.async_proxy; });
  }

  // In one iteration of a Parallel loop, which replicas repeat only to keep a fragment up to date.
  static bool is_one_thread(const Point& first, const Point& second) {
    return std::ranges::any_of(first.nests, [&](const Nest& nest) {
      const auto* loop = nest.owner.as<Parallel>();
      if (!loop || !second.is_inside(nest)) return false;
      return !loop->layout || !loop->layout->is_replicated() ||
             !any_access(loop->body, [](const Access& access) {
               return access.writes && access.view.space() == Space::Fragment;
             });
    });
  }

  const Point* completion_of(const TensorAccess& read) const {
    if (!as_call(read.stmt, Op::CpAsync)) return &read;
    const auto wait = std::ranges::find_if(kernel_.effects, [&](const Point& each) {
      return each.order > read.order && as_call(each.stmt, Op::CpAsyncWait);
    });
    return wait == kernel_.effects.end() ? nullptr : &*wait;
  }

  bool has_between(const Point& first, const Point& last,
                   FunctionRef<bool(const Point&)> is_wanted) const {
    return std::ranges::any_of(kernel_.effects, [&](const Point& each) {
      return each.order > first.order && each.order < last.order && is_wanted(each) &&
             runs_between(each, first, last);
    });
  }

  bool is_barrier(const Point& point, const Point& first, const Point& second) const {
    const Call* named = as_call(point.stmt, Op::NamedBarrier);
    if (!named && !as_call(point.stmt, Op::SyncThreads) && !as_call(point.stmt, Op::ClusterSync) &&
        !as_call(point.stmt, Op::SyncGrid))
      return false;
    const Interval threads = threads_at(point);
    if (named && as_int(named->args[1]).value_or(0) <= threads.max - threads.min) return false;
    return covers(point, first) && covers(point, second);
  }

  const TensorAccesses& kernel_;
  const Storage& written_;
  const Storage& other_;
  bool is_ordered_by_values_ = true;
};

void keep_apart(Parameter& written, size_t other) {
  std::erase(written.in_place_of, other);
  std::erase(written.may_start_at, other);
  std::erase(written.in_order_with, other);
  add(written.apart_from, other);
}

void for_each_kernel(const Function& function, TensorAccesses::Form form,
                     FunctionRef<void(const TensorAccesses&)> action) {
  visit(function.body, [&](const Stmt& stmt) {
    if (stmt.as<Kernel>()) action(TensorAccesses(stmt, function, form));
  });
}

void restrict_pair(const TensorAccesses& kernel, std::vector<Parameter>& parameters, size_t index,
                   size_t other_index) {
  Parameter &written = parameters[index], &other = parameters[other_index];
  TensorPair pair(kernel, written.tensor, other.tensor);
  if (has(written.apart_from, other_index) || !pair.is_in_conflict()) return;
  if (!pair.reads_before_writing()) return keep_apart(written, other_index);
  add(pair.naming() == Naming::Indices ? written.in_place_of : written.may_start_at, other_index);
  if (!pair.is_ordered_by_values()) add(written.in_order_with, other_index);
}

}  // namespace

void find_overlap_rules(Module& module, const PassContext& /*context*/) {
  std::vector<Parameter>& parameters = module.host.parameters;
  IdSet written;
  for_each_access(module.host.body, [&](const Access& access) {
    if (access.writes) written.insert(access.view.storage->id);
  });
  // Tensors that the source lets alias are kept in order by every pass.
  const auto is_ruled = [&](size_t index) {
    return parameters[index].tensor && !parameters[index].may_alias;
  };
  const auto is_written = [&](size_t index) {
    return written.contains(parameters[index].tensor->id);
  };
  for_each_kernel(module.host, TensorAccesses::Form::ByIterations, [&](const auto& kernel) {
    for (size_t index = 0; index < parameters.size(); ++index) {
      if (!is_ruled(index) || !is_written(index)) continue;
      for (size_t other = 0; other < parameters.size(); ++other)
        if (is_ruled(other) && (other > index || !is_written(other)))
          restrict_pair(kernel, parameters, index, other);
    }
  });
}

void check_in_place_order(Module& module, const PassContext& /*context*/) {
  std::vector<Parameter>& parameters = module.host.parameters;
  if (std::ranges::all_of(parameters, [](const Parameter& each) {
        return each.in_place_of.empty() && each.may_start_at.empty();
      }))
    return;
  for_each_kernel(module.host, TensorAccesses::Form::ByThreads, [&](const auto& kernel) {
    for (Parameter& written : parameters) {
      for (size_t other = 0; other < parameters.size(); ++other) {
        if (!has(written.in_place_of, other) && !has(written.may_start_at, other)) continue;
        const TensorPair pair(kernel, written.tensor, parameters[other].tensor);
        if (pair.is_in_conflict() && !pair.is_ordered_between_threads()) keep_apart(written, other);
      }
    }
  });
}

}  // namespace tirc::passes
