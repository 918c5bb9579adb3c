#include "ir/arith/context.h"

#include "ir/visitor.h"

namespace tirc::ir::arith {
namespace {

// A sum is index arithmetic if it fits its type while every open atom is this small. One that
// overflows even then, such as an index times a large odd constant, is meant to wrap.
constexpr Range kModest{-1024, 1024};
// A range this narrow is believed in full, wherever it comes from.
constexpr Wide kBelievableReach = power_of_two(16);
constexpr Wide kWildReach = power_of_two(24);

uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

uint64_t hash_of(const Expr& expr) {
  uint64_t hash = 0;
  visit(expr, [&](const Expr& each) {
    if (const auto* number = each.as<IntImm>()) hash = mix(hash, number->value);
    if (const auto* variable = each.as<Variable>()) hash = mix(hash, variable->id);
    if (const auto* loaded = each.as<Load>()) hash = mix(hash, loaded->view.storage->id);
    if (const auto* called = each.as<Call>()) hash = mix(hash, static_cast<int>(called->op));
  });
  return hash;
}

uint64_t hash_of(Op op, const std::vector<Form>& operands) {
  uint64_t hash = static_cast<int>(op);
  for (const Form& operand : operands) {
    for (const Term& term : operand.terms) hash = mix(mix(hash, term.atom->serial), term.factor);
    hash = mix(hash, operand.constant);
  }
  return hash;
}

Expr spell(Op op, Type type, const std::vector<Form>& operands) {
  Exprs args;
  for (const Form& operand : operands) args.push_back(to_expr(operand, type));
  if (op == Op::Add) return args[0];
  if (op != Op::Mul) return {type, Call{op, std::move(args)}};
  Expr product = args[0];
  for (size_t i = 1; i < args.size(); ++i) product = {type, Call{op, {product, args[i]}}};
  return product;
}

}  // namespace

Atom* Context::add_atom(Op op, Type type, std::vector<Form> operands, Expr expr) {
  Atom& atom = atoms_.emplace_back(Atom{op, type, std::move(operands), std::move(expr)});
  atom.serial = atoms_.size();
  if (type.is_integer()) atom.known.summary.range = range_of(type);
  for (const Form& operand : atom.operands) {
    atom.reads_memory |= operand.reads_memory();
    for (const Term& term : operand.terms)
      atom.newest_variable = std::max(atom.newest_variable, term.atom->newest_variable);
  }
  return &atom;
}

Atom* Context::variable(const Expr& var) {
  const uint64_t id = var.as<Variable>()->id;
  Atom*& atom = variables_[id];
  if (atom) return atom;
  atom = add_atom({}, var.type(), {}, var);
  atom->newest_variable = id;
  atom->known.summary.open = is_index_type(var.type());
  return atom;
}

const Atom* Context::find_variable(const Expr& var) const {
  const auto found = variables_.find(var.as<Variable>()->id);
  return found == variables_.end() ? nullptr : found->second;
}

Atom* Context::intern(Op op, Type type, std::vector<Form> operands, const Expr& spelling) {
  const uint64_t hash = spelling ? hash_of(spelling) : hash_of(op, operands);
  for (auto [each, end] = by_hash_.equal_range(hash); each != end; ++each) {
    Atom* atom = each->second;
    if (atom->op == op && atom->type == type && atom->operands == operands &&
        (!spelling || equal(atom->expr, spelling)))
      return atom;
  }
  Expr expr = spelling ? spelling : spell(op, type, operands);
  Atom* atom = add_atom(op, type, std::move(operands), std::move(expr));
  by_hash_.emplace(hash, atom);
  if (!spelling) return atom;
  visit(spelling, [&](const Expr& each) {
    atom->reads_memory |= each.as<Load>() != nullptr;
    if (const auto* var = each.as<Variable>())
      atom->newest_variable = std::max(atom->newest_variable, var->id);
  });
  if (as_call(spelling, Op::GridSize))
    atom->known.summary = {.range = {1, range_of(type).max}, .open = true};
  return atom;
}

Form Context::value_of(Atom* atom) {
  const Range& range = summary(atom).range;
  return range.is_point() ? Form(range.min) : Form(atom);
}

const Summary& Context::resummarise(Atom* atom) {
  Summary result = atom->known.summary;
  if (!atom->operands.empty()) {
    const Summary derived = summarise_operation(*this, *atom);
    result = {intersect(result.range, derived.range), intersect(result.residue, derived.residue),
              derived.open, derived.exact};
  }
  result.range = tighten(result.range, result.residue);
  result.open &= result.range.reach() > kBelievableReach;
  atom->epoch = epoch_;
  return atom->summary = result;
}

Range Context::range(const Form& form) {
  Range sum{form.constant, form.constant};
  for (const Term& term : form.terms) sum = sum + scaled(summary(term.atom).range, term.factor);
  return sum;
}

Residue Context::residue(const Form& form) {
  Wide modulus = 0, remainder = form.constant;
  for (const Term& term : form.terms) {
    const Residue part =
        magnitude(term.factor) > kLargestFactor ? Residue() : summary(term.atom).residue;
    modulus = gcd(modulus, part.modulus * term.factor);
    if (modulus == 1) return {};
    remainder = floor_remainder(remainder + part.remainder * term.factor, modulus);
  }
  return make_residue(modulus, remainder);
}

Wide Context::alignment(const Term& term) {
  const Wide factor = magnitude(term.factor);
  return factor > kLargestFactor ? factor : factor * summary(term.atom).residue.alignment();
}

Makeup Context::makeup(const Form& form) {
  Makeup result;
  for (const Term& term : form.terms) {
    const Summary& part = summary(term.atom);
    result.open |= part.open;
    result.wild |= !part.open && part.range.reach() > kWildReach;
  }
  return result;
}

bool Context::is_exact(const Form& form, Type type) {
  const Range limits = range_of(type);
  if (range(form).within(limits)) return true;
  if (!is_index_type(type)) return false;
  Range modest{form.constant, form.constant};
  for (const Term& term : form.terms) {
    const Summary& part = summary(term.atom);
    if (!part.range.within(limits)) return false;
    modest = modest + scaled(part.open ? intersect(part.range, kModest) : part.range, term.factor);
  }
  return modest.within(limits);
}

std::optional<bool> Context::truth_of(const Expr& condition) const {
  for (const auto& [known, value] : truths_)
    if (equal(known, condition)) return value;
  return std::nullopt;
}

void Context::set_knowledge(Atom* atom, Knowledge known) {
  trail_.push_back({FactKind::Knowledge, atom, std::move(atom->known)});
  atom->known = std::move(known);
  // Nothing has been concluded from an atom that was never summarised, as in most Lets.
  if (atom->epoch != 0 || atom->known.replacement) ++epoch_;
}

void Context::add_inequality(Form form) {
  trail_.push_back({FactKind::Inequality});
  inequalities_.push_back(std::move(form));
  ++epoch_;
}

void Context::add_truth(Expr condition, bool value) {
  trail_.push_back({FactKind::Truth});
  truths_.emplace_back(std::move(condition), value);
  ++epoch_;
}

void Context::rewind(size_t mark) {
  if (trail_.size() > mark) ++epoch_;
  for (; trail_.size() > mark; trail_.pop_back()) {
    Undo& undo = trail_.back();
    if (undo.kind == FactKind::Knowledge)
      undo.atom->known = std::move(undo.known);
    else if (undo.kind == FactKind::Inequality)
      inequalities_.pop_back();
    else
      truths_.pop_back();
  }
}

}  // namespace tirc::ir::arith
