#include "ir/arith/evaluator.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "ir/builder.h"

namespace tirc::ir {
namespace {

std::optional<int64_t> fold_unary(Op op, Type type, int64_t value) {
  const uint64_t bits = value;
  const int spare = 64 - type.bits();
  switch (op) {
    case Op::Cast:
    case Op::Reinterpret:
      return wrap_to(type, value);
    case Op::Not:
      return value == 0;
    case Op::Neg:
      return wrap_to(type, 0 - bits);
    case Op::Abs:
      return type.is_signed() && value < 0 ? wrap_to(type, 0 - bits) : value;
    case Op::BitNot:
      return wrap_to(type, ~bits);
    case Op::Popcount:
      return std::popcount(bits << spare);
    case Op::Clz:
      return std::min(std::countl_zero(bits << spare), type.bits());
    default:
      return std::nullopt;
  }
}

bool can_evaluate(const Call& call) {
  if (call.args.size() == 1) return fold_unary(call.op, kInt32, 1).has_value();
  if (call.args.size() == 2) return fold(call.op, kInt32, 1, 1).has_value();
  return call.op == Op::Select || call.op == Op::IfThenElse;
}

constexpr int kNoCell = -1;

}  // namespace

// Gives each distinct node a cell, and each operation a step.
class Evaluator::Compiler {
 public:
  Compiler(Evaluator& evaluator, const std::vector<Var>& vars) : evaluator_(evaluator) {
    for (const Var& var : vars) cells_[var.identity()] = add_cell(0);
  }

  // kNoCell if it cannot be evaluated.
  int compile(const Expr& expr) {
    const Type type = expr.type();
    if (type.lanes != 1 || (!type.is_integer() && !type.is_bool())) return kNoCell;
    if (const auto found = cells_.find(expr.identity()); found != cells_.end())
      return found->second;
    if (const auto* number = expr.as<IntImm>()) return add_cell(number->value);
    const auto* called = expr.as<Call>();
    if (!called || !can_evaluate(*called)) return kNoCell;

    int operands[] = {kNoCell, kNoCell, kNoCell};
    for (size_t i = 0; i < called->args.size(); ++i) {
      operands[i] = compile(called->args[i]);
      if (operands[i] == kNoCell) return kNoCell;
    }
    const int result = add_cell(0);
    evaluator_.steps_.push_back({called->op,
                                 called->args.size() == 1 ? type : called->args.back().type(),
                                 operands[0], operands[1], operands[2], result});
    return cells_[expr.identity()] = result;
  }

 private:
  int add_cell(int64_t value) {
    evaluator_.cells_.push_back(value);
    return static_cast<int>(evaluator_.cells_.size()) - 1;
  }

  Evaluator& evaluator_;
  std::unordered_map<const void*, int> cells_;
};

std::optional<Evaluator> Evaluator::prepare(const Expr& expr, const std::vector<Var>& vars) {
  Evaluator evaluator;
  evaluator.result_ = Compiler(evaluator, vars).compile(expr);
  if (evaluator.result_ == kNoCell) return std::nullopt;
  return evaluator;
}

int64_t Evaluator::operator()(std::span<const int64_t> values) const {
  int64_t* cells = cells_.data();
  std::copy(values.begin(), values.end(), cells);
  for (const Step& step : steps_) {
    if (step.b == kNoCell)
      cells[step.result] = fold_unary(step.op, step.type, cells[step.a]).value();
    else if (step.c == kNoCell)
      cells[step.result] = fold(step.op, step.type, cells[step.a], cells[step.b]).value_or(0);
    else
      cells[step.result] = cells[cells[step.a] ? step.b : step.c];
  }
  return cells[result_];
}

}  // namespace tirc::ir
