// Text that shows a value which is not known while compiling.
//
//   T.print(x, msg=f"row {i}")    works: the message holds the formula of `i`
//   SCALES.get(f"row {i}", 1)     is an error, since Python would have looked up "row 0"
#pragma once

#include "frontend/eval/value.h"
#include "ir/function_ref.h"

namespace tirc::eval {

// Call for each value that goes into a text.
void note_shown(const Value& value);
// Likewise, for a text that is unknown in itself.
void note_unknown_shown();

// The str that `write` gives. If it showed an unknown value, the str can be passed on and joined
// to others, but asking about its characters is an error.
Value make_text(FunctionRef<std::string()> write);

// Refuses `value` if it is such a str.
void require_known_text(Interpreter& in, const Value& value);

}  // namespace tirc::eval
