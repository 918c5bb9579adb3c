#include "runner/tune/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace tirc::runner {
namespace {

constexpr size_t kWidth = 30;
constexpr char kClearLine[] = "\r\033[K";

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) && terminal && std::string_view(terminal) != "dumb";
}

}  // namespace

Progress::Progress(std::string action) : action_(std::move(action)), is_terminal_(can_redraw()) {}

Progress::~Progress() {
  if (is_terminal_) std::fputs(kClearLine, stderr);
}

void Progress::show(size_t done, size_t total, const std::string& note) const {
  if (is_terminal_)
    fmt::print(stderr, "{}{:9} [{:{}}] {}/{} {}", kClearLine, action_,
               std::string(done * kWidth / total, '#'), kWidth, done, total, note);
  else if (done == 0)
    fmt::print(stderr, "tirc: {} {} candidate{}\n", action_, total, total == 1 ? "" : "s");
}

}  // namespace tirc::runner
