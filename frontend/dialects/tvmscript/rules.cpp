#include "frontend/dialects/tvmscript/rules.h"

#include <algorithm>

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/late_reads.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/dialects/tvmscript/buffer.h"
#include "frontend/dialects/tvmscript/changes.h"
#include "frontend/dialects/tvmscript/loops.h"
#include "frontend/dialects/tvmscript/stores.h"
#include "frontend/dialects/tvmscript/types.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

using eval::Flow;
using eval::MaybeFlow;
using ir::Expr;

// A pure value up to this size is written out wherever its name is used.
constexpr int kLargestSubstituted = 64;

// Null unless assigning to a name that holds `value` stores to it.
Expr variable_in(Session& session, const Value& value) {
  if (const auto* tensor = value.as<Tensor>())
    return tensor->shape.size() == 1 && ir::is_int(tensor->shape[0], 1)
               ? tensor->element(session, {ir::int32(0)})
               : Expr();
  const auto* scalar = value.as<Scalar>();
  if (!scalar) return {};
  const int lanes = scalar->expr.type().lanes;
  const Expr first = lane_at(scalar->expr, 0);
  const auto* load = first.as<ir::Load>();
  if (!load || load->view.shape.size() != 1 || !ir::is_int(load->view.shape[0], lanes)) return {};
  for (int lane = 0; lanes > 1 && lane < lanes; ++lane)
    if (!ir::equal(lane_at(scalar->expr, lane), ir::load(load->view, {ir::int32(lane)}))) return {};
  return scalar->expr;
}

// A short slice of the last dimension as the vector of its elements. Any other value stays.
Value as_vector(Session& session, const Value& value) {
  const auto* slice = value.as<BufferSlice>();
  if (!slice || tensor_of(session, *slice).lanes > 1) return value;
  const Values lanes = lanes_of(session, value);
  return ir::is_int(slice->box.extents.back(), std::ssize(lanes)) && !lanes.empty()
             ? make_vector(session, lanes)
             : value;
}

// Assigned to a name, `A[i, 0:4]` is a load, where `A[i, :]` stays a region.
bool ends_in_closed_slice(const ast::Expr& expr) {
  const auto* subscript = expr.as<ast::Subscript>();
  if (!subscript) return false;
  const auto* indices = subscript->index->as<ast::Tuple>();
  const auto* slice =
      (indices && !indices->items.empty() ? indices->items.back() : subscript->index)
          ->as<ast::Slice>();
  return slice && slice->lower && slice->upper;
}

bool calls(const ast::Expr& expr, std::string_view name) {
  const auto* call = expr.as<ast::Call>();
  if (!call) return false;
  if (const auto* attribute = call->callee->as<ast::Attribute>()) return attribute->name == name;
  return call->callee->as<ast::Name>() && call->callee->as<ast::Name>()->id == name;
}

}  // namespace

Value freeze(Session& session, const std::string& name, const Value& value) {
  if (const auto* pointer = value.as<Pointer>(); pointer && !ir::is_pure(pointer->offset()))
    return pointer->frozen(session);
  const Scalar* scalar = as_run_time(value);
  if (!scalar) return value;
  const Expr expr = as_made(session, value).as<Scalar>()->expr;
  refuse_fragment_elements(session, expr);
  const bool is_formula =
      ir::is_pure(expr) && (!is_larger_than(expr, kLargestSubstituted * expr.type().lanes) ||
                            !Script::of(session).in_kernel());
  return wrap(session, is_formula ? expr : hold(session, name, expr));
}

ScriptRules::ScriptRules(Session& session, Generation generation, const eval::Function& function)
    : ControlFlow(session),
      generation_(generation),
      scopes_{{&function.definition()->body}},
      caller_(script().frame) {}

ScriptRules::~ScriptRules() { static_cast<Script&>(builder()).frame = caller_; }

Flow ScriptRules::in_scope(Frame& frame, const ast::Body& body, FunctionRef<Flow()> run) {
  scopes_.push_back({&body, frame.locals()});
  const Flow flow = run();
  const Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  while (frame.locals().size() > scope.outer.size())
    frame.unset(std::string(frame.locals().back().first));
  for (const auto& [name, value] : scope.outer) {
    const MaybeValue inner = frame.find_local(name);
    if (inner && inner->is(value)) continue;
    const auto hiding = scope.hidden.find(name);
    if (hiding == scope.hidden.end() || scope.declared.contains(name)) {
      frame.set(name, value);
      continue;
    }
    const auto& [location, is_read] = hiding->second;
    note_hiding(name, location);
    if (!is_read) continue;
    frame.slot_of(name).doubt(
        session(),
        {.message = fmt::format("an inner scope assigns to `{}`, which in TVMScript makes a new "
                                "name and leaves this one as it was; use another name there, or "
                                "keep the value in a buffer",
                                name),
         .notes = {{location, "it is assigned here"}}});
  }
  return flow;
}

void ScriptRules::note_hiding(const std::string& name, const Location& location) {
  scopes_.back().hidden[name] = {location};
}

std::string_view ScriptRules::changeable_scalar() const {
  return generation_ == Generation::Classic ? "be an element of a buffer"
                                            : "be assigned before the loop, and not be a T.let";
}

MaybeFlow ScriptRules::statement(Frame& frame, const ast::Stmt& statement) {
  statement_ = &statement;
  script().frame = &frame;
  const MaybeFlow flow = ControlFlow::statement(frame, statement);
  if (const auto* node = statement.as<ast::With>()) {
    // The arms of a T.If are emitted with it.
    const ast::Expr& context = *node->items[0].context;
    if (!calls(context, "Then") && !calls(context, "Else")) after_scope();
    return flow;
  }
  if (const auto* node = statement.as<ast::ExprStmt>()) return run_expression(frame, *node);
  if (const auto* node = statement.as<ast::Assign>()) return run_assignment(frame, *node);
  // Python's own range would forget the type of its bounds.
  const auto* loop = statement.as<ast::For>();
  if (!loop || !calls(*loop->iterable, "range")) return std::nullopt;
  const ast::Call& range = *loop->iterable->as<ast::Call>();
  return run_for(frame, *loop,
                 serial_loop(session(), frame.evaluate_arguments(range.args, range.keywords)));
}

MaybeFlow ScriptRules::run_expression(Frame& frame, const ast::ExprStmt& node) {
  const Value value = frame.evaluate(*node.value);
  const auto* returned = value.as<Returned>();
  if (!returned) return discard(frame, value), Flow::Next;
  if (const MaybeFlow flow = run_return(frame, returned->value)) return flow;
  frame.result = returned->value;
  return Flow::Return;
}

MaybeFlow ScriptRules::run_assignment(Frame& frame, const ast::Assign& node) {
  const ast::Stmt* own = statement_;
  Value value = frame.evaluate(*node.value);
  statement_ = own;
  if (ends_in_closed_slice(*node.value)) value = as_vector(session(), value);
  const bool only_names = calls(*node.value, "meta_var");
  const auto read = [&](const ast::Expr& target, const Value& part) {
    if (script().is_introduced(part)) return part;
    return freeze(session(), "value",
                  target.as<ast::Subscript>() ? as_vector(session(), part) : part);
  };
  Values values(node.targets.size(), value);
  if (!only_names && has_several_targets(node))
    for (size_t index = 0; index < values.size(); ++index)
      values[index] = read_parts(session(), *node.targets[index], value, read);
  for (size_t index = 0; index < values.size(); ++index) {
    const auto* member = node.targets[index]->as<ast::Attribute>();
    if (!member) {
      frame.assign(*node.targets[index], values[index], only_names);
      continue;
    }
    // An object may keep a variable.
    const Value owner = frame.evaluate(*member->value);
    const MaybeValue old = session().find_attribute(owner, member->name);
    if (old && is_reference(*old))
      script().assign(to_value(session(), *old), values[index]);
    else
      session().set_attribute(owner, member->name, values[index]);
  }
  return Flow::Next;
}

// A size that the signature has already declared is the same one.
Value ScriptRules::name_size(Frame& frame, const std::string& name, const ir::Var& size) {
  const MaybeValue old = frame.find_local(name);
  if (old && !in_inner_scope() && is_number(*old) && !scopes_.back().assigned.contains(name))
    return wrap(session(), ir::cast(size.type(), to_expr(session(), *old)));
  scopes_.back().assigned.insert(name);
  return wrap(session(), session().make_size(name, size.type()));
}

Value ScriptRules::bind(Frame& frame, const std::string& name, const Value& value) {
  if (const auto* frame_to_open = value.as<Enclosure>()) return frame_to_open->open(session());
  adopt_name(value, name);
  if (!is_number(value)) {
    // A call may declare a buffer.
    const auto* assignment = statement_ ? statement_->as<ast::Assign>() : nullptr;
    if (!eval::is_runtime_value(value) || (assignment && !assignment->value->as<ast::Call>()))
      note_hiding(name, session().location());
    return value.as<Pointer>() ? freeze(session(), name, value) : value;
  }
  const Expr expr = to_value(session(), value);
  if (!script().is_introduced(value)) return bind_scalar(frame, name, value);
  if (session().is_size(expr) && ir::Var(expr).name() == kUnnamedSize)
    return name_size(frame, name, ir::Var(expr));
  Value named = wrap(session(), expr);
  named.as<Scalar>()->is_reference = value.as<Scalar>()->is_reference;
  return named;
}

Value ScriptRules::bind_scalar(Frame& frame, const std::string& name, const Value& value) {
  const MaybeValue old = frame.find(name);
  if (generation_ == Generation::Classic && !(old && is_reference(*old))) {
    note_hiding(name, session().location());
    scopes_.back().assigned.insert(name);
    return freeze(session(), name, value);
  }
  Expr expr = to_value(session(), value);
  if (const Expr variable = old ? variable_in(session(), *old) : Expr()) {
    assign(session(), variable, expr);
    return old.value();
  }
  note_hiding(name, session().location());
  const bool is_again = !scopes_.back().assigned.insert(name).second && old && is_number(*old);
  if (is_again) expr = converted(session(), to_value(session(), *old).type().element(), value);
  if (!changes_later(frame, name, *scopes_.back().body, statement_->location))
    return freeze(session(), name,
                  expr.type() == to_value(session(), value).type() ? value : wrap(session(), expr));
  const Expr variable = make_variable(session(), name, expr.type());
  assign(session(), variable, expr);
  return wrap(session(), variable);
}

Value ScriptRules::read(Frame&, const std::string& name, const Value& value) {
  for (Scope& scope : scopes_)
    if (const auto hiding = scope.hidden.find(name); hiding != scope.hidden.end())
      hiding->second.is_read = true;
  const auto* scalar = dynamic_cast<Scalar*>(value.object());
  if (!scalar) return value;
  if (const Expr matched = script().matched(scalar->expr)) return wrap(session(), matched);
  // What a name has not frozen is a variable, a T.meta_var or a macro's argument.
  if (!scalar->made.block || scalar->is_reference) return value;
  Value present = wrap(session(), scalar->expr);
  if (variable_in(session(), value)) read_when_used(present);
  return present;
}

bool ScriptRules::annotated(Frame& frame, const ast::AnnAssign& node) {
  const auto* target = node.target->as<ast::Name>();
  if (!target) return false;
  const std::string& name = target->id;
  const Value annotation = frame.evaluate(*node.annotation);
  scopes_.back().declared.insert(name);
  if (const auto* array = annotation.as<ArrayType>()) {
    if (node.value) session().refuse("an array cannot be given a first value");
    frame.assign(*node.target, allocate_local(session(), array->shape, array->dtype));
    return true;
  }
  const auto* let = annotation.as<LetType>();
  Value dtype = let ? let->dtype : annotation;
  if (dtype.as<Scalar>()) dtype = session().attribute(dtype, "dtype");  // From `T.int32()`.
  const bool is_variable = !let && generation_ == Generation::Current;
  if (!node.value) {
    if (!is_variable) session().refuse("`{}` needs a value", name);
    const ir::Type type = to_vector_type(session(), dtype);
    frame.set(name, wrap(session(), make_variable(session(), name, type)));
    return true;
  }
  const ast::Stmt* own = statement_;
  Value value = frame.evaluate(*node.value);
  statement_ = own;
  if (dtype.as_str()) value = as_vector(session(), value);
  if (is_number(value) && dtype.as_str())
    value = wrap(session(), converted(session(), to_vector_type(session(), dtype), value));
  // It declares a new name, whatever the old one was.
  const Value kept = is_number(value) && !is_variable ? freeze(session(), name, value) : Value();
  if (!kept.is_none()) {
    frame.set(name, kept);
  } else {
    frame.set(name, {});
    frame.assign(*node.target, value);
  }
  return true;
}

void ScriptRules::discard(Frame& frame, const Value& value) {
  if (const auto* frame_to_open = value.as<Enclosure>()) frame_to_open->open(session());
  ControlFlow::discard(frame, value);
}

void ScriptRules::emit_loop(const Loop& loop, const std::vector<std::string>& names,
                            LoopBody body) {
  trace_nest(session(), loop, names, body);
}

void ScriptRules::assign_indices(Frame& frame, const ast::Expr& target, const ir::Exprs& indices) {
  Values values;
  for (const Expr& index : indices) values.push_back(wrap(session(), index));
  for (const std::string& name : target_names(target)) scopes_.back().declared.insert(name);
  const bool is_one = values.size() == 1 && target.as<ast::Name>();
  frame.assign(target, is_one ? values[0] : Value::list(values), true);
}

Value ScriptRules::keep_item(const Value& item) {
  return is_reference(item) ? item : freeze(session(), "item", item);
}

MaybeFlow ScriptRules::run_with(Frame& frame, const ast::With& node, size_t item,
                                const Value& context) {
  const auto* frame_to_open = context.as<Enclosure>();
  if (!frame_to_open && !context.as<Tensor>() && !context.as<Pointer>())
    return ControlFlow::run_with(frame, node, item, context);
  Flow flow = Flow::Next;
  builder().add(builder().nest(BlockKind::Branch, [&] {
    const Value entered = frame_to_open ? frame_to_open->open(session()) : context;
    if (const ast::ExprPtr& target = node.items[item].target) {
      if (const auto* name = target->as<ast::Name>()) adopt_name(entered, name->id);
      frame.assign(*target, entered, true);
    }
    flow = frame.execute_with(node, item + 1);
  }));
  return flow;
}

}  // namespace tirc::tvmscript
