// The canonical form of an integer expression: a constant plus multiples of atoms.
//
// A form has no type and never overflows. The form of an expression is congruent to its value
// modulo 2^bits, which is all that sums and products need. Division, comparison and widening need
// a form that is *exact*, equal to the value: see `exact` in algebra.h.
#pragma once

#include <vector>

#include "ir/arith/number.h"
#include "ir/expr.h"

namespace tirc::ir::arith {

struct Atom;

struct Term {
  Atom* atom;
  Wide factor;

  bool operator==(const Term&) const = default;
};

struct Form {
  std::vector<Term> terms;  // By Atom::serial; no factor is zero.
  Wide constant = 0;

  Form() = default;
  explicit Form(Wide value) : constant(value) {}
  explicit Form(Atom* atom) : terms{{atom, 1}} {}

  bool operator==(const Form&) const = default;

  bool is_constant() const { return terms.empty(); }
  bool is(Wide value) const { return is_constant() && constant == value; }
  // Null unless the form is one atom and nothing else.
  Atom* as_atom() const;
  Wide factor_of(const Atom* atom) const;
  // Whether the form has `factor` times each of the terms of `part`.
  bool contains(const Form& part, Wide factor) const;
  // The greatest common divisor of the terms' factors.
  Wide common_factor() const;
  // Whether it can be multiplied by any 32-bit number without loss.
  bool is_small() const;
  bool reads_memory() const;

  void add(Atom* atom, Wide factor);
  void add(const Form& other, Wide factor = 1);
  // Divides the terms, which `divisor` must divide, and the constant, rounding down.
  void divide(Wide divisor);
  // Reduces every number modulo 2^bits.
  void wrap(Type type);
};

Form operator+(Form a, const Form& b);
Form operator-(Form a, const Form& b);
Form operator+(Form form, Wide constant);
Form operator-(Form form, Wide constant);
Form operator*(Form form, Wide factor);
inline Form operator-(Form form) { return std::move(form) * -1; }

// What is known of an atom's value.
struct Summary {
  Range range;
  Residue residue;
  // Grows with a size that is only known at run time, so is far smaller than `range` allows.
  bool open = false;
  // Of a sum or a product: it does not wrap.
  bool exact = true;
};

// What has been bound or assumed of an atom.
struct Knowledge {
  Summary summary;
  Expr replacement;                // Of a variable.
  std::optional<Form> definition;  // Of a variable; expanded.
};

// A value that is not a sum of others. Equal atoms are one object, owned by a Context.
//
// With no operands it is opaque: a variable, a load, a cast of a float. Op::Add is a *group*: its
// one operand, computed in `type` and so wrapped. Op::Mul is the wrapped product of its operands.
// The operands of every other atom are exact. Op::Select has the two arms.
struct Atom {
  Op op;
  Type type;
  std::vector<Form> operands;
  Expr expr;
  size_t serial = 0;
  uint64_t newest_variable = 0;
  bool reads_memory = false;

  Knowledge known;
  Summary summary;  // Of both its structure and `known`, as of `epoch`.
  uint64_t epoch = 0;

  bool is(Op wanted) const { return op == wanted && !operands.empty(); }
  bool is_compound() const { return is(Op::Add) || is(Op::Mul); }
  // The divisor if this is `division` by a positive constant, else 0.
  Wide divisor(Op division) const;
};

// Terms in the order that they are written. Those of outer loops come first, so that their sum is
// shared and hoisted.
std::vector<Term> written_order(const Form& form);
// Computes the form modulo 2^bits.
Expr to_expr(const Form& form, Type type);

}  // namespace tirc::ir::arith
