#include "codegen/host/c_names.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/TargetParser/Triple.h>

#include <algorithm>

#include "codegen/host/host.h"

namespace tirc::codegen {
namespace {

// The keywords of C and C++; then what compilers, common headers and our own header define.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " contract_assert decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned"
    " using virtual void volatile while xor xor_eq"
    " char8_t char16_t char32_t wchar_t size_t ptrdiff_t int8_t int16_t int32_t int64_t uint8_t"
    " uint16_t uint32_t uint64_t linux unix errno stdin stdout stderr complex imaginary I EOF NULL"
    " NAN INFINITY SIZE_MAX DLTensor TIRC_DLTENSOR ";

// Words that could name a kernel, and that LLVM's table of the C library lacks.
constexpr std::string_view kMoreOfCLibrary =
    " accept bind clock close connect div dup err erfc error exit gamma index j0 j1 jn kill lgamma "
    "link"
    " listen nice pause pipe poll rand random recv select send signal sleep splice sync tee time"
    " truncate wait warn y0 y1 yn ";

bool is_among(std::string_view words, std::string_view name) {
  return words.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

bool is_reserved(std::string_view name) { return is_among(kReserved, name); }

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

}  // namespace

bool is_valid_c_name(std::string_view name) {
  // Compilers read identifiers in UTF-8, and one that Python accepts is one that they accept.
  const auto allowed = [](char c) { return is_word_character(c) || (c & 0x80) != 0; };
  return !name.empty() && !is_digit(name[0]) && std::all_of(name.begin(), name.end(), allowed) &&
         !is_reserved(name) && name != "main" && name != "tirc";
}

bool is_in_c_library(const std::string& name) {
  static const llvm::TargetLibraryInfoImpl known(llvm::Triple("x86_64-unknown-linux-gnu"));
  llvm::LibFunc function{};
  return known.getLibFunc(name, function) || is_among(kMoreOfCLibrary, name);
}

std::string host::c_parameter_name(std::string_view name) {
  std::string result;
  for (const char c : name) {
    if (is_word_character(c) && c != '_') {
      result += c;
    } else if (!result.empty() && result.back() != '_') {  // Other underscores are the compiler's.
      result += '_';
    }
  }
  if (result.empty() || is_digit(result[0])) result.insert(0, "arg");
  const bool like_a_limit = result.ends_with("_MAX") || result.ends_with("_MIN");
  return is_reserved(result) || like_a_limit ? result + "_" : result;
}

}  // namespace tirc::codegen
