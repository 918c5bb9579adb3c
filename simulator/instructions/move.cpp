// Moves, and conversions between kinds of address.
#include <algorithm>

#include "simulator/instructions/decoder.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

// ptxas gives a moved accumulator one register, so a move of one in flight is not a use.
void inherit_wgmma_group(Warp& warp) {
  if (warp.wgmma_issued == warp.wgmma_completed) return;
  std::vector<uint32_t>& groups = warp.registers.wgmma_groups;
  uint32_t latest = 0;
  for (const uint32_t read : warp.instruction->reads) latest = std::max(latest, groups[read]);
  for (const uint32_t written : warp.instruction->writes) groups[written] = latest;
}

Action read_clock(Operand output) {
  return [output](Warp& warp, Lanes lanes) {
    const uint64_t time = warp.cluster.executed + warp.grid.tick();
    for (const int lane : EachLane{lanes}) warp.set(output, lane, {time});
  };
}

Action copy(Operand output, Operand input) {
  return [=](Warp& warp, Lanes lanes) {
    inherit_wgmma_group(warp);
    for (const int lane : EachLane{lanes}) warp.set(output, lane, warp.get(input, lane));
  };
}

// Either side may be a list of pieces, the lowest first.
Action decode_mov(Decoder& decoder) {
  if (decoder.take("b128")) return decode_reply_move(decoder);
  const Type type = decoder.take_type();
  const std::string& name = decoder.term(1).name;
  if (name == "%clock" || name == "%clock64" || name == "%globaltimer") {
    return read_clock(decoder.destination(0));
  }
  decoder.instruction.follows_wgmma = true;
  const std::vector<Operand> outputs = decoder.destinations(0);
  const std::vector<Operand> inputs = decoder.sources(1, type);
  decoder.instruction.packs = inputs.size() > 1;
  if (outputs.size() == 1 && inputs.size() == 1) return copy(outputs[0], inputs[0]);
  const int input_bits = type.bits * type.count / inputs.size();
  const int output_bits = type.bits * type.count / outputs.size();
  return [=](Warp& warp, Lanes lanes) {
    inherit_wgmma_group(warp);
    for (const int lane : EachLane{lanes}) {
      Value whole;
      for (size_t i = 0; i < inputs.size(); ++i) {
        const Value piece = warp.get(inputs[i], lane);
        whole.bits |= (piece.bits & low_mask(input_bits)) << i * input_bits;
        whole.undefined |= piece.undefined << i * input_bits;
      }
      for (size_t i = 0; i < outputs.size(); ++i) {
        warp.set(outputs[i], lane,
                 {whole.bits >> i * output_bits, whole.undefined >> i * output_bits});
      }
    }
  };
}

// Operand 0 becomes `function` of the address in operand 1, and of operand 2 if there is one.
using AddressFunction = uint64_t (*)(Warp&, Space, uint64_t address, uint64_t other);

Action map_address(Decoder& decoder, Space space, AddressFunction function) {
  const Operand output = decoder.destination(0);
  const Operand input = decoder.source(1);
  const Operand other = decoder.operand_count() > 2 ? decoder.source(2) : constant(0);
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      const Value value = warp.get(input, lane);
      const uint64_t bits = function(warp, space, value.bits, warp.defined(other, lane));
      warp.set(output, lane, {bits, value.undefined});
    }
  };
}

Action decode_cvta(Decoder& decoder) {
  decoder.take_type();
  const Space space = decoder.take_space();
  if (decoder.take("to")) {
    return map_address(decoder, space, [](Warp& warp, Space space, uint64_t address, uint64_t) {
      return address - window_of(warp, space);
    });
  }
  // An offset that went below zero in 32 bits comes back with a later addition in 64.
  return map_address(decoder, space, [](Warp& warp, Space space, uint64_t address, uint64_t) {
    return (space == Space::Global ? address : sign_extend(address, 32)) + window_of(warp, space);
  });
}

Action decode_isspacep(Decoder& decoder) {
  return map_address(decoder, decoder.take_space(),
                     [](Warp&, Space space, uint64_t address, uint64_t) -> uint64_t {
                       return space_of_generic(address) == space;
                     });
}

Action decode_mapa(Decoder& decoder) {
  decoder.take_type();
  return map_address(
      decoder, decoder.take_space(),
      [](Warp&, Space, uint64_t address, uint64_t rank) { return in_block(address, rank); });
}

Action decode_getctarank(Decoder& decoder) {
  decoder.take_type();
  return map_address(decoder, decoder.take_space(),
                     [](Warp& warp, Space, uint64_t address, uint64_t) -> uint64_t {
                       const uint64_t selector = (address & low_mask(32)) >> kSharedOffsetBits;
                       return selector ? selector - 1 : warp.block.rank;
                     });
}

constexpr Opcode kOpcodes[] = {{"mov", decode_mov},   {"cvt", decode_convert},
                               {"cvta", decode_cvta}, {"isspacep", decode_isspacep},
                               {"mapa", decode_mapa}, {"getctarank", decode_getctarank}};

}  // namespace

std::span<const Opcode> move_opcodes() { return kOpcodes; }

}  // namespace tirc::simulator
