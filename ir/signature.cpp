#include "ir/signature.h"

#include <algorithm>

namespace tirc::ir {
namespace {

bool is_shared_type(char letter) { return letter == 'x' || letter == 'f' || letter == 'n'; }

// What `operand` should be, or null if it is.
const char* unmet_demand(char letter, const Expr& operand) {
  const Type type = operand.type();
  const bool is_value = type != kVoid && !operand.as<TypeLiteral>() && !operand.as<StringImm>();
  const auto unless = [](bool met, const char* demand) { return met ? nullptr : demand; };
  switch (letter) {
    case 'x':
      return unless(is_value, "a value");
    case 'f':
      return unless(is_value && type.is_float(), "a float");
    case 'n':
      return unless(is_value && type.is_integer(), "an integer");
    case 'b':
      return unless(is_value && type == kBool, "a bool");
    case 'i':
      return unless(is_value && type.is_integer() && type.lanes == 1, "a scalar integer");
    case 'c':
      return unless(operand.as<IntImm>(), "an integer constant");
    case 't':
      return unless(operand.as<TypeLiteral>(), "a type");
    case 's':
      return unless(operand.as<StringImm>(), "a string");
    case 'r':
    case 'w':
    case 'm':
      return unless(operand.as<Address>(), "an address");
    default:
      return unless(is_value || operand.as<StringImm>(), "a value");
  }
}

std::string operand_fault(const OpInfo& row, const Exprs& args) {
  std::optional<Type> shared;
  for (size_t index = 0; index < args.size(); ++index) {
    const Type type = args[index].type();
    if (const char* demand = unmet_demand(row.operand(index), args[index]))
      return fmt::format("needs {} as operand {}", demand, index + 1);
    if (!is_shared_type(row.operand(index))) continue;
    if (shared && type != *shared)
      return fmt::format("mixes {} and {}", shared->name(), type.name());
    if (row.result() == 'b' && type.lanes > 1) return "does not work on vectors";
    shared = type;
  }
  return {};
}

// For the rows that leave their result open.
bool can_give(Type type, const Call& call) {
  if (call.args.empty()) return type != kVoid;
  const Type first = call.args[0].type();
  switch (call.op) {
    case Op::CallExtern:
      return true;
    case Op::Cast:
      return type != kVoid && type.lanes == first.lanes;
    case Op::Reinterpret:
      return type.bytes() == first.bytes();
    case Op::MakeVector:
      return type.lanes == call.args.size() &&
             std::all_of(call.args.begin(), call.args.end(),
                         [&](const Expr& lane) { return lane.type() == type.element(); });
    case Op::ExtractLane:
      return type == first.element() &&
             static_cast<uint64_t>(as_int(call.args[1]).value()) < first.lanes;
    default:
      return type != kVoid;
  }
}

}  // namespace

std::optional<Type> implied_type(Op op, const Exprs& args) {
  const OpInfo& row = info(op);
  if (row.result() == 'v') return kVoid;
  if (row.result() == 'b') return kBool;
  if (row.result() == 'i') return kInt32;
  const size_t deciding = row.signature.find(row.result());
  if (row.result() == 'a' || deciding >= args.size() || !args[deciding]) return std::nullopt;
  return args[deciding].type();
}

std::string signature_fault(Type type, const Call& call) {
  const OpInfo& row = info(call.op);
  if (call.op >= Op::TileCopy && call.op <= Op::TileTcgen05) return "is never called";
  if (!row.accepts_count(call.args.size()))
    return fmt::format("cannot take {} operands", call.args.size());
  if (std::string fault = operand_fault(row, call.args); !fault.empty()) return fault;
  if (row.result() == 'a' ? can_give(type, call) : implied_type(call.op, call.args) == type)
    return {};
  return fmt::format("cannot give {} from these operands", type.name());
}

}  // namespace tirc::ir
