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
      overlapper_(function, kernel_.thread_vars[0], kernel_.threads[0]) {
  Stmt unused;
  const Stmt body = consume_body(kernel_.body, nullptr, unused);
  consumer_ = seq({overlapper_.prologue(kernel.location()), with_delayed_waits(body, function)});
}

Stmt Channels::allocate() const {
  Stmts stmts = tiles_;
  for (const Channel& channel : channels_) stmts.push_back(channel.ring.allocate());
  return seq(stmts);
}

Stmt Channels::initialize() const {
  Stmts stmts;
  for (const Channel& channel : channels_)
    stmts.push_back(channel.ring.initialize(kernel_.threads[0] / kWarpSize));
  return seq(stmts);
}

Stmt Channels::producer() const {
  return fetches_.slice(kernel_.body, [&](const Fetch& fetch) { return issue(fetch); });
}

std::vector<Channels::Channel> Channels::open_channels(const Stmts& stmts, bool as_one) {
  std::vector<Channel> opened;
  for (size_t position = 0; position < stmts.size(); ++position) {
    const Fetch* fetch = fetches_.find(stmts[position]);
    if (!fetch) continue;
    size_t first = stmts.size(), last = 0;
    for (size_t later = position + 1; later < stmts.size(); ++later)
      if (touches(stmts[later], fetch->storage)) first = std::min(first, later), last = later;
    // A wgmma reads its operands until its wait.
    if (last + 1 < stmts.size() && as_call(stmts[last + 1], Op::WgmmaWait)) ++last;
    auto same = std::find_if(opened.begin(), opened.end(), [&](const Channel& each) {
      return as_one || (each.first_use == first && each.last_use == last);
    });
    if (same == opened.end())
      same = opened.insert(
          same, {Ring(fetch->storage->name, delivery(*fetch).depth, fetch->copy.location()),
                 {},
                 first,
                 last});
    same->fetches.push_back(fetch);
    same->first_use = std::min(same->first_use, first);
    if (delivery(*fetch).half) same->ring.share_with(kernel_.options.cluster);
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
  if (contains(rest, [&](const Stmt& each) { return fetches_.find(each) != nullptr; }))
    return false;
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

// TMA writes through another proxy than ld.shared and ldmatrix read, and an arrival alone does not
// keep it from overtaking such a read.
Stmt Channels::release(const Channel& channel, const Expr& stage, const Location& location) const {
  const bool read_by_threads = std::ranges::any_of(channel.fetches, [&](const Fetch* fetch) {
    return any_access(kernel_.body, [&](const Access& access) {
      return access.view.storage == fetch->storage && access.reads && !access.traits.async_proxy;
    });
  });
  return seq({read_by_threads ? perform(location, Op::FenceProxyAsync) : Stmt(),
              perform(location, Op::SyncWarp),
              channel.ring.release(stage, kernel_.thread_vars[0] % kWarpSize)});
}

Stmt Channels::consume_statement(const Stmt& stmt) {
  if (fetches_.find(stmt)) return seq({});
  const auto* allocate = stmt.as<Allocate>();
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
  const bool overlaps = result.as<For>() && !after_loop &&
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
  const bool defers = loop && can_defer_waits(stmts);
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
      if (channel.first_use == position) result.push_back(channel.ring.wait_until_full());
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
  Stmts copies;
  int64_t bytes = 0;
  for (const Fetch* each : channel->fetches) {
    Copy copy = delivery(*each).half.value_or(*each->copy.as<Copy>());
    copy.op = Op::TileTmaCopy;
    copy.barrier = channel->ring.full_barrier();
    copy.destination.view.version = channel->ring.stage();
    copies.push_back(each->copy.with(copy));
    bytes += each->bytes();
  }
  return seq({channel->ring.begin_fill(bytes), seq(copies), channel->ring.advance()});
}

}  // namespace tirc::passes
