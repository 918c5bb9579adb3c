// Source locations, and the messages that point at them.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <memory>
#include <string>
#include <vector>

namespace tirc {

struct SourceFile {
  std::string path;  // As the user spelled it.
  std::string text;  // UTF-8, with "\n" line ends.
};

struct CallSite;

struct Location {
  std::shared_ptr<const SourceFile> file;  // Null where there is no source to point at.
  int line = 0;                            // From 1.
  int column = 0;                          // From 1, in bytes.
  int length = 1;                          // Bytes to underline.
  std::shared_ptr<const CallSite> caller;  // The call or macro use that led here.
};

struct CallSite {
  Location location;
  std::string callee;
};

enum class Severity { Error, Warning, Remark };

struct Note {
  Location location;
  std::string message;
};

struct Diagnostic {
  Severity severity = Severity::Error;
  Location location;
  std::string message;
  std::vector<Note> notes;
};

// "file:line:col: error: ...", the source line, a caret, the chain of calls, then the notes.
std::string render(const Diagnostic& diagnostic, bool colour = false);

// Collects the messages of one compilation. A message repeated at one place is kept once.
class Diagnostics {
 public:
  void report(Diagnostic diagnostic);
  void error(const Location& location, std::string message);
  void warning(const Location& location, std::string message);
  void remark(const Location& location, std::string message);

  bool has_errors() const;
  const std::vector<Diagnostic>& all() const { return all_; }

 private:
  std::vector<Diagnostic> all_;
};

// A fault in the user's program that the current stage cannot continue past.
class CompileError : public std::exception {
 public:
  CompileError(Location location, std::string message, std::vector<Note> notes = {});
  const char* what() const noexcept override { return diagnostic.message.c_str(); }

  Diagnostic diagnostic;
};

// A bug in tirc.
class InternalError : public std::exception {
 public:
  explicit InternalError(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

[[noreturn]] void throw_internal_error(const char* file, int line, const std::string& message);

}  // namespace tirc

// Both take a format string and its arguments, and stay on in release builds.
#define TIRC_BUG(...) \
  ::tirc::throw_internal_error(__FILE_NAME__, __LINE__, fmt::format(__VA_ARGS__))
#define TIRC_CHECK(condition, ...) ((condition) ? void() : TIRC_BUG(__VA_ARGS__))
