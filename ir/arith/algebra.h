// Operations on forms. Where one takes a type, that is the type in which new atoms are computed.
#pragma once

#include "ir/arith/context.h"

namespace tirc::ir::arith {

// Sums and products (algebra.cpp).

// The value that `form` has once it is wrapped to `type`.
Form exact(Context& context, Form form, Type type);
// An exact form of `type` as a form of a wider type, still summed in `type`.
Form widen(Context& context, Form form, Type type);
Form multiply(Context& context, Form a, Form b, Type type);
// Puts a finished sum in canonical form.
void normalise(Context& context, Form& form, Type type);
// An equal form without the groups that do not wrap.
Form ungroup(Context& context, Form form);
// An equal form in which groups, products and the definitions of variables are multiplied out.
Form expand(Context& context, const Form& form);
// int32 if `type` is int64 and the form is just as well computed in that; else `type`.
Type narrowest_type(Context& context, const Form& form, Type type);

// form = high + low, where `high` is a multiple of `unit` and 0 <= low < unit.
struct DigitSplit {
  Form high;
  Form low;
  Wide unit;
};
// The split with the largest unit that divides `period` and leaves something in `low`. Every unit
// divides a period of 0.
std::optional<DigitSplit> split_digits(Context& context, const Form& form, Wide period);

// Division (division.cpp). Operands are exact in `type`, and constant divisors positive.

Form floor_div(Context& context, Form numerator, Wide divisor, Type type);
Form floor_mod(Context& context, Form numerator, Wide divisor, Type type);
// FloorDiv or FloorMod by any form.
Form divide(Context& context, Op op, const Form& numerator, const Form& divisor, Type type);
// Joins one pair of digits of a number, as in x // 8 * 8 + x % 8. False if there is none.
bool join_digits(Context& context, Form& form);

// Any other operation on two exact forms (rules.cpp).
Form apply_rules(Context& context, Op op, Type type, Form a, Form b);

}  // namespace tirc::ir::arith
