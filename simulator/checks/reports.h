// Turns a fault into a report at the user's line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "simulator/machine/kernel.h"
#include "simulator/simulator.h"

namespace tirc::simulator {

class Grid;

// Thrown to end a launch once its error has been reported.
struct LaunchStopped {};

struct Note {
  const Instruction* instruction = nullptr;
  std::string text;
};

std::string describe_block(const Grid& grid, uint32_t cluster, uint32_t rank);
std::string describe_thread(const Warp& warp, int lane);

// These report at the warp's current instruction.
[[noreturn]] void fail(const Warp& warp, Fault fault, std::string_view message,
                       const std::vector<Note>& notes = {});
void warn(const Warp& warp, Fault fault, std::string_view message,
          const std::vector<Note>& notes = {});
// Unless this launch has already warned under the same `key`.
void warn_once(const Warp& warp, Fault fault, std::string key, std::string_view message);
// Returns only where races are warnings, and then reports each pair of instructions once.
void report_race(const Warp& warp, std::string_view message, const std::vector<Note>& notes = {});
// An instruction used against its rules: "thread 3 of block (0, 0, 0) " comes before `what`.
[[noreturn]] void fail_invalid(const Warp& warp, int lane, std::string_view what);
// An undefined value has reached `use`.
[[noreturn]] void fail_uninitialized(const Warp& warp, int lane, std::string_view use);

[[noreturn]] void fail_unwritten(Grid& grid, const UnwrittenRead& read);

// Says what each warp that is still alive waits for.
[[noreturn]] void fail_deadlock(Grid& grid, std::string_view reason);

}  // namespace tirc::simulator
