#include "ir/stmt.h"

#include "ir/builder.h"

namespace tirc::ir {

Stmt seq(const Stmts& stmts) {
  Stmts flat;
  for (const Stmt& stmt : stmts) {
    if (const auto* nested = stmt.as<Seq>())
      flat.insert(flat.end(), nested->stmts.begin(), nested->stmts.end());
    else if (stmt)
      flat.push_back(stmt);
  }
  if (flat.size() == 1) return flat[0];
  Location location = flat.empty() ? Location() : flat[0].location();
  return {Seq{std::move(flat)}, std::move(location)};
}

Stmts statements(const Stmt& body) {
  if (const auto* sequence = body.as<Seq>()) return sequence->stmts;
  return body ? Stmts{body} : Stmts{};
}

bool is_empty(const Stmt& stmt) {
  return !stmt || (stmt.as<Seq>() && stmt.as<Seq>()->stmts.empty());
}

Stmt perform(const Location& location, Op op, Exprs args) {
  return {Evaluate{call(op, std::move(args))}, location};
}

Stmt when(const Expr& condition, const Stmt& body) {
  if (is_int(condition, 0) || is_empty(body)) return seq({});
  return is_int(condition, 1) ? body : body.with(If{condition, body});
}

const Call* as_call(const Stmt& stmt, Op op) {
  const auto* evaluate = stmt.as<Evaluate>();
  return evaluate ? as_call(evaluate->value, op) : nullptr;
}

bool is_sequential_loop(const Stmt& stmt) { return stmt.as<For>() || stmt.as<While>(); }

bool is_bound_loop(const Stmt& stmt) {
  return stmt.as<For>() && stmt.as<For>()->loop_kind >= ForKind::VirtualThread;
}

bool is_device_code(const Stmt& stmt) { return is_bound_loop(stmt) || stmt.as<Kernel>(); }

Expr flat_thread(const Kernel& kernel) {
  Expr thread = int32(0);
  for (size_t axis = kernel.threads.size(); axis-- > 0;)
    thread = thread * kernel.threads[axis] + kernel.thread_vars[axis];
  return thread;
}

}  // namespace tirc::ir
