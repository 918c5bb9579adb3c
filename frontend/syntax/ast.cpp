#include "frontend/syntax/ast.h"

#include <array>

namespace tirc::ast {

const char* spelling(UnaryOp op) {
  static constexpr std::array kSpellings = {"+", "-", "~", "not"};
  return kSpellings.at(static_cast<size_t>(op));
}

const char* spelling(BinaryOp op) {
  static constexpr std::array kSpellings = {"+",  "-",  "*",  "@", "/", "//", "%",
                                            "**", "<<", ">>", "&", "|", "^"};
  return kSpellings.at(static_cast<size_t>(op));
}

const char* spelling(CompareOp op) {
  static constexpr std::array kSpellings = {"==", "!=", "<",      "<=", ">",
                                            ">=", "is", "is not", "in", "not in"};
  return kSpellings.at(static_cast<size_t>(op));
}

}  // namespace tirc::ast
