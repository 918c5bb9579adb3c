// What tirc skips because it lacks a package must not change a value unseen.
#pragma once

#include <span>
#include <string>

#include "frontend/eval/frame.h"

namespace tirc::eval {

// `callee` is an Opaque, which may call and change its arguments.
void doubt_effects_of_call(Interpreter& in, const Value& callee, const Values& arguments);

// `expr` is left out, since whether or how often it runs depends on the Opaque `cause`.
void doubt_effects_of_skipping(Frame& frame, const ast::Expr& expr, const Value& cause);

// Whether a package is installed, and whether a call of it raises, are unknown. So is whatever
// tells which way a `try` went:
//
//   try:                                   `FAST` and `TILE` are unknown, and `-D` can give them.
//       from tuned import TILE, cdiv       `cdiv` is the handler's: by defining a function, or by
//       FAST = True                        importing another, the author says that either will do.
//   except ImportError:
//       FAST, TILE = False, 64
//       def cdiv(a, b): ...
class UnknownOutcome {
 public:
  // `body` is about to run, and `orelse` follows it unless one of `handlers` runs.
  UnknownOutcome(Frame& frame, const ast::Body& body, const ast::Body& orelse,
                 std::span<const ast::Handler> handlers);

  // The body has ended in `flow`, and `orelse` has run if it was to.
  void after_success(Flow flow, bool catches_only_imports);
  // `handler` has dealt with `exception`, and ended in `flow`.
  void after_handler(const ast::Body& handler, Flow flow, const Value& exception);

 private:
  MaybeValue present_value(const std::string& name) const;
  void make_unknown(const std::string& name, const Value& cause);

  Frame& frame_;
  const ast::Body& body_;
  const ast::Body& orelse_;
  std::span<const ast::Handler> handlers_;
  const uint64_t imports_before_;
  const uint64_t uses_before_;
};

// The attribute of an ImportError that holds the Opaque for a package which may well be installed.
inline constexpr const char* kUnknownPackage = "<package>";

}  // namespace tirc::eval
