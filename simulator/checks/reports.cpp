#include "simulator/checks/reports.h"

#include <fmt/core.h>

#include "simulator/machine/grid.h"
#include "simulator/machine/memory.h"

namespace tirc::simulator {
namespace {

constexpr size_t kMaxDeadlockNotes = 12;

std::string position_of(const Kernel& kernel, const Instruction& instruction) {
  const Location& location = instruction.location;
  const auto file = kernel.module->syntax.files.find(location.file);
  if (location.line == 0 || file == kernel.module->syntax.files.end()) {
    return fmt::format("{}.ptx:{}", kernel.name, location.ptx_line);
  }
  return fmt::format("{}:{}", file->second, location.line);
}

void add_report(Grid& grid, Fault fault, bool is_error, const Note& head,
                const std::vector<Note>& notes) {
  const Kernel& kernel = grid.kernel;
  std::string text = fmt::format("{}: {}: {}", position_of(kernel, *head.instruction),
                                 is_error ? "error" : "warning", head.text);
  for (const Note& note : notes) {
    text += fmt::format("\n{}: note: {}", position_of(kernel, *note.instruction), note.text);
  }
  text += fmt::format("\n{}: note: in {}, at line {} of the PTX of '{}'",
                      position_of(kernel, *head.instruction), head.instruction->opcode,
                      head.instruction->location.ptx_line, kernel.name);
  grid.reports.push_back({fault, is_error, text});
}

std::string describe_origin(const Warp& warp, const Origin& origin) {
  if (origin.span.space == Space::Register) {
    return fmt::format("shuffle: lane {} takes no part in it", origin.span.address);
  }
  const Place place = locate(warp, origin.span, origin.span.address, origin.load);
  return fmt::format("read of {}: nothing wrote byte {}", place.name, place.offset);
}

// Threads that are next to each other and wait for the same thing.
struct Waiters {
  const Warp* warp;
  uint32_t first;
  uint32_t last;
  Note what;
};

std::string describe_wait(const Warp& warp, const Instruction& instruction) {
  if (warp.barrier) {
    return fmt::format("waiting at barrier {}, which {} threads have reached",
                       warp.barrier - warp.block.barriers.data(), warp.barrier->arrived);
  }
  if (warp.missing_registers > 0) {
    return fmt::format("waiting at setmaxnreg for {} more registers each than the block has free",
                       warp.missing_registers);
  }
  if (&instruction != warp.last_poll.instruction) {
    if (instruction.members)
      return fmt::format("waiting for other threads at {}", instruction.opcode);
    return fmt::format("at {}", instruction.opcode);
  }
  const Mbarrier* mbarrier = warp.last_poll.mbarrier;
  if (!mbarrier) return "polling memory that nothing changes";
  return fmt::format(
      "waiting on the mbarrier at byte {} of {}, whose phase {} lacks {} of {} arrivals and {} "
      "bytes",
      mbarrier->place.offset, mbarrier->place.name, mbarrier->phase, mbarrier->pending,
      mbarrier->expected, mbarrier->pending_bytes);
}

void add_waiters(const Warp& warp, std::vector<Waiters>& all) {
  for (const Warp::Path& path : warp.paths()) {
    const Instruction* instruction = &warp.grid.kernel.instructions[path.next];
    if (warp.barrier) {
      instruction = warp.instruction;
    } else if (warp.is_polling() && (path.lanes & warp.last_poll.lanes)) {
      instruction = warp.last_poll.instruction;
    }
    const uint32_t base = warp.index * kWarpSize;
    const Waiters waiters{&warp,
                          base + first_of(path.lanes),
                          base + kWarpSize - 1 - std::countl_zero(path.lanes),
                          {instruction, describe_wait(warp, *instruction)}};
    if (!all.empty() && &all.back().warp->block == &warp.block &&
        all.back().last + 1 == waiters.first && all.back().what.instruction == instruction &&
        all.back().what.text == waiters.what.text) {
      all.back().last = waiters.last;
    } else {
      all.push_back(waiters);
    }
  }
}

}  // namespace

std::string describe_block(const Grid& grid, uint32_t cluster, uint32_t rank) {
  const Extents index = grid.block_index(cluster, rank);
  return fmt::format("block ({}, {}, {})", index[0], index[1], index[2]);
}

std::string describe_thread(const Warp& warp, int lane) {
  return fmt::format("thread {} of {}", warp.index * kWarpSize + lane,
                     describe_block(warp.grid, warp.cluster.index, warp.block.rank));
}

void fail(const Warp& warp, Fault fault, std::string_view message, const std::vector<Note>& notes) {
  add_report(warp.grid, fault, true, {warp.instruction, std::string(message)}, notes);
  throw LaunchStopped{};
}

void warn(const Warp& warp, Fault fault, std::string_view message, const std::vector<Note>& notes) {
  add_report(warp.grid, fault, false, {warp.instruction, std::string(message)}, notes);
}

void warn_once(const Warp& warp, Fault fault, std::string key, std::string_view message) {
  if (warp.grid.reported_warnings.insert(std::move(key)).second) warn(warp, fault, message);
}

void report_race(const Warp& warp, std::string_view message, const std::vector<Note>& notes) {
  if (!warp.grid.options.races_are_warnings) fail(warp, Fault::Race, message, notes);
  const Instruction* other = notes.empty() ? nullptr : notes[0].instruction;
  if (warp.grid.reported_races.emplace(warp.instruction, other).second) {
    warn(warp, Fault::Race, message, notes);
  }
}

void fail_invalid(const Warp& warp, int lane, std::string_view what) {
  fail(warp, Fault::Invalid, fmt::format("{} {}", describe_thread(warp, lane), what));
}

void fail_uninitialized(const Warp& warp, int lane, std::string_view use) {
  const Origin& origin = warp.registers.origin;
  const std::string message =
      fmt::format("uninitialized {}, and its value reaches {}", describe_origin(warp, origin), use);
  add_report(warp.grid, Fault::Uninitialized, true, {origin.load, message},
             {{warp.instruction, describe_thread(warp, lane) + " uses it here"}});
  throw LaunchStopped{};
}

void fail_unwritten(Grid& grid, const UnwrittenRead& read) {
  add_report(grid, Fault::Uninitialized, true,
             {&grid.kernel.instructions[read.position],
              fmt::format("uninitialized register: a path through the PTX reaches this read of {} "
                          "without giving it a value",
                          grid.kernel.register_names[read.index])},
             {});
  throw LaunchStopped{};
}

void fail_deadlock(Grid& grid, std::string_view reason) {
  std::vector<Waiters> all;
  for (const auto& cluster : grid.resident) {
    for (const auto& warp : cluster->warps) add_waiters(*warp, all);
  }
  std::vector<Note> notes;
  for (size_t i = 0; i < all.size() && i < kMaxDeadlockNotes; ++i) {
    const auto& [warp, first, last, what] = all[i];
    const std::string threads = first == last ? fmt::format("thread {}", first)
                                              : fmt::format("threads {} to {}", first, last);
    notes.push_back(
        {what.instruction,
         fmt::format("{} of {}: {}", threads,
                     describe_block(grid, warp->cluster.index, warp->block.rank), what.text)});
  }
  add_report(grid, Fault::Deadlock, true,
             {notes.at(0).instruction, fmt::format("deadlock: {}", reason)}, notes);
  throw LaunchStopped{};
}

}  // namespace tirc::simulator
