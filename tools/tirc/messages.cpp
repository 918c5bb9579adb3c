#include "tools/tirc/messages.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

namespace tirc::driver {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;
constexpr size_t kMostCallers = 100;

Json placed(Json message, const Location& location) {
  if (location.file) message["file"] = location.file->path;
  if (location.file && location.line > 0)
    message.update(
        {{"line", location.line}, {"column", location.column}, {"length", location.length}});
  return message;
}

std::string to_json(const Diagnostic& diagnostic) {
  constexpr const char* kSeverities[] = {"error", "warning", "remark"};
  Json notes = Json::array();
  for (const CallSite* call = diagnostic.location.caller.get(); call && notes.size() < kMostCallers;
       call = call->location.caller.get())
    notes.push_back(
        placed({{"message", fmt::format("in this call of '{}'", call->callee)}}, call->location));
  for (const Note& note : diagnostic.notes)
    notes.push_back(placed({{"message", note.message}}, note.location));
  Json message = placed({{"version", kJsonVersion},
                         {"severity", kSeverities[static_cast<int>(diagnostic.severity)]},
                         {"message", diagnostic.message}},
                        diagnostic.location);
  message["notes"] = std::move(notes);
  return message.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

bool terminal_has_colour() {
  const char* terminal = std::getenv("TERM");
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(STDERR_FILENO) && terminal && std::string_view(terminal) != "dumb" &&
         !(no_colour && *no_colour);
}

void print(const Diagnostic& diagnostic, const MessageStyle& style) {
  if (diagnostic.severity == Severity::Remark && !style.remarks) return;
  const std::string text = style.json ? to_json(diagnostic) : render(diagnostic, style.colour);
  std::fputs(text.c_str(), stderr);
}

void print(const Diagnostics& diagnostics, const MessageStyle& style) {
  for (const Diagnostic& diagnostic : diagnostics.all()) print(diagnostic, style);
}

}  // namespace tirc::driver
