// Between expressions and forms.
#pragma once

#include "ir/arith/comparison.h"

namespace tirc::ir::arith {

inline bool is_scalar_integer(Type type) { return type.is_integer() && type.lanes == 1; }

class Simplifier {
 public:
  Context& context() { return context_; }

  Expr simplify(const Expr& expr);
  // Leaves the shape and strides alone: they identify the view.
  View simplify(const View& view);
  // The value of a scalar integer that has no effect.
  Form exact_form(const Expr& expr);
  void assume(const Expr& condition, bool truth);

 private:
  struct CacheEntry {
    Expr expr;
    uint64_t epoch = 0;
    Form form;
  };

  // `pure` is set once the expression is known to have no effect.
  Expr rewrite(const Expr& expr, bool pure);
  Expr rewrite_children(const Expr& expr, bool pure);
  template <class Access>
  Expr rewrite_access(const Expr& expr, bool pure);
  Expr rewrite_choice(const Expr& expr, bool pure);
  Expr rewrite_connective(const Expr& expr, bool pure);
  Expr rewrite_condition(const Expr& expr);

  Form form_of(const Expr& expr);
  void accumulate(const Expr& expr, Wide factor, Form& sum);
  const Form& cached_form(const Expr& expr);
  Form operation_form(const Expr& expr);
  Form binary_form(const Call& call, Type type);
  Form unary_form(const Call& call, Type type);
  Form cast_form(const Expr& value, Type type);
  Form choice_form(const Expr& expr);
  Form opaque_form(const Expr& simplified);
  std::optional<Comparison> as_comparison(const Expr& condition);

  Context context_;
  // The forms of recent nodes that are not sums, by address. Simplified expressions share their
  // atoms' nodes, so meeting one again costs nothing.
  std::vector<CacheEntry> cache_;
};

}  // namespace tirc::ir::arith
