#include "simulator/machine/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "simulator/checks/reports.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

constexpr uint64_t kNullPageBytes = 65536;

bool has_undefined(const Packet& packet) {
  static constexpr uint8_t kNone[Packet::kCapacity] = {};
  return std::memcmp(packet.undefined, kNone, sizeof kNone) != 0;
}

Place place_in(const std::string& name, uint64_t start, uint64_t address) {
  return {"'" + name + "'", static_cast<int64_t>(address - start)};
}

Place locate_global(const Grid& grid, uint64_t address) {
  const Allocation* nearest = nullptr;
  uint64_t least = 1 << 26;
  for (const Allocation& allocation : grid.allocations) {
    const uint64_t end = allocation.address + allocation.bytes;
    const uint64_t distance = address < allocation.address ? allocation.address - address
                              : address < end              ? 0
                                                           : address - end + 1;
    if (distance < least) {
      least = distance;
      nearest = &allocation;
    }
  }
  if (!nearest || (least > 0 && grid.trusts_unknown_memory)) {
    return {"global memory", static_cast<int64_t>(address)};
  }
  return place_in(nearest->name, nearest->address, address);
}

Place locate_shared(const Kernel& kernel, uint64_t address, const SharedBuffer* meant,
                    const SharedBuffer* other) {
  const uint64_t base = kernel.dynamic_shared_base;
  const auto holds = [&](const SharedBuffer* buffer) {
    return buffer && address - base - buffer->offset < buffer->bytes;
  };
  const SharedBuffer* found = meant ? meant : holds(other) ? other : nullptr;
  for (const auto& [id, buffer] : kernel.syntax->shared_buffers) {
    if (!found && holds(&buffer)) found = &buffer;
  }
  if (found) return place_in(found->name, base + found->offset, address);
  for (const Segment& variable : kernel.static_shared) {
    if (address - variable.offset < variable.bytes) {
      return place_in(variable.name, variable.offset, address);
    }
  }
  return {"shared memory", static_cast<int64_t>(address - kSharedBase)};
}

[[noreturn]] void fail_access(const Warp& warp, int lane, const Span& span, Fault fault,
                              std::string_view detail) {
  const Place place = locate(warp, span, span.address, nullptr);
  fail(warp, fault,
       fmt::format("{} access to {}: {} touches {} bytes at byte {}, {}",
                   fault == Fault::Misaligned ? "misaligned" : "out of bounds", place.name,
                   describe_thread(warp, lane), span.bytes, place.offset, detail));
}

void check_bounds(const Warp& warp, int lane, const Span& span, uint64_t start, uint64_t bytes) {
  if (span.address - start < bytes && span.bytes <= bytes - (span.address - start)) return;
  fail_access(warp, lane, span, Fault::OutOfBounds, fmt::format("and it has {}", bytes));
}

void resolve_shared(Warp& warp, int lane, bool is_data, Span& span) {
  const uint64_t selector = span.address >> kSharedOffsetBits;
  span.block = &warp.block;
  if (selector > 0 && selector <= warp.cluster.blocks.size()) {
    span.block = warp.cluster.blocks[selector - 1].get();
    span.address &= low_mask(kSharedOffsetBits);
  }
  if (span.block != &warp.block && warp.instruction->stays_in_block) {
    fail_invalid(warp, lane, "reaches another block's shared memory without .shared::cluster");
  }
  if (const SharedBuffer* buffer = warp.instruction->buffer; buffer && is_data) {
    span.buffer = warp.instruction->location.buffer;
    check_bounds(warp, lane, span, warp.grid.kernel.dynamic_shared_base + buffer->offset,
                 buffer->bytes);
  }
  check_bounds(warp, lane, span, kSharedBase, span.block->shared.size() - kSharedBase);
  if (span.block->live_warps == 0) {
    report_race(warp, fmt::format("race on {}: {} touches it in {}, which has exited",
                                  locate(warp, span, span.address, nullptr).name,
                                  describe_thread(warp, lane),
                                  describe_block(warp.grid, warp.cluster.index, span.block->rank)));
  }
  span.may_race = true;
  span.data = &span.block->shared[span.address];
  span.undefined = &span.block->shared_undefined[span.address];
}

void resolve_local(Warp& warp, int lane, Span& span) {
  const uint64_t bytes = warp.grid.kernel.local_bytes;
  check_bounds(warp, lane, span, 0, bytes);
  span.data = &warp.local[lane * bytes + span.address];
  span.undefined = &warp.local_undefined[lane * bytes + span.address];
}

// The tensor whose pointer the instruction's address comes from, else one that holds the bytes.
Allocation* find_allocation(Warp& warp, const Span& span) {
  if (const std::optional<uint32_t> parameter = warp.instruction->pointer_parameter) {
    if (Allocation* tensor = warp.grid.parameter_tensors[*parameter]) return tensor;
  }
  for (Allocation& allocation : warp.grid.allocations) {
    if (allocation.holds(span.address, span.bytes)) return &allocation;
  }
  return nullptr;
}

void resolve_global(Warp& warp, int lane, Span& span) {
  span.data = reinterpret_cast<uint8_t*>(span.address);  // NOLINT(performance-no-int-to-ptr)
  span.allocation = find_allocation(warp, span);
  if (const Allocation* allocation = span.allocation) {
    check_bounds(warp, lane, span, allocation->address, allocation->bytes);
    span.may_race = allocation->written;
    if (allocation->undefined) {
      span.undefined = allocation->undefined + (span.address - allocation->address);
    }
    return;
  }
  const bool straddles = std::ranges::any_of(
      warp.grid.allocations, [&](const Allocation& each) { return each.holds(span.address, 1); });
  if (straddles || !warp.grid.trusts_unknown_memory || span.address < kNullPageBytes) {
    fail_access(warp, lane, span, Fault::OutOfBounds, "which is outside it");
  }
  span.may_race = true;
}

void note_use(const Accessor& accessor, const Span& span, Mode mode, Use use) {
  if (!span.allocation) return;
  span.allocation->use = std::max(span.allocation->use, use);
  if (accessor.warp.grid.starts_early) check_previous_launch(accessor, span, mode);
}

}  // namespace

void Packet::put(uint64_t offset, uint64_t bytes, uint64_t bits, uint64_t undefined_bits) {
  for (uint64_t i = 0; i < bytes; ++i) {
    data[offset + i] = bits >> 8 * i;
    undefined[offset + i] = undefined_bits >> 8 * i;
  }
}

uint64_t address_of(Warp& warp, const Address& address, int lane) {
  const uint64_t sum = warp.defined(address.base, lane, "an address") + address.offset;
  return sum & low_mask(address.space == Space::Shared ? 32 : address.base.bits);
}

Space space_of_generic(uint64_t address) {
  if (address >> 32 == kSharedWindow >> 32) return Space::Shared;
  return address >> 32 == kLocalWindow >> 32 ? Space::Local : Space::Global;
}

uint64_t window_of(const Warp& warp, Space space) {
  switch (space) {
    case Space::Shared:
      return kSharedWindow;
    case Space::Local:
      return kLocalWindow;
    case Space::Constant:
      return warp.grid.kernel.module->memory.address();
    case Space::Parameter:
      return warp.grid.parameters.address();
    default:
      return 0;
  }
}

Span resolve(Warp& warp, int lane, Request request) {
  Span span{.space = request.space, .address = request.address, .bytes = request.bytes};
  if (request.space == Space::Generic) {
    span.space = space_of_generic(span.address);
    span.address -= window_of(warp, span.space);
  } else if (request.space == Space::Constant || request.space == Space::Parameter) {
    span.space = Space::Global;
    span.address += window_of(warp, request.space);
  }
  if (span.space == Space::Shared) {
    resolve_shared(warp, lane, request.is_data, span);
  } else if (span.space == Space::Local) {
    resolve_local(warp, lane, span);
  } else {
    resolve_global(warp, lane, span);
  }
  if (span.address & (request.alignment - 1)) {
    fail_access(warp, lane, span, Fault::Misaligned,
                fmt::format("an address that is not a multiple of {}", request.alignment));
  }
  return span;
}

Span resolve(Warp& warp, int lane, const Address& address, uint64_t bytes) {
  return resolve(warp, lane, {address.space, address_of(warp, address, lane), bytes, bytes});
}

Place locate(const Warp& warp, const Span& span, uint64_t address, const Instruction* other) {
  if (span.space == Space::Local) return {"a local array", static_cast<int64_t>(address)};
  if (span.allocation) return place_in(span.allocation->name, span.allocation->address, address);
  if (span.space == Space::Global) return locate_global(warp.grid, address);
  const Kernel& kernel = warp.grid.kernel;
  const SharedBuffer* meant =
      span.buffer ? &kernel.syntax->shared_buffers.at(span.buffer) : nullptr;
  return locate_shared(kernel, address, meant, other ? other->buffer : nullptr);
}

Packet load(const Accessor& accessor, const Span& span, Mode mode) {
  note_use(accessor, span, mode, Use::Read);
  check_for_races(accessor, span, mode);
  Packet packet;
  std::memcpy(packet.data, span.data, span.bytes);
  if (!span.undefined) return packet;
  std::memcpy(packet.undefined, span.undefined, span.bytes);
  // What another buffer left in these bytes is not this one's value.
  for (uint64_t i = 0; span.buffer && i < span.bytes; ++i) {
    const uint16_t owner = span.block->shared_owners[span.address + i];
    if (owner != 0 && owner != span.buffer) packet.undefined[i] = 0xff;
  }
  if (has_undefined(packet)) {
    Origin& origin = accessor.warp.registers.origin;
    origin = {accessor.warp.instruction, span};
    for (const uint8_t* mask = packet.undefined; *mask == 0; ++mask) ++origin.span.address;
  }
  return packet;
}

void store(const Accessor& accessor, const Span& span, const Packet& packet, Mode mode) {
  Warp& warp = accessor.warp;
  if (span.space == Space::Global && has_undefined(packet)) {
    fail_uninitialized(warp, first_of(accessor.lanes),
                       "a store to " + locate_global(warp.grid, span.address).name);
  }
  // No race was sought among its readers. Only a bare address may rightly lead to it.
  if (span.space == Space::Global && !span.may_race && !warp.grid.trusts_unknown_memory) {
    fail_invalid(warp, first_of(accessor.lanes),
                 fmt::format("writes to {}, which is read-only",
                             locate_global(warp.grid, span.address).name));
  }
  note_use(accessor, span, mode, Use::Written);
  check_for_races(accessor, span, mode, packet.data);
  if (span.space != Space::Local && std::memcmp(span.data, packet.data, span.bytes) != 0) {
    ++warp.grid.progress;
  }
  std::memcpy(span.data, packet.data, span.bytes);
  if (span.undefined) std::memcpy(span.undefined, packet.undefined, span.bytes);
  if (span.block) std::fill_n(&span.block->shared_owners[span.address], span.bytes, span.buffer);
}

}  // namespace tirc::simulator
