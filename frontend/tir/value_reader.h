// Reads the expressions, views and other fields of one function of printed IR.
#pragma once

#include <string>
#include <unordered_map>
#include <variant>

#include "frontend/syntax/ast.h"
#include "ir/text/fields.h"

namespace tirc::tir {

[[noreturn]] void fail_expecting(const ast::Expr& found, std::string_view what);

template <class Kind>
const Kind& expect(const ast::Expr& syntax, std::string_view what) {
  if (!syntax.as<Kind>()) fail_expecting(syntax, what);
  return *syntax.as<Kind>();
}

// Empty unless `syntax` calls a plain name.
std::string_view callee_of(const ast::Expr& syntax);
// The items of a tuple, or else `syntax` alone.
std::vector<const ast::Expr*> items_of(const ast::Expr& syntax);

class Arguments;

class ValueReader {
 public:
  template <class Value>
  Value get(const ast::Expr& syntax) {
    Value value{};
    read(syntax, value);
    return value;
  }

  void read(const ast::Expr& syntax, bool& value);
  void read(const ast::Expr& syntax, int& value);
  void read(const ast::Expr& syntax, int64_t& value);
  void read(const ast::Expr& syntax, std::string& value);
  void read(const ast::Expr& syntax, ir::Type& type);
  void read(const ast::Expr& syntax, ir::Op& op);
  void read(const ast::Expr& syntax, ir::Digit& digit);
  void read(const ast::Expr& syntax, ir::Swizzle& swizzle);
  void read(const ast::Expr& syntax, std::optional<ir::Layout>& layout);
  void read(const ast::Expr& syntax, ir::View& view);
  void read(const ast::Expr& syntax, ir::Region& region);
  void read(const ast::Expr& syntax, ir::Expr& expr);
  // Defines an int32.
  void read(const ast::Expr& syntax, ir::Var& var);

  template <class Enum>
    requires std::is_enum_v<Enum>
  void read(const ast::Expr& syntax, Enum& value) {
    value = static_cast<Enum>(choice(syntax, ir::text::names_of(value)));
  }

  template <class Item>
  void read(const ast::Expr& syntax, std::vector<Item>& items) {
    items.clear();
    for (const ast::ExprPtr& item : expect<ast::List>(syntax, "a list").items)
      items.push_back(get<Item>(*item));
  }

  // The view and indices of a Load, an Address or a Store.
  template <class Access>
  Access element(const ast::Expr& syntax) {
    const auto& subscript = expect<ast::Subscript>(syntax, "an element, such as A[i]");
    Access access{get<ir::View>(*subscript.value)};
    for (const ast::Expr* index : items_of(*subscript.index))
      access.indices.push_back(get<ir::Expr>(*index));
    return access;
  }

  // Defining a name again in the same way gives the same variable or storage, as it was when
  // printed. Scopes are left to the verifier.
  ir::Var define(const std::string& name, ir::Type type, const Location& location);
  ir::Var define(const ast::Expr& name, ir::Type type);
  ir::Storage define(ir::StorageFields fields);

 private:
  using Definition = std::variant<ir::Var, ir::Storage>;

  size_t choice(const ast::Expr& syntax, std::span<const char* const> names);
  Definition& definition_of(const std::string& name, const Location& location);
  template <class Wanted>
  const Wanted& look_up(const ast::Expr& name, std::string_view what) const;
  ir::Expr expression(const ast::Expr& syntax);
  ir::Expr operation(const ast::Expr& syntax);
  ir::Expr call(const ast::Expr& syntax);
  ir::Expr operation_call(ir::Op op, Arguments& arguments);

  std::unordered_map<std::string, Definition> names_;
};

// Hands the arguments of a call to the fields that ir/text/fields.h lists.
class Arguments {
 public:
  // Refuses anything but a call of `callee`.
  Arguments(ValueReader& reader, const ast::Expr& syntax, std::string_view callee);

  void operator()(auto& value) { reader_.read(next(), value); }
  void operator()(const char* name, auto& value) {
    if (const ast::Expr* given = keyword(name)) reader_.read(*given, value);
  }

  bool has_next() const { return used_ < call_.args.size(); }
  const ast::Expr& next();
  // Null if it is not given.
  const ast::Expr* keyword(const char* name);
  // Refuses the arguments that nothing took.
  void finish() const;

  // Fills `node` from the remaining arguments.
  template <class Node>
  Node finish(Node node) {
    ir::text::describe(node, *this);
    finish();
    return node;
  }

 private:
  ValueReader& reader_;
  const ast::Expr& syntax_;
  const ast::Call& call_;
  size_t used_ = 0;
  std::vector<std::string_view> known_keywords_;
};

}  // namespace tirc::tir
