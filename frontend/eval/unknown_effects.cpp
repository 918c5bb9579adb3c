#include "frontend/eval/unknown_effects.h"

#include <algorithm>

#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/possible_changes.h"
#include "frontend/eval/top_level.h"

namespace tirc::eval {
namespace {

void doubt(Interpreter& in, const PossibleChanges& changes, const Value& cause, const char* how) {
  if (changes.empty()) return;
  const CompileError error(
      in.location(),
      fmt::format("'{}' is not available at compile time, and {} a value which the kernel reads; "
                  "make the change in plain Python, pass the value with -D, or add your module's "
                  "folder with -I",
                  cause.as<Opaque>()->origin(), how));
  changes.doubt(in, error.diagnostic);
}

bool is_code(const Value& value) {
  return value.as<Module>() || (value.object() && value.object()->is_callable());
}

template <typename Visit>
void for_each_statement(const ast::Body& body, const Visit& visit) {
  for (const ast::StmtPtr& each : body) {
    visit(*each);
    if (const auto* branch = each->as<ast::If>())
      for_each_statement(branch->body, visit), for_each_statement(branch->else_body, visit);
    if (const auto* with = each->as<ast::With>()) for_each_statement(with->body, visit);
  }
}

bool leaves_early(const ast::Body& body) {
  bool leaves = false;
  for_each_statement(body, [&](const ast::Stmt& each) {
    leaves |= each.as<ast::Return>() || each.as<ast::Break>() || each.as<ast::Continue>();
  });
  return leaves;
}

// Whether `expr` is written out, and so says only that its line was reached.
bool is_mark(const ast::ExprPtr& expr) { return expr && find_name_uses(*expr).read.empty(); }

}  // namespace

void doubt_effects_of_call(Interpreter& in, const Value& callee, const Values& arguments) {
  doubt(in, possible_changes(in, callee, arguments), callee, "may change");
}

void doubt_effects_of_skipping(Frame& frame, const ast::Expr& expr, const Value& cause) {
  for (const std::string& name : find_name_uses(expr).bound) frame.set(name, cause);
  doubt(frame.interpreter(), possible_changes(frame, expr), cause, "decides whether this changes");
}

UnknownOutcome::UnknownOutcome(Frame& frame, const ast::Body& body, const ast::Body& orelse,
                               std::span<const ast::Handler> handlers)
    : frame_(frame),
      body_(body),
      orelse_(orelse),
      handlers_(handlers),
      imports_before_(frame.interpreter().run_order().unknown_imports.count),
      uses_before_(frame.interpreter().run_order().unknown_uses.count) {}

MaybeValue UnknownOutcome::present_value(const std::string& name) const {
  try {
    return frame_.is_top_level() ? frame_.module().top_level->find(name) : frame_.find_local(name);
  } catch (const CompileError&) {
    return {};
  }
}

void UnknownOutcome::make_unknown(const std::string& name, const Value& cause) {
  Interpreter& in = frame_.interpreter();
  const MaybeValue given =
      in.replace_unknown && !frame_.is_top_level() ? in.replace_unknown(name) : std::nullopt;
  frame_.set(name, given.value_or(in.binary(ast::BinaryOp::BitOr, cause, {})));
}

void UnknownOutcome::after_success(Flow flow, bool catches_only_imports) {
  Interpreter& in = frame_.interpreter();
  const RunOrder::Tally imports = in.run_order().unknown_imports,
                        uses = in.run_order().unknown_uses;
  const bool has_imported = imports.count != imports_before_;
  if (!has_imported && (catches_only_imports || uses.count == uses_before_)) return;
  const Value cause = in.attribute((has_imported ? imports : uses).last, "<whether it fails>");
  // A use in the body itself may be there to see whether it raises. One in a function that the body
  // calls seldom is, and tells only against what is written out.
  const Location &use = uses.place, &start = body_.front()->location;
  const bool is_probe = !catches_only_imports && uses.count != uses_before_ &&
                        use.file == start.file && use.line >= start.line &&
                        use.line <= body_.back()->location.line;
  if (is_probe && flow == Flow::Return && !is_code(frame_.result)) cause.as<Opaque>()->refuse(in);
  for (const ast::Body* body : {&body_, &orelse_}) {
    if (!is_probe) break;
    doubt(in, possible_changes(frame_, *body), cause, "decides whether this changes");
    for (const std::string& name : find_name_uses(*body).bound)
      if (const MaybeValue value = present_value(name); value && !is_code(*value))
        make_unknown(name, cause);
  }
  Names computed, marks;
  for (const ast::Body* body : {&body_, &orelse_})
    for_each_statement(*body, [&](const ast::Stmt& each) {
      const auto* assignment = each.as<ast::Assign>();
      const auto* exit = each.as<ast::Return>();
      if (exit && flow == Flow::Return && is_mark(exit->value)) cause.as<Opaque>()->refuse(in);
      if (each.as<ast::If>() || each.as<ast::With>()) return;
      (assignment && is_mark(assignment->value) ? marks : computed)
          .merge(find_name_uses(each).bound);
    });
  for (const ast::Handler& handler : handlers_) {
    if (handler.body.back()->as<ast::Raise>()) continue;
    marks.merge(find_name_uses(handler.body).bound);
    doubt(in, possible_changes(frame_, handler.body), cause, "decides whether this changes");
    const auto* exit = handler.body.back()->as<ast::Return>();
    if (exit && is_mark(exit->value) && flow != Flow::Return && computed.empty())
      cause.as<Opaque>()->refuse(in);
  }
  for (const std::string& name : marks)
    if (!computed.contains(name)) make_unknown(name, cause);
}

void UnknownOutcome::after_handler(const ast::Body& handler, Flow flow, const Value& exception) {
  Interpreter& in = frame_.interpreter();
  const Value* package = exception.as<Instance>()->fields.find(kUnknownPackage);
  if (!package) return;
  const Value cause = in.attribute(*package, "<whether it is installed>");
  if (flow == Flow::Return && is_code(frame_.result)) return;
  if (flow != Flow::Next || leaves_early(body_) || leaves_early(orelse_))
    cause.as<Opaque>()->refuse(in);
  NameUses tried = find_name_uses(body_);
  tried.bound.merge(find_name_uses(orelse_).bound);
  const NameUses fallback = find_name_uses(handler);
  Names names = fallback.bound;
  names.insert(tried.bound.begin(), tried.bound.end());
  for (const std::string& name : names) {
    const MaybeValue value = present_value(name);
    const bool is_stated = fallback.bound.contains(name) || tried.imported.contains(name);
    const bool is_early_import = tried.imported.contains(name) && !fallback.bound.contains(name);
    const bool serves_stand_in = !tried.bound.contains(name) && !fallback.definitions.empty();
    const bool stays = value && ((is_stated && is_code(*value)) || serves_stand_in ||
                                 (is_early_import && frame_.is_top_level() &&
                                  frame_.module().top_level->is_bound_now(name)));
    if (!stays) make_unknown(name, cause);
  }
  for (const ast::Body* body : {&body_, &orelse_, &handler})
    doubt(in, possible_changes(frame_, *body), cause, "decides whether this changes");
}

}  // namespace tirc::eval
