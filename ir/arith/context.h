// The atoms of one analyzer, and the facts in force.
#pragma once

#include <deque>
#include <unordered_map>

#include "ir/arith/form.h"

namespace tirc::ir::arith {

// What kinds of large values a form is made of.
struct Makeup {
  bool open = false;  // Sizes, and the indices that run up to them.
  bool wild = false;  // Data, which may really be as large as its range.

  bool is_index() const { return open && !wild; }
};

class Context {
 public:
  Atom* variable(const Expr& var);
  // Null if the variable has never been met.
  const Atom* find_variable(const Expr& var) const;
  // `spelling` is for atoms that their operands do not determine.
  Atom* intern(Op op, Type type, std::vector<Form> operands, const Expr& spelling = {});
  // The atom, or its value if it can have only one.
  Form value_of(Atom* atom);
  Form make(Op op, Type type, std::vector<Form> operands, const Expr& spelling = {}) {
    return value_of(intern(op, type, std::move(operands), spelling));
  }

  const Summary& summary(Atom* atom) {
    return atom->epoch == epoch_ ? atom->summary : resummarise(atom);
  }
  Range range(const Form& form);
  Residue residue(const Form& form);
  Wide alignment(const Term& term);
  Makeup makeup(const Form& form);
  // Whether computing the form in `type` gives its value: by its range, or because it is index
  // arithmetic, which is taken not to overflow.
  bool is_exact(const Form& form, Type type);

  // Forms that are not negative, each of several atoms.
  const std::vector<Form>& inequalities() const { return inequalities_; }
  std::optional<bool> truth_of(const Expr& condition) const;

  void set_knowledge(Atom* atom, Knowledge known);
  void add_inequality(Form form);
  void add_truth(Expr condition, bool value);

  size_t mark() const { return trail_.size(); }
  // Forgets the facts added since `mark`.
  void rewind(size_t mark);
  // Changes whenever an earlier conclusion may have become wrong or weak.
  uint64_t epoch() const { return epoch_; }

 private:
  enum class FactKind { Knowledge, Inequality, Truth };
  struct Undo {
    FactKind kind;
    Atom* atom = nullptr;
    Knowledge known;
  };

  const Summary& resummarise(Atom* atom);
  Atom* add_atom(Op op, Type type, std::vector<Form> operands, Expr expr);

  std::deque<Atom> atoms_;
  std::unordered_map<uint64_t, Atom*> variables_;
  std::unordered_multimap<uint64_t, Atom*> by_hash_;
  std::vector<Form> inequalities_;
  std::vector<std::pair<Expr, bool>> truths_;
  std::vector<Undo> trail_;
  uint64_t epoch_ = 1;
};

// Only these types have arithmetic that may be taken not to overflow.
inline bool is_index_type(Type type) { return type == kInt32 || type == kInt64; }

// What the operands of an atom that has some say of it.
Summary summarise_operation(Context& context, const Atom& atom);

}  // namespace tirc::ir::arith
