#include "frontend/eval/rules.h"

namespace tirc::eval {

MaybeFlow Rules::statement(Frame&, const ast::Stmt&) { return {}; }
Value Rules::bind(Frame&, const std::string&, const Value& value) { return value; }
Value Rules::read(Frame&, const std::string&, const Value& value) { return value; }
bool Rules::annotated(Frame&, const ast::AnnAssign&) { return false; }
void Rules::discard(Frame&, const Value&) {}
MaybeFlow Rules::run_if(Frame&, const ast::If&, const Value&) { return {}; }
MaybeFlow Rules::run_for(Frame&, const ast::For&, const Value&) { return {}; }
MaybeFlow Rules::run_while(Frame&, const ast::While&) { return {}; }
MaybeFlow Rules::run_break(Frame&) { return {}; }
MaybeFlow Rules::run_continue(Frame&) { return {}; }
MaybeFlow Rules::run_with(Frame&, const ast::With&, size_t, const Value&) { return {}; }
MaybeFlow Rules::run_return(Frame&, const Value&) { return {}; }
bool Rules::run_assert(Frame&, const ast::Assert&, const Value&) { return false; }
MaybeValue Rules::logical(Frame&, ast::LogicalOp, const Value&, const Lazy&) { return {}; }
MaybeValue Rules::logical_not(Frame&, const Value&) { return {}; }
MaybeValue Rules::conditional(Frame&, const ast::Conditional&, const Value&) { return {}; }

}  // namespace tirc::eval
