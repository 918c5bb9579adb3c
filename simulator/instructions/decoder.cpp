#include "simulator/instructions/decoder.h"

#include <fmt/core.h>

#include <algorithm>

#include "simulator/checks/reports.h"
#include "simulator/machine/scope.h"

namespace tirc::simulator {
namespace {

Action decode_action(Decoder& decoder) {
  for (const auto family :
       {comparison_opcodes, move_opcodes, memory_opcodes, control_opcodes, collective_opcodes,
        synchronization_opcodes, copy_opcodes, matrix_opcodes}) {
    for (const Opcode& opcode : family()) {
      if (opcode.name == decoder.name()) return opcode.decode(decoder);
    }
  }
  Action action = decoder.has_float_type() ? decode_float_arithmetic(decoder)
                                           : decode_integer_arithmetic(decoder);
  decoder.require(action != nullptr, "it does not know the opcode");
  return action;
}

std::span<const Term> items_of(const Term& term) {
  return term.kind == Term::Kind::List ? std::span(term.items) : std::span(&term, 1);
}

}  // namespace

Decoder::Decoder(const Statement& statement, Scope& scope, Instruction& instruction)
    : instruction(instruction), statement_(statement), scope_(scope) {
  std::string_view rest = statement.name;
  for (size_t dot = 0; (dot = rest.rfind('.')) != std::string_view::npos;) {
    modifiers_.insert(modifiers_.begin(), rest.substr(dot + 1));
    rest = rest.substr(0, dot);
  }
  name_ = rest;
}

bool Decoder::has(std::string_view modifier) const {
  return std::find(modifiers_.begin(), modifiers_.end(), modifier) != modifiers_.end();
}

bool Decoder::take(std::string_view modifier) {
  const auto found = std::find(modifiers_.begin(), modifiers_.end(), modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

int Decoder::take_any(Words modifiers) {
  for (size_t i = 0; i < modifiers.size(); ++i) {
    if (take(modifiers.begin()[i])) return i;
  }
  return -1;
}

int Decoder::take_one(Words modifiers) {
  const int which = take_any(modifiers);
  if (which < 0) throw PtxError(fmt::format("it needs a modifier such as .{}", *modifiers.begin()));
  return which;
}

std::optional<std::string_view> Decoder::take_prefixed(std::string_view prefix) {
  for (const std::string_view modifier : modifiers_) {
    if (modifier.starts_with(prefix) && take(modifier)) return modifier.substr(prefix.size());
  }
  return std::nullopt;
}

Type Decoder::take_type() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = find_type(modifier); type && take(modifier)) return *type;
  }
  throw PtxError("it does not know the type");
}

bool Decoder::has_float_type() const {
  return std::any_of(modifiers_.begin(), modifiers_.end(), [](std::string_view modifier) {
    return find_type(modifier).value_or(Type{}).is_float();
  });
}

Space Decoder::take_space() {
  if (take_any({"shared", "shared::cta", "shared::cluster"}) >= 0) {
    instruction.stays_in_block = statement_.name.find("::cluster") == std::string::npos;
    return Space::Shared;
  }
  if (take_any({"param", "param::entry", "param::func"}) >= 0) return Space::Parameter;
  if (take("global")) return Space::Global;
  if (take("local")) return Space::Local;
  return take("const") ? Space::Constant : Space::Generic;
}

Rounding Decoder::take_rounding() {
  return static_cast<Rounding>(std::max(0, take_any({"rn", "rz", "rm", "rp", "rna"})));
}

int Decoder::take_vector() { return 1 << (take_any({"v2", "v4", "v8"}) + 1); }

void Decoder::ignore_scope() { take_any({"cta", "cluster", "gpu", "sys", "gl"}); }

void Decoder::ignore_cache_hints() {
  take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  while (take_prefixed("L1::") || take_prefixed("L2::")) {
  }
}

void Decoder::require(bool condition, std::string_view what) const {
  if (!condition) throw PtxError(std::string(what));
}

void Decoder::finish() const {
  if (!modifiers_.empty()) throw PtxError(fmt::format("it does not know .{}", modifiers_[0]));
}

const Term& Decoder::term(size_t index) const {
  require(index < operand_count(), "an operand is missing");
  return statement_.operands[index];
}

Operand Decoder::source(const Term& term, const Type& type) {
  require(term.items.empty(), "an operand must be a register or a number");
  if (term.kind != Term::Kind::Name) return constant(literal_bits(term, type));
  const Symbol symbol = scope_.find(term.name);
  if (symbol.space != Space::Register) return constant(symbol.operand.flip + term.value);
  instruction.reads.push_back(symbol.operand.index);
  return {symbol.operand.index, symbol.operand.bits, term.negated};
}

Operand Decoder::destination(const Term& term) {
  if (term.name == "_") return kSink;
  require(term.kind == Term::Kind::Name, "a result must go to a register");
  const Symbol symbol = scope_.find(term.name);
  require(symbol.space == Space::Register, "a result must go to a register");
  instruction.writes.push_back(symbol.operand.index);
  return symbol.operand;
}

std::vector<Operand> Decoder::sources(size_t index, const Type& type) {
  std::vector<Operand> operands;
  for (const Term& item : items_of(term(index))) operands.push_back(source(item, type));
  require(!operands.empty(), "a list is empty");
  return operands;
}

std::vector<Operand> Decoder::destinations(size_t index) {
  std::vector<Operand> operands;
  for (const Term& item : items_of(term(index))) operands.push_back(destination(item));
  require(!operands.empty(), "a list is empty");
  return operands;
}

uint64_t Decoder::immediate(size_t index) const {
  require(term(index).kind == Term::Kind::Integer, "an operand must be a number");
  return term(index).value;
}

Address Decoder::address(size_t index, Space space) {
  const Term& bracket = term(index);
  require(bracket.kind == Term::Kind::Address && !bracket.items.empty(), "an address is missing");
  const Address address = address_of_variable(bracket.items[0], space);
  if (address.space == Space::Global) instruction.global_base = address.base.index;
  if (address.space == Space::Parameter && address.base.index == kZeroRegister) {
    instruction.parameter_offset = address.base.flip + address.offset;
  }
  return address;
}

Address Decoder::address_of_variable(const Term& term, Space space) {
  if (term.kind != Term::Kind::Name) return {space, source(term)};
  const Symbol symbol = scope_.find(term.name);
  if (symbol.space == Space::Register) return {space, source(term), term.value};
  return {symbol.space, symbol.operand, term.value};
}

const std::vector<uint32_t>& Decoder::labels(size_t index) const {
  return scope_.find_labels(term(index).name);
}

Instruction decode_instruction(const Statement& statement, Scope& scope) {
  Instruction instruction{.opcode = statement.name, .location = statement.location};
  try {
    Decoder decoder(statement, scope, instruction);
    if (!statement.guard.name.empty()) instruction.guard = decoder.source(statement.guard);
    instruction.action = decode_action(decoder);
    decoder.finish();
  } catch (const PtxError& error) {
    const std::string message =
        fmt::format("the simulator cannot execute '{}': {}", statement.name, error.what());
    instruction.flow = Flow::Next;
    instruction.members.reset();
    instruction.is_unsupported = true;
    instruction.action = [message](Warp& warp, Lanes) { fail(warp, Fault::Unsupported, message); };
  }
  return instruction;
}

Call read_call(const Statement& statement) {
  Call call;
  for (const Term& operand : statement.operands) {
    if (operand.kind == Term::Kind::List) {
      (call.name.empty() ? call.results : call.arguments) = operand.items;
    } else if (call.name.empty()) {
      call.name = operand.name;
    }
  }
  return call;
}

}  // namespace tirc::simulator
