// From the words that options were given to a Command. Whatever is malformed throws UsageError.
#pragma once

#include <string>
#include <vector>

#include "tools/tirc/command_line.h"

namespace tirc::driver {

using Words = std::vector<std::string>;

// The options that need checking or splitting before they go into a Command.
struct Flags {
  Words entries, defines, architectures, limits, inputs, outputs, axes, expected, each;
  std::string tolerance, timeout, jobs;
  std::string emit;
  std::string level = "3";
  std::string device = "auto";
  std::string format = "text";
  std::string colour = "auto";
  std::string seed = "0";
  bool dependencies = false;
};

// Comes first, so that the other errors are written in the style that was asked for.
void settle_messages(const Flags& flags, MessageStyle& style);
void settle(const Flags& flags, Command& command);

[[noreturn]] void misuse(std::string message);
// What --emit takes: "obj, shared, ...".
std::string kind_choices();

}  // namespace tirc::driver
