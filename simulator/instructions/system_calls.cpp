// The functions that the driver provides: vprintf and __assertfail.
#include <fmt/core.h>
#include <fmt/printf.h>

#include <cstdio>

#include "simulator/checks/reports.h"
#include "simulator/instructions/decoder.h"
#include "simulator/machine/warp.h"

namespace tirc::simulator {
namespace {

// A format that starts with this describes an access that a bounds guard dropped.
constexpr std::string_view kDroppedMark = "tirc.dropped ";

// One thread's view of memory, for reading a call's arguments.
struct Caller {
  uint64_t read(Space space, uint64_t address, uint64_t bytes) const {
    const Span span = resolve(warp, lane, {space, address, bytes, bytes, false});
    return load(thread_accessor(warp, only(lane)), span).bits_at(0, bytes);
  }

  uint64_t pointer(const Address& argument) const {
    return read(argument.space, address_of(warp, argument, lane), 8);
  }

  std::string string(uint64_t address) const {
    if (address == 0) return "(null)";
    std::string text;
    while (const char c = read(Space::Generic, address + text.size(), 1)) text += c;
    return text;
  }

  Warp& warp;
  int lane;
};

// Formats the value of one conversion such as "%-8lld", and moves `values` past it.
std::string format_value(const Caller& caller, std::string conversion, uint64_t& values) {
  const char letter = conversion.back();
  const bool is_real = std::string_view("eEfFgGaA").find(letter) != std::string_view::npos;
  const bool is_wide = is_real || letter == 's' || letter == 'p' ||
                       conversion.find_first_of("lzjt") != std::string::npos;
  const uint64_t bytes = is_wide ? 8 : 4;
  values = round_up(values, bytes) + bytes;
  const uint64_t bits = caller.read(Space::Generic, values - bytes, bytes);
  if (is_real) return fmt::sprintf(conversion, std::bit_cast<double>(bits));
  if (letter == 's') return fmt::sprintf(conversion, caller.string(bits));
  if (letter == 'p') return fmt::format("{:#x}", bits);
  return is_wide ? fmt::sprintf(conversion, static_cast<int64_t>(bits))
                 : fmt::sprintf(conversion, static_cast<int32_t>(bits));
}

std::string format_all(const Caller& caller, const std::string& format, uint64_t values) {
  std::string text;
  for (size_t i = 0; i < format.size(); ++i) {
    const size_t end = format[i] == '%' ? format.find_first_of("%cdiouxXpseEfFgGaA", i + 1) : i;
    if (end == std::string::npos) return text + format.substr(i);
    if (end == i || format[end] == '%') {
      text += format[end];
    } else {
      text += format_value(caller, format.substr(i, end + 1 - i), values);
    }
    i = end;
  }
  return text;
}

Action print(Address format, Address values, Address result) {
  return [=](Warp& warp, Lanes lanes) {
    for (const int lane : EachLane{lanes}) {
      const Caller caller{warp, lane};
      const std::string pattern = caller.string(caller.pointer(format));
      const std::string text = format_all(caller, pattern, caller.pointer(values));
      if (pattern.starts_with(kDroppedMark)) {
        warn_once(warp, Fault::Dropped,
                  fmt::format("{} {}", warp.instruction->location.line, pattern),
                  fmt::format("{}, in {}", text.substr(kDroppedMark.size()),
                              describe_thread(warp, lane)));
      } else {
        std::fputs(text.c_str(), stdout);
      }
      store(thread_accessor(warp, only(lane)), resolve(warp, lane, result, 4), {});
    }
    std::fflush(stdout);
  };
}

Action fail_assertion(Address message) {
  return [=](Warp& warp, Lanes lanes) {
    const Caller caller{warp, first_of(lanes)};
    fail(warp, Fault::Trap,
         fmt::format("an assertion failed in {}: {}", describe_thread(warp, caller.lane),
                     caller.string(caller.pointer(message))));
  };
}

}  // namespace

Action decode_call(Decoder& decoder) {
  decoder.take("uni");
  const Call call = read_call(decoder.statement());
  const auto slot = [&](const Term& term) {
    return decoder.address_of_variable(term, Space::Local);
  };
  if (call.name == "vprintf" && call.arguments.size() == 2 && call.results.size() == 1) {
    return print(slot(call.arguments[0]), slot(call.arguments[1]), slot(call.results[0]));
  }
  decoder.require(call.name == "__assertfail" && !call.arguments.empty(),
                  "it has no function '" + call.name + "'");
  return fail_assertion(slot(call.arguments[0]));
}

}  // namespace tirc::simulator
