// The IR as text, in a private dialect of Python that frontend/tir reads back exactly.
#pragma once

#include <string>

#include "ir/function.h"

namespace tirc::ir {

std::string to_string(const Module& module);
// These are for messages and debugging: names need not be unique.
std::string to_string(const Stmt& stmt);
std::string to_string(const Expr& expr);
std::string to_string(const Layout& layout);

}  // namespace tirc::ir
