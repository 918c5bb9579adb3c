#include "passes/schedule/channels.h"

#include <algorithm>
#include <utility>

#include "passes/analysis/tma.h"

namespace tirc::passes {
namespace {

// Writes out the pieces of a fill, and moves the loads that say where they come from to `lookups`.
// The producer can then make them all at once, and while it waits for a free stage.
Stmt without_lookups(const Stmt& fill, Stmts& lookups) {
  constexpr size_t kMostLookups = 8;  // A producer has few registers.
  if (!contains_expr(fill, [](const Expr& each) { return each.as<Load>() != nullptr; }) ||
      fill.as<Parallel>())
    return fill;
  if (const auto* loop = fill.as<For>()) {
    if (lookups.size() + as_int(loop->extent).value() > kMostLookups) return fill;
    Stmts pieces;
    for (int64_t trip = 0; trip < as_int(loop->extent).value(); ++trip)
      pieces.push_back(refresh_definitions(
          substitute(loop->body, {{loop->var.id(), constant(loop->var.type(), trip)}})));
    return without_lookups(seq(pieces), lookups);
  }
  if (!fill.as<Copy>()) {
    Stmts pieces = statements(fill);
    for (Stmt& piece : pieces) {
      if (piece.as<Let>())
        lookups.push_back(std::exchange(piece, seq({})));
      else if (fill.as<Seq>())
        piece = without_lookups(piece, lookups);
    }
    return seq(pieces);
  }
  // TMA must be able to prove the last coordinate aligned.
  Copy copy = *fill.as<Copy>();
  for (Expr& start : std::span(copy.source.origin).first(copy.source.origin.size() - 1)) {
    if (is_pure(start)) continue;
    const Var looked_up("start", start.type());
    lookups.push_back(fill.with(Let{looked_up, std::exchange(start, looked_up)}));
  }
  return fill.with(copy);
}

}  // namespace

Channels::Channels(const Stmt& kernel, const Fetches& fetches, std::span<const Delivery> deliveries)
    : kernel_(*kernel.as<Kernel>()),
      fetches_(fetches),
      deliveries_(deliveries),
      producer_threads_(
          std::ranges::any_of(deliveries, [](const Delivery& each) { return !!each.by_threads; })
              ? kWarpgroupSize
              : 1) {
  if (fetches.has_gates())
    gate_.emplace("gate", 1, kernel.location()).expect_arrivals(producer_threads_);
  consumer_ = consume_body(kernel_.body);
}

std::vector<Feed> Channels::feeds() const {
  std::vector<Feed> feeds;
  for (const Channel& channel : channels_) {
    Feed feed{.ring = channel.ring,
              .rank = static_cast<int>(channel.fetches.back() - fetches_.all().data())};
    for (const Fetch* fetch : channel.fetches) {
      feed.tiles.push_back(fetch->storage);
      feed.bytes += fetch->bytes();
      if (delivery(*fetch).by_threads)
        feed.fences_after_wait |= is_read(*fetch, true);
      else
        feed.fences_before_release |= is_read(*fetch, false);
    }
    feeds.push_back(std::move(feed));
  }
  return feeds;
}

Stmt Channels::allocate() const {
  Stmts stmts = tiles_;
  for (const Channel& channel : channels_) stmts.push_back(channel.ring.allocate());
  if (gate_) stmts.push_back(gate_->allocate());
  return seq(stmts);
}

Stmt Channels::initialize() const {
  Stmts stmts;
  for (const Channel& channel : channels_)
    stmts.push_back(channel.ring.initialize(kernel_.threads[0] / kWarpSize));
  if (gate_) stmts.push_back(gate_->initialize(kernel_.threads[0] / kWarpSize));
  return seq(stmts);
}

Stmt Channels::producer() const {
  const Location& at = fetches_.all()[0].fill.location();
  const Stmt stop = gate_ ? seq({perform(at, Op::MbarrierArrive, {gate_->full_barrier()}),
                                 gate_->advance(), gate_->wait_until_empty()})
                          : Stmt();
  Stmts last_waits;
  for (const Channel& channel : channels_) last_waits.push_back(channel.ring.wait_for_partner());
  Stmt slice = seq({fetches_.slice(
                        kernel_.body, [&](const Fetch& fetch) { return issue(fetch); }, stop),
                    in_first_thread(seq(last_waits))});
  if (!calls(slice, Op::CpAsync)) return slice;
  // A thread must outlast its copies.
  return seq({slice, perform(at, Op::CpAsyncCommit), perform(at, Op::CpAsyncWait, {int32(0)})});
}

// Whether GEMMs follow the fetches with nothing between. They can then stay in flight into the next
// iteration, and their tiles are released together.
bool Channels::only_multiplies(const Stmts& stmts) const {
  const auto is_fetch = [&](const Stmt& stmt) { return fetches_.find(stmt) != nullptr; };
  const auto first = std::ranges::find_if(stmts, is_fetch);
  if (first == stmts.end() || delivery(*fetches_.find(*first)).depth < kShallowestCarryingRing)
    return false;
  const auto end = std::find_if_not(first, stmts.end(), [&](const Stmt& stmt) {
    return is_fetch(stmt) || stmt.as<Allocate>() || stmt.as<Let>() ||
           as_call(stmt, Op::WgmmaWait) ||
           (stmt.as<Gemm>() && stmt.as<Gemm>()->op == Op::TileWgmma);
  });
  const Stmt rest = seq(Stmts(end, stmts.end()));
  return !holds_fetch(rest) && !holds_gate(seq(stmts)) &&
         std::none_of(first, end, [&](const Stmt& stmt) {
           return is_fetch(stmt) && touches(rest, fetches_.find(stmt)->storage);
         });
}

std::vector<Channels::Channel> Channels::open_channels(const Stmts& stmts) {
  const bool as_one = only_multiplies(stmts);
  std::vector<Channel> opened;
  // A small tile is not worth a ring of its own, with its cursor, waits and arrivals.
  constexpr int64_t kSmallerBy = 8, kTinyBytes = 512;
  const bool may_join = std::ranges::none_of(stmts, [&](const Stmt& stmt) {
    return can_leave(stmt) || holds_gate(stmt) || (!fetches_.find(stmt) && holds_fetch(stmt));
  });
  // Nor may it make the larger tile arrive before, or be held during, another GEMM.
  const auto has_gemm = [&](size_t from, size_t to) {
    return from < to && std::any_of(&stmts[from], &stmts[to - 1] + 1, contains_a<Gemm>);
  };
  for (size_t position = 0; position < stmts.size(); ++position) {
    const Fetch* fetch = fetches_.find(stmts[position]);
    if (!fetch) continue;
    size_t first = stmts.size(), last = 0;
    for (size_t later = position + 1; later < stmts.size(); ++later) {
      if (later < first && fetches_.must_land_before(*fetch, stmts[later])) first = later;
      if (touches(stmts[later], fetch->storage)) last = later;
    }
    auto same = std::find_if(opened.begin(), opened.end(), [&](const Channel& each) {
      const bool rides_along =
          may_join && fetch->stages() > 0 && !has_gemm(first, each.first_use) &&
          !has_gemm(each.last_use + 1, last + 1) &&
          fetch->bytes() <= std::max(each.fetches[0]->bytes() / kSmallerBy, kTinyBytes);
      return each.ring.depth() == delivery(*fetch).depth &&
             (as_one || rides_along || (each.first_use == first && each.last_use == last));
    });
    if (same == opened.end())
      same = opened.insert(
          same, {Ring(fetch->storage->name, delivery(*fetch).depth, fetch->fill.location()),
                 {},
                 first,
                 last});
    same->fetches.push_back(fetch);
    same->first_use = std::min(same->first_use, first);
    same->last_use = std::max(same->last_use, last);
    if (delivery(*fetch).half) same->ring.share_with(kernel_.options.cluster);
  }
  for (Channel& channel : opened) {
    const Stmt by_threads = issue_by_threads(channel);
    channel.ring.expect_arrivals(std::ranges::any_of(
        channel.fetches, [&](const Fetch* fetch) { return !delivery(*fetch).by_threads; }));
    for (const Op arrival : {Op::CpAsyncArrive, Op::MbarrierArrive})
      if (calls(by_threads, arrival)) channel.ring.expect_arrivals(producer_threads_);
  }
  channels_.insert(channels_.end(), opened.begin(), opened.end());
  return opened;
}

bool Channels::is_read(const Fetch& fetch, bool by_async_proxy) const {
  return any_access(kernel_.body, [&](const Access& access) {
    return access.view.storage == fetch.storage && access.reads &&
           access.traits.async_proxy == by_async_proxy;
  });
}

// The fence lets TMA see what the statement wrote or acquired.
Stmt Channels::behind_gate(const Stmt& stmt) const {
  const Location& at = stmt.location();
  return seq({gate_.value().wait_until_full(), stmt, perform(at, Op::FenceProxyAsync),
              perform(at, Op::SyncWarp),
              gate_.value().release(gate_.value().stage(), kernel_.thread_vars[0] % kWarpSize),
              gate_.value().advance()});
}

bool Channels::holds_fetch(const Stmt& stmt) const {
  return contains(stmt, [&](const Stmt& each) { return fetches_.find(each) != nullptr; });
}

bool Channels::holds_gate(const Stmt& stmt) const {
  return contains(stmt, [&](const Stmt& each) { return fetches_.is_gated(each); });
}

Stmt Channels::consume_statement(const Stmt& stmt) {
  if (fetches_.find(stmt)) return seq({});
  if (fetches_.is_gated(stmt)) return behind_gate(stmt);
  const auto* allocate = stmt.as<Allocate>();
  if (allocate && fetches_.is_shared_table(allocate->storage)) {
    tiles_.push_back(stmt);
    return seq({});
  }
  for (const Fetch& fetch : fetches_.all()) {
    if (!allocate || allocate->storage != fetch.storage) continue;
    Allocate staged = *allocate;
    staged.versions = delivery(fetch).depth;
    staged.self_ordered = true;
    staged.alignment = std::max(staged.alignment, kTmaAlignment);
    tiles_.push_back(stmt.with(staged));
    return seq({});
  }
  if (stmt.as<Parallel>()) return stmt;
  return map_bodies(stmt, [&](const Stmt& body) { return consume_body(body); });
}

Stmt Channels::consume_body(const Stmt& body) {
  const Stmts stmts = statements(body);
  const std::vector<Channel> channels = open_channels(stmts);
  Stmts result;
  for (size_t position = 0; position < stmts.size(); ++position) {
    for (const Channel& channel : channels)
      if (channel.first_use == position) result.push_back(channel.ring.wait_until_full());
    result.push_back(consume_statement(stmts[position]));
  }
  return seq(result);
}

Stmt Channels::in_first_thread(const Stmt& body) const {
  return producer_threads_ == 1 || is_empty(body)
             ? body
             : Stmt(ThreadSet{static_cast<int>(kernel_.threads[0]), 1, body},
                    statements(body)[0].location());
}

// A channel's copies are all issued where its last one stood.
Stmt Channels::issue(const Fetch& fetch) const {
  const auto channel = std::find_if(channels_.begin(), channels_.end(), [&](const Channel& each) {
    return each.fetches.back() == &fetch;
  });
  if (channel == channels_.end()) return seq({});
  const Ring& ring = channel->ring;
  Stmts lookups;
  const Stmt by_tma = issue_by_tma(*channel, lookups), by_threads = issue_by_threads(*channel);
  // A thread that the ring does not wait for could miss a phase, so it may not wait either.
  return seq({is_empty(by_threads)
                  ? in_first_thread(seq({seq(lookups), ring.wait_until_empty(), by_tma}))
                  : seq({ring.wait_until_empty(), in_first_thread(seq({seq(lookups), by_tma})),
                         by_threads}),
              ring.advance()});
}

Stmt Channels::issue_by_tma(const Channel& channel, Stmts& lookups) const {
  Stmts copies;
  int64_t bytes = 0;
  for (const Fetch* fetch : channel.fetches) {
    if (delivery(*fetch).by_threads) continue;
    const std::optional<Im2colPlan>& windows = delivery(*fetch).windows;
    const Stmt fill = rewrite(fetch->fill, [&](const Stmt& each) {
      if (windows && each.as<Parallel>())
        return windows->issue(Op::TmaLoad, channel.ring.full_barrier(), channel.ring.stage());
      if (!each.as<Copy>()) return each;
      Copy copy = delivery(*fetch).half.value_or(*each.as<Copy>());
      copy.op = Op::TileTmaCopy;
      copy.barrier = channel.ring.full_barrier();
      copy.destination.view.version = channel.ring.stage();
      return each.with(copy);
    });
    copies.push_back(without_lookups(fill, lookups));
    bytes += fetch->bytes();
  }
  return seq({bytes > 0 ? channel.ring.expect_bytes(bytes) : Stmt(), seq(copies)});
}

// The asynchronous copies go first, so that they are in flight while a plain load stalls.
Stmt Channels::issue_by_threads(const Channel& channel) const {
  Stmts fills;
  for (const Fetch* fetch : channel.fetches)
    if (const Stmt& fill = delivery(*fetch).by_threads)
      fills.insert(contains_a<Store>(fill) ? fills.end() : fills.begin(),
                   with_versions(fill, {{fetch->storage->id, channel.ring.stage()}}));
  const Stmt all = seq(fills);
  const auto arrive = [&](bool needed, Op op) {
    return needed ? perform(channel.fetches[0]->fill.location(), op, {channel.ring.full_barrier()})
                  : Stmt();
  };
  return seq({all, arrive(calls(all, Op::CpAsync), Op::CpAsyncArrive),
              arrive(contains_a<Store>(all), Op::MbarrierArrive)});
}

}  // namespace tirc::passes
