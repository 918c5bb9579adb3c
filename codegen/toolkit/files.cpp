#include "codegen/toolkit/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "ir/diagnostic.h"

namespace tirc::toolkit {
namespace {

namespace fs = std::filesystem;

std::string system_temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder && *folder && access(folder, W_OK) == 0 ? folder : "/tmp";
}

}  // namespace

void fail(std::string message) { throw CompileError({}, std::move(message)); }

void fail_on_file(std::string_view action, const std::string& path, int error) {
  fail(fmt::format("cannot {} '{}': {}", action, path, std::strerror(error)));
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  errno = error.value();
  return error ? "" : real.string();
}

std::string folder_of(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

std::string stem_of(const std::string& path) { return fs::path(path).stem(); }

std::string suffix_of(const std::string& path) { return fs::path(path).extension(); }

std::string with_suffix(const std::string& path, std::string_view suffix) {
  return fs::path(path).replace_extension().concat(suffix);
}

std::string read_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) fail_on_file("read", path, errno);
  std::string bytes;
  char block[1 << 16];
  ssize_t count = 0;
  while ((count = read(file, block, sizeof block)) > 0) bytes.append(block, count);
  const int error = errno;
  close(file);
  if (count < 0) fail_on_file("read", path, error);
  return bytes;
}

int try_write_file(const std::string& path, std::string_view bytes, bool executable) {
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, executable ? 0777 : 0666);
  if (file < 0) return errno;
  int error = 0;
  while (!bytes.empty() && error == 0) {
    const ssize_t count = write(file, bytes.data(), bytes.size());
    if (count < 0)
      error = errno;
    else
      bytes.remove_prefix(count);
  }
  return close(file) != 0 && error == 0 ? errno : error;
}

TemporaryFolder::TemporaryFolder() : TemporaryFolder(system_temporary_folder()) {}

TemporaryFolder::TemporaryFolder(const std::string& parent) {
  const std::string absolute = real_path(parent);  // Tools run inside the folder.
  if (absolute.empty()) fail_on_file("write to the folder", parent, errno);
  path_ = fs::path(absolute) / ".tirc-XXXXXX";
  int error = 0;
  {
    const CleanupLock lock;
    trace_.folder = mkdtemp(path_.data());
    error = errno;
    if (trace_.folder) remember(trace_, lock);
  }
  if (!trace_.folder) fail_on_file("write to the folder", parent, error);
}

TemporaryFolder::~TemporaryFolder() {
  const CleanupLock lock;
  remove_flat_folder(path_.c_str());
  forget(trace_, lock);
}

std::string TemporaryFolder::path_of(std::string_view name) const { return fs::path(path_) / name; }

void TemporaryFolder::write(std::string_view name, std::string_view bytes) const {
  if (const int error = try_write_file(path_of(name), bytes))
    fail_on_file("write", path_of(name), error);
}

}  // namespace tirc::toolkit
