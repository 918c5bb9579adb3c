// Numbers, and tuples and frozen sets of them, hash as in CPython. There the hash of a str or of an
// object changes from run to run, so a program must not see the one that tirc uses.
#pragma once

#include <cstddef>

#include "frontend/eval/value.h"
#include "ir/function_ref.h"

namespace tirc::eval {

size_t tuple_hash(Interpreter& in, const Values& items);
size_t frozenset_hash(Interpreter& in, const Values& items);
// Of what `call`, a `__hash__` method, gives. Inside it, hash() answers for any value.
size_t method_hash(Interpreter& in, FunctionRef<Value()> call);

// Whether every run of CPython gives `value` the same hash.
bool has_fixed_hash(Interpreter& in, const Value& value);
// What hash() gives: unknown unless it is fixed.
Value visible_hash(Interpreter& in, const Value& value);

}  // namespace tirc::eval
