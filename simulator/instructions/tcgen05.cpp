// Tensor memory and its products, for one block and 128 rows.
#include <fmt/core.h>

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
    if (where >> kLaneShift != warp.index * kWarpSize % kRows)
      fail_invalid(warp, 0, "reaches lanes of tensor memory that belong to another warp");
    for (const Operand& each : registers) {
      TensorMemory::Strip& strip =
          warp.block.tensor_memory.access(thread_accessor(warp, lanes), where++, mode);
      for (const int lane : EachLane{lanes}) {
        if (loads)
          warp.set(each, lane, strip[lane]);
        else
          strip[lane] = warp.get(each, lane);
      }
    }
  };
}

enum Kind : uint8_t { Half, Tf32, Float8, Integer };

// What an instruction descriptor says.
struct Form {
  Form(Kind kind, uint32_t bits)
      : d(type_named(kind == Integer ? "s32" : "f32")),
        a(operand_type(kind, bits >> 7)),
        b(operand_type(kind, bits >> 10)),
        scale(((bits >> 13) ^ (bits >> 14)) & 1 ? -1 : 1),
        columns((bits >> 17 & 63) * 8),
        saturate(bits >> 3 & 1),
        transpose_a(bits >> 15 & 1),
        transpose_b(bits >> 16 & 1) {
    const auto is_known = [&](uint32_t format) { return kind == Tf32 ? format == 2 : format < 2; };
    is_modelled = (bits & 7) == 0 && (bits >> 4 & 3) == (kind == Integer ? 2 : 1) &&
                  is_known(bits >> 7 & 7) && is_known(bits >> 10 & 7) && bits >> 24 == kRows / 16 &&
                  columns > 0 && columns <= 256 && columns % 16 == 0 &&
                  !(kind == Tf32 && (transpose_a || transpose_b));
  }

  static Type operand_type(Kind kind, uint32_t format) {
    constexpr const char* kNames[][2] = {
        {"f16", "bf16"}, {"tf32", "tf32"}, {"e4m3", "e5m2"}, {"u8", "s8"}};
    return type_named(kNames[kind][format & 1]);
  }

  Type d, a, b;
  int scale;
  int columns;
  bool saturate, transpose_a, transpose_b;
  bool is_modelled = false;
};

struct Product {
  Kind kind;
  Address d;
  std::optional<Address> a_address;  // Instead of a's descriptor.
  Operand a, b, form, accumulates;
};

// The swizzle has one more bit than wgmma's, below them, and bits 46 to 48 hold a version.
uint64_t read_descriptor(Warp& warp, int lane, const Operand& operand) {
  const uint64_t bits = warp.defined(operand, lane, "an address");
  if ((bits >> 46 & 7) != 1) fail_invalid(warp, lane, "has a descriptor that is not for tcgen05");
  if (bits >> 49 & low_mask(13))
    fail(warp, Fault::Unsupported, "the simulator lacks this kind of tcgen05 descriptor");
  return bits;
}

Factor read_tensor_factor(const Accessor& accessor, uint64_t address, const Type& type) {
  const int packed = 32 / type.bits;
  Factor factor(kWarpSize, kDepthBytes / type.bytes());
  for (int k = 0; k < factor.depth; k += packed) {
    const TensorMemory::Strip& strip =
        accessor.warp.block.tensor_memory.access(accessor, address++, Mode::Read);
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

void accumulate(const Accessor& accessor, uint64_t address, const Factor& a, const Factor& b,
                const Form& form, bool adds) {
  const std::vector<double> product = product_of(a, b);
  for (int column = 0; column < b.lines; ++column) {
    TensorMemory::Strip& strip =
        accessor.warp.block.tensor_memory.access(accessor, address + column, Mode::Write);
    for (int row = 0; row < kWarpSize; ++row) {
      const Value old = adds ? strip[row] : Value{};
      const double sum = form.scale * product[row * b.lines + column] + number_of(old.bits, form.d);
      const bool undefined = a.undefined[row] || b.undefined[column] || old.undefined;
      strip[row] = {bits_of(sum, form.d, form.saturate) & low_mask(32),
                    undefined ? low_mask(32) : 0};
    }
  }
}

void multiply(const Product& product, Warp& warp, int lane) {
  const Form form(product.kind, warp.defined(product.form, lane));
  if (!form.is_modelled || (product.a_address && form.transpose_a))
    fail(warp, Fault::Unsupported, "the simulator lacks this shape or these types of tcgen05.mma");
  const Accessor accessor{warp, only(lane), Agent::Tcgen05,
                          warp.block.tensor_memory.product_track(warp, lane), warp.grid.now};
  const Factor b =
      load_factor(accessor, {read_descriptor(warp, lane, product.b), form.b, form.transpose_b}, 0,
                  form.columns);
  for (int row = 0; row < kRows; row += kWarpSize) {
    const auto at_row = [&](const Address& address) {
      return (address_of(warp, address, lane) & low_mask(32)) + (row << kLaneShift);
    };
    const Factor a =
        product.a_address
            ? read_tensor_factor(accessor, at_row(*product.a_address), form.a)
            : load_factor(accessor,
                          {read_descriptor(warp, lane, product.a), form.a, form.transpose_a}, row,
                          kWarpSize);
    accumulate(accessor, at_row(product.d), a, b, form, warp.defined(product.accumulates, lane));
  }
}

Action decode_product(Decoder& decoder) {
  decoder.require(decoder.operand_count() == 5, "it knows no lane masks and no input scale");
  Product product{.kind = static_cast<Kind>(
                      decoder.take_one({"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8"})),
                  .d = decoder.address(0, Space::Generic),
                  .b = decoder.source(2),
                  .form = decoder.source(3),
                  .accumulates = decoder.source(4)};
  if (decoder.term(1).kind == Term::Kind::Address)
    product.a_address = decoder.address(1, Space::Generic);
  else
    product.a = decoder.source(1);
  return [product](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) multiply(product, warp, lane);
  };
}

Action decode_commit(Decoder& decoder) {
  decoder.take_one({"mbarrier::arrive::one"});
  decoder.take_type();
  return [address = decoder.address(0, decoder.take_space())](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      Mbarrier& mbarrier =
          find_mbarrier(warp, only(lane), address.space, address_of(warp, address, lane));
      Clock clock;
      clock.advance(warp.block.tensor_memory.product_track(warp, lane), warp.grid.now);
      warp.release(only(lane), clock);
      warp.cluster.complete_later([&mbarrier, clock] {
        mbarrier.arriving.join(clock);
        mbarrier.arrive(1);
      });
    }
  };
}

}  // namespace

// Loads and stores complete at once, and the fences order nothing that barriers do not.
Action decode_tcgen05(Decoder& decoder) {
  if (decoder.take_any({"fence::before_thread_sync", "fence::after_thread_sync"}) >= 0)
    return do_nothing();
  decoder.take("cta_group::1");
  if (decoder.take("mma")) return decode_product(decoder);
  if (decoder.take("commit")) return decode_commit(decoder);
  take_whole_warp(decoder);
  if (decoder.take("alloc")) return decode_alloc(decoder);
  if (decoder.take("dealloc")) return decode_dealloc(decoder);
  if (decoder.take("ld")) return decode_transfer(decoder, Mode::Read);
  if (decoder.take("st")) return decode_transfer(decoder, Mode::Write);
  if (decoder.take("relinquish_alloc_permit"))
    return [](Warp& warp, Lanes) { warp.block.tensor_memory.relinquish(); };
  decoder.take_one({"wait::ld", "wait::st"});
  return do_nothing();
}

}  // namespace tirc::simulator
