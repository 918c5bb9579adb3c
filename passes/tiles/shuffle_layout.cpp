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

Stmt in_each_thread(const Var& thread, int64_t threads, const Stmts& body,
                    const Location& location) {
  return {Parallel{
              {thread}, {int32(threads)}, seq(body), complete_layout({threads}, {{threads, 0, 1}})},
          location};
}

// From an accumulator's layout to that of an 8-bit A. Of 16 columns, thread t of four has 2t, 2t +
// 1 and the pair 8 further on, and wants 4t to 4t + 3. A word carries one pair of two rows, and
// threads 1 and 2 send their words in the other order, so that each shuffle serves all four.
Stmt shuffle_bytes(const View& from, const View& to, const Layout& held, WarpGrid grid,
                   const Location& location) {
  const Var thread("thread", kInt32);
  const Expr turn = (thread + thread / 2) % 2, is_inner = eq(turn, 1);
  Stmts stmts;
  const auto exchange = [&](const Expr& word, const Expr& second) {
    const Var received("shuffled", kUInt32);
    const Expr lane = thread % kWarpSize / 4 * 4 + thread % 2 * 2 + second;
    stmts.emplace_back(
        Let{received, call(Op::ShuffleIndex, {int32(-1), word, lane, int32(kWarpSize)})}, location);
    return Expr(received);
  };
  for (int64_t row = 0; row < held.shape[0]; row += int64_t{16} * grid.rows) {
    for (int64_t column = 0; column < held.shape[1]; column += 16) {
      const auto element = [&](int right, int byte) {
        return Exprs{int32(row + int64_t{8} * (byte / 2)), int32(column + right + byte % 2)};
      };
      const auto word = [&](int right) {
        Exprs bytes;
        for (int byte = 0; byte < 4; ++byte) bytes.push_back(load(from, element(right, byte)));
        return reinterpret(kUInt32, make_vector(bytes));
      };
      const Expr first = exchange(select(is_inner, word(8), word(0)), turn);
      const Expr second = exchange(select(is_inner, word(0), word(8)), 1 - turn);
      for (const int right : {0, 2}) {
        const Expr bytes =
            reinterpret(to.type.with_lanes(4), right == 0 ? select(is_inner, second, first)
                                                          : select(is_inner, first, second));
        for (int byte = 0; byte < 4; ++byte)
          stmts.emplace_back(Store{to, element(right, byte), extract_lane(bytes, byte)}, location);
      }
    }
  }
  return in_each_thread(thread, held.threads(), stmts, location);
}

}  // namespace

Stmt shuffle_layout(const Storage& from, const Layout& held, const Storage& to,
                    const Layout& wanted, const Location& location) {
  const int64_t threads = held.threads();
  if (from->type.bits() == 8 && !from->type.is_bool() && held.shape.size() == 2 &&
      held.shape[1] % 16 == 0) {
    const std::optional<WarpGrid> grid = find_warp_grid(held);
    if (grid && grid->columns == 1 &&
        wanted == operand_layout(held.shape, from->type, 1, true, *grid, held.threads()))
      return shuffle_bytes(whole(from), whole(to), held, *grid, location);
  }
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
  return in_each_thread(thread, threads, stores, location);
}

}  // namespace tirc::passes
