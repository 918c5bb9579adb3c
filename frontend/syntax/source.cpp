// Turns the bytes of a file, as editors save them, into UTF-8 with "\n" line ends.
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "frontend/syntax/parser.h"
#include "frontend/syntax/unicode.h"

namespace tirc::syntax {
namespace {

constexpr size_t kNone = std::string_view::npos;

[[noreturn]] void refuse_file(const std::string& path, std::string message) {
  throw CompileError({std::make_shared<SourceFile>(SourceFile{path, ""})}, std::move(message));
}

size_t first_unreadable_byte(std::string_view text) {
  const char* bytes = text.data();
  for (size_t at = 0, size = text.size(); at < size;) {
    if (bytes[at] == 0) return at;
    const int length = (bytes[at] & 0x80) == 0 ? 1 : decode_utf8(text.substr(at)).bytes;
    if (length == 0) return at;
    at += length;
  }
  return kNone;
}

// The message quotes the line, so it points into a copy whose foreign bytes are masked.
[[noreturn]] void refuse_at(SourceFile file, size_t offset, std::string message) {
  for (char& byte : file.text)
    if (byte == 0 || (byte & 0x80) != 0) byte = '?';
  const std::string_view before = std::string_view(file.text).substr(0, offset);
  const int line = 1 + std::count(before.begin(), before.end(), '\n');
  const int column = offset - before.rfind('\n');
  throw CompileError({std::make_shared<SourceFile>(std::move(file)), line, column},
                     std::move(message));
}

void unify_line_ends(std::string& text) {
  if (text.find('\r') != kNone) {
    size_t kept = 0;
    for (size_t at = 0; at < text.size(); ++at)
      if (text[at] != '\r' || text[at + 1] != '\n')
        text[kept++] = text[at] == '\r' ? '\n' : text[at];
    text.resize(kept);
  }
  if (!text.ends_with('\n')) text += '\n';
}

}  // namespace

std::shared_ptr<const SourceFile> make_source(std::string path, std::string bytes) {
  if (bytes.size() > kMaxSourceBytes)
    refuse_file(path, fmt::format("this file is over the limit of {} MiB", kMaxSourceBytes >> 20));
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  unify_line_ends(bytes);
  SourceFile file{std::move(path), std::move(bytes)};
  if (const size_t at = first_unreadable_byte(file.text); at != kNone)
    refuse_at(file, at,
              fmt::format("byte 0x{:02X} cannot stand here in a source file; save it as UTF-8",
                          static_cast<unsigned char>(file.text[at])));
  return std::make_shared<SourceFile>(std::move(file));
}

std::shared_ptr<const SourceFile> read_source(const std::string& path,
                                              const std::function<void(std::string&)>& shorten) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "rb"),
                                                               std::fclose);
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  const auto failed = [&] { return !stream || std::ferror(stream.get()) != 0; };
  while (!failed() && !std::feof(stream.get()) && bytes.size() <= kMaxSourceBytes) {
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), stream.get()));
    if (shorten) shorten(bytes);
  }
  if (failed()) refuse_file(path, fmt::format("cannot read this file: {}", std::strerror(errno)));
  return make_source(path, std::move(bytes));
}

}  // namespace tirc::syntax
