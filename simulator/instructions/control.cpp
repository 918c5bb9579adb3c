// Branches, exits, and the instructions that only advise the hardware.
#include "simulator/checks/reports.h"
#include "simulator/instructions/decoder.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

Action decode_branch(Decoder& decoder) {
  decoder.take("uni");
  const bool is_indexed = decoder.take("idx");
  if (is_indexed) decoder.instruction.selector = decoder.source(0);
  decoder.instruction.targets = decoder.labels(is_indexed ? 1 : 0);
  decoder.instruction.flow = Flow::Branch;
  return nullptr;
}

Action decode_exit(Decoder& decoder) {
  decoder.take("uni");
  decoder.instruction.flow = Flow::Exit;
  return nullptr;
}

Action decode_trap(Decoder& /*decoder*/) {
  return [](Warp& warp, Lanes lanes) {
    fail(warp, Fault::Trap, describe_thread(warp, first_of(lanes)) + " executed a trap");
  };
}

// Launches run one after another, so the wait only tells the checks that the previous one is over.
Action decode_griddepcontrol(Decoder& decoder) {
  if (decoder.take_one({"wait", "launch_dependents"}) == 1) return do_nothing();
  return [](Warp& warp, Lanes lanes) {
    Clock finished;
    finished.advance(warp.cluster.previous_launch_track, 1);
    warp.acquire(lanes, finished);
  };
}

Action decode_nanosleep(Decoder& decoder) {
  decoder.take_type();
  return do_nothing();
}

constexpr Opcode kOpcodes[] = {{"bra", decode_branch},
                               {"brx", decode_branch},
                               {"ret", decode_exit},
                               {"exit", decode_exit},
                               {"call", decode_call},
                               {"trap", decode_trap},
                               {"setmaxnreg", decode_setmaxnreg},
                               {"griddepcontrol", decode_griddepcontrol},
                               {"clusterlaunchcontrol", decode_launch_control},
                               {"nanosleep", decode_nanosleep}};

}  // namespace

std::span<const Opcode> control_opcodes() { return kOpcodes; }

}  // namespace tirc::simulator
