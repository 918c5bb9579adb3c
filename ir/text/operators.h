// The operations that printed IR writes with Python's operators.
#pragma once

#include <string_view>

#include "ir/op.h"

namespace tirc::ir::text {

// Python's, loosest first.
enum class Precedence {
  Or,
  And,
  Not,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Prefix,
  Atom
};

struct Operator {
  Op op;
  std::string_view spelling;
  Precedence precedence;

  constexpr size_t operands() const {
    return precedence == Precedence::Not || precedence == Precedence::Prefix ? 1 : 2;
  }
};

inline constexpr Operator kOperators[] = {{Op::Add, "+", Precedence::Sum},
                                          {Op::Sub, "-", Precedence::Sum},
                                          {Op::Mul, "*", Precedence::Product},
                                          {Op::Div, "/", Precedence::Product},
                                          {Op::FloorDiv, "//", Precedence::Product},
                                          {Op::FloorMod, "%", Precedence::Product},
                                          {Op::Eq, "==", Precedence::Comparison},
                                          {Op::Ne, "!=", Precedence::Comparison},
                                          {Op::Lt, "<", Precedence::Comparison},
                                          {Op::Le, "<=", Precedence::Comparison},
                                          {Op::BitAnd, "&", Precedence::BitAnd},
                                          {Op::BitOr, "|", Precedence::BitOr},
                                          {Op::BitXor, "^", Precedence::BitXor},
                                          {Op::Shl, "<<", Precedence::Shift},
                                          {Op::Shr, ">>", Precedence::Shift},
                                          {Op::And, "and", Precedence::And},
                                          {Op::Or, "or", Precedence::Or},
                                          {Op::Not, "not", Precedence::Not},
                                          {Op::Neg, "-", Precedence::Prefix},
                                          {Op::BitNot, "~", Precedence::Prefix}};

}  // namespace tirc::ir::text
