// A warpgroup's asynchronous MMA. Each warp computes its own sixteen rows.
#include <algorithm>
#include <optional>

#include "simulator/checks/reports.h"
#include "simulator/instructions/shared_matrix.h"
#include "simulator/instructions/sparsity.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

constexpr int kWarpsPerGroup = 4;
constexpr int kRowsPerWarp = 16;

Track track_of(Warp& warp) {
  Track& track = warp.block.wgmma_tracks.at(warp.index / kWarpsPerGroup);
  if (track == 0) track = warp.cluster.new_tracks(1);
  return track;
}

struct SharedFactor {
  Operand descriptor;
  Type type;
  bool transposed = false;
  int depth_bytes = kDepthBytes;
};

uint64_t read_descriptor(Warp& warp, const Operand& operand) {
  const uint64_t bits = warp.defined(operand, 0, "an address");
  for (const int lane : EachLane{kAllLanes}) {
    if (warp.get(operand, lane).bits != bits)
      fail_invalid(warp, lane, "has its own wgmma descriptor");
  }
  if (bits >> 49 & 7) {
    fail(warp, Fault::Unsupported, "the simulator lacks wgmma descriptors with a base offset");
  }
  return bits;
}

Factor load_factor(Warp& warp, const SharedFactor& source, int first_line, int lines) {
  const Accessor accessor{warp, warp.clocks.sharing_with(0), Agent::Wgmma, track_of(warp),
                          warp.wgmma_issued};
  return load_factor(accessor,
                     {read_descriptor(warp, source.descriptor), source.type, source.transposed,
                      warp.block.rank, source.depth_bytes},
                     first_line, lines);
}

struct Wgmma {
  Shape shape;
  bool saturate = false;
  Accumulator d;
  SharedFactor a;
  SharedFactor b;
  std::vector<Operand> a_registers;  // Instead of a's descriptor.
  Operand accumulates;
  int scale = 1;
  std::optional<Metadata> metadata;
};

void run(const Wgmma& mma, Warp& warp) {
  if (!warp.has_wgmma_fence)
    fail_invalid(warp, 0, "issues a wgmma without a wgmma.fence before it");
  warp.wgmma_issued = warp.wgmma_committed + 1;
  for (const Operand& input : mma.a_registers) warp.check_not_in_flight(input.index, 0);
  if (mma.metadata) warp.check_not_in_flight(mma.metadata->bits.index, 0);
  Factor a =
      mma.a_registers.empty()
          ? load_factor(warp, mma.a, warp.index % kWarpsPerGroup * kRowsPerWarp, kRowsPerWarp)
          : read_factor(warp, mma.a_registers, mma.a.type, kRowsPerWarp,
                        kDepthBytes / mma.a.type.bytes());
  if (mma.metadata) a = expand(warp, a, mma.a.type, *mma.metadata);
  const Factor b = load_factor(warp, mma.b, 0, mma.shape.n);
  const Accumulator zero{{}, mma.d.type};
  multiply_add(warp, a, b, warp.defined(mma.accumulates, 0) ? mma.d : zero, mma.d, mma.scale,
               mma.saturate);
  for (const Operand& output : mma.d.registers) {
    warp.registers.wgmma_groups[output.index] = warp.wgmma_issued;
  }
}

Action decode_mma_async(Decoder& decoder) {
  decoder.instruction.follows_wgmma = true;
  // The metadata and its selector come after B.
  const bool is_sparse = decoder.take("sp");
  const int scale_d = is_sparse ? 5 : 3;
  Wgmma mma{.shape = take_shape(decoder),
            .saturate = decoder.take("satfinite"),
            .d = {decoder.destinations(0), decoder.take_type()},
            .a = {.type = decoder.take_type()},
            .b = {decoder.source(2), decoder.take_type()},
            .accumulates = decoder.source(scale_d)};
  const auto [m, n, k] = mma.shape;
  if (is_sparse) {
    mma.metadata = read_metadata(decoder, 3, k, mma.a.type);
    mma.b.depth_bytes = 2 * kDepthBytes;
  }
  if (mma.accumulates.index != kZeroRegister || mma.accumulates.flip != 0) {
    decoder.sources(0);  // It may read its accumulators too.
  }
  if (decoder.term(1).kind == Term::Kind::List) {
    mma.a_registers = decoder.sources(1);
    decoder.require(
        holds(mma.a_registers, mma.a.type, kRowsPerWarp * kDepthBytes / mma.a.type.bytes()),
        "A is not whole");
  } else {
    mma.a.descriptor = decoder.source(1);
  }
  decoder.require(m == kWarpsPerGroup * kRowsPerWarp &&
                      k * mma.a.type.bytes() == mma.b.depth_bytes &&
                      mma.a.type.bits == mma.b.type.bits &&
                      holds(mma.d.registers, mma.d.type, kRowsPerWarp * n),
                  "it does not know this shape for these types");
  if (mma.a.type.is_float())
    mma.scale = decoder.immediate(scale_d + 1) * decoder.immediate(scale_d + 2);
  if (mma.a.type.bits == 16) {
    mma.a.transposed = mma.a_registers.empty() && decoder.immediate(scale_d + 3);
    mma.b.transposed = decoder.immediate(decoder.operand_count() - 1);
  }
  return [mma](Warp& warp, Lanes lanes) {
    require_whole_warp(warp, lanes);
    run(mma, warp);
  };
}

// A group is the whole warpgroup's, so it is complete only once all four warps have committed it.
void wait_for_groups(Warp& warp, Lanes lanes, uint64_t pending) {
  if (warp.wgmma_committed <= warp.wgmma_completed + pending) return;
  const uint32_t wanted = warp.wgmma_committed - pending;
  const uint32_t position = warp.index % kWarpsPerGroup;
  if (warp.index - position + kWarpsPerGroup > warp.grid.warps_per_block) {
    fail_invalid(warp, 0, "is not in a whole warpgroup");
  }
  for (uint32_t i = 0; i < kWarpsPerGroup; ++i) {
    const Warp& peer = *warp.cluster.warps[warp.index_in_cluster - position + i];
    if (peer.wgmma_committed < wanted) return warp.retry();
  }
  warp.wgmma_completed = wanted;
  Clock completed;
  completed.advance(track_of(warp), wanted);
  warp.acquire(lanes, completed);
}

}  // namespace

Action decode_wgmma(Decoder& decoder) {
  take_whole_warp(decoder);
  if (decoder.take("mma_async")) return decode_mma_async(decoder);
  if (decoder.take("fence")) return [](Warp& warp, Lanes) { warp.has_wgmma_fence = true; };
  if (decoder.take("commit_group")) return [](Warp& warp, Lanes) { ++warp.wgmma_committed; };
  decoder.take_one({"wait_group"});
  return [pending = decoder.immediate(0)](Warp& warp, Lanes lanes) {
    wait_for_groups(warp, lanes, pending);
  };
}

}  // namespace tirc::simulator
