// What code that tirc did not run would have changed: a top-level statement that did not finish, or
// a call of an unknown package.
#pragma once

#include "frontend/eval/journal.h"

namespace tirc::eval {

class Frame;
class Module;

// Follows the statement's syntax, and the bodies of the user's functions that it calls, with the
// values that their names have now:
//
//   if torch.cuda.is_available():      def put(key, value):
//       put("tile", 128)                   TABLE[key] = value      gives the contents of TABLE
//
// A function that is called for its result and stores under a computed key is filling a cache, and
// that is left out.
std::vector<Slot> intended_changes(Interpreter& in, Module& module, const ast::Stmt& statement);

// An unknown package may call what it is given. Puts in doubt whatever `callback` would change.
void doubt_changes_of(Interpreter& in, const Value& callback, const std::string& receiver);

// `call` is a statement of its own, so it is there for an effect. If it goes to a package of which
// nothing is known, puts in doubt the lists, dicts and instances that it is given.
void doubt_arguments_of(Frame& frame, const ast::Call& call);

// `wrapper` is what an unknown decorator made of `function`, so calling it may call that.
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
