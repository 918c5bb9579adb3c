#include "simulator/machine/tensor_memory.h"

#include <fmt/core.h>

#include <bit>
#include <ranges>

#include "simulator/checks/reports.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

constexpr uint32_t kStrips = TensorMemory::kLanes / kWarpSize;  // In a column.
constexpr uint32_t kFewestColumns = 32;

}  // namespace

// From the top, so that code which assumes column 0 fails.
uint32_t TensorMemory::allocate(Warp& warp, uint32_t columns) {
  if (!may_allocate_) fail_invalid(warp, 0, "allocates tensor memory after giving up the permit");
  if (columns < kFewestColumns || columns > kColumns || !std::has_single_bit(columns))
    fail_invalid(warp, 0, fmt::format("allocates {} columns of tensor memory", columns));
  uint32_t end = kColumns;
  for (const auto& [first, taken] : std::views::reverse(allocations_)) {
    if (first + taken.columns + columns <= end) break;
    end = first;
  }
  if (end < columns) fail_invalid(warp, 0, "waits for tensor memory that its own block holds");
  const uint32_t first = end - columns;
  places_.resize(kColumns * kStrips);
  for (uint32_t index = first * kStrips; index < end * kStrips; ++index) {
    places_[index].values.fill({low_mask(32), low_mask(32)});
    places_[index].visits.clear();
  }
  allocations_[first] = {columns, warp.instruction};
  return first;
}

void TensorMemory::free(Warp& warp, uint64_t address, uint32_t columns) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end() || found->second.columns != columns)
    fail_invalid(warp, 0, "frees tensor memory that was not allocated in that way");
  for (uint32_t index = address * kStrips; index < (address + columns) * kStrips; ++index)
    check_order(thread_accessor(warp, kAllLanes), places_[index], index / kStrips, Mode::Write);
  allocations_.erase(found);
}

void TensorMemory::check_all_freed(Warp& last) const {
  if (allocations_.empty()) return;
  last.instruction = allocations_.begin()->second.instruction;
  fail_invalid(last, 0, "is in a block that exits without freeing this tensor memory");
}

TensorMemory::Strip& TensorMemory::access(const Accessor& accessor, uint64_t address, Mode mode) {
  const uint32_t lane = address >> 16, column = address & low_mask(16);
  auto range = allocations_.upper_bound(column);
  const bool follows_one = range != allocations_.begin();
  if (follows_one) --range;
  const bool allocated = follows_one && column < range->first + range->second.columns;
  if (!allocated || lane >= kLanes || lane % kWarpSize != 0) {
    fail(accessor.warp, Fault::OutOfBounds,
         fmt::format("out of bounds in tensor memory: {} reaches lane {}, column {}",
                     describe_thread(accessor.warp, first_of(accessor.lanes)), lane, column));
  }
  Place& place = places_[column * kStrips + lane / kWarpSize];
  check_order(accessor, place, column, mode);
  std::erase_if(place.visits, [&](const Visit& visit) {
    return mode == Mode::Write || (visit.mode == mode && visit.track == accessor.track);
  });
  place.visits.push_back({accessor.warp.instruction, &accessor.warp, accessor.agent, accessor.track,
                          accessor.time, mode});
  return place.values;
}

const char* TensorMemory::missing_order(const Accessor& accessor, const Visit& earlier) {
  Warp& warp = accessor.warp;
  const int lane = first_of(accessor.lanes);
  if (earlier.track == accessor.track ||
      warp.tensor_order.fenced.of(lane).has_seen(earlier.track, earlier.time)) {
    return nullptr;
  }
  const bool is_transfer = earlier.agent == Agent::Thread, loads = earlier.mode == Mode::Read;
  if (is_transfer && earlier.warp == &warp) {
    if (warp.tensor_order.of(earlier.mode).awaited >= earlier.time) return nullptr;
    return loads ? "has no tcgen05.wait::ld after" : "has no tcgen05.wait::st after";
  }
  const Clock& known = warp.clocks.of(lane);
  if (known.has_seen(earlier.track, earlier.time))
    return "has no tcgen05.fence::after_thread_sync after the wait for";
  if (!is_transfer || !known.has_seen(earlier.warp->track(), earlier.time))
    return "is not ordered after the end of";
  return loads ? "lacks a tcgen05.wait::ld, then a tcgen05.fence::before_thread_sync, after"
               : "lacks a tcgen05.wait::st, then a tcgen05.fence::before_thread_sync, after";
}

void TensorMemory::check_order(const Accessor& accessor, const Place& place, uint32_t column,
                               Mode mode) {
  for (const Visit& earlier : place.visits) {
    if (mode == Mode::Read && earlier.mode == Mode::Read) continue;
    const char* fault = missing_order(accessor, earlier);
    if (!fault) continue;
    report_race(
        accessor.warp,
        fmt::format("race on tensor memory: at column {}, the access by {} {} an earlier one",
                    column, describe_thread(accessor.warp, first_of(accessor.lanes)), fault),
        {{earlier.instruction, "the earlier access is here"}});
  }
}

Track TensorMemory::mma_track(Warp& warp, int lane) {
  Track& track = mma_tracks_[warp.track() + lane];
  if (track == 0) track = warp.cluster.new_tracks(1);
  return track;
}

}  // namespace tirc::simulator
