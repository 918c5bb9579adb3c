// Instructions by which the lanes of a warp exchange values. None of them orders memory.
#include "simulator/instructions/atomic.h"
#include "simulator/instructions/decoder.h"
#include "simulator/machine/warp.h"

namespace tirc::simulator {
namespace {

using LaneValues = std::array<Value, kWarpSize>;

LaneValues values_of(Warp& warp, const Operand& operand) {
  LaneValues values;
  for (const int lane : EachLane{kAllLanes}) values[lane] = warp.get(operand, lane);
  return values;
}

// The member mask is the last operand.
Operand take_members(Decoder& decoder) {
  decoder.take("sync");
  const Operand members = decoder.source(decoder.operand_count() - 1);
  decoder.converge(members);
  return members;
}

// Of d|p, where p may be left out.
std::pair<Operand, Operand> take_outputs(Decoder& decoder) {
  const std::vector<Operand> outputs = decoder.destinations(0);
  return {outputs[0], outputs.size() > 1 ? outputs[1] : kSink};
}

enum class Shuffle : uint8_t { Up, Down, Butterfly, Index };

// -1 if it is out of range.
int source_lane(Shuffle shuffle, int lane, uint64_t operand, uint64_t control) {
  const int distance = operand & 31;
  const int segment = control >> 8 & 31;
  const int lowest = lane & segment;
  const int limit = lowest | (control & 31 & ~segment);
  if (shuffle == Shuffle::Up) return lane - distance >= limit ? lane - distance : -1;
  const int source = shuffle == Shuffle::Down        ? lane + distance
                     : shuffle == Shuffle::Butterfly ? lane ^ distance
                                                     : lowest | (distance & ~segment);
  return source <= limit ? source : -1;
}

Action decode_shuffle(Decoder& decoder) {
  const auto shuffle = static_cast<Shuffle>(decoder.take_one({"up", "down", "bfly", "idx"}));
  const Operand input = decoder.source(1, decoder.take_type());
  const Operand operand = decoder.source(2);
  const Operand control = decoder.source(3);
  const auto outputs = take_outputs(decoder);
  const Operand members = take_members(decoder);
  return [=](Warp& warp, Lanes lanes) {
    const LaneValues values = values_of(warp, input);
    for (const int lane : EachLane{lanes}) {
      const int source =
          source_lane(shuffle, lane, warp.defined(operand, lane), warp.defined(control, lane));
      Value value = values[source < 0 ? lane : source];
      if (source >= 0 && !(warp.get(members, lane).bits & lanes & only(source))) {
        value.undefined = ~0ULL;
        warp.registers.origin = {
            warp.instruction, {.space = Space::Register, .address = static_cast<uint64_t>(source)}};
      }
      warp.set(outputs.first, lane, value);
      warp.set(outputs.second, lane, {source >= 0});
    }
  };
}

Action decode_vote(Decoder& decoder) {
  const int kind = decoder.take_one({"all", "any", "uni", "ballot"});
  decoder.take_type();
  const Operand output = decoder.destination(0);
  const Operand input = decoder.source(1);
  const Operand members = take_members(decoder);
  return [=](Warp& warp, Lanes lanes) {
    Lanes ballot = 0;
    Lanes undefined = 0;
    for (const int lane : EachLane{lanes}) {
      const Value value = warp.get(input, lane);
      ballot |= (value.bits & 1) << lane;
      undefined |= (value.undefined & 1) << lane;
    }
    for (const int lane : EachLane{lanes}) {
      const Lanes voters = warp.get(members, lane).bits & lanes;
      const Lanes votes = ballot & voters;
      const Lanes results[] = {votes == voters, votes != 0, votes == voters || votes == 0, votes};
      const Lanes doubt = undefined & voters;
      warp.set(output, lane, {results[kind], kind == 3 ? doubt : doubt != 0});
    }
  };
}

Action decode_match(Decoder& decoder) {
  const bool wants_all = decoder.take_one({"any", "all"}) == 1;
  const Operand input = decoder.source(1, decoder.take_type());
  const auto outputs = take_outputs(decoder);
  const Operand members = take_members(decoder);
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) warp.defined(input, lane);
    const LaneValues values = values_of(warp, input);
    for (const int lane : EachLane{lanes}) {
      const Lanes group = warp.get(members, lane).bits & lanes;
      Lanes same = 0;
      for (const int other : EachLane{group}) {
        if (values[other].bits == values[lane].bits) same |= only(other);
      }
      warp.set(outputs.first, lane, {wants_all && same != group ? 0 : same});
      warp.set(outputs.second, lane, {same == group});
    }
  };
}

Action decode_redux(Decoder& decoder) {
  const Reduction reduction = take_reduction(decoder);
  const Type type = decoder.take_type();
  const Operand output = decoder.destination(0);
  const Operand input = decoder.source(1, type);
  const Operand members = take_members(decoder);
  return [=](Warp& warp, Lanes lanes) {
    const LaneValues values = values_of(warp, input);
    for (const int lane : EachLane{lanes}) {
      Value total = values[lane];
      const Lanes others = warp.get(members, lane).bits & lanes & ~only(lane);
      for (const int other : EachLane{others}) {
        total.bits = reduce(reduction, type, total.bits, values[other].bits);
        total.undefined |= values[other].undefined;
      }
      warp.set(output, lane, total);
    }
  };
}

Action decode_elect(Decoder& decoder) {
  const auto outputs = take_outputs(decoder);
  const Operand members = take_members(decoder);
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      const uint64_t leader = first_of(warp.get(members, lane).bits & lanes);
      warp.set(outputs.first, lane, {leader});
      warp.set(outputs.second, lane, {leader == lane});
    }
  };
}

Action decode_activemask(Decoder& decoder) {
  decoder.take_type();
  return [output = decoder.destination(0)](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) warp.set(output, lane, {lanes});
  };
}

constexpr Opcode kOpcodes[] = {{"shfl", decode_shuffle}, {"vote", decode_vote},
                               {"match", decode_match},  {"redux", decode_redux},
                               {"elect", decode_elect},  {"activemask", decode_activemask}};

}  // namespace

std::span<const Opcode> collective_opcodes() { return kOpcodes; }

}  // namespace tirc::simulator
