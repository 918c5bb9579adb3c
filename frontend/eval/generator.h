// The iterators that functions with `yield` return.
#pragma once

#include "frontend/eval/value.h"

namespace tirc::eval {

class Function;
class Scope;

// `scope` holds the call's arguments.
Value make_generator(Interpreter& in, Function& function, std::shared_ptr<Scope> scope);

// What a finished generator returned; None for another iterator.
Value generator_result(const Value& iterator);

}  // namespace tirc::eval
