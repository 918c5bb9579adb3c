#include "passes/tiles/layout_solver.h"

#include <algorithm>

namespace tirc::passes {
namespace {

// Scalar code makes every thread hold all of a fragment only up to this many elements.
constexpr int64_t kLargestReplicated = 128;

int64_t size_of(const Storage& storage) { return element_count(*as_ints(storage->shape)); }

class Solver {
 public:
  explicit Solver(LayoutProblem& problem) : problem_(problem), fragments_(problem.fragments) {
    for (const Reduce& reduce : problem.reductions)
      reduced_.insert(reduce.destination.view.storage->id);
  }

  void run() {
    for (FragmentUser& user : problem_.users)
      if (user.layout) settle(user, user.free);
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

void LayoutProblem::solve() { Solver(*this).run(); }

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
