// cp.async, and the groups that it and the bulk stores are waited for in.
//
// An asynchronous operation moves its data when it is issued. What can be early or late is the news
// of its completion; an access that does not wait for that news is a race whatever the timing.
#include <algorithm>

#include "simulator/checks/reports.h"
#include "simulator/instructions/decoder.h"
#include "simulator/instructions/mbarrier.h"

namespace tirc::simulator {
namespace {

void commit(Warp& warp, Lanes lanes, Stream& stream) {
  const Time now = warp.grid.tick();
  for (const int lane : EachLane{lanes}) stream.commits[lane].push_back(now);
}

void wait(Lanes lanes, Stream& stream, uint64_t pending) {
  for (const int lane : EachLane{lanes}) stream.wait(lane, pending);
}

Action decode_bulk_group(Decoder& decoder) {
  if (decoder.take("commit_group")) {
    return [](Warp& warp, Lanes lanes) {
      commit(warp, lanes, warp.bulk_reads);
      commit(warp, lanes, warp.bulk_writes);
      warp.cluster.signals.on_commit(warp, lanes);
    };
  }
  decoder.take("wait_group");
  return
      [reads_only = decoder.take("read"), pending = decoder.immediate(0)](Warp& warp, Lanes lanes) {
        wait(lanes, warp.bulk_reads, pending);
        if (reads_only) return;
        wait(lanes, warp.bulk_writes, pending);
        warp.cluster.signals.on_wait(warp, lanes);
      };
}

Action decode_arrive(Decoder& decoder) {
  decoder.take("arrive");
  decoder.take_type();
  const bool counts_itself = !decoder.take("noinc");
  const Address address = decoder.address(0, decoder.take_space());
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      Mbarrier& mbarrier =
          find_mbarrier(warp, only(lane), address.space, address_of(warp, address, lane));
      mbarrier.pending += counts_itself;
      const Accessor copies = stream_accessor(warp, lane, Agent::Copy, warp.copies);
      Clock clock;
      clock.advance(copies.track + lane, copies.time);
      warp.release(only(lane), clock);
      warp.cluster.complete_later([&mbarrier, clock] {
        mbarrier.arriving.join(clock);
        mbarrier.arrive(1);
      });
    }
  };
}

Action decode_copy(Decoder& decoder) {
  const bool has_policy = decoder.has("L2::cache_hint");
  decoder.ignore_cache_hints();
  const Address to = decoder.address(0, decoder.take_space());
  const Address from = decoder.address(1, decoder.take_space());
  const uint64_t bytes = decoder.immediate(2);
  decoder.require(bytes == 4 || bytes == 8 || bytes == 16, "it copies 4, 8 or 16 bytes");
  // The fourth operand is how much to read, or a predicate that says to read nothing.
  const Operand amount =
      decoder.operand_count() > 3 + has_policy ? decoder.source(3) : constant(bytes);
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      const uint64_t value = warp.defined(amount, lane);
      const uint64_t read = amount.bits == 1 ? (value ? 0 : bytes) : value;
      if (read > bytes) fail_invalid(warp, lane, "reads more than its cp.async copies");
      const Accessor accessor = stream_accessor(warp, lane, Agent::Copy, warp.copies);
      Packet packet;
      if (read > 0) {
        const Request request{from.space, address_of(warp, from, lane), read, bytes};
        packet = load(accessor, resolve(warp, lane, request));
      }
      store(accessor, resolve(warp, lane, to, bytes), packet);
    }
  };
}

Action decode_cp(Decoder& decoder) {
  decoder.take_one({"async"});
  if (decoder.take("bulk")) {
    const bool is_group = decoder.has("commit_group") || decoder.has("wait_group");
    return is_group ? decode_bulk_group(decoder) : decode_bulk_copy(decoder);
  }
  if (decoder.take("mbarrier")) return decode_arrive(decoder);
  if (decoder.take("commit_group")) {
    return [](Warp& warp, Lanes lanes) { commit(warp, lanes, warp.copies); };
  }
  if (decoder.take("wait_group")) {
    return [pending = decoder.immediate(0)](Warp& warp, Lanes lanes) {
      wait(lanes, warp.copies, pending);
    };
  }
  if (!decoder.take("wait_all")) return decode_copy(decoder);
  return [](Warp& warp, Lanes lanes) {
    commit(warp, lanes, warp.copies);
    wait(lanes, warp.copies, 0);
  };
}

constexpr Opcode kOpcodes[] = {{"cp", decode_cp}};

}  // namespace

std::span<const Opcode> copy_opcodes() { return kOpcodes; }

}  // namespace tirc::simulator
