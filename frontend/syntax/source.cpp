// Turns the bytes of a file, as editors save them, into UTF-8 with "\n" line ends.
#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "frontend/syntax/parser.h"
#include "frontend/syntax/unicode.h"

namespace tirc::syntax {
namespace {

using namespace std::string_view_literals;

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

// Recognised by a byte-order mark, or by the zero bytes around a first character in ASCII.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return "UTF-16";
  if (bytes.size() < 4) return nullptr;
  const auto zeros = std::count(bytes.begin(), bytes.begin() + 4, 0);
  if (zeros == 3) return "UTF-32";
  return zeros == 2 && (bytes[0] == 0) == (bytes[2] == 0) ? "UTF-16" : nullptr;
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

// The name in a coding line (PEP 263), or nothing.
std::string_view declared_encoding(std::string_view text) {
  for (int number = 0; number < 2 && !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n') + 1);
    text.remove_prefix(line.size());
    const char first = line[line.find_first_not_of(" \t\f")];
    if (first != '#' && first != '\n') break;
    const size_t key = std::min(line.find("coding:"), line.find("coding="));
    if (key == kNone) continue;
    line.remove_prefix(line.find_first_not_of(" \t", key + "coding:"sv.size()));
    const auto end = std::find_if(line.begin(), line.end(), [](unsigned char c) {
      return !std::isalnum(c) && c != '-' && c != '_' && c != '.';
    });
    return {line.begin(), end};
  }
  return {};
}

// Whether `text` means the same in `encoding` as in UTF-8.
bool reads_as_utf8(std::string_view text, std::string_view encoding) {
  std::string name;
  for (unsigned char c : encoding)
    if (std::isalnum(c)) name += static_cast<char>(std::tolower(c));
  if (name.empty() || name.starts_with("utf8")) return true;
  static constexpr std::array kAsciiSupersets = {
      "ascii", "usascii", "latin", "iso8859", "cp125", "windows125", "koi8", "gb", "euc"};
  return std::any_of(kAsciiSupersets.begin(), kAsciiSupersets.end(),
                     [&](const char* family) { return name.starts_with(family); }) &&
         std::none_of(text.begin(), text.end(), [](char byte) { return (byte & 0x80) != 0; });
}

void check_encoding(const SourceFile& file) {
  const std::string_view encoding = declared_encoding(file.text);
  if (!reads_as_utf8(file.text, encoding))
    refuse_at(file, encoding.data() - file.text.data(),
              fmt::format("this file is encoded in {}; save it as UTF-8", encoding));
  const size_t at = first_unreadable_byte(file.text);
  if (at == kNone) return;
  if (file.text[at] == 0) refuse_at(file, at, "source code cannot contain a null byte");
  refuse_at(file, at,
            fmt::format("byte 0x{:02X} is not UTF-8, so this file may be in Latin-1 or "
                        "Windows-1252; save it as UTF-8",
                        static_cast<unsigned char>(file.text[at])));
}

}  // namespace

std::shared_ptr<const SourceFile> make_source(std::string path, std::string bytes) {
  if (bytes.size() > kMaxSourceBytes)
    refuse_file(path, fmt::format("this file is over the limit of {} MiB", kMaxSourceBytes >> 20));
  if (const char* encoding = wide_encoding(bytes))
    refuse_file(path, fmt::format("this file is encoded in {}; save it as UTF-8", encoding));
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  unify_line_ends(bytes);
  SourceFile file{std::move(path), std::move(bytes)};
  check_encoding(file);
  return std::make_shared<SourceFile>(std::move(file));
}

std::shared_ptr<const SourceFile> read_source(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "rb"),
                                                               std::fclose);
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  const auto failed = [&] { return !stream || std::ferror(stream.get()) != 0; };
  while (!failed() && !std::feof(stream.get()) && bytes.size() <= kMaxSourceBytes)
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), stream.get()));
  if (failed()) refuse_file(path, fmt::format("cannot read this file: {}", std::strerror(errno)));
  return make_source(path, std::move(bytes));
}

}  // namespace tirc::syntax
