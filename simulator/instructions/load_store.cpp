// ld, st, atom and red.
#include "simulator/checks/reports.h"
#include "simulator/instructions/atomic.h"
#include "simulator/instructions/decoder.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

// What the memory instructions have in common.
struct Transfer {
  Address address;
  Type type;
  int count = 1;
  // Strong accesses do not race with each other, and can order others.
  bool is_strong = false;
  bool releases = false;

  uint64_t bytes() const { return count * type.bytes(); }
};

Transfer read_transfer(Decoder& decoder, size_t address_index) {
  decoder.ignore_scope();
  decoder.ignore_cache_hints();
  decoder.take("weak");
  const int order = decoder.take_any({"volatile", "relaxed", "acquire", "release", "acq_rel"});
  const Transfer transfer{.address = decoder.address(address_index, decoder.take_space()),
                          .type = decoder.take_type(),
                          .count = decoder.take_vector(),
                          .is_strong = order >= 0,
                          .releases = order >= 3};
  decoder.require(transfer.bytes() > 0 && transfer.bytes() <= Packet::kCapacity, "a bad width");
  return transfer;
}

Packet pack(Warp& warp, int lane, const Transfer& transfer, const std::vector<Operand>& inputs) {
  const int bytes = transfer.type.bytes();
  Packet packet;
  for (int i = 0; i < transfer.count; ++i) {
    const Value value = warp.get(inputs[i], lane);
    packet.put(i * bytes, bytes, value.bits, value.undefined);
  }
  return packet;
}

void unpack(Warp& warp, int lane, const Transfer& transfer, const Packet& packet,
            const std::vector<Operand>& outputs) {
  const Type& type = transfer.type;
  const int bytes = type.bytes();
  for (size_t i = 0; i < outputs.size(); ++i) {
    Value value{packet.bits_at(i * bytes, bytes), packet.undefined_at(i * bytes, bytes)};
    if (type.is_signed()) value = {extend(value.bits, type), extend(value.undefined, type)};
    warp.set(outputs[i], lane, value);
  }
}

// Any strong read acquires: a relaxed one is nearly always followed by the fence that makes it so.
void acquire_from(Warp& warp, Lanes lanes, const Span& span) {
  if (span.space == Space::Global) warp.cluster.last_global_acquire = warp.grid.now;
  const auto published = warp.cluster.published.find(span.data);
  if (published != warp.cluster.published.end()) warp.acquire(lanes, published->second);
}

void publish_at(Warp& warp, int lane, const Transfer& transfer, const Span& span) {
  if (!transfer.is_strong || !(transfer.releases || warp.has_fenced)) return;
  if (span.space == Space::Global)
    warp.grid.last_global_release[warp.cluster.index] = warp.grid.now;
  warp.release(only(lane), warp.cluster.published[span.data]);
}

using Write = SignalCheck::Write;

void check_signal(const Warp& warp, int lane, const Span& span, Write kind) {
  if (span.space == Space::Global) warp.cluster.signals.on_write(warp, lane, kind);
}

// The first of `lanes`, and those right after it that load the same bytes and know the same.
Lanes take_broadcast(Warp& warp, const Address& address, const Span& span, Lanes lanes) {
  const int first = first_of(lanes);
  Lanes group = only(first);
  if (span.space == Space::Local) return group;
  const uint64_t base = warp.get(address.base, first).bits;
  for (const int lane : EachLane{lanes & ~group & warp.clocks.sharing_with(first)}) {
    const Value value = warp.get(address.base, lane);
    if (value.bits != base || value.undefined) break;
    group |= only(lane);
  }
  return group;
}

Action decode_load(Decoder& decoder) {
  const Transfer transfer = read_transfer(decoder, 1);
  const std::vector<Operand> outputs = decoder.destinations(0);
  decoder.require(outputs.size() == transfer.count, "the vector has another length");
  const bool is_cached = decoder.take("nc") || decoder.name() == "ldu";
  const Mode mode = transfer.is_strong ? Mode::AtomicRead
                    : is_cached        ? Mode::CachedRead
                                       : Mode::Read;
  return [=](Warp& warp, Lanes lanes) {
    if (transfer.is_strong) {
      warp.poll({warp.instruction, lanes, address_of(warp, transfer.address, first_of(lanes))});
    }
    while (lanes) {
      const Span span = resolve(warp, first_of(lanes), transfer.address, transfer.bytes());
      const Lanes group = take_broadcast(warp, transfer.address, span, lanes);
      if (transfer.is_strong) acquire_from(warp, group, span);
      const Packet packet = load(thread_accessor(warp, group), span, mode);
      for (const int lane : EachLane{group}) unpack(warp, lane, transfer, packet, outputs);
      lanes &= ~group;
    }
  };
}

Action decode_store(Decoder& decoder) {
  const Transfer transfer = read_transfer(decoder, 0);
  const std::vector<Operand> inputs = decoder.sources(1, transfer.type);
  decoder.require(inputs.size() == transfer.count, "the vector has another length");
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      const Span span = resolve(warp, lane, transfer.address, transfer.bytes());
      store(thread_accessor(warp, only(lane)), span, pack(warp, lane, transfer, inputs),
            transfer.is_strong ? Mode::Atomic : Mode::Write);
      check_signal(warp, lane, span, transfer.is_strong ? Write::Signal : Write::Plain);
      publish_at(warp, lane, transfer, span);
    }
  };
}

Action decode_atomic(Decoder& decoder) {
  const size_t first = decoder.name() == "atom" ? 1 : 0;
  decoder.take("noftz");
  Transfer transfer = read_transfer(decoder, first);
  transfer.is_strong = true;
  const Reduction reduction = take_reduction(decoder);
  const std::vector<Operand> outputs = first ? decoder.destinations(0) : std::vector<Operand>{};
  const std::vector<Operand> inputs = decoder.sources(first + 1, transfer.type);
  const Operand swap = reduction == Reduction::CompareAndSwap ? decoder.source(3) : constant(0);
  decoder.require(inputs.size() == transfer.count && outputs.size() == first * transfer.count,
                  "the vector has another length");
  const Write kind =
      transfer.releases || reduction == Reduction::Exchange ? Write::Signal : Write::RelaxedAtomic;
  return [=](Warp& warp, Lanes lanes) {
    if (first) {
      warp.poll({warp.instruction, lanes, address_of(warp, transfer.address, first_of(lanes))});
    }
    for (const int lane : EachLane{lanes}) {
      const Span span = resolve(warp, lane, transfer.address, transfer.bytes());
      if (first) acquire_from(warp, only(lane), span);
      const Packet operands = pack(warp, lane, transfer, inputs);
      const Packet old = update(thread_accessor(warp, only(lane)), span, reduction, transfer.type,
                                operands, warp.defined(swap, lane));
      check_signal(warp, lane, span, kind);
      publish_at(warp, lane, transfer, span);
      unpack(warp, lane, transfer, old, outputs);
    }
  };
}

Action decode_prefetch(Decoder& decoder) {
  decoder.take_space();
  decoder.ignore_cache_hints();
  decoder.take_any({"L1", "L2", "tensormap"});
  return do_nothing();
}

// A cache policy changes no result.
Action decode_createpolicy(Decoder& decoder) {
  decoder.ignore_cache_hints();
  decoder.take_type();
  decoder.take("fractional");
  return [policy = decoder.destination(0)](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) warp.set(policy, lane, {});
  };
}

constexpr Opcode kOpcodes[] = {{"ld", decode_load},
                               {"ldu", decode_load},
                               {"st", decode_store},
                               {"atom", decode_atomic},
                               {"red", decode_atomic},
                               {"prefetch", decode_prefetch},
                               {"prefetchu", decode_prefetch},
                               {"createpolicy", decode_createpolicy}};

}  // namespace

std::span<const Opcode> memory_opcodes() { return kOpcodes; }

}  // namespace tirc::simulator
