// What code that tirc did not run may have changed: a top-level statement that did not finish, the
// other arm of a question with no answer, or a function that an unknown package is given.
//
//   if torch.cuda.is_available():      def put(key, value):
//       put("tile", 128)                   table()[key] = value     gives the contents of TABLE,
//                                                                   if that is what table() returns
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "frontend/eval/journal.h"

namespace tirc::eval {

class Frame;

struct PossibleChanges {
  // A dict to which a function adds a key after it has missed it at one of `look_ups`. Those are
  // the only places that cannot tell whether that has happened.
  struct Cache {
    Value table;
    std::vector<Location> look_ups;
  };

  std::vector<Slot> slots;
  std::vector<Cache> caches;

  bool empty() const { return slots.empty() && caches.empty(); }
  // Makes `error` the outcome of reading any of it.
  void doubt(Interpreter& in, const Diagnostic& error) const;
};

// The names that the statements themselves bind in `frame` are left out.
PossibleChanges possible_changes(Frame& frame, std::span<const ast::StmtPtr> statements);
PossibleChanges possible_changes(Frame& frame, const ast::Expr& expr);
// Of a call of `callee`, an Opaque, which may call and change what it is given.
PossibleChanges possible_changes(Interpreter& in, const Value& callee, const Values& arguments);

// Calling `wrapper`, an Opaque, may call `function` or each in a tuple of them.
void note_wrapper(Interpreter& in, const Value& wrapper, const Value& function);

// A lambda gives its syntax under an attribute that no program can write.
inline constexpr const char* kLambdaSyntax = "<syntax>";
class LambdaSyntax final : public Object {
 public:
  explicit LambdaSyntax(const ast::Lambda& lambda) : node(lambda) {}
  std::string type_name() const override { return "code"; }
  const ast::Lambda& node;
};

}  // namespace tirc::eval
