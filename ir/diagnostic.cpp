#include "ir/diagnostic.h"

#include <algorithm>
#include <string_view>

namespace tirc {
namespace {

constexpr int kMostCallers = 12;

std::string_view source_line(const Location& location) {
  std::string_view rest = location.file->text;
  for (int line = 1; line < location.line; ++line) {
    const size_t end = rest.find('\n');
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + 1);
  }
  return rest.substr(0, rest.find('\n'));
}

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

// Columns count bytes, but the caret has to line up with characters and tabs.
std::string caret_line(std::string_view line, const Location& location) {
  const size_t start = std::min<size_t>(std::max(location.column, 1) - 1, line.size());
  std::string caret;
  for (char byte : line.substr(0, start))
    if (starts_character(byte)) caret += byte == '\t' ? '\t' : ' ';
  const std::string_view marked = line.substr(start, std::max(location.length, 1));
  const auto width = std::count_if(marked.begin(), marked.end(), starts_character);
  return caret + '^' + std::string(width > 1 ? width - 1 : 0, '~');
}

std::string paint(std::string_view text, const char* code, bool colour) {
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

std::string render_one(const Location& location, const std::string& label, std::string_view message,
                       bool colour) {
  const bool has_line = location.file && location.line > 0;
  std::string place = location.file ? location.file->path : "tirc";
  if (has_line) place += fmt::format(":{}:{}", location.line, location.column);
  std::string text = fmt::format("{} {} {}\n", paint(place + ":", "1", colour), label, message);
  if (!has_line) return text;
  const std::string_view line = source_line(location);
  return text + fmt::format("{}\n{}\n", line, paint(caret_line(line, location), "1;32", colour));
}

std::string severity_label(Severity severity, bool colour) {
  if (severity == Severity::Error) return paint("error:", "1;31", colour);
  if (severity == Severity::Warning) return paint("warning:", "1;35", colour);
  return paint("remark:", "1;34", colour);
}

bool same_place(const Location& a, const Location& b) {
  return a.line == b.line && a.column == b.column &&
         (a.file == b.file || (a.file && b.file && a.file->path == b.file->path));
}

}  // namespace

std::string render(const Diagnostic& diagnostic, bool colour) {
  const std::string note = paint("note:", "1;36", colour);
  std::string text = render_one(diagnostic.location, severity_label(diagnostic.severity, colour),
                                diagnostic.message, colour);
  const CallSite* call = diagnostic.location.caller.get();
  for (int shown = 0; call && shown < kMostCallers; call = call->location.caller.get(), ++shown)
    text +=
        render_one(call->location, note, fmt::format("in this call of '{}'", call->callee), colour);
  for (const Note& each : diagnostic.notes)
    text += render_one(each.location, note, each.message, colour);
  return text;
}

void Diagnostics::report(Diagnostic diagnostic) {
  const bool seen = std::any_of(all_.begin(), all_.end(), [&](const Diagnostic& old) {
    return same_place(old.location, diagnostic.location) && old.severity == diagnostic.severity &&
           old.message == diagnostic.message;
  });
  if (!seen) all_.push_back(std::move(diagnostic));
}

void Diagnostics::error(const Location& location, std::string message) {
  report({Severity::Error, location, std::move(message)});
}

void Diagnostics::warning(const Location& location, std::string message) {
  report({Severity::Warning, location, std::move(message)});
}

void Diagnostics::remark(const Location& location, std::string message) {
  report({Severity::Remark, location, std::move(message)});
}

bool Diagnostics::has_errors() const {
  return std::any_of(all_.begin(), all_.end(),
                     [](const Diagnostic& each) { return each.severity == Severity::Error; });
}

CompileError::CompileError(Location location, std::string message, std::vector<Note> notes)
    : diagnostic{Severity::Error, std::move(location), std::move(message), std::move(notes)} {}

void throw_internal_error(const char* file, int line, const std::string& message) {
  throw InternalError(fmt::format("{} ({}:{})", message, file, line));
}

}  // namespace tirc
