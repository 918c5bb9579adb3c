// What a piece of code does with names, read from its syntax alone.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/syntax/ast.h"

namespace tirc::eval {

using Names = std::set<std::string>;

// A place that may change the object that a name holds, or one inside it.
struct Change {
  std::string name;
  // Null for a store or a call of a method such as `append`. Otherwise the object is this
  // function's receiver or argument, and all depends on the function.
  const ast::Expr* callee = nullptr;
  const ast::Expr* place = nullptr;  // The target of a store, or else the object.
  bool is_store = false;
};

struct CallUse {
  const ast::Expr* callee;  // A dotted name.
  const ast::Call* call;    // Null for a bare decorator.
  bool is_for_effect;       // False where the result is used.
};

// The bodies of nested functions are left out; `definitions` leads to them.
struct NameUses {
  Names bound;
  Names imported;  // Among the bound.
  Names read;
  Names globals;
  Names nonlocals;
  std::vector<Change> changes;
  std::vector<CallUse> calls;
  // Each function, with the name through which it is reached: its own, or its class's.
  std::vector<std::pair<std::string, const ast::FunctionDef*>> definitions;
  std::vector<const ast::Set*> set_displays;
  bool has_star_import = false;
};

NameUses find_name_uses(const ast::Body& body);
NameUses find_name_uses(const ast::Stmt& statement);
NameUses find_name_uses(const ast::Expr& expr);
NameUses find_name_uses(const ast::Pattern& pattern);

// The `a.b[c]` of `a.b[c].d`, or null.
const ast::Expr* owner_of(const ast::Expr& expr);
// The `a` of `a.b[c].d`, or null.
const std::string* root_name(const ast::Expr& expr);

// `append`, `update` and the like.
std::span<const std::string_view> changing_methods();
// For `setattr`, `shuffle` and the like.
bool changes_first_argument(std::string_view function);

}  // namespace tirc::eval
