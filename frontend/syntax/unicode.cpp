#include "frontend/syntax/unicode.h"

#include <array>
#include <utility>

namespace tirc::syntax {

CodePoint decode_utf8(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const int bytes = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < bytes) return {};
  char32_t value = lead & (0x7F >> bytes);
  for (int i = 1; i < bytes; ++i) {
    if ((text[i] & 0xC0) != 0x80) return {};
    value = (value << 6) | (text[i] & 0x3F);
  }
  const char32_t least = bytes == 2 ? 0x80 : bytes == 3 ? 0x800 : 0x10000;
  const bool is_surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (value < least || value > 0x10FFFF || is_surrogate) return {};
  return {value, bytes};
}

void append_utf8(std::string& text, char32_t value) {
  static constexpr std::array<char32_t, 4> kLeads = {0, 0xC0, 0xE0, 0xF0};
  const int trailing = value < 0x80 ? 0 : value < 0x800 ? 1 : value < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeads[trailing] | (value >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i)
    text += static_cast<char>(0x80 | ((value >> (6 * i)) & 0x3F));
}

bool may_be_in_name(char32_t value) {
  static constexpr std::pair<char32_t, char32_t> kRefused[] = {
      {0x80, 0xA9},     {0xAB, 0xB4},     {0xB6, 0xB6},     {0xB8, 0xB9},      {0xBB, 0xBF},
      {0xD7, 0xD7},     {0xF7, 0xF7},     {0x2000, 0x203E}, {0x2041, 0x2053},  {0x2055, 0x2070},
      {0x20A0, 0x20CF}, {0x2190, 0x2BFF}, {0x3000, 0x3004}, {0x3008, 0x3020},  {0xFEFF, 0xFF0F},
      {0xFF1A, 0xFF20}, {0xFF3B, 0xFF3E}, {0xFF5B, 0xFF64}, {0x1F000, 0x1FAFF}};
  for (const auto& [first, last] : kRefused)
    if (value >= first && value <= last) return false;
  return true;
}

}  // namespace tirc::syntax
