#include "passes/tiles/name_operands.h"

#include "passes/analysis/accesses.h"

namespace tirc::passes {
namespace {

class OperandNamer : public Mutator {
 public:
  static Stmt run(const Stmt& stmt, const Function& function) {
    OperandNamer namer;
    namer.location_ = stmt.location();
    namer.written_ = written_storages(stmt, function);
    const Stmt named = namer.mutate_stmt(stmt);
    return seq({seq(namer.lets_), named});
  }

  Expr mutate_expr(const Expr& expr) override {
    if (expr.type() == kPointer || is_independent(expr, {}, written_)) return expr;
    Var name("operand", expr.type());
    lets_.emplace_back(Let{name, expr}, location_);
    return name;
  }

 protected:
  Stmt mutate_body(const Stmt& /*owner*/, const Stmt& body) override { return body; }

 private:
  Location location_;
  IdSet written_;
  Stmts lets_;
};

}  // namespace

Stmt name_operands(const Stmt& stmt, const Function& function) {
  return OperandNamer::run(stmt, function);
}

}  // namespace tirc::passes
