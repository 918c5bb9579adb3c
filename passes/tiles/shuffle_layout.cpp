// For each register of the result, a thread works out which lane holds that element, and in which
// register. A shuffle reads the same register in every lane, so where the lanes need different
// ones, each is shuffled and the thread selects:
//
//   to[0] = select(slot == 1, shuffle(from[1], lane), shuffle(from[0], lane))
#include "passes/tiles/shuffle_layout.h"

#include <set>

#include "passes/analysis/thread_layouts.h"

namespace tirc::passes {
namespace {

// About what two barriers and a round trip through shared memory cost.
constexpr size_t kMostShuffles = 32;

// Of the threads that hold `element`, the one that is the same replica as `thread`.
template <class Number>
Number holder_of(const Layout& layout, const std::vector<Number>& element, const Number& thread) {
  Number holder = thread * 0;
  int64_t place = 1;
  for (const Digit& digit : layout.thread) {
    const Number value =
        digit.dim == Digit::kReplica ? thread / place : element[digit.dim] / digit.stride;
    holder = holder + value % digit.extent * place;
    place *= digit.extent;
  }
  return holder;
}

}  // namespace

Stmt shuffle_layout(const Storage& from, const Layout& held, const Storage& to,
                    const Layout& wanted, const Location& location) {
  const int64_t threads = held.threads();
  if (threads % kWarpSize != 0 || wanted.threads() != threads || wanted.is_padded() ||
      wanted.slots() > kMostShuffles)
    return {};
  const Var thread("thread", kInt32);
  Stmts stores;
  size_t shuffles = 0;
  for (int64_t slot = 0; slot < wanted.slots(); ++slot) {
    std::set<int64_t> sources;
    for (int64_t each = 0; each < threads; ++each) {
      const Shape element = wanted.coordinates(each, slot);
      if (holder_of(held, element, each) / kWarpSize != each / kWarpSize) return {};
      sources.insert(held.slot_of(element));
    }
    shuffles += sources.size();
    if (shuffles > kMostShuffles) return {};
    const Exprs element = wanted.coordinates(thread, int32(slot));
    const Expr lane = holder_of<Expr>(held, element, thread) % kWarpSize;
    Expr value;
    for (const int64_t source : sources) {
      const Expr moved =
          call(Op::ShuffleIndex,
               {int32(-1), load(whole(from), slot_indices(held, source)), lane, int32(kWarpSize)});
      const Var named("shuffled", moved.type());
      stores.emplace_back(Let{named, moved}, location);
      value = value ? select(eq(held.slot_of(element), source), named, value) : Expr(named);
    }
    stores.emplace_back(Store{whole(to), slot_indices(wanted, slot), value}, location);
  }
  return {
      Parallel{
          {thread}, {int32(threads)}, seq(stores), complete_layout({threads}, {{threads, 0, 1}})},
      location};
}

}  // namespace tirc::passes
