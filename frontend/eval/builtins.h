// The native part of Python's library. The rest is Python, in library/.
#pragma once

#include "frontend/eval/function.h"
#include "frontend/eval/interpreter.h"

namespace tirc::eval {

// The attribute of a cached function that holds the `maxsize` and `typed` of `lru_cache`.
inline constexpr const char* kCacheParameters = "<cache>";

void add_builtin_functions(Interpreter& in, Module& module);
void add_builtin_types(Interpreter& in, Module& module);
void add_math_functions(Interpreter& in, Module& module);
std::vector<EmbeddedModule> library_modules();

// native(), but first offered to the arguments' Object::builtin.
Value deferring(const std::string& signature, NativeBody body);

}  // namespace tirc::eval
