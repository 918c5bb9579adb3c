#include "passes/tensor/feeds.h"

#include <algorithm>

#include "passes/analysis/accumulations.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/tile_fills.h"
#include "passes/schedule/deliveries.h"

namespace tirc::passes {
namespace {

void extend(Use& use, size_t position) {
  use = {std::min(use.first, position), std::max(use.last, position)};
}

}  // namespace

Feeds::Feeds(const Stmt& kernel, Site& site)
    : kernel_(kernel),
      function_(site.function()),
      fetches_(kernel.as<Kernel>()->body, kernel, function_),
      unknown_{kernel.as<Kernel>()->thread_vars[0].id()} {
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    const Storage tile = loaded_shared_tile(stmt);
    if (!tile) return;
    const std::string reason =
        fetches_.find(stmt) ? tma_obstacle(stmt, site) : fetches_.obstacle(stmt);
    if (!reason.empty())
      unfetched_.emplace(tile->id, reason);
    else if (gathers_windows(stmt))
      windows_[stmt.identity()] = plan_im2col(stmt, site);
  });
  fetches_.keep_if([&](const Fetch& fetch) { return !unfetched_.contains(fetch.storage->id); });

  Stmts gemms;
  find_gemms(kernel.as<Kernel>()->body, !fetches_.has_gates(), gemms);
  for (const Stmt& gemm : gemms)
    if (const Storage& accumulator = gemm.as<Gemm>()->c.view.storage;
        !held_back_.contains(accumulator->id))
      accumulators_[accumulator->id] = accumulator;
  visit(kernel, [&](const Stmt& stmt) {
    if (!stmt.as<Seq>())
      for_each_body(stmt, [&](const Stmt& body) { add_feeds(statements(body)); });
  });
}

bool Feeds::runs_ahead(const Stmt& stmt) const {
  return stmt.as<Gemm>() && accumulators_.contains(stmt.as<Gemm>()->c.view.storage->id);
}

const Im2colPlan* Feeds::windows(const Fetch& fetch) const {
  const auto found = windows_.find(fetch.fill.identity());
  return found == windows_.end() ? nullptr : &found->second;
}

// A call may be in place, so a write to any tensor counts.
bool Feeds::needs_loads_done(const Stmt& stmt) const {
  const Effects effects = effects_of(stmt, function_);
  return effects.opaque || effects.releases > SyncScope::Block ||
         std::ranges::any_of(effects.writes, [](const auto& entry) {
           return entry.second->space == Space::Global;
         });
}

bool Feeds::is_known(const Stmt& stmt) const {
  bool known = true;
  for_each_expr(
      stmt, [&](const Expr& expr) { known = known && is_pure(expr) && !uses_any(expr, unknown_); });
  return known;
}

void Feeds::find_gemms(const Stmt& stmt, bool is_foreseen, Stmts& gemms) {
  if (const auto* let = stmt.as<Let>()) {
    if (is_empty(fetches_.slice(stmt, [](const Fetch& fetch) { return fetch.fill; })))
      unknown_.insert(let->var.id());
  } else if (const auto* gemm = stmt.as<Gemm>()) {
    gemms.push_back(stmt);
    if (const std::string reason = find_obstacle(stmt, is_foreseen); !reason.empty()) {
      held_back_.insert(gemm->c.view.storage->id);
      obstacles_.emplace_back(stmt.location(), reason);
    }
  } else if (contains_a<Gemm>(stmt)) {
    const bool is_followed =
        stmt.as<Seq>() || contains(stmt, [&](const Stmt& each) { return fetches_.find(each); }) ||
        ((stmt.as<For>() || stmt.as<If>()) && is_known(stmt) && !may_end_early(stmt));
    for_each_body(stmt,
                  [&](const Stmt& body) { find_gemms(body, is_foreseen && is_followed, gemms); });
  }
}

std::string Feeds::find_obstacle(const Stmt& stmt, bool is_foreseen) const {
  const Gemm& gemm = *stmt.as<Gemm>();
  for (const Storage& tile : {gemm.a.view.storage, gemm.b.view.storage}) {
    if (unfetched_.contains(tile->id))
      return fmt::format("TMA does not fetch '{}': {}", tile->name, unfetched_.at(tile->id));
    if (std::ranges::find(fetches_.all(), tile, &Fetch::storage) == fetches_.all().end())
      return "they compute one of its operands";
  }
  return is_foreseen && is_known(stmt) ? "" : "they decide when it runs, or on what";
}

TensorFeed Feeds::find_uses(const Stmts& body, size_t position) const {
  const Fetch& fetch = *fetches_.find(body[position]);
  TensorFeed feed = {{&fetch}};
  for (size_t later = position + 1; later < body.size(); ++later)
    visit(body[later], [&](const Stmt& stmt) {
      for_each_own_access(stmt, [&](const Access& access) {
        if (access.view.storage != fetch.storage) return;
        extend(runs_ahead(stmt) ? feed.by_gemms : feed.by_threads, later);
        feed.is_loaded_by_threads = feed.is_loaded_by_threads || !access.traits.async_proxy;
      });
    });
  // Once the threads have the accumulator, they know that the tile has landed. Until then they must
  // look.
  const size_t last = std::max(feed.by_gemms.last, feed.by_threads.last);
  for (size_t later = position + 1; later <= last && later < feed.by_threads.first; ++later)
    if (needs_loads_done(body[later])) extend(feed.by_threads, later);
  const bool result_comes_late = std::ranges::any_of(fetch.owners, [&](const Stmt& owner) {
    return needs_loads_done(owner) && std::ranges::any_of(accumulators_, [&](const auto& entry) {
             return only_accumulates(owner, entry.second);
           });
  });
  if (result_comes_late && !feed.by_threads) extend(feed.by_threads, last);
  if (feed.by_threads && feed.by_threads.first == feed.by_threads.last) {
    const auto* gemm = body[feed.by_threads.first].as<Gemm>();
    feed.feeds_one_gemm = gemm && gemm->a.view.space() == Space::Fragment &&
                          gemm->b.view.storage == fetch.storage && !feed.is_loaded_by_threads;
  }
  return feed;
}

void Feeds::add_feeds(const Stmts& body) {
  const size_t own = feeds_.size();
  for (size_t position = 0; position < body.size(); ++position) {
    if (!fetches_.find(body[position])) continue;
    const TensorFeed feed = find_uses(body, position);
    // They are issued together, where the last one stands.
    const auto same = std::find_if(feeds_.begin() + own, feeds_.end(), [&](const TensorFeed& each) {
      return each.by_gemms == feed.by_gemms && each.by_threads == feed.by_threads &&
             !each.feeds_one_gemm && !feed.feeds_one_gemm;
    });
    if (same == feeds_.end()) {
      feeds_.push_back(feed);
    } else {
      same->fetches.push_back(feed.fetches[0]);
      same->is_loaded_by_threads = same->is_loaded_by_threads || feed.is_loaded_by_threads;
    }
  }
}

}  // namespace tirc::passes
