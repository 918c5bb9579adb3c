// Linear inequalities: learning them and proving them.
#pragma once

#include "ir/arith/context.h"

namespace tirc::ir::arith {

bool prove_nonnegative(Context& context, const Form& form);
// Narrower than Context::range, and slower: it also uses facts about several atoms.
Range best_range(Context& context, const Form& form);

// These ignore a form that reads memory, which may change.
void assume_nonnegative(Context& context, const Form& form);
void assume_zero(Context& context, const Form& form);

}  // namespace tirc::ir::arith
