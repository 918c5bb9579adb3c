// What can be told about a TileLang file without running it.
#pragma once

#include <string>
#include <vector>

#include "frontend/dialects/tilelang/names.h"

namespace tirc::tilelang {

using Names = std::vector<std::string>;

// "jit" for `jit`, `tilelang.jit`, `tilelang.jit(...)` and `tilelang.jit[...]`.
std::string last_name(const ast::Expr& expr);
bool has_decorator(const ast::FunctionDef& function, std::string_view name);
// Whether a decorator is given `private=True`.
bool is_private(const ast::FunctionDef& function);

// The top-level functions that are kernels or lead to one.
std::vector<const ast::FunctionDef*> find_entries(Session& session, eval::Module& module);

// A kernel in a class that is marked as a TVMScript module.
struct Method {
  std::string owner;
  std::string name;
  Location location;
  bool is_private = false;
};
std::vector<Method> find_methods(const ast::Body& body);

// Whether the function is itself traced, rather than being plain Python that makes a kernel.
bool is_eager(const ast::FunctionDef& function);
// Whether a line of an eager function, or its signature, makes this a tensor or a run-time scalar.
bool is_run_time(const ast::FunctionDef& function, const ast::Parameter& parameter);
// Whether it is such a line, which overrules the signature.
bool has_typing_line(const ast::FunctionDef& function, const ast::Parameter& parameter);
// The names that an eager function always asks T.const for.
Names const_names(const ast::FunctionDef& function);
// The compile-time names with no default, of the function and of the factories that it returns.
Names needed_names(const ast::FunctionDef& function);
// Only those of the factories that it returns.
Names names_needed_later(const ast::FunctionDef& function);

bool stores_to_element(const ast::FunctionDef& function);

}  // namespace tirc::tilelang
