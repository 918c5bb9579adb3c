// Whole files, and folders for temporary ones. Failures throw CompileError.
#pragma once

#include <string>
#include <string_view>

#include "codegen/toolkit/cleanup.h"

namespace tirc::toolkit {

// A failure of the machine or of the request, which has no line to point at.
[[noreturn]] void fail(std::string message);
// "cannot ACTION 'PATH': " and the text for `error`, a value of errno.
[[noreturn]] void fail_on_file(std::string_view action, const std::string& path, int error);

bool is_file(const std::string& path);
// With links resolved; empty if there is no such file.
std::string real_path(const std::string& path);
// "a/b.c" has the folder "a", the stem "b" and the suffix ".c".
std::string folder_of(const std::string& path);
std::string stem_of(const std::string& path);
std::string suffix_of(const std::string& path);
std::string with_suffix(const std::string& path, std::string_view suffix);

std::string read_file(const std::string& path);
// Returns errno, or zero.
[[nodiscard]] int try_write_file(const std::string& path, std::string_view bytes,
                                 bool executable = false);

// A private folder, removed with its files on destruction or on a fatal signal.
class TemporaryFolder {
 public:
  TemporaryFolder();  // In TMPDIR.
  explicit TemporaryFolder(const std::string& parent);
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string path_of(std::string_view name) const;
  void write(std::string_view name, std::string_view bytes) const;

 private:
  std::string path_;
  Trace trace_;
};

}  // namespace tirc::toolkit
