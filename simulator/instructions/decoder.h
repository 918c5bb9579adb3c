// Turns one statement into an instruction. Each family of opcodes has a file of its own here.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/machine/kernel.h"

namespace tirc::simulator {

class Scope;

// Hands out the parts of a statement. Any modifier that is not taken makes it unsupported, as
// does a PtxError, so no part of an instruction's meaning is dropped by oversight.
class Decoder {
 public:
  using Words = std::initializer_list<std::string_view>;

  Decoder(const Statement& statement, Scope& scope, Instruction& instruction);

  std::string_view name() const { return name_; }  // "ld" of ld.shared.b32.
  bool has(std::string_view modifier) const;
  bool take(std::string_view modifier);
  // Which of `modifiers` is there, or -1.
  int take_any(Words modifiers);
  // The same, where one must be.
  int take_one(Words modifiers);
  // The rest of the first modifier that starts with `prefix`.
  std::optional<std::string_view> take_prefixed(std::string_view prefix);
  // Types come in the order in which they are written.
  Type take_type();
  bool has_float_type() const;
  Space take_space();
  Rounding take_rounding();
  int take_vector();
  // Every scope counts as the whole device.
  void ignore_scope();
  void ignore_cache_hints();
  void require(bool condition, std::string_view what) const;
  void finish() const;

  size_t operand_count() const { return statement_.operands.size(); }
  const Term& term(size_t index) const;
  Operand source(size_t index, const Type& type = {}) { return source(term(index), type); }
  Operand source(const Term& term, const Type& type = {});
  Operand destination(size_t index) { return destination(term(index)); }
  Operand destination(const Term& term);
  // A list's items, or a lone operand.
  std::vector<Operand> sources(size_t index, const Type& type = {});
  std::vector<Operand> destinations(size_t index);
  uint64_t immediate(size_t index) const;
  // Of [base + offset]. A variable's own space overrides `space`.
  Address address(size_t index, Space space);
  Address address_of_variable(const Term& term, Space space);
  const std::vector<uint32_t>& labels(size_t index) const;

  // The instruction waits until these lanes are all at it.
  void converge(Operand members = constant(kAllLanes)) { instruction.members = members; }

  const Statement& statement() const { return statement_; }

  Instruction& instruction;

 private:
  const Statement& statement_;
  Scope& scope_;
  std::string_view name_;
  std::vector<std::string_view> modifiers_;
};

struct Opcode {
  std::string_view name;
  Action (*decode)(Decoder&);
};

std::span<const Opcode> comparison_opcodes();
std::span<const Opcode> move_opcodes();
std::span<const Opcode> memory_opcodes();
std::span<const Opcode> control_opcodes();
std::span<const Opcode> collective_opcodes();
std::span<const Opcode> synchronization_opcodes();
std::span<const Opcode> copy_opcodes();
std::span<const Opcode> matrix_opcodes();

// These return nothing for an opcode that is not theirs.
Action decode_integer_arithmetic(Decoder& decoder);
Action decode_float_arithmetic(Decoder& decoder);

Action decode_convert(Decoder& decoder);
Action decode_mbarrier(Decoder& decoder);
Action decode_bulk_copy(Decoder& decoder);
Action decode_wgmma(Decoder& decoder);
Action decode_tcgen05(Decoder& decoder);
Action decode_launch_control(Decoder& decoder);
Action decode_reply_move(Decoder& decoder);
Action decode_setmaxnreg(Decoder& decoder);
Action decode_call(Decoder& decoder);

inline Action do_nothing() {
  return [](Warp&, Lanes) {};
}

Instruction decode_instruction(const Statement& statement, Scope& scope);

// call (results), name, (arguments)
struct Call {
  std::vector<Term> results;
  std::string name;
  std::vector<Term> arguments;
};

Call read_call(const Statement& statement);

}  // namespace tirc::simulator
