// What a top-level statement that did not finish would have changed.
#pragma once

#include "frontend/eval/journal.h"

namespace tirc::eval {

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

}  // namespace tirc::eval
