#include "runtime/error.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstring>

namespace tirc::runtime {
namespace {

// Room for a simulator's report, which quotes source lines. Longer text is cut.
constinit thread_local char last_error[4096] = {};

[[gnu::format(printf, 1, 0)]] void append(const char* format, va_list values) {
  const size_t length = std::strlen(last_error);
  std::vsnprintf(last_error + length, sizeof last_error - length, format, values);
}

}  // namespace

tirc_status fail(const char* entry, tirc_status status, const char* format, ...) {
  std::snprintf(last_error, sizeof last_error, "%s: ", entry);
  va_list values;
  va_start(values, format);
  append(format, values);
  va_end(values);
  return status;
}

void append_to_error(const char* format, ...) {
  va_list values;
  va_start(values, format);
  append(format, values);
  va_end(values);
}

void append_integer_arguments(const tirc_entry& entry, const tirc_value* arguments) {
  bool first = true;
  for (uint32_t i = 0; i < entry.parameter_count; ++i) {
    const tirc_parameter& parameter = *entry.parameters[i];
    if (parameter.kind != TIRC_PARAMETER_INTEGER) continue;
    append_to_error("%s%s = %" PRId64, first ? " (with " : ", ", parameter.name,
                    arguments[i].integer);
    first = false;
  }
  if (!first) append_to_error(")");
}

}  // namespace tirc::runtime

const char* tirc_last_error() { return tirc::runtime::last_error; }
