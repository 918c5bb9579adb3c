#include "passes/schedule/channels.h"

#include <algorithm>

#include "passes/analysis/tma.h"
#include "passes/schedule/delay_waits.h"

namespace tirc::passes {
namespace {

// With a stage held back for the product in flight, fewer would leave nothing to fetch into.
constexpr int kShallowestDeferringRing = 3;

}  // namespace

Channels::Channels(const Stmt& kernel, const Fetches& fetches, std::span<const Delivery> deliveries,
                   const Function& function)
    : kernel_(*kernel.as<Kernel>()),
      fetches_(fetches),
      deliveries_(deliveries),
      function_(function),
      producer_threads_(
          std::ranges::any_of(deliveries, [](const Delivery& each) { return !!each.by_threads; })
              ? kWarpgroupSize
              : 1),
      overlapper_(function, kernel_.thread_vars[0], kernel_.threads[0]) {
  if (fetches.has_gates())
    gate_.emplace("gate", 1, kernel.location()).expect_arrivals(producer_threads_);
  Stmt unused;
  const Stmt body = consume_body(kernel_.body, nullptr, unused);
  consumer_ = seq({overlapper_.prologue(kernel.location()), with_delayed_waits(body, function)});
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
  const Stmt slice =
      fetches_.slice(kernel_.body, [&](const Fetch& fetch) { return issue(fetch); }, stop);
  if (!calls(slice, Op::CpAsync)) return slice;
  // A thread must outlast its copies.
  return seq({slice, perform(at, Op::CpAsyncCommit), perform(at, Op::CpAsyncWait, {int32(0)})});
}

std::vector<Channels::Channel> Channels::open_channels(const Stmts& stmts, bool as_one) {
  std::vector<Channel> opened;
  // A small tile is not worth a ring of its own, with its cursor, waits and arrivals.
  constexpr int kSmallerBy = 8;
  const bool may_join =
      !getenv("TIRC_NO_JOIN") && std::ranges::none_of(stmts, [&](const Stmt& stmt) {
        return can_leave(stmt) || holds_gate(stmt) || (!fetches_.find(stmt) && holds_fetch(stmt));
      });
  for (size_t position = 0; position < stmts.size(); ++position) {
    const Fetch* fetch = fetches_.find(stmts[position]);
    if (!fetch) continue;
    size_t first = stmts.size(), last = 0;
    for (size_t later = position + 1; later < stmts.size(); ++later) {
      if (later < first && fetches_.must_land_before(*fetch, stmts[later])) first = later;
      if (touches(stmts[later], fetch->storage)) last = later;
    }
    // A wgmma reads its operands until its wait.
    if (last + 1 < stmts.size() && as_call(stmts[last + 1], Op::WgmmaWait)) ++last;
    auto same = std::find_if(opened.begin(), opened.end(), [&](const Channel& each) {
      const bool rides_along = may_join && each.first_use <= first && fetch->stages() > 0 &&
                               last <= each.last_use &&
                               fetch->bytes() * kSmallerBy <= each.fetches[0]->bytes();
      return as_one || rides_along || (each.first_use == first && each.last_use == last);
    });
    if (same == opened.end())
      same = opened.insert(
          same, {Ring(fetch->storage->name, delivery(*fetch).depth, fetch->fill.location()),
                 {},
                 first,
                 last});
    same->fetches.push_back(fetch);
    same->first_use = std::min(same->first_use, first);
    if (delivery(*fetch).half) same->ring.share_with(kernel_.options.cluster);
  }
  for (Channel& channel : opened) {
    const Stmt by_threads = issue_by_threads(channel);
    channel.ring.expect_arrivals(!is_empty(issue_by_tma(channel)));
    for (const Op arrival : {Op::CpAsyncArrive, Op::MbarrierArrive})
      if (calls(by_threads, arrival)) channel.ring.expect_arrivals(producer_threads_);
  }
  channels_.insert(channels_.end(), opened.begin(), opened.end());
  return opened;
}

// Whether a loop's products can stay in flight while the next iteration starts: nothing else in
// it may touch their accumulators or change their operands.
bool Channels::can_defer_waits(const Stmts& stmts) const {
  Stmts products, others;
  int depth = 0;
  for (const Stmt& stmt : stmts) {
    if (const Fetch* fetch = fetches_.find(stmt))
      depth = delivery(*fetch).depth;
    else if (stmt.as<Gemm>() && stmt.as<Gemm>()->op == Op::TileWgmma)
      products.push_back(stmt);
    else if (!as_call(stmt, Op::WgmmaWait))
      others.push_back(stmt);
  }
  if (depth < kShallowestDeferringRing) return false;
  const Stmt rest = seq(others);
  // The one ring would fill only after inner rings, which the consumers may not have reached.
  if (holds_fetch(rest)) return false;
  const IdSet written = written_storages(rest, function_);
  return !products.empty() && !calls(rest, Op::TileWgmma) &&
         std::all_of(products.begin(), products.end(), [&](const Stmt& stmt) {
           const Gemm& gemm = *stmt.as<Gemm>();
           const bool allocated_here = contains(rest, [&](const Stmt& each) {
             return each.as<Allocate>() && each.as<Allocate>()->storage == gemm.c.view.storage;
           });
           // ptxas uses the registers that a product is sure to clear, though the last one writes
           // them.
           return !is_int(gemm.clear, 1) && gemm.a.view.space() == Space::Shared &&
                  !touches(rest, gemm.c.view.storage) && !allocated_here &&
                  !written.contains(gemm.a.view.storage->id) &&
                  !written.contains(gemm.b.view.storage->id);
         });
}

bool Channels::is_read(const Fetch& fetch, bool by_async_proxy) const {
  return any_access(kernel_.body, [&](const Access& access) {
    return access.view.storage == fetch.storage && access.reads &&
           access.traits.async_proxy == by_async_proxy;
  });
}

// cp.async arrives by itself, which leaves its thread no moment to fence the tile for wgmma.
Stmt Channels::acquire(const Channel& channel, const Location& location) const {
  const bool crosses_proxies = std::ranges::any_of(channel.fetches, [&](const Fetch* fetch) {
    return delivery(*fetch).by_threads && is_read(*fetch, true);
  });
  return seq({channel.ring.wait_until_full(),
              crosses_proxies ? perform(location, Op::FenceProxyAsync) : Stmt()});
}

// It first ends every GEMM in flight, so that no release is held back behind one. The
// fence lets TMA see what the statement wrote or acquired.
Stmt Channels::behind_gate(const Stmt& stmt) const {
  const Location& at = stmt.location();
  return seq(
      {calls(kernel_.body, Op::TileWgmma) ? perform(at, Op::WgmmaWait, {int32(0)}) : Stmt(),
       gate_->wait_until_full(), stmt, perform(at, Op::FenceProxyAsync), perform(at, Op::SyncWarp),
       gate_->release(gate_->stage(), kernel_.thread_vars[0] % kWarpSize), gate_->advance()});
}

bool Channels::holds_fetch(const Stmt& stmt) const {
  return contains(stmt, [&](const Stmt& each) { return fetches_.find(each) != nullptr; });
}

bool Channels::holds_gate(const Stmt& stmt) const {
  return contains(stmt, [&](const Stmt& each) { return fetches_.is_gated(each); });
}

// TMA writes through another proxy than ld.shared and ldmatrix read, and an arrival alone does not
// keep it from overtaking such a read.
Stmt Channels::release(const Channel& channel, const Expr& stage, const Location& location) const {
  const bool read_by_threads = std::ranges::any_of(channel.fetches, [&](const Fetch* fetch) {
    return !delivery(*fetch).by_threads && is_read(*fetch, false);
  });
  return seq({read_by_threads ? perform(location, Op::FenceProxyAsync) : Stmt(),
              perform(location, Op::SyncWarp),
              channel.ring.release(stage, kernel_.thread_vars[0] % kWarpSize)});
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
  Stmt after_loop;
  const size_t outer_channels = channels_.size();
  const Stmt result = map_bodies(
      stmt, [&](const Stmt& body) { return consume_body(body, stmt.as<For>(), after_loop); });
  const bool overlaps = result.as<For>() && !after_loop && !holds_gate(stmt) &&
                        can_run_ahead(std::span(channels_).subspan(outer_channels));
  return overlaps ? overlapper_.overlap(result) : seq({result, after_loop});
}

// Whether the consumers may start an iteration before they end the one before. The producer must
// not be stuck, short of what they then need, at a ring whose only stage they still hold.
bool Channels::can_run_ahead(std::span<const Channel> channels) {
  return std::none_of(channels.begin(), channels.end(), [&](const Channel& held) {
    return held.ring.depth() == 1 &&
           std::any_of(channels.begin(), channels.end(), [&](const Channel& needed) {
             const Fetch *first = held.fetches.back(), *second = needed.fetches.back();
             return first < second && (needed.first_use < held.last_use ||
                                       first->owners.size() != second->owners.size());
           });
  });
}

Stmt Channels::consume_body(const Stmt& body, const For* loop, Stmt& after_loop) {
  const Stmts stmts = statements(body);
  const bool defers = loop && !can_leave(body) && !holds_gate(body) && can_defer_waits(stmts);
  // Tiles that are released together need only one ring.
  const std::vector<Channel> channels = open_channels(stmts, defers);
  std::map<uint64_t, Expr> versions;
  for (const Channel& channel : channels)
    for (const Fetch* fetch : channel.fetches) versions[fetch->storage->id] = channel.ring.stage();

  Stmts result;
  Exprs drain = {int32(0)};
  for (size_t position = 0; position < stmts.size(); ++position) {
    const Stmt& stmt = stmts[position];
    for (const Channel& channel : channels)
      if (channel.first_use == position) result.push_back(acquire(channel, stmt.location()));
    if (const Call* wait = defers ? as_call(stmt, Op::WgmmaWait) : nullptr)
      drain.push_back(wait->args[1]);
    else
      result.push_back(with_versions(consume_statement(stmt), versions));
    for (const Channel& channel : channels)
      if (channel.last_use == position && !defers)
        result.push_back(
            seq({release(channel, channel.ring.stage(), stmt.location()), channel.ring.advance()}));
  }
  if (!defers) return seq(result);

  // Once only this iteration's products are in flight, the stage before is free.
  const Location& at = body.location();
  result.push_back(perform(at, Op::WgmmaWait, {int32(drain.size() - 1)}));
  const Ring& ring = channels[0].ring;
  const Stmt release_previous = release(channels[0], ring.previous_stage(), at);
  result.push_back(when(lt(0, loop->var), release_previous));
  result.push_back(ring.advance());
  after_loop =
      seq({perform(at, Op::WgmmaWait, drain), when(lt(0, loop->extent), release_previous)});
  return seq(result);
}

// A channel's copies are all issued where its last one stood.
Stmt Channels::issue(const Fetch& fetch) const {
  const auto channel = std::find_if(channels_.begin(), channels_.end(), [&](const Channel& each) {
    return each.fetches.back() == &fetch;
  });
  if (channel == channels_.end()) return seq({});
  const Ring& ring = channel->ring;
  const Stmt by_tma = issue_by_tma(*channel), by_threads = issue_by_threads(*channel);
  const auto in_first_thread = [&](const Stmt& body) {
    return producer_threads_ == 1 || is_empty(body)
               ? body
               : fetch.fill.with(ThreadSet{static_cast<int>(kernel_.threads[0]), 1, body});
  };
  // A thread that the ring does not wait for could miss a phase, so it may not wait either.
  return seq({is_empty(by_threads)
                  ? in_first_thread(seq({ring.wait_until_empty(), by_tma}))
                  : seq({ring.wait_until_empty(), in_first_thread(by_tma), by_threads}),
              ring.advance()});
}

Stmt Channels::issue_by_tma(const Channel& channel) const {
  Stmts copies;
  int64_t bytes = 0;
  for (const Fetch* fetch : channel.fetches) {
    if (delivery(*fetch).by_threads) continue;
    const std::optional<Im2colPlan>& windows = delivery(*fetch).windows;
    copies.push_back(rewrite(fetch->fill, [&](const Stmt& each) {
      if (windows && each.as<Parallel>())
        return windows->issue(Op::TmaLoad, channel.ring.full_barrier(), channel.ring.stage());
      if (!each.as<Copy>()) return each;
      Copy copy = delivery(*fetch).half.value_or(*each.as<Copy>());
      copy.op = Op::TileTmaCopy;
      copy.barrier = channel.ring.full_barrier();
      copy.destination.view.version = channel.ring.stage();
      return each.with(copy);
    }));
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
