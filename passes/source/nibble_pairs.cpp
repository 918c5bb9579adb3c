#include "passes/source/nibble_pairs.h"

#include <algorithm>
#include <set>

#include "ir/builder.h"
#include "ir/codes.h"
#include "ir/visitor.h"

namespace tirc::passes {
namespace {

using namespace ir;

constexpr int kLargestDefinition = 64;

bool is_nibble_store(const Stmt& stmt) {
  const auto* store = stmt.as<Store>();
  return store && is_packed(store->view) && store->view.space() != Space::Local;
}

// Proves that iterations 2n and 2n + 1 of `var` reach each nibble store together, at one byte.
class PairCheck {
 public:
  PairCheck(Var var, Stmt body, Analyzer& analyzer)
      : var_(std::move(var)), body_(std::move(body)), analyzer_(analyzer) {
    visit(body_, [&](const Stmt& stmt) {
      if (const auto* store = stmt.as<Store>()) written_.insert(store->view.storage->id);
      if (is_nibble_store(stmt)) packed_.insert(stmt.as<Store>()->view.storage->id);
      const auto* let = stmt.as<Let>();
      if (!let) return;
      const Expr value = substitute(let->value, definitions_);
      if (is_larger_than(value, kLargestDefinition))
        unknown_.insert(let->var.id());
      else
        definitions_[let->var.id()] = value;
    });
  }

  bool holds() const {
    const bool is_disturbed = contains_expr(body_, [&](const Expr& expr) {
      const auto* called = expr.as<Call>();
      return loads_from(expr, packed_) || (called && info(called->op).traits.leaves);
    });
    return !is_disturbed && pairs(body_);
  }

 private:
  static bool loads_from(const Expr& expr, const std::set<uint64_t>& storages) {
    return expr.as<Load>() && storages.contains(expr.as<Load>()->view.storage->id);
  }

  bool is_shared_by_pair(const Expr& expr) const {
    const Expr whole = substitute(expr, definitions_);
    return !has_effect(whole) && !contains(whole, [&](const Expr& part) {
      const auto* variable = part.as<Variable>();
      return part.same_as(var_) || loads_from(part, written_) ||
             (variable && unknown_.contains(variable->id));
    });
  }

  // Whether `expr` is the variable plus something even.
  bool counts_from_even(const Expr& expr) const {
    if (!expr.type().is_signed()) return false;
    const Expr start = analyzer_.simplify(substitute(expr, definitions_) - var_);
    return is_shared_by_pair(start) && analyzer_.is_multiple(start, 2);
  }

  bool keeps_pairs(const Expr& condition) const {
    if (is_shared_by_pair(condition)) return true;
    if (const Call* both = as_call(condition, Op::And))
      return keeps_pairs(both->args[0]) && keeps_pairs(both->args[1]);
    if (const Call* below = as_call(condition, Op::Lt))
      return below->args[0].type().is_signed() && counts_from_even(below->args[0] - below->args[1]);
    const Call* from = as_call(condition, Op::Le);
    return from && from->args[0].type().is_signed() &&
           counts_from_even(from->args[1] - from->args[0]);
  }

  bool pairs(const Stmt& stmt) const {
    if (!stmt || !contains(stmt, [](const Stmt& each) { return is_nibble_store(each); }))
      return true;
    if (const auto* sequence = stmt.as<Seq>())
      return std::all_of(sequence->stmts.begin(), sequence->stmts.end(),
                         [&](const Stmt& each) { return pairs(each); });
    if (const auto* branch = stmt.as<If>())
      return keeps_pairs(branch->condition) && pairs(branch->then_body) && pairs(branch->else_body);
    const auto* store = stmt.as<Store>();
    return store && counts_from_even(store->indices.back()) &&
           std::all_of(store->indices.begin(), store->indices.end() - 1,
                       [&](const Expr& index) { return is_shared_by_pair(index); });
  }

  const Var var_;
  const Stmt body_;
  Analyzer& analyzer_;
  Substitution definitions_;
  std::set<uint64_t> written_, packed_, unknown_;
};

// The first of a pair keeps its code in a register, and the second stores both.
Stmt paired_body(const Var& var, const Stmt& body) {
  Stmts stmts;
  std::vector<View> kept;
  const Stmt first = rewrite(substitute(body, {{var.id(), var * 2}}), [&](const Stmt& stmt) {
    if (!is_nibble_store(stmt)) return stmt;
    kept.push_back(
        whole(make_storage("low_nibble", Space::Local, kCode, {int32(1)}, stmt.location())));
    stmts.push_back(stmt.with(Allocate{kept.back().storage}));
    return stmt.with(Store{kept.back(), {int32(0)}, reinterpret(kCode, stmt.as<Store>()->value)});
  });
  auto low = kept.begin();
  const Stmt second = rewrite(substitute(body, {{var.id(), var * 2 + 1}}), [&](const Stmt& stmt) {
    if (!is_nibble_store(stmt)) return stmt;
    Store store = *stmt.as<Store>();
    store.view = packed_bytes(store.view);
    store.indices.back() = store.indices.back() / 2;
    store.value = binary(Op::BitOr, load(*low++, {int32(0)}),
                         binary(Op::Shl, reinterpret(kCode, store.value), constant(kCode, 4)));
    return stmt.with(store);
  });
  return seq({seq(stmts), first, refresh_definitions(second)});
}

}  // namespace

bool is_packed(const View& view) {
  return view.type.bits() == 4 &&
         (view.space() != Space::Fragment || view.storage->type.bits() != 4);
}

View packed_bytes(const View& view) {
  View bytes = view;
  bytes.type = kCode;
  bytes.shape.back() = view.shape.back() / 2;
  if (view.offset) bytes.offset = view.offset / 2;
  for (size_t dim = 0; dim + 1 < view.strides.size(); ++dim)
    bytes.strides[dim] = view.strides[dim] / 2;
  return bytes;
}

Stmt pair_nibble_stores(const Stmt& loop, Analyzer& analyzer) {
  if (!contains(loop, [](const Stmt& each) { return is_nibble_store(each); })) return {};
  const auto halve = [&](const Var& var, Expr& extent, Stmt& body) {
    if (!analyzer.is_multiple(extent, 2) || !PairCheck(var, body, analyzer).holds()) return false;
    extent = extent / 2;
    body = paired_body(var, body);
    return true;
  };
  if (const auto* serial = loop.as<For>()) {
    For pairs = *serial;
    return halve(pairs.var, pairs.extent, pairs.body) ? loop.with(pairs) : Stmt();
  }
  Parallel pairs = *loop.as<Parallel>();
  for (size_t dim = pairs.vars.size(); !pairs.layout && dim-- > 0;)
    if (halve(pairs.vars[dim], pairs.extents[dim], pairs.body)) return loop.with(pairs);
  return {};
}

}  // namespace tirc::passes
