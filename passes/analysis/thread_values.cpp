#include "passes/analysis/thread_values.h"

namespace tirc::passes {
namespace {

constexpr auto kIsExchange = [](const Expr& expr) {
  return expr.as<Call>() && info(expr.as<Call>()->op).traits.varying;
};

}  // namespace

ThreadValues::ThreadValues(const Stmt& kernel)
    : thread_(kernel.as<Kernel>()->thread_vars[0]), sources_(kernel, Sources::Through::Values) {}

bool ThreadValues::is_own(const Expr& expr) const {
  return !contains(expr, kIsExchange) && contains(expr, [&](const Expr& part) {
    return !part.as<Call>() && sources_.depends_on(part, thread_) &&
           !sources_.any(part, kIsExchange);
  });
}

bool ThreadValues::is_own_data(const Expr& expr) const {
  return is_own(expr) && sources_.any(expr, [&](const Expr& part) {
    return part.as<Load>() && part.as<Load>()->view.space() != Space::Local && is_own(part);
  });
}

bool ThreadValues::knows_its_thread(const Stmt& loop) const {
  return contains(loop, [&](const Stmt& stmt) {
    bool knows = false;
    for_each_expr(stmt,
                  [&](const Expr& expr) { knows = knows || sources_.depends_on(expr, thread_); });
    return knows;
  });
}

}  // namespace tirc::passes
