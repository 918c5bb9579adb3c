#include <algorithm>
#include <cstring>

#include "frontend/eval/interpreter.h"
#include "frontend/eval/numbers.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/runtime_text.h"

namespace tirc::eval {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

size_t end_of_character(const std::string& text, size_t start) {
  size_t end = start + 1;
  while (end < text.size() && !starts_character(text[end])) ++end;
  return end;
}

Value repeat(Interpreter& in, const std::string& text, int64_t count) {
  if (text.empty() || count <= 0) return "";
  in.check_size(count);
  in.check_size(count * text.size());
  in.spend(count * text.size() / kBytesPerStep);
  const size_t size = count * text.size();
  std::string result = text;
  while (result.size() < size) result.append(result, 0, size - result.size());
  return result;
}

std::string escaped(char byte, char quote) {
  if (byte == quote || byte == '\\') return {'\\', byte};
  if (byte == '\n') return "\\n";
  if (byte == '\r') return "\\r";
  if (byte == '\t') return "\\t";
  const unsigned char code = byte;
  return code < 0x20 || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string{byte};
}

}  // namespace

Str::Str(std::string utf8)
    : text_(std::move(utf8)),
      characters_(std::count_if(text_.begin(), text_.end(), starts_character)) {}

size_t Str::offset_of(int64_t position) const {
  if (position >= characters_) return text_.size();
  if (characters_ == text_.size()) return position;
  size_t offset = 0;
  while (position-- > 0) offset = end_of_character(text_, offset);
  return offset;
}

int64_t Str::find(Interpreter& in, const std::string& part, int64_t start, int64_t stop) const {
  if (start > stop) return -1;
  const char* first = text_.data() + offset_of(start);
  const char* end = text_.data() + offset_of(stop);
  // Unlike std::string::find, this takes linear time.
  const auto* found =
      static_cast<const char*>(memmem(first, end - first, part.data(), part.size()));
  in.spend((characters_ == text_.size() ? (found ? found : end) - first : text_.size()) /
           kBytesPerStep);
  return found ? start + std::count_if(first, found, starts_character) : -1;
}

MaybeValue Str::item(Interpreter& in, const Value& index) {
  const auto part = [&](int64_t start, int64_t count) {
    in.spend((characters_ == text_.size() ? count : characters_) / kBytesPerStep + 1);
    const size_t offset = offset_of(start);
    return text_.substr(offset, offset_of(start + count) - offset);
  };
  const Slice* slice = index.as<Slice>();
  if (!slice) return part(checked_position(in, index, characters_, "string"), 1);
  const Slice::Positions picked = slice->within(in, characters_);
  if (picked.step == 1) return part(picked.start, picked.count);
  std::string result;
  for (int64_t i = 0; i < picked.count; ++i) result += part(picked.start + i * picked.step, 1);
  return result;
}

std::optional<int64_t> Str::length(Interpreter&) { return characters_; }

std::optional<bool> Str::contains(Interpreter& in, const Value& needle) {
  require_known_text(in, needle);
  return find(in, in.to_str(needle, "the left operand of 'in <string>'"), 0, characters_) >= 0;
}

MaybeValue Str::binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) {
  if (op == ast::BinaryOp::Mul && other.is_int()) return repeat(in, text_, in.to_int(other));
  if (op == ast::BinaryOp::Mod && !reflected && !other.as<Opaque>())
    return in.call_method(self(), "__mod__", {other});
  const std::string* text = other.as_str();
  if (op != ast::BinaryOp::Add || !text) return {};
  in.check_size(text_.size() + text->size());
  in.spend((text_.size() + text->size()) / kBytesPerStep);
  return make_text([&] {
    note_shown(other);
    return reflected ? *text + text_ : text_ + *text;
  });
}

MaybeValue Str::compare(Interpreter& in, ast::CompareOp op, const Value& other) {
  const std::string* text = other.as_str();
  if (!text) return {};
  require_known_text(in, other);
  in.spend(std::min(text_.size(), text->size()) / kBytesPerStep);
  return order_satisfies(op, text_.compare(*text));
}

bool Str::equals(Interpreter& in, const Value& other) {
  require_known_text(in, other);
  const std::string* text = other.as_str();
  return text && *text == text_;
}

size_t Str::hash(Interpreter& in) {
  in.spend(characters_ / kBytesPerStep);
  return std::hash<std::string>()(text_);
}

MaybeValue Str::iterate(Interpreter&) {
  return make_iterator([string = self(), end = size_t{0}](Interpreter&) mutable -> MaybeValue {
    const std::string& text = *string.as_str();
    if (end == text.size()) return {};
    const size_t start = std::exchange(end, end_of_character(text, end));
    return text.substr(start, end - start);
  });
}

std::string Str::repr(Interpreter& in) {
  in.spend(characters_);
  const auto has = [&](char byte) { return text_.find(byte) != std::string::npos; };
  const char quote = has('\'') && !has('"') ? '"' : '\'';
  std::string result{quote};
  for (const char byte : text_) result += escaped(byte, quote);
  return result + quote;
}

std::string Str::str(Interpreter& in) {
  in.spend(characters_ / kBytesPerStep);
  return text_;
}

}  // namespace tirc::eval
