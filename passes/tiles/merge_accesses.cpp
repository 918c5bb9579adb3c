// Joins neighbouring loads, and neighbouring stores, into ones of up to 16 bytes, whatever loops
// they were unrolled from:
//
//   a = X[t * 4]                          X_wide = X[t * 4 : t * 4 + 2]
//   b = X[t * 4 + 1]                      a, b = X_wide
//   Y[t * 4] = a - b              ->      first = a - b
//   Y[t * 4 + 1] = a + b                  second = a + b
//                                         Y[t * 4 : t * 4 + 2] = vector(first, second)
//
// A group gathers the accesses to one aligned piece of memory that are made under one condition.
// Its loads are made where the first stood, and its stores where the last did. It takes no more
// members once a statement comes that they could not cross. No element is touched that the source
// did not.
#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <numeric>

#include "passes/analysis/addressing.h"
#include "passes/tiles/straight_line.h"

namespace tirc::passes {
namespace {

// In bytes moved, from a group's first member to its last. Its registers are held that long.
constexpr int kLongestReach = 256;

struct Member {
  size_t position = 0;  // Of its statement.
  size_t number = 0;    // Among the loads of that statement.
  int first = 0;        // From the start of the piece.
  int lanes = 1;
};

struct Group {
  Slice piece;
  Expr guard;
  bool stores = false;
  Slices inputs;        // What the index and the guard read.
  int64_t started = 0;  // Bytes that the body had moved by then.
  std::vector<Member> members;
  Slices written;  // By its own stores, or by others since its first load.
};

class AccessMerger {
 public:
  explicit AccessMerger(Site& site) : site_(site) {}

  void add(const Stmt& stmt) {
    stmts_.push_back(stmt);
    if (is_fence(stmt)) return open_.clear();
    std::erase_if(open_,
                  [&](const Group* group) { return moved_ - group->started > kLongestReach; });
    if (!open_.empty()) {
      const Slices reads = reads_of(stmt);
      std::erase_if(open_, [&](const Group* group) {
        return group->stores && may_overlap(group->written, reads, site_);
      });
    }
    size_t number = 0;
    map_loads(stmt, [&](const Expr& loaded, const Expr& guard) {
      const Load& fields = *loaded.as<Load>();
      join({fields.view, fields.indices[0], loaded.type().lanes}, guard, false, number++);
      return Expr();
    });
    const Slices writes = writes_of(stmt);
    std::erase_if(open_, [&](Group* group) { return !survives(*group, writes); });
    if (const GuardedStore store = as_guarded_store(stmt); store.stmt && writes[0].is_in_memory())
      join(writes[0], store.guard, true, 0);
  }

  Stmt finish() {
    before_.resize(stmts_.size());
    after_.resize(stmts_.size());
    for (const Group& group : groups_)
      if (!group.stores) divide(group, 0, group.piece.lanes);
    for (const auto& [position, values] : loaded_) {
      size_t number = 0;
      stmts_[position] = map_loads(stmts_[position], [&](const Expr&, const Expr&) {
        const auto found = values.find(number++);
        return found == values.end() ? Expr() : found->second;
      });
    }
    for (const Group& group : groups_)
      if (group.stores) divide(group, 0, group.piece.lanes);
    Stmts body;
    for (size_t position = 0; position < stmts_.size(); ++position) {
      body.insert(body.end(), before_[position].begin(), before_[position].end());
      body.push_back(stmts_[position]);
      body.insert(body.end(), after_[position].begin(), after_[position].end());
    }
    return seq(body);
  }

 private:
  // As the rows of a swizzled tile are, though their indices have no common base.
  bool are_proved_apart(const Slice& a, const Slice& b) const {
    if (a.view.storage != b.view.storage || a.view.type != b.view.type || !b.base ||
        !is_pure(a.base) || !is_pure(b.base))
      return false;
    const Interval gap = site_.analyzer().bounds(a.base - b.base);
    return gap.min >= b.offset + b.lanes - a.offset || gap.max <= b.offset - a.lanes - a.offset;
  }

  // Notes the writes, and says whether the group can still take members.
  bool survives(Group& group, const Slices& writes) const {
    if (may_overlap(group.inputs, writes, site_)) return false;
    if (group.stores)
      return !may_overlap(group.written, writes, site_) ||
             (writes.size() == 1 && are_proved_apart(group.piece, writes[0]));
    for (const Slice& write : writes)
      if (may_overlap(group.piece, write, site_)) group.written.push_back(write);
    return true;
  }

  void join(const Slice& slice, const Expr& guard, bool stores, size_t number) {
    moved_ += slice.bytes();
    // A load that is already wide may serve narrower ones, as X[j] does X[j + 1].
    if (slice.bytes() > kWidestAccessBytes || (stores && slice.bytes() == kWidestAccessBytes))
      return;
    Group* group = find_group(slice, guard, stores);
    if (!group) group = start_group(slice, guard, stores);
    if (!group) return;
    const int first = static_cast<int>(slice.offset - group->piece.offset);
    group->members.push_back({stmts_.size() - 1, number, first, slice.lanes});
    if (stores) group->written.push_back(slice);
  }

  static bool holds(const Slice& piece, const Slice& slice) {
    return slice.offset >= piece.offset && slice.offset + slice.lanes <= piece.offset + piece.lanes;
  }

  Group* find_group(const Slice& slice, const Expr& guard, bool stores) const {
    const auto found = std::find_if(open_.rbegin(), open_.rend(), [&](const Group* group) {
      return group->stores == stores && holds(group->piece, slice) &&
             group->piece.has_base_of(slice) && equal(group->guard, guard) &&
             (stores || !may_overlap(group->written, {slice}, site_));
    });
    return found == open_.rend() ? nullptr : *found;
  }

  Group* start_group(const Slice& slice, const Expr& guard, bool stores) {
    // A wide access has the caller align the tensor, which a table that the whole block reads alike
    // is not worth.
    if (slice.view.space() == Space::Global && is_pure(slice.base) &&
        !uses(slice.base, site_.kernel().as<Kernel>()->thread_vars[0]))
      return nullptr;
    const Congruence known = site_.analyzer().congruence(slice.base);
    Slice piece = slice;
    piece.lanes = static_cast<int>(
        std::gcd<int64_t>(known.modulus, kWidestAccessBytes / slice.view.type.bytes()));
    piece.offset -= (known.remainder + slice.offset) & (piece.lanes - 1);
    if (piece.lanes < 2 || (stores && piece.lanes <= slice.lanes) || !holds(piece, slice))
      return nullptr;
    Slices inputs = reads_of(guard);
    for (const Slice& input : reads_of(slice.base)) inputs.push_back(input);
    if (stores && may_overlap(inputs, {piece}, site_)) return nullptr;
    Group& group = groups_.emplace_back(Group{piece, guard, stores, inputs, moved_});
    // Stores that are still on their way down may end up below this load.
    for (const Group* other : open_)
      if (!stores && other->stores) survives(group, other->written);
    return open_.emplace_back(&group);
  }

  // Joins the members within these elements of the piece if they cover them, and else tries halves.
  void divide(const Group& group, int first, int lanes) {
    std::vector<Member> members;
    unsigned covered = 0;
    for (const Member& each : group.members) {
      if (each.first < first || each.first + each.lanes > first + lanes) continue;
      members.push_back(each);
      covered |= ((1U << each.lanes) - 1) << each.first;
    }
    if (members.size() < 2 || lanes < 2) return;
    if (std::popcount(covered) < lanes) {
      divide(group, first, lanes / 2);
      divide(group, first + lanes / 2, lanes / 2);
    } else if (group.stores) {
      merge_stores(group, members, first);
    } else {
      merge_loads(group, members, first, lanes);
    }
  }

  static Expr index_of(const Group& group, int first) {
    return group.piece.base + (group.piece.offset + first);
  }

  void merge_loads(const Group& group, const std::vector<Member>& members, int first, int lanes) {
    const View& view = group.piece.view;
    const Var wide(view.name() + "_wide", view.type.with_lanes(lanes));
    const size_t position = members[0].position;
    before_[position].push_back(stmts_[position].with(
        Let{wide, load_or_zero(group.guard, load(view, {index_of(group, first)}, lanes))}));
    for (const Member& each : members) {
      Exprs values;
      for (int lane = 0; lane < each.lanes; ++lane)
        values.push_back(extract_lane(wide, each.first - first + lane));
      loaded_[each.position][each.number] = make_vector(values);
    }
  }

  void merge_stores(const Group& group, std::vector<Member> members, int first) {
    const size_t last = members.back().position;
    std::ranges::sort(members, {}, &Member::first);
    Exprs values;
    for (const Member& each : members) {
      const GuardedStore store = as_guarded_store(stmts_[each.position]);
      const Expr& value = store.stmt.as<Store>()->value;
      const Var held("stored", value.type());
      stmts_[each.position] = store.stmt.with(
          Let{held, loads_from_memory(value) ? load_or_zero(store.guard, value) : value});
      for (int lane = 0; lane < each.lanes; ++lane) values.push_back(extract_lane(held, lane));
    }
    const Store wide{group.piece.view, {index_of(group, first)}, make_vector(values)};
    after_[last].push_back(when(group.guard, stmts_[last].with(wide)));
  }

  Site& site_;
  int64_t moved_ = 0;
  Stmts stmts_;
  std::deque<Group> groups_;
  std::vector<Group*> open_;
  std::vector<Stmts> before_, after_;
  std::map<size_t, std::map<size_t, Expr>> loaded_;  // By position and number.
};

}  // namespace

void merge_accesses(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    return rewrite_bodies(kernel, site, [&] { return AccessMerger(site); });
  });
}

}  // namespace tirc::passes
