#include "frontend/dialects/tvmscript/script.h"

#include <algorithm>
#include <ranges>

#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/stores.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

constexpr const char* kUnboundAxis =
    "this kernel asks T.cuda for an index outside the loop that binds its axis; bind all axes "
    "first, as T.device_entry(launch=...) does";

}  // namespace

Script::Script(Session& session) : Builder(session, kTvmScript), session_(session) {
  // Which statements are device code is for the passes to tell.
  kernel.emplace();
}

Script& Script::of(Session& session, std::string_view what) {
  auto* script = dynamic_cast<Script*>(session.tracing);
  if (!script) session.refuse("{} can be used only in a TVMScript function", what);
  return *script;
}

void Script::assign(const ir::Expr& place, const Value& value) {
  tvmscript::assign(session_, place, to_value(session_, value, "the stored value"));
}

void Script::enter_kernel() {
  if (in_kernel()) return;
  kernel_scope_ = scope();
  axes_.clear();
  dynamic_shared_bytes = {};
}

void Script::enter_bound_loop(const ir::Var& var, const ir::Expr& extent, ir::ForKind kind) {
  enter_kernel();
  for (const BoundAxis& known : axes_)
    if (known.kind == kind && !known.index) session_.refuse("{}", kUnboundAxis);
  axes_.push_back({kind, var, extent, scope()});
}

bool Script::binds(ir::ForKind kind) const {
  return std::ranges::any_of(axes_, [&](const BoundAxis& known) {
    return known.kind == kind && known.index && is_open(known.scope);
  });
}

BoundAxis Script::axis(ir::ForKind kind) {
  if (!in_kernel()) session_.refuse("a thread's or a block's index exists only inside a kernel");
  for (const BoundAxis& known : std::views::reverse(axes_))
    if (known.kind == kind && known.index && is_open(known.scope)) return known;
  for (const BoundAxis& known : axes_)
    if (known.kind == kind && known.index) session_.refuse("{}", kUnboundAxis);
  axes_.push_back({kind});
  return {kind, ir::int32(0), ir::int32(1)};
}

void Script::bind_rest(const ir::Var& var, const ir::Expr& extent, ir::ForKind kind) {
  require_live(extent);
  enter_bound_loop(var, extent, kind);
  enclose_rest([=, location = session_.location()](const ir::Stmt& body) {
    return ir::Stmt(ir::For{var, extent, body, kind}, location);
  });
}

Value Script::introduce(const ir::Expr& expr) {
  return introduced_.emplace_back(wrap(session_, expr));
}

bool Script::is_introduced(const Value& value) const {
  return std::any_of(introduced_.rbegin(), introduced_.rend(),
                     [&](const Value& each) { return each.is(value); });
}

bool Script::is_free(const ir::Expr& expr) const {
  if (!session_.is_size(expr) || matched(expr)) return false;
  return std::none_of(
      function.parameters.begin(), function.parameters.end(), [&](const ir::Parameter& each) {
        if (!each.tensor) return each.scalar.same_as(expr);
        const auto has_it = [&](const ir::Expr& size) { return ir::uses(size, ir::Var(expr)); };
        return std::any_of(each.tensor->shape.begin(), each.tensor->shape.end(), has_it) ||
               std::any_of(each.tensor->strides.begin(), each.tensor->strides.end(), has_it);
      });
}

ir::Expr Script::matched(const ir::Expr& expr) const {
  const auto* variable = expr.as<ir::Variable>();
  const auto found = variable ? matches_.find(variable->id) : matches_.end();
  return found != matches_.end() && is_open(found->second.second) ? found->second.first
                                                                  : ir::Expr();
}

Value Enclosure::open(Session& session) const {
  const Interpreter::At at(session, location_);
  return open_(session);
}

MaybeValue Enclosure::enter(Interpreter& in) {
  Script::of(Session::of(in)).open(BlockKind::Branch);
  return open(Session::of(in));
}

bool Enclosure::exit(Interpreter& in, const Value&) {
  Script& script = Script::of(Session::of(in));
  script.add(script.close());
  return false;
}

Value enclosure(Session& session, Enclosure::Open open) {
  return eval::make<Enclosure>(std::move(open), session.location());
}

}  // namespace tirc::tvmscript
