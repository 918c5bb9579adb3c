// Cluster launch control: a running cluster takes over one that has not started.
//
// The reply is opaque. Here its first eight bytes say everything: from the lowest bit, 31 of x, 16
// each of y and z, and whether a cluster was canceled. So a .b128 register needs only those.
#include "simulator/checks/reports.h"
#include "simulator/instructions/decoder.h"
#include "simulator/instructions/mbarrier.h"

namespace tirc::simulator {
namespace {

constexpr int kReplyBytes = 16;
constexpr int kFieldStarts[] = {0, 31, 47, 63};
constexpr int kCanceledBit = 63;

uint64_t cancel(Grid& grid) {
  const std::optional<uint32_t> cluster = grid.take_unstarted_cluster();
  if (!cluster) return 0;
  const Extents first = grid.block_index(*cluster, 0);
  uint64_t reply = uint64_t{1} << kCanceledBit;
  for (size_t axis = 0; axis < first.size(); ++axis)
    reply |= uint64_t{first[axis]} << kFieldStarts[axis];
  return reply;
}

void deliver(Warp& warp, int lane, uint64_t reply, uint64_t address, uint64_t mbarrier_address) {
  Mbarrier& mbarrier = find_mbarrier(warp, only(lane), Space::Shared, mbarrier_address);
  const Accessor accessor{warp, only(lane), Agent::BulkLoad, mbarrier.track, warp.grid.now};
  Packet packet;
  packet.put(0, sizeof reply, reply, 0);
  store(accessor, resolve(warp, lane, {Space::Shared, address, kReplyBytes, kReplyBytes}), packet);
  complete_bytes_later(accessor, mbarrier, kReplyBytes);
}

Action decode_try_cancel(Decoder& decoder) {
  decoder.take_one({"async"});
  decoder.take_one({"shared::cta"});
  decoder.take_one({"mbarrier::complete_tx::bytes"});
  const bool to_all = decoder.take("multicast::cluster::all");
  const Address reply = decoder.address(0, Space::Shared);
  const Address mbarrier = decoder.address(1, Space::Shared);
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      const uint64_t answer = cancel(warp.grid);
      for (const auto& block : warp.cluster.blocks) {
        if (!to_all && block.get() != &warp.block) continue;
        deliver(warp, lane, answer, in_block(address_of(warp, reply, lane), block->rank),
                in_block(address_of(warp, mbarrier, lane), block->rank));
      }
    }
  };
}

Action decode_query(Decoder& decoder) {
  decoder.take_type();
  const int field = decoder.take_one(
      {"get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z", "is_canceled"});
  const int start = kFieldStarts[field];
  const bool asks_index = start != kCanceledBit;
  const uint64_t mask = asks_index ? low_mask(kFieldStarts[field + 1] - start) : 1;
  return [=, output = decoder.destination(0), input = decoder.source(1)](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      const Value reply = warp.get(input, lane);
      const bool undefined = reply.undefined || (asks_index && !(reply.bits >> kCanceledBit));
      warp.set(output, lane, {reply.bits >> start & mask, undefined ? mask : 0});
    }
  };
}

}  // namespace

Action decode_reply_move(Decoder& decoder) {
  decoder.require(decoder.term(1).kind == Term::Kind::List && decoder.term(1).items.size() == 2,
                  "it holds only a launch-control reply in 128 bits");
  return [output = decoder.destination(0), low = decoder.sources(1)[0]](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) warp.set(output, lane, warp.get(low, lane));
  };
}

Action decode_launch_control(Decoder& decoder) {
  decoder.take_one({"b128"});
  return decoder.take_one({"try_cancel", "query_cancel"}) == 0 ? decode_try_cancel(decoder)
                                                               : decode_query(decoder);
}

}  // namespace tirc::simulator
