#include "simulator/instructions/mbarrier.h"

#include <fmt/core.h>

#include <cstring>

#include "simulator/checks/reports.h"
#include "simulator/instructions/decoder.h"

namespace tirc::simulator {
namespace {

constexpr uint64_t kBytes = 8;
constexpr uint64_t kMaxCount = (1 << 20) - 1;
// In the upper half of its bytes, so that a store over a live mbarrier shows.
constexpr uint32_t kLiveMark = 0x7261'626d;

bool is_live(const Span& span) {
  return std::memcmp(span.data + sizeof kLiveMark, &kLiveMark, sizeof kLiveMark) == 0;
}

Span resolve_mbarrier(Warp& warp, int lane, Space space, uint64_t address) {
  const Span span = resolve(warp, lane, {space, address, kBytes, kBytes, false});
  if (span.space != Space::Shared)
    fail_invalid(warp, lane, "has an mbarrier outside shared memory");
  return span;
}

Mbarrier& mbarrier_of(Warp& warp, int lane, const Address& address) {
  return find_mbarrier(warp, only(lane), address.space, address_of(warp, address, lane));
}

Action decode_init(Decoder& decoder, Space space) {
  const Address address = decoder.address(0, space);
  const Operand count = decoder.source(1);
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      const Span span =
          resolve_mbarrier(warp, lane, address.space, address_of(warp, address, lane));
      const uint64_t expected = warp.defined(count, lane);
      if (expected == 0 || expected > kMaxCount) {
        fail_invalid(warp, lane, fmt::format("gives an mbarrier the count {}", expected));
      }
      Packet packet;
      packet.put(0, kBytes, uint64_t{kLiveMark} << 32 | expected, 0);
      store(thread_accessor(warp, only(lane)), span, packet);
      span.block->mbarriers[span.address] = {
          .place = locate(warp, span, span.address, warp.instruction),
          .expected = static_cast<int64_t>(expected),
          .pending = static_cast<int64_t>(expected),
          .track = warp.cluster.new_tracks(1)};
    }
  };
}

Action decode_invalidate(Decoder& decoder, Space space) {
  return [address = decoder.address(0, space)](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      store(thread_accessor(warp, only(lane)),
            resolve_mbarrier(warp, lane, address.space, address_of(warp, address, lane)), {});
    }
  };
}

Action decode_arrive(Decoder& decoder, Space space, bool drops) {
  const bool expects_bytes = decoder.take("expect_tx");
  decoder.take("noComplete");
  const Operand state = decoder.destination(0);
  const Address address = decoder.address(1, space);
  const Operand amount = decoder.operand_count() > 2 ? decoder.source(2) : constant(1);
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      Mbarrier& mbarrier = mbarrier_of(warp, lane, address);
      const int64_t value = warp.defined(amount, lane);
      const int64_t count = expects_bytes ? 1 : value;
      if (count > mbarrier.pending) {
        report_race(warp, fmt::format("race on {}: {} arrives on the mbarrier at byte {} "
                                      "when its phase has had all {} arrivals",
                                      mbarrier.place.name, describe_thread(warp, lane),
                                      mbarrier.place.offset, mbarrier.expected));
      }
      warp.set(state, lane, {mbarrier.phase});
      warp.release(only(lane), mbarrier.arriving);
      if (expects_bytes) mbarrier.pending_bytes += value;
      if (drops) mbarrier.expected -= count;
      mbarrier.arrive(count);
    }
    ++warp.grid.progress;
  };
}

Action decode_transaction(Decoder& decoder, Space space, int sign) {
  const Address address = decoder.address(0, space);
  const Operand bytes = decoder.source(1);
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      mbarrier_of(warp, lane, address).complete_bytes(sign * warp.defined(bytes, lane));
    }
    ++warp.grid.progress;
  };
}

Action decode_wait(Decoder& decoder, Space space) {
  const bool by_parity = decoder.take("parity");
  const Operand output = decoder.destination(0);
  const Address address = decoder.address(1, space);
  const Operand token = decoder.source(2);
  return [=](Warp& warp, Lanes lanes) {
    while (lanes) {
      const int first = first_of(lanes);
      const uint64_t where = address_of(warp, address, first);
      const uint64_t phase = warp.defined(token, first);
      Lanes group = 0;
      for (const int lane : EachLane{lanes & warp.clocks.sharing_with(first)}) {
        if (address_of(warp, address, lane) == where && warp.defined(token, lane) == phase) {
          group |= only(lane);
        }
      }
      const Mbarrier& mbarrier = find_mbarrier(warp, group, address.space, where);
      const bool is_complete = by_parity ? (mbarrier.phase ^ phase) & 1 : mbarrier.phase != phase;
      if (is_complete) {
        warp.acquire(group, mbarrier.completed);
      } else {
        warp.poll({warp.instruction, group, where, &mbarrier});
      }
      for (const int lane : EachLane{group}) warp.set(output, lane, {is_complete});
      lanes &= ~group;
    }
  };
}

}  // namespace

Mbarrier& find_mbarrier(Warp& warp, Lanes lanes, Space space, uint64_t address) {
  const Span span = resolve_mbarrier(warp, first_of(lanes), space, address);
  const auto found = span.block->mbarriers.find(span.address);
  const bool was_initialized = found != span.block->mbarriers.end();
  if (!was_initialized || !is_live(span)) {
    const Place place = locate(warp, span, span.address, warp.instruction);
    fail(warp, Fault::Uninitialized,
         fmt::format("uninitialized mbarrier at byte {} of {}: {} uses it {}", place.offset,
                     place.name, describe_thread(warp, first_of(lanes)),
                     was_initialized ? "after a store or mbarrier.inval ended it"
                                     : "before mbarrier.init"));
  }
  check_for_races(thread_accessor(warp, lanes), span, Mode::Atomic);
  return found->second;
}

void complete_bytes_later(const Accessor& accessor, Mbarrier& mbarrier, int64_t bytes) {
  Clock clock;
  clock.advance(accessor.track, accessor.time);
  accessor.warp.release(accessor.lanes, clock);
  accessor.warp.cluster.complete_later([&mbarrier, clock, bytes] {
    mbarrier.arriving.join(clock);
    mbarrier.complete_bytes(bytes);
  });
}

Action decode_mbarrier(Decoder& decoder) {
  decoder.take_type();
  decoder.ignore_scope();
  decoder.take_any({"release", "acquire", "relaxed"});
  const Space space = decoder.take_space();
  if (decoder.take("init")) return decode_init(decoder, space);
  if (decoder.take("inval")) return decode_invalidate(decoder, space);
  if (decoder.take("arrive")) return decode_arrive(decoder, space, false);
  if (decoder.take("arrive_drop")) return decode_arrive(decoder, space, true);
  if (decoder.take("expect_tx")) return decode_transaction(decoder, space, -1);
  if (decoder.take("complete_tx")) return decode_transaction(decoder, space, 1);
  decoder.take_one({"try_wait", "test_wait"});
  return decode_wait(decoder, space);
}

}  // namespace tirc::simulator
