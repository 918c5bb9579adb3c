#include "compiler/outputs.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <list>
#include <set>

#include "codegen/toolkit/files.h"
#include "ir/diagnostic.h"

namespace tirc::compiler {
namespace {

using toolkit::fail;
using toolkit::fail_on_file;

bool has_type(const std::string& path, mode_t type) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == type;
}

// One spelling for each file, whether or not it exists. A link stays; what it points at changes.
std::string destination_of(const std::string& path) {
  if (has_type(path, S_IFDIR)) fail_on_file("write", path, EISDIR);
  if (std::string existing = toolkit::real_path(path); !existing.empty()) return existing;
  if (errno != ENOENT) fail_on_file("write", path, errno);
  const std::string folder = toolkit::real_path(toolkit::folder_of(path));
  if (folder.empty()) fail_on_file("write", path, errno);
  return std::filesystem::path(folder) / std::filesystem::path(path).filename();
}

struct StagedFile {
  explicit StagedFile(const OutputFile& file)
      : destination(destination_of(file.path)), folder(toolkit::folder_of(destination)) {
    if (const int error = toolkit::try_write_file(staged, file.bytes, file.executable))
      fail_on_file("write", file.path, error);
  }

  std::string destination;
  toolkit::TemporaryFolder folder;
  std::string staged = folder.path_of("new");
};

void write_stream(const OutputFile& file) {
  if (file.path != "-") {
    if (const int error = toolkit::try_write_file(file.path, file.bytes))
      fail_on_file("write", file.path, error);
  } else if (std::fwrite(file.bytes.data(), 1, file.bytes.size(), stdout) < file.bytes.size() ||
             std::fflush(stdout) != 0) {
    fail_on_file("write", "standard output", errno);
  }
}

void check_destinations(const std::list<StagedFile>& files,
                        const std::vector<std::string>& inputs) {
  std::set<std::string> taken;
  for (const StagedFile& file : files)
    if (!taken.insert(file.destination).second)
      fail(fmt::format("two outputs would both be written to '{}'", file.destination));
  for (const std::string& input : inputs)
    if (taken.contains(toolkit::real_path(input)))
      fail(fmt::format("an output would replace the input '{}'; choose another name", input));
}

void move_into_place(const std::list<StagedFile>& files) {
  const StagedFile* failed = nullptr;
  int error = 0;
  {
    const toolkit::CleanupLock lock;  // A signal must not part an object from its header.
    const auto found = std::find_if(files.begin(), files.end(), [](const StagedFile& file) {
      return std::rename(file.staged.c_str(), file.destination.c_str()) != 0;
    });
    error = errno;
    if (found != files.end()) failed = &*found;
  }
  if (failed) fail_on_file("write", failed->destination, error);
}

enum class Side { Target, Prerequisite };

// Make has no escape for `;` and `=`, nor one for `|` that holds on both sides of a rule, but it
// expands the wildcard `?`. Ninja does not, and reads `=` as it stands.
std::string escape_for_make(const std::string& path, Side side, bool is_only_for_make) {
  if (path.find('\n') != std::string::npos)
    fail(fmt::format("a dependency file cannot name '{}', which holds a line break", path));
  const std::string_view inexpressible = is_only_for_make ? ";|=" : ";|";
  const bool has_wildcard = path.find_first_of(inexpressible) != std::string::npos ||
                            path.find_first_of("*?") != std::string::npos;
  std::string escaped;
  size_t backslashes = 0;
  for (const char character : path) {
    if (character == ' ' || character == '\t') escaped.append(backslashes + 1, '\\');
    if (std::string_view("#:*?").find(character) != std::string::npos ||
        (character == '[' && (has_wildcard || is_only_for_make)) ||
        (character == '%' && side == Side::Target && is_only_for_make))
      escaped += '\\';
    if (character == '$') escaped += '$';
    backslashes = character == '\\' ? backslashes + 1 : 0;
    escaped += inexpressible.find(character) == std::string::npos ? character : '?';
  }
  return escaped;
}

}  // namespace

bool is_stream(const std::string& path) {
  return path == "-" || path == "/dev/stdout" || has_type(path, S_IFCHR) || has_type(path, S_IFIFO);
}

void write_outputs(const std::vector<OutputFile>& files, const std::vector<std::string>& inputs) {
  std::list<StagedFile> staged;
  for (const OutputFile& file : files)
    if (!is_stream(file.path)) staged.emplace_back(file);
  check_destinations(staged, inputs);
  for (const OutputFile& file : files)
    if (is_stream(file.path)) write_stream(file);
  move_into_place(staged);
}

std::string dependency_rule(const std::string& target, const std::vector<std::string>& inputs,
                            bool phony_inputs) {
  // Only Make needs the empty rules, so with them the file is for Make.
  const auto escape = [&](const std::string& path, Side side) {
    return escape_for_make(path, side, phony_inputs);
  };
  std::string rule = escape(target, Side::Target) + ":";
  // To Make, `k.o: os=linux/k.py` sets a variable, but `k.o: /dev/null os=linux/k.py` does not.
  if (escape(inputs.front(), Side::Prerequisite).find('=') != std::string::npos)
    rule += " /dev/null";
  for (const std::string& input : inputs) rule += " \\\n  " + escape(input, Side::Prerequisite);
  for (size_t index = 1; phony_inputs && index < inputs.size(); ++index)
    rule += "\n" + escape(inputs[index], Side::Target) + ":";
  return rule + "\n";
}

}  // namespace tirc::compiler
