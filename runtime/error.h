// This thread's last error.
#pragma once

#include "runtime/device.h"

namespace tirc::runtime {

// Sets the message to "ENTRY: " and the formatted text, and returns `status`.
[[gnu::cold, gnu::format(printf, 3, 4)]] tirc_status fail(const char* entry, tirc_status status,
                                                          const char* format, ...);
[[gnu::cold, gnu::format(printf, 1, 2)]] void append_to_error(const char* format, ...);

// Appends " (with m = 3, n = 4)": what led to a value that was computed from the arguments.
[[gnu::cold]] void append_integer_arguments(const tirc_entry& entry, const tirc_value* arguments);

// Makes a device's failure this thread's error.
inline tirc_status report(const tirc_entry& entry, Result result) {
  return result.status == TIRC_OK ? TIRC_OK : fail(entry.name, result.status, "%s", result.message);
}

}  // namespace tirc::runtime

#define TIRC_RETURN_IF_FAILED(expression)                        \
  do {                                                           \
    if (const auto failure = (expression); failure != TIRC_OK) { \
      return failure;                                            \
    }                                                            \
  } while (false)
