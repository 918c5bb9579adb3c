#include "passes/tiles/layout_solver.h"

#include <algorithm>

namespace tirc::passes {
namespace {

// Scalar code makes every thread hold all of a fragment only up to this many elements.
constexpr int64_t kLargestReplicated = 128;
constexpr size_t kMostRetries = 3;

int64_t size_of(const Storage& storage) { return element_count(as_ints(storage->shape).value()); }

struct Cost {
  int64_t converted = 0;           // Elements.
  int64_t slots = 0;               // Of all fragments, in each thread.
  int64_t longest = 0;             // Of one fragment.
  std::vector<size_t> converting;  // Loops, by their number among the users.
};

Cost cost_of(const LayoutProblem& problem) {
  Cost cost;
  for (size_t index = 0; index < problem.users.size(); ++index) {
    const FragmentUser& user = problem.users[index];
    const std::vector<Storage> misfits = problem.misfits(user, user.layout.value());
    for (const Storage& storage : misfits) cost.converted += size_of(storage);
    if (!misfits.empty() && !user.free.shape.empty()) cost.converting.push_back(index);
  }
  for (const auto& [id, layout] : problem.fragments) {
    cost.slots += layout.slots();
    cost.longest = std::max(cost.longest, layout.slots());
  }
  return cost;
}

// Where the fragments were small, a thread may take a whole line of two of them, as a serial walk
// wants. It reads one as it writes the other, so they are not both live.
bool fits_registers(const Cost& cost, const Cost& before) {
  if (cost.slots <= std::max(before.slots, kLargestReplicated)) return true;
  return cost.converted == 0 && before.slots <= kLargestReplicated / 2 &&
         cost.longest <= kLargestReplicated && cost.slots <= before.slots + 2 * kLargestReplicated;
}

class Solver {
 public:
  explicit Solver(LayoutProblem& problem) : problem_(problem), fragments_(problem.fragments) {
    for (const Reduce& reduce : problem.reductions)
      reduced_.insert(reduce.destination.view.storage->id);
  }

  // The users numbered in `leaders` choose freely before any other does.
  void run(const std::vector<size_t>& leaders) {
    for (FragmentUser& user : problem_.users)
      if (user.layout) settle(user, user.free);
    for (const size_t leader : leaders) {
      propagate();
      FragmentUser& user = problem_.users[leader];
      if (!user.layout) settle(user, user.free);
    }
    for (propagate(); FragmentUser* user = next_free(); propagate()) settle(*user, user->free);
  }

 private:
  void propagate() {
    for (bool changed = true; changed;) {
      changed = false;
      for (FragmentUser& user : problem_.users) {
        follow_reductions();
        if (user.layout) continue;
        if (const std::optional<Layout> layout = dictated_layout(user)) {
          settle(user, *layout);
          changed = true;
        }
      }
    }
  }

  void follow_reductions() {
    for (const Reduce& reduce : problem_.reductions) {
      const uint64_t source = reduce.source.view.storage->id,
                     result = reduce.destination.view.storage->id;
      if (fragments_.contains(source) && !fragments_.contains(result))
        fragments_[result] = without_dim(fragments_[source], reduce.dim);
    }
  }

  // Of the layouts that its fragments suggest, the one that leaves the least to convert.
  std::optional<Layout> dictated_layout(const FragmentUser& user) const {
    if (user.free.shape.empty()) return std::nullopt;
    std::vector<Layout> candidates;
    for (const FragmentAccess& access : user.accesses) {
      if (!fragments_.contains(access.storage->id)) continue;
      const auto layout =
          access.loop_layout_for(fragments_.at(access.storage->id), user.free.shape);
      if (layout && std::find(candidates.begin(), candidates.end(), *layout) == candidates.end())
        candidates.push_back(*layout);
    }
    if (candidates.empty()) return std::nullopt;
    const auto cost = [&](const Layout& layout) {
      int64_t elements = 0;
      for (const Storage& storage : problem_.misfits(user, layout)) elements += size_of(storage);
      return elements;
    };
    return *std::min_element(candidates.begin(), candidates.end(),
                             [&](const Layout& a, const Layout& b) { return cost(a) < cost(b); });
  }

  // The largest loop goes first, since the fragments of smaller ones tend to follow from it. Scalar
  // code goes before loops as small as the fragments that it would have every thread hold.
  FragmentUser* next_free() {
    const auto rank = [](const FragmentUser& user) {
      int64_t size = element_count(user.free.shape);
      for (const FragmentAccess& access : user.accesses)
        if (!user.stmt.as<Parallel>() && size_of(access.storage) <= kLargestReplicated)
          size = std::max(size, size_of(access.storage));
      return std::pair(size, user.priority);
    };
    FragmentUser* best = nullptr;
    for (FragmentUser& user : problem_.users)
      if (!user.layout && (!best || rank(user) > rank(*best))) best = &user;
    return best;
  }

  void settle(FragmentUser& user, const Layout& loop) {
    user.layout = loop;
    for (const FragmentAccess& access : user.accesses) {
      const uint64_t id = access.storage->id;
      if (fragments_.contains(id) || reduced_.contains(id)) continue;
      const std::optional<Layout> layout = access.fragment_layout_for(loop);
      if (!layout || !access.fits(loop, *layout)) continue;
      // A loop over a small part of a fragment must not make each thread hold the rest of it.
      const int64_t fair_share = size_of(access.storage) / loop.threads() + 1;
      if (layout->slots() <= std::max({kLargestReplicated, loop.slots(), 2 * fair_share}))
        fragments_[id] = *layout;
    }
  }

  LayoutProblem& problem_;
  LayoutMap& fragments_;
  IdSet reduced_;  // These follow their source alone.
};

}  // namespace

// A loop that has to convert may suit the others if it chooses first.
void LayoutProblem::solve() {
  const LayoutProblem open = *this;
  std::vector<size_t> leaders;
  Solver(*this).run(leaders);
  Cost best = cost_of(*this);
  const std::vector<size_t> candidates = best.converting;
  for (size_t index = 0; index < std::min(candidates.size(), kMostRetries); ++index) {
    leaders.push_back(candidates[index]);
    LayoutProblem retried = open;
    Solver(retried).run(leaders);
    const Cost cost = cost_of(retried);
    if (cost.converted < best.converted && fits_registers(cost, best)) {
      *this = std::move(retried);
      best = cost;
    } else {
      leaders.pop_back();
    }
  }
}

std::vector<Storage> LayoutProblem::misfits(const FragmentUser& user, const Layout& loop) const {
  std::vector<Storage> found;
  const auto listed = [&](const FragmentAccess& access) {
    return std::find(found.begin(), found.end(), access.storage) != found.end();
  };
  for (const FragmentAccess& access : user.accesses) {
    const auto layout = fragments.find(access.storage->id);
    if (layout != fragments.end() && !listed(access) && !access.fits(loop, layout->second))
      found.push_back(access.storage);
  }
  // A loop that writes no register is run by one replica alone.
  const bool repeatable =
      user.repeatable &&
      std::none_of(user.accesses.begin(), user.accesses.end(),
                   [&](const FragmentAccess& access) { return access.writes && listed(access); });
  if (repeatable || !loop.is_replicated() || !user.stmt.as<Parallel>()) return found;
  for (const FragmentAccess& access : user.accesses)
    if (access.writes && !listed(access)) found.push_back(access.storage);
  return found;
}

}  // namespace tirc::passes
