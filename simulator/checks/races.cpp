#include "simulator/checks/races.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "simulator/checks/reports.h"
#include "simulator/machine/grid.h"
#include "simulator/machine/memory.h"

namespace tirc::simulator {
namespace {

// Forgetting an access can hide a race but never invents one.
constexpr size_t kMaxHistory = 96;
constexpr size_t kMaxForeignHistory = 8;

bool has_lane_tracks(Agent agent) {
  return agent != Agent::BulkLoad && agent != Agent::Wgmma && agent != Agent::Tcgen05;
}
bool uses_async_proxy(Agent agent) { return agent != Agent::Thread && agent != Agent::Copy; }

bool writes(Mode mode) { return mode == Mode::Write || mode == Mode::Atomic; }
bool is_atomic(Mode mode) { return mode == Mode::AtomicRead || mode == Mode::Atomic; }
bool conflict(Mode a, Mode b) {
  return (writes(a) || writes(b)) && !(is_atomic(a) && is_atomic(b));
}

std::string describe(const Grid& grid, const Access& access, Lanes lanes) {
  const uint32_t warp = access.warp % grid.warps_per_block;
  const std::string block =
      describe_block(grid, access.cluster, access.warp / grid.warps_per_block);
  const char* noun = is_atomic(access.mode) ? "atomic access"
                     : writes(access.mode)  ? "write"
                                            : "read";
  const std::string issuer = has_lane_tracks(access.agent)
                                 ? fmt::format("thread {}", warp * kWarpSize + first_of(lanes))
                                 : fmt::format("warp {}", warp);
  if (access.agent == Agent::Thread) return fmt::format("the {} by {} of {}", noun, issuer, block);
  const char* unit = access.agent == Agent::Copy      ? "cp.async"
                     : access.agent == Agent::Wgmma   ? "wgmma"
                     : access.agent == Agent::Tcgen05 ? "tcgen05.mma"
                                                      : "TMA";
  return fmt::format("the {} {} issued by {} of {}", unit, noun, issuer, block);
}

// One access, checked chunk by chunk.
class RaceCheck {
 public:
  RaceCheck(const Accessor& accessor, const Span& span, Mode mode)
      : warp_(accessor.warp),
        cluster_(warp_.cluster),
        span_(span),
        clock_(warp_.clocks.of(first_of(accessor.lanes))),
        issuers_(accessor.lanes),
        now_{warp_.instruction,
             accessor.time,
             has_lane_tracks(accessor.agent) ? accessor.lanes : 1,
             accessor.track,
             cluster_.index,
             static_cast<uint16_t>(warp_.index_in_cluster),
             0,
             accessor.agent,
             mode} {}

  // `unchanged` are the bytes that a write leaves as they are.
  void visit(History& history, uint64_t address, uint16_t bytes, uint16_t unchanged) {
    address_ = address;
    now_.bytes = bytes;
    uint16_t repeated = 0;
    if (now_.mode == Mode::Write) {
      repeated = check_write(history, unchanged);
    } else {
      check_read_or_atomic(history);
    }
    remember(history, repeated);
  }

 private:
  bool is_own_warp(const Access& earlier) const {
    return earlier.cluster == now_.cluster && earlier.warp == now_.warp;
  }

  bool follows_in_program_order(const Access& earlier, int lane) const {
    if (!is_own_warp(earlier)) return false;
    if (earlier.agent == Agent::Thread) return true;
    for (const Stream* stream : warp_.streams()) {
      if (stream->track == earlier.track) return stream->completed[lane] >= earlier.time;
    }
    return false;
  }

  // The lanes of `earlier` that do not happen before this access.
  Lanes unordered_lanes(const Access& earlier) const {
    if (earlier.cluster != now_.cluster) {
      return warp_.grid.is_ordered(earlier.cluster, earlier.time, cluster_) ? 0 : earlier.lanes;
    }
    Lanes lanes = 0;
    for (const int lane : EachLane{earlier.lanes}) {
      if (clock_.has_seen(earlier.track + lane, earlier.time)) continue;
      const bool is_issuer = issuers_ == only(lane) || now_.agent == Agent::Wgmma;
      if (!is_issuer || !follows_in_program_order(earlier, lane)) lanes |= only(lane);
    }
    return lanes;
  }

  bool each_issuer_made(const Access& earlier) const {
    if (issuers_ & ~earlier.lanes) return false;
    for (const int lane : EachLane{issuers_}) {
      if (!follows_in_program_order(earlier, lane)) return false;
    }
    return true;
  }

  bool is_fenced(const Access& earlier) const {
    if (span_.space == Space::Global) return warp_.grid.last_global_proxy_fence >= earlier.time;
    for (const int lane : EachLane{earlier.lanes}) {
      if (clock_.has_fenced(earlier.track + lane, earlier.time)) return true;
    }
    return false;
  }

  // A thread's load may still be on its way when the thread arrives at a barrier, and TMA does not
  // queue behind it.
  void check_read_is_over(const Access& read) const {
    if (span_.space != Space::Shared || !uses_async_proxy(now_.agent) ||
        uses_async_proxy(read.agent)) {
      return;
    }
    for (const int lane : EachLane{read.lanes}) {
      if (!clock_.has_fenced(read.track + lane, read.time)) {
        return report(read, only(lane), "has no proxy fence (fence.proxy.async) after");
      }
    }
  }

  // Order is not enough where this access takes another path to memory than `earlier` did.
  void check_visible(const Access& earlier) const {
    if (!writes(earlier.mode)) return check_read_is_over(earlier);
    if (now_.mode == Mode::CachedRead) {
      report(earlier, earlier.lanes, "uses the read-only cache (ld.global.nc) after");
    } else if (uses_async_proxy(now_.agent) && !uses_async_proxy(earlier.agent) &&
               !is_fenced(earlier)) {
      report(earlier, earlier.lanes,
             fmt::format("has no proxy fence (fence.proxy.async{}) after",
                         span_.space == Space::Global ? ".global" : ""));
    }
  }

  // The writes that a byte's history holds all stored one value, so any one of them may be read.
  void check_read_or_atomic(const History& history) const {
    uint16_t settled = 0;
    bool suspect = false;
    for (const Access& earlier : history) {
      if (!conflict(earlier.mode, now_.mode) || !(earlier.bytes & now_.bytes)) continue;
      const Lanes unordered = unordered_lanes(earlier);
      if (earlier.mode != Mode::Write) {
        unordered ? report_unordered(earlier, unordered) : check_visible(earlier);
      } else if (unordered == earlier.lanes && !each_issuer_made(earlier)) {
        suspect = true;
      } else {
        settled |= earlier.bytes;
        check_visible(earlier);
      }
    }
    if (!suspect) return;
    for (const Access& earlier : history) {
      if (earlier.mode == Mode::Write && (earlier.bytes & now_.bytes & ~settled)) {
        report_unordered(earlier, earlier.lanes);
      }
    }
  }

  // Returns the bytes in which this write only repeats a concurrent one.
  uint16_t check_write(const History& history, uint16_t unchanged) const {
    uint16_t repeated = 0;
    for (const Access& earlier : history) {
      if (earlier.mode != Mode::Write || !(earlier.bytes & unchanged)) continue;
      if (unordered_lanes(earlier)) repeated |= earlier.bytes & unchanged;
    }
    for (const Access& earlier : history) {
      if (!(earlier.bytes & now_.bytes & ~repeated)) continue;
      if (const Lanes unordered = unordered_lanes(earlier)) {
        report_unordered(earlier, unordered);
      } else {
        check_visible(earlier);
      }
    }
    return repeated;
  }

  void remember(History& history, uint16_t repeated) const {
    const uint16_t replaced = now_.mode == Mode::Write ? now_.bytes & ~repeated : 0;
    bool merged = false;
    size_t kept = 0;
    for (Access& earlier : history) {
      earlier.bytes &= ~replaced;
      if (earlier.track == now_.track && earlier.bytes == now_.bytes && earlier.mode == now_.mode &&
          earlier.cluster == now_.cluster) {
        if (earlier.time == now_.time && earlier.instruction == now_.instruction) {
          earlier.lanes |= now_.lanes;
          merged = true;
        } else if (now_.mode != Mode::Write && earlier.time <= now_.time) {
          earlier.lanes &= ~now_.lanes;
        }
      }
      if (earlier.bytes && earlier.lanes) history[kept++] = earlier;
    }
    history.resize(kept);
    if (merged) return;
    if (kept >= kMaxForeignHistory) forget_one(history);
    history.push_back(now_);
  }

  // A write stays while a later read might be ordered after it alone.
  void forget_one(History& history) const {
    const bool full = history.size() >= kMaxHistory;
    uint16_t written = 0;
    for (auto earlier = history.begin(); earlier != history.end(); ++earlier) {
      bool expendable = full || earlier->cluster != now_.cluster;
      if (earlier->mode == Mode::Write) {
        const bool has_retired = earlier->cluster < warp_.grid.resident.front()->index;
        expendable = has_retired && !(earlier->bytes & ~written);
        written |= earlier->bytes;
      }
      if (expendable) {
        history.erase(earlier);
        return;
      }
    }
  }

  void report_unordered(const Access& earlier, Lanes lanes) const {
    const bool is_asynchronous = earlier.agent != Agent::Thread && earlier.cluster == now_.cluster;
    report(earlier, lanes,
           is_asynchronous ? "is not ordered after a wait for" : "is not ordered after");
  }

  void report(const Access& earlier, Lanes lanes, std::string_view relation) const {
    const Grid& grid = warp_.grid;
    if (grid.reported_races.contains({now_.instruction, earlier.instruction})) return;
    const Place place =
        locate(warp_, span_, address_ + std::countr_zero<uint16_t>(earlier.bytes & now_.bytes),
               earlier.instruction);
    const std::string other = describe(grid, earlier, lanes);
    report_race(warp_,
                fmt::format("race on {}: at byte {}, {} {} {}", place.name, place.offset,
                            describe(grid, now_, issuers_), relation, other),
                {{earlier.instruction, other + " is here"}});
  }

  Warp& warp_;
  Cluster& cluster_;
  const Span& span_;
  const Clock& clock_;
  Lanes issuers_;
  Access now_;
  uint64_t address_ = 0;
};

}  // namespace

Accessor thread_accessor(Warp& warp, Lanes lanes) {
  return {warp, lanes, Agent::Thread, warp.track(), warp.grid.now};
}

Accessor stream_accessor(Warp& warp, int lane, Agent agent, Stream& stream) {
  if (stream.track == 0) stream.track = warp.cluster.new_tracks(kWarpSize);
  return {warp, only(lane), agent, stream.track, warp.grid.now};
}

void check_for_races(const Accessor& accessor, const Span& span, Mode mode, const uint8_t* stored) {
  if (!span.may_race) return;
  RaceCheck check(accessor, span, mode);
  for (uint64_t done = 0; done < span.bytes;) {
    const uint64_t address = span.address + done;
    const uint64_t first = address % kChunkBytes;
    const uint64_t count = std::min(kChunkBytes - first, span.bytes - done);
    uint16_t unchanged = 0;
    for (uint64_t i = 0; stored && i < count; ++i) {
      unchanged |= (stored[done + i] == span.data[done + i]) << (first + i);
    }
    History* history = span.block ? &span.block->histories[address / kChunkBytes]
                                  : accessor.warp.grid.global_history(address);
    if (history) {
      check.visit(*history, address - first, low_mask(count) << first, unchanged);
    } else if (!std::exchange(accessor.warp.grid.has_unwatched_memory, true)) {
      warn(accessor.warp, Fault::Unsupported,
           fmt::format("races are sought only in the first {} MiB of writable global memory that a "
                       "launch touches, and this access is beyond them",
                       Grid::kWatchedBytes >> 20));
    }
    done += count;
  }
}

void check_previous_launch(const Accessor& accessor, const Span& span, Mode mode) {
  const Warp& warp = accessor.warp;
  const Allocation* tensor = span.allocation;
  const int lane = first_of(accessor.lanes);
  if (!tensor || !tensor->is_callers ||
      warp.clocks.of(lane).has_seen(warp.cluster.previous_launch_track, 1)) {
    return;
  }
  const std::string what =
      fmt::format("{} {} it ahead of griddepcontrol.wait", describe_thread(warp, lane),
                  writes(mode) ? "writes" : "reads");
  const Use previous = tensor->previous_use;
  if (previous == Use::Written || (previous == Use::Read && writes(mode))) {
    report_race(warp, fmt::format("race on '{}': {}, and the previous kernel {} it", tensor->name,
                                  what, previous == Use::Written ? "writes" : "reads"));
  } else if (previous == Use::Unknown) {
    warn_once(warp, Fault::Race, "early " + tensor->name,
              fmt::format("possible race on '{}': {}, so the previous kernel must not {} it",
                          tensor->name, what, writes(mode) ? "touch" : "write"));
  }
}

void check_block_exit(Warp& last) {
  Block& block = last.block;
  for (size_t chunk = 0; chunk < block.histories.size(); ++chunk) {
    for (const Access& access : block.histories[chunk]) {
      const bool is_bulk = access.agent == Agent::BulkLoad || access.agent == Agent::BulkStore;
      if (!is_bulk && access.warp / last.grid.warps_per_block == block.rank) continue;
      for (const int lane : EachLane{access.lanes}) {
        if (block.exited.has_seen(access.track + lane, access.time)) continue;
        last.instruction = access.instruction;
        const Place place = locate(last, {Space::Shared}, chunk * kChunkBytes, access.instruction);
        report_race(last, fmt::format("race on {}: {} exits before the wait for {}", place.name,
                                      describe_block(last.grid, access.cluster, block.rank),
                                      describe(last.grid, access, only(lane))));
      }
    }
  }
}

}  // namespace tirc::simulator
