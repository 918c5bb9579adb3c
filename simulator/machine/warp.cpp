#include "simulator/machine/warp.h"

#include <fmt/core.h>

#include <algorithm>

#include "simulator/checks/reports.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

// A warp that has repeated one poll this often, while nothing changed, is taken to be waiting.
constexpr uint32_t kPatience = 1000;

}  // namespace

Warp::Warp(Block& block, uint32_t index, Lanes lanes, Registers registers)
    : block(block),
      cluster(block.cluster),
      grid(cluster.grid),
      index(index),
      index_in_cluster(block.rank * grid.warps_per_block + index),
      alive(lanes),
      registers(std::move(registers)),
      local(kWarpSize * grid.kernel.local_bytes, kPoison),
      local_undefined(local.size(), 0xff),
      register_limit(grid.kernel.starting_registers),
      paths_{{0, lanes}} {
  for (const SpecialRegister& special : grid.kernel.special_registers) {
    for (const int lane : EachLane{lanes}) {
      set({special.index}, lane, {special.value(*this, lane, special.axis)});
    }
  }
}

bool Warp::run(int quantum) {
  for (Path& path : paths_) path.resting = false;
  int executed = 0;
  while (executed < quantum && !barrier) {
    Path* path = choose_path();
    if (!path) break;
    executed += step(*path);
  }
  cluster.executed += executed;
  return executed == quantum || (executed > 0 && !(is_polling() && outcome_ != Outcome::Next));
}

bool Warp::is_polling() const {
  return idle_polls_ > kPatience && progress_at_poll_ == grid.progress;
}

uint64_t Warp::defined(const Operand& operand, int lane, std::string_view use) {
  const Value value = get(operand, lane);
  if (value.undefined) fail_uninitialized(*this, lane, use);
  return value.bits;
}

void Warp::poll(const Poll& poll) {
  const bool is_idle = progress_at_poll_ == grid.progress;
  const bool is_same =
      poll.instruction == last_poll.instruction && poll.address == last_poll.address;
  idle_polls_ = is_idle && (is_same || poll.mbarrier) ? idle_polls_ + 1 : 0;
  if (poll.mbarrier || (is_idle && (is_same || paths_.size() > 1))) outcome_ = Outcome::Yield;
  progress_at_poll_ = grid.progress;
  last_poll = poll;
}

void Warp::release(Lanes lanes, Clock& clock) {
  clocks.join_into(lanes, clock);
  const Time now = grid.tick();
  for (const int lane : EachLane{lanes}) clock.advance(track() + lane, now);
  for (const Stream* stream : streams()) {
    if (stream->track == 0) continue;
    for (const int lane : EachLane{lanes})
      clock.advance(stream->track + lane, stream->completed[lane]);
  }
}

Warp::Path* Warp::choose_path() {
  const std::vector<Instruction>& code = grid.kernel.instructions;
  Path* chosen = nullptr;
  for (Path& path : paths_) {
    if (!path.resting && (!chosen || code[path.next].rank < code[chosen->next].rank))
      chosen = &path;
  }
  return chosen;
}

// Returns whether the instruction was executed.
bool Warp::step(Path& path) {
  const uint32_t here = path.next;
  const Lanes present = path.lanes;
  instruction = &grid.kernel.instructions[here];
  outcome_ = Outcome::Next;
  Lanes lanes = instruction->guard ? guarded_lanes(present) : present;
  if (lanes != present) move(present & ~lanes, here + 1);
  if (lanes == 0) return true;
  if (instruction->flow != Flow::Next) {
    instruction->flow == Flow::Branch ? branch(lanes) : exit(lanes);
    return true;
  }
  const Lanes together = instruction->members ? gather(lanes) : lanes;
  if (together == 0) {
    retry();
  } else {
    if (wgmma_issued > wgmma_completed) check_wgmma_registers(lanes);
    instruction->action(*this, together);
  }
  if (outcome_ == Outcome::Retry) {
    move(lanes, here, true);
    return false;
  }
  if (together != lanes) {
    for (const Path& other : std::vector<Path>(paths_)) {
      if (other.lanes & together & ~lanes) move(other.lanes, other.next + 1);
    }
  }
  move(lanes, here + 1, outcome_ == Outcome::Yield);
  return true;
}

Lanes Warp::guarded_lanes(Lanes lanes) {
  Lanes chosen = 0;
  for (const int lane : EachLane{lanes}) {
    chosen |= (defined(instruction->guard.value(), lane, "a branch") & 1) << lane;
  }
  return chosen;
}

Lanes Warp::gather(Lanes lanes) {
  Lanes needed = 0;
  for (const int lane : EachLane{lanes}) {
    const Lanes members = defined(instruction->members.value(), lane, "a member mask");
    if (!(members & only(lane))) fail_invalid(*this, lane, "is not in its own member mask");
    needed |= members & alive;
  }
  if (instruction->meets_elsewhere) {
    for (const Path& path : paths_) {
      const Instruction& other = grid.kernel.instructions[path.next];
      const bool meets = !other.guard && other.opcode == instruction->opcode;
      if (meets && !(path.lanes & ~needed)) lanes |= path.lanes;
    }
  }
  return needed & ~lanes ? 0 : lanes;
}

void Warp::check_not_in_flight(uint32_t index, int lane) const {
  if (registers.wgmma_groups[index] <= wgmma_completed) return;
  report_race(*this, fmt::format("race on an accumulator: {} reads it before the wait for the "
                                 "wgmma that writes it",
                                 describe_thread(*this, lane)));
}

void Warp::check_wgmma_registers(Lanes lanes) {
  if (instruction->follows_wgmma) return;
  for (const uint32_t read : instruction->reads) check_not_in_flight(read, first_of(lanes));
  for (const uint32_t written : instruction->writes) registers.wgmma_groups[written] = 0;
}

void Warp::branch(Lanes lanes) {
  const std::vector<uint32_t>& targets = instruction->targets;
  if (instruction->selector.index == kZeroRegister && instruction->selector.flip == 0) {
    move(lanes, targets[0]);
    return;
  }
  for (const int lane : EachLane{lanes}) {
    const uint64_t choice = defined(instruction->selector, lane, "a branch");
    if (choice >= targets.size()) fail_invalid(*this, lane, "branches past the end of a table");
    move(only(lane), targets[choice]);
  }
}

void Warp::exit(Lanes lanes) {
  std::erase_if(paths_, [&](const Path& path) { return path.lanes == lanes; });
  alive &= ~lanes;
  ++grid.progress;
  block.on_exit(*this, lanes);
}

// Takes lanes from the path that they are on, and joins them to any that are at `next`.
void Warp::move(Lanes lanes, uint32_t next, bool resting) {
  if (paths_.size() == 1 && paths_[0].lanes == lanes) {
    paths_[0] = {next, lanes, resting};
    return;
  }
  Path moved{next, lanes, resting};
  size_t kept = 0;
  for (Path& path : paths_) {
    path.lanes &= ~lanes;
    if (path.next == next) {
      moved.lanes |= path.lanes;
    } else if (path.lanes) {
      paths_[kept++] = path;
    }
  }
  paths_.resize(kept);
  paths_.push_back(moved);
}

}  // namespace tirc::simulator
