// Tensor memory and its MMAs, for 128 rows in each of one or two blocks.
#include <fmt/core.h>

#include <cmath>

#include "simulator/checks/reports.h"
#include "simulator/instructions/mbarrier.h"
#include "simulator/instructions/shared_matrix.h"

namespace tirc::simulator {
namespace {

constexpr int kRows = TensorMemory::kLanes;
constexpr int kLaneShift = 16;

uint64_t same_in_warp(Warp& warp, Lanes lanes, const Address& address) {
  require_whole_warp(warp, lanes);
  const uint64_t first = address_of(warp, address, 0);
  for (const int lane : EachLane{lanes}) {
    if (address_of(warp, address, lane) != first) fail_invalid(warp, lane, "has its own address");
  }
  return first & low_mask(32);
}

Action decode_alloc(Decoder& decoder) {
  decoder.take_type();
  const Address slot = decoder.address(0, decoder.take_space());
  return [slot, columns = decoder.source(1)](Warp& warp, Lanes lanes) {
    require_whole_warp(warp, lanes);
    Packet packet;
    packet.put(0, 4, warp.block.tensor_memory.allocate(warp, warp.defined(columns, 0)), 0);
    store(thread_accessor(warp, only(0)), resolve(warp, 0, slot, 4), packet);
  };
}

Action decode_dealloc(Decoder& decoder) {
  decoder.take_type();
  return [address = decoder.source(0), columns = decoder.source(1)](Warp& warp, Lanes lanes) {
    require_whole_warp(warp, lanes);
    warp.block.tensor_memory.free(warp, warp.defined(address, 0), warp.defined(columns, 0));
  };
}

Action decode_transfer(Decoder& decoder, Mode mode) {
  decoder.take_one({"32x32b"});
  decoder.take_type();
  const bool loads = mode == Mode::Read;
  const std::vector<Operand> registers = loads ? decoder.destinations(0) : decoder.sources(1);
  decoder.require(decoder.take(fmt::format("x{}", registers.size())), "the count does not match");
  const Address address = decoder.address(loads ? 1 : 0, Space::Generic);
  return [=](Warp& warp, Lanes lanes) {
    uint64_t where = same_in_warp(warp, lanes, address);
    const uint64_t own_lanes = warp.index * kWarpSize % kRows;
    // TileLang's code names lane 0 in every warp, and gets the warp's own.
    if (where >> kLaneShift == 0) where += own_lanes << kLaneShift;
    if (where >> kLaneShift != own_lanes)
      fail_invalid(warp, 0, "reaches lanes of tensor memory that belong to another warp");
    Track& track = warp.tensor_order.of(mode).track;
    if (track == 0) track = warp.cluster.new_tracks(1);
    const Accessor accessor{warp, lanes, Agent::Thread, track, warp.grid.now};
    for (const Operand& each : registers) {
      TensorMemory::Strip& strip = warp.block.tensor_memory.access(accessor, where++, mode);
      for (const int lane : EachLane{lanes}) {
        if (loads)
          warp.set(each, lane, strip[lane]);
        else
          strip[lane] = warp.get(each, lane);
      }
    }
  };
}

// Lets whoever synchronises with these lanes know of the loads and stores that they have waited
// for.
void fence_before_sync(Warp& warp, Lanes lanes) {
  Clock complete;
  for (const auto& [track, awaited] : {warp.tensor_order.loads, warp.tensor_order.stores})
    if (track != 0) complete.advance(track, awaited);
  warp.acquire(lanes, complete);
}

void fence_after_sync(Warp& warp, Lanes lanes) {
  while (lanes) {
    const Lanes group = lanes & warp.clocks.sharing_with(first_of(lanes));
    warp.tensor_order.fenced.assign(group, warp.clocks.of(first_of(group)));
    lanes &= ~group;
  }
}

enum Kind : uint8_t { Half, Tf32, Float8, Integer, ScaledFloat8 };

// What an instruction descriptor says.
struct Form {
  Form(Kind kind, uint32_t bits, int blocks)
      : d(type_named(kind == Integer ? "s32" : "f32")),
        a(operand_type(kind, bits >> 7)),
        b(operand_type(kind, bits >> 10)),
        scale(((bits >> 13) ^ (bits >> 14)) & 1 ? -1 : 1),
        columns((bits >> 17 & 63) * 8),
        scale_bytes{bits >> 29 & 3, bits >> 4 & 3},
        saturate(bits >> 3 & 1),
        transpose_a(bits >> 15 & 1),
        transpose_b(bits >> 16 & 1) {
    const auto is_known = [&](uint32_t format) { return kind == Tf32 ? format == 2 : format < 2; };
    const bool has_known_sums =
        kind == ScaledFloat8 ? (bits >> 23 & 1) != 0
                             : (bits >> 4 & 3) == (kind == Integer ? 2 : 1) && bits >> 29 == 0;
    is_modelled = (bits & 7) == 0 && has_known_sums && is_known(bits >> 7 & 7) &&
                  is_known(bits >> 10 & 7) && (bits >> 24 & 31) == blocks * kRows / 16 &&
                  columns > 0 && columns <= 256 && columns % 16 == 0 &&
                  !(kind == Tf32 && (transpose_a || transpose_b));
  }

  static Type operand_type(Kind kind, uint32_t format) {
    constexpr const char* kNames[][2] = {
        {"f16", "bf16"}, {"tf32", "tf32"}, {"e4m3", "e5m2"}, {"u8", "s8"}, {"e4m3", "e5m2"}};
    return type_named(kNames[kind][format & 1]);
  }

  Type d, a, b;
  int scale;
  int columns;
  uint32_t scale_bytes[2];  // For A and for B.
  bool saturate, transpose_a, transpose_b;
  bool is_modelled = false;
};

struct TensorMma {
  Kind kind;
  Address d;
  std::optional<Address> a_address;  // Instead of a's descriptor.
  Operand a, b, form, accumulates;
  std::vector<Address> scales;  // Of A and of B, or none.
  std::vector<Operand> masks;   // Of lanes or of columns to leave out.
  int blocks;
};

// The blocks that an instruction works on: the issuing one, or its pair.
std::vector<Block*> group_of(Warp& warp, int lane, int blocks) {
  if (blocks == 1) return {&warp.block};
  const uint32_t first = warp.block.rank & ~1U;
  if (first + 1 >= warp.cluster.blocks.size())
    fail_invalid(warp, lane, "has no block to pair with");
  return {warp.cluster.blocks[first].get(), warp.cluster.blocks[first + 1].get()};
}

Accessor mma_accessor(Warp& warp, int lane) {
  return {warp, only(lane), Agent::Tcgen05, warp.block.tensor_memory.mma_track(warp, lane),
          warp.grid.now};
}

// The swizzle has one more bit than wgmma's, below them, and bits 46 to 48 hold a version.
uint64_t read_descriptor(Warp& warp, int lane, const Operand& operand) {
  const uint64_t bits = warp.defined(operand, lane, "an address");
  if ((bits >> 46 & 7) != 1) fail_invalid(warp, lane, "has a descriptor that is not for tcgen05");
  if (bits >> 49 & low_mask(13))
    fail(warp, Fault::Unsupported, "the simulator lacks this kind of tcgen05 descriptor");
  return bits;
}

Factor read_tensor_factor(const Accessor& accessor, TensorMemory& memory, uint64_t address,
                          const Type& type) {
  const int packed = 32 / type.bits;
  Factor factor(kWarpSize, kDepthBytes / type.bytes());
  for (int k = 0; k < factor.depth; k += packed) {
    const TensorMemory::Strip& strip = memory.access(accessor, address++, Mode::Read);
    for (int line = 0; line < kWarpSize; ++line) {
      for (int i = 0; i < packed; ++i) {
        factor.put(line, k + i,
                   {strip[line].bits >> i * type.bits, strip[line].undefined >> i * type.bits},
                   type);
      }
    }
  }
  return factor;
}

// 32 rows of one block's accumulator, and the columns of them that one block's part of B gives.
struct Patch {
  const Accessor& accessor;
  TensorMemory& memory;
  const Form& form;
  int row;
  int column;

  uint64_t locate(const Address& address) const {
    return (address_of(accessor.warp, address, first_of(accessor.lanes)) & low_mask(32)) +
           (row << kLaneShift);
  }

  // Line n's is in lane n % 32 of every quarter, and column n / 32. Undefined ones give null.
  std::vector<std::optional<double>> read_scales(const TensorMma& mma, int side, int first,
                                                 int lines) const {
    std::vector<std::optional<double>> scales(lines, 1);
    for (int line = first; !mma.scales.empty() && line < first + lines; ++line) {
      const Value word = memory.access(accessor, locate(mma.scales[side]) + line / kWarpSize,
                                       Mode::Read)[line % kWarpSize];
      const uint32_t shift = 8 * form.scale_bytes[side];
      const int exponent = word.bits >> shift & 0xff;
      scales[line - first] = exponent == 0xff ? NAN : std::ldexp(1, exponent - 127);
      if (word.undefined >> shift & 0xff) scales[line - first].reset();
    }
    return scales;
  }

  void accumulate(const TensorMma& mma, const Factor& a, const Factor& b, bool adds) const {
    const std::vector<double> product = product_of(a, b);
    const auto a_scales = read_scales(mma, 0, row, kWarpSize);
    const auto b_scales = read_scales(mma, 1, column, b.lines);
    for (int j = 0; j < b.lines; ++j) {
      TensorMemory::Strip& strip = memory.access(accessor, locate(mma.d) + column + j, Mode::Write);
      for (int i = 0; i < kWarpSize; ++i) {
        const Value old = adds ? strip[i] : Value{};
        const double scale = form.scale * a_scales[i].value_or(0) * b_scales[j].value_or(0);
        const double sum = scale * product[i * b.lines + j] + number_of(old.bits, form.d);
        const bool undefined =
            a.undefined[i] || b.undefined[j] || old.undefined || !a_scales[i] || !b_scales[j];
        strip[i] = {bits_of(sum, form.d, form.saturate) & low_mask(32),
                    undefined ? low_mask(32) : 0};
      }
    }
  }
};

// Each block multiplies its own rows of A by the columns of B that all of them hold.
void multiply(const TensorMma& mma, Warp& warp, int lane) {
  const Form form(mma.kind, warp.defined(mma.form, lane), mma.blocks);
  if (!form.is_modelled || (mma.a_address && form.transpose_a))
    fail(warp, Fault::Unsupported, "the simulator lacks this shape or these types of tcgen05.mma");
  for (const Operand& mask : mma.masks)
    if (warp.defined(mask, lane) != 0)
      fail(warp, Fault::Unsupported, "the simulator lacks the masks of tcgen05.mma");
  const Accessor accessor = mma_accessor(warp, lane);
  const std::vector<Block*> group = group_of(warp, lane, mma.blocks);
  const int share = form.columns / mma.blocks;
  std::vector<Factor> parts;
  for (const Block* block : group)
    parts.push_back(load_factor(
        accessor, {read_descriptor(warp, lane, mma.b), form.b, form.transpose_b, block->rank}, 0,
        share));
  for (Block* block : group) {
    for (int row = 0; row < kRows; row += kWarpSize) {
      Patch patch{accessor, block->tensor_memory, form, row, 0};
      const Factor a =
          mma.a_address
              ? read_tensor_factor(accessor, patch.memory, patch.locate(*mma.a_address), form.a)
              : load_factor(
                    accessor,
                    {read_descriptor(warp, lane, mma.a), form.a, form.transpose_a, block->rank},
                    row, kWarpSize);
      for (const Factor& b : parts) {
        patch.accumulate(mma, a, b, warp.defined(mma.accumulates, lane));
        patch.column += share;
      }
    }
  }
}

Action decode_tensor_mma(Decoder& decoder, int blocks) {
  const auto kind = static_cast<Kind>(
      decoder.take_one({"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8", "kind::mxf8f6f4"}));
  // With 128 rows, the weight-stationary form gives the same result in the same place.
  const bool is_stationary = decoder.take("ws");
  const bool masks_lanes = decoder.term(4).kind == Term::Kind::List;
  const size_t count = kind == ScaledFloat8 ? 7 : 5 + masks_lanes;
  const bool masks_columns = is_stationary && decoder.operand_count() > count;
  decoder.require(decoder.operand_count() == count + masks_columns, "it knows no input scale");
  TensorMma mma{.kind = kind,
                .d = decoder.address(0, Space::Generic),
                .b = decoder.source(2),
                .form = decoder.source(3),
                .accumulates = decoder.source(count - 1),
                .blocks = blocks};
  if (masks_lanes || masks_columns) mma.masks = decoder.sources(masks_lanes ? 4 : count);
  if (decoder.term(1).kind == Term::Kind::Address)
    mma.a_address = decoder.address(1, Space::Generic);
  else
    mma.a = decoder.source(1);
  if (kind == ScaledFloat8) {
    decoder.take_one({"block_scale"});
    decoder.take("scale_vec::1X");
    mma.scales = {decoder.address(4, Space::Generic), decoder.address(5, Space::Generic)};
  }
  return [mma](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) multiply(mma, warp, lane);
  };
}

// 32 rows of 16 bytes, to the same four columns of every quarter of the lanes.
void copy_rows(const Accessor& accessor, Block& block, uint64_t descriptor, uint64_t address) {
  constexpr int kColumns = 4;
  for (int line = 0; line < kWarpSize; ++line) {
    const Packet bytes = load_line_start(accessor, descriptor, block.rank, line);
    for (int row = 0; row < kRows; row += kWarpSize)
      for (int column = 0; column < kColumns; ++column)
        block.tensor_memory.access(accessor, address + (row << kLaneShift) + column,
                                   Mode::Write)[line] = {bytes.bits_at(4 * column, 4),
                                                         bytes.undefined_at(4 * column, 4)};
  }
}

Action decode_copy(Decoder& decoder, int blocks) {
  decoder.take_one({"32x128b"});
  decoder.take_one({"warpx4"});
  const Address address = decoder.address(0, Space::Generic);
  return [=, source = decoder.source(1)](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes})
      for (Block* block : group_of(warp, lane, blocks))
        copy_rows(mma_accessor(warp, lane), *block, read_descriptor(warp, lane, source),
                  address_of(warp, address, lane) & low_mask(32));
  };
}

void arrive_after_mmas(Warp& warp, int lane, Mbarrier& mbarrier) {
  Clock clock;
  clock.advance(warp.block.tensor_memory.mma_track(warp, lane), warp.grid.now);
  warp.release(only(lane), clock);
  warp.cluster.complete_later([&mbarrier, clock] {
    mbarrier.arriving.join(clock);
    mbarrier.arrive(1);
  });
}

Action decode_commit(Decoder& decoder) {
  decoder.take_one({"mbarrier::arrive::one"});
  decoder.take_type();
  const std::optional<Operand> mask =
      decoder.take("multicast::cluster") ? std::optional(decoder.source(1)) : std::nullopt;
  return [mask, address = decoder.address(0, decoder.take_space())](Warp& warp, Lanes lanes) {
    fence_before_sync(warp, lanes);
    for (const int lane : EachLane{lanes}) {
      const uint64_t own = address_of(warp, address, lane);
      const auto arrive = [&](uint64_t where) {
        arrive_after_mmas(warp, lane, find_mbarrier(warp, only(lane), address.space, where));
      };
      if (!mask) arrive(own);
      const Lanes ranks = mask ? warp.defined(*mask, lane) & low_mask(16) : 0;
      for (const uint64_t rank : EachLane{ranks}) arrive(in_block(own, rank));
    }
  };
}

}  // namespace

// The blocks of a pair allocate each for itself.
Action decode_tcgen05(Decoder& decoder) {
  if (decoder.take("fence::before_thread_sync")) return fence_before_sync;
  if (decoder.take("fence::after_thread_sync")) return fence_after_sync;
  const int blocks = decoder.take_any({"cta_group::1", "cta_group::2"}) == 1 ? 2 : 1;
  if (decoder.take("mma")) return decode_tensor_mma(decoder, blocks);
  if (decoder.take("cp")) return decode_copy(decoder, blocks);
  if (decoder.take("commit")) return decode_commit(decoder);
  take_whole_warp(decoder);
  if (decoder.take("alloc")) return decode_alloc(decoder);
  if (decoder.take("dealloc")) return decode_dealloc(decoder);
  if (decoder.take("ld")) return decode_transfer(decoder, Mode::Read);
  if (decoder.take("st")) return decode_transfer(decoder, Mode::Write);
  if (decoder.take("relinquish_alloc_permit"))
    return [](Warp& warp, Lanes) { warp.block.tensor_memory.relinquish(); };
  const Mode mode = decoder.take_one({"wait::ld", "wait::st"}) == 0 ? Mode::Read : Mode::Write;
  return [mode](Warp& warp, Lanes) { warp.tensor_order.of(mode).awaited = warp.grid.tick(); };
}

}  // namespace tirc::simulator
