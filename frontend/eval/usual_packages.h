// What tirc knows of the packages that it does not have.
#pragma once

#include <string>

namespace tirc::eval {

class Interpreter;
class Opaque;

// Whether the module is there wherever TileLang runs: it comes with Python, or TileLang needs it.
bool is_always_installed(const std::string& dotted_name);

// Whether a call of `function` may change the lists, dicts and instances that it is given.
bool may_change_arguments(Interpreter& in, const Opaque& function);

// Whether `decorator` may call the function on the spot, and not just wrap or register it.
bool may_call_at_once(Interpreter& in, const Opaque& decorator);

}  // namespace tirc::eval
