// What a piece of code does with names, read from its syntax alone.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/syntax/ast.h"

namespace tirc::eval {

using Names = std::set<std::string>;

// A place that may change the object that a name holds, or one inside it.
struct Change {
  std::string name;
  // Null for a store or a call of `append` and its kin. Otherwise the object is this function's
  // receiver or argument, and all depends on the function.
  const ast::Expr* callee = nullptr;
  bool is_receiver = false;
  bool is_purpose = true;  // False for a call whose result is used.
  bool is_direct = true;   // False for a change inside a function that the code mentions.
};

// The bodies of nested functions are left out; `definitions` leads to them.
struct NameUses {
  Names bound;
  Names imported;  // Among the bound.
  Names read;
  Names globals;
  Names nonlocals;
  std::vector<Change> changes;
  std::vector<std::pair<std::string, std::string>> aliases;  // Names that may share an object.
  std::vector<const ast::Expr*> called_for_effect;           // Dotted names.
  // Each function, with the name through which it is reached: its own, or its class's.
  std::vector<std::pair<std::string, const ast::FunctionDef*>> definitions;
  bool has_star_import = false;
};

NameUses find_name_uses(const ast::Body& body);
NameUses find_name_uses(const ast::Stmt& statement);
NameUses find_name_uses(const ast::Expr& expr);

// The `a` of `a.b[c].d`, or null.
const std::string* root_name(const ast::Expr& expr);

// For `setattr`, `shuffle` and the like.
bool changes_first_argument(std::string_view function);

// What a call of a function, or of those nested in it, may do beyond its own variables.
struct Effects {
  Names read;
  Names called_for_effect;  // Among the read.
  Names rebound;
  Names changed;
  bool changes_receiver = false;  // Its first argument.
  bool changes_arguments = false;
};

Effects find_effects(const ast::FunctionDef& function);

}  // namespace tirc::eval
