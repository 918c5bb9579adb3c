// Diagnostics on standard error, for people or for editors.
#pragma once

#include "ir/diagnostic.h"

namespace tirc::driver {

bool terminal_has_colour();

struct MessageStyle {
  bool json = false;
  bool colour = terminal_has_colour();
  bool remarks = false;
};

void print(const Diagnostic& diagnostic, const MessageStyle& style);
void print(const Diagnostics& diagnostics, const MessageStyle& style);

}  // namespace tirc::driver
