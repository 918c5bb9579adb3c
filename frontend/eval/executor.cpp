// Statements.
//
// A generator has no stack of its own. `yield` ends every enclosing statement with Flow::Yield, and
// each notes its Progress on the way out; resuming walks down the same statements, and each takes
// its note back in place of starting afresh.
#include <algorithm>

#include "frontend/eval/at_exit.h"
#include "frontend/eval/frame.h"
#include "frontend/eval/generator.h"
#include "frontend/eval/importer.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/patterns.h"
#include "frontend/eval/possible_changes.h"
#include "frontend/eval/sets.h"
#include "frontend/eval/top_level.h"
#include "frontend/eval/unknown_conditions.h"
#include "frontend/eval/unknown_effects.h"
#include "frontend/eval/unordered.h"
#include "frontend/eval/usual_packages.h"

namespace tirc::eval {
namespace {

// The running `try` statements that have an `except`. An interpreter serves one thread.
thread_local int open_handlers = 0;

Value exception_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const PythonError& raised) {
    return raised.exception;
  }
}

bool catches_import_error(const ast::Expr& type) {
  if (const auto* tuple = type.as<ast::Tuple>())
    return std::any_of(tuple->items.begin(), tuple->items.end(),
                       [](const ast::ExprPtr& each) { return catches_import_error(*each); });
  const auto* name = type.as<ast::Name>();
  return name && (name->id == "ImportError" || name->id == "ModuleNotFoundError" ||
                  name->id == "Exception");
}

// Whether the author wrote a way to go on without a package.
bool has_import_fallback(const ast::Try& node) {
  for (const ast::Handler& handler : node.handlers)
    if (!handler.type || catches_import_error(*handler.type))
      return !handler.body.back()->as<ast::Raise>();
  return false;
}

bool catches_only_imports(const ast::Expr& type) {
  if (const auto* tuple = type.as<ast::Tuple>())
    return std::ranges::all_of(tuple->items,
                               [](const auto& each) { return catches_only_imports(*each); });
  const auto* name = type.as<ast::Name>();
  return name && (name->id == "ImportError" || name->id == "ModuleNotFoundError");
}

bool postpones_annotations(const ast::Module& tree) {
  return std::ranges::any_of(tree.body, [](const ast::StmtPtr& statement) {
    const auto* from = statement->as<ast::ImportFrom>();
    return from && from->module == "__future__" &&
           std::ranges::count(from->names, "annotations", &ast::ImportedName::name) > 0;
  });
}

// The `ClassVar` of `typing.ClassVar[int]`, which is all that a data class needs to know.
std::string annotation_text(const ast::Expr& expr) {
  if (const auto* name = expr.as<ast::Name>()) return name->id;
  if (const auto* attribute = expr.as<ast::Attribute>()) return attribute->name;
  if (const auto* subscript = expr.as<ast::Subscript>()) return annotation_text(*subscript->value);
  const auto* text = expr.as<ast::StringLiteral>();
  return text ? text->value : "";
}

}  // namespace

class Executor {
 public:
  explicit Executor(Frame& frame, const ast::Stmt* statement = nullptr)
      : frame_(frame), in_(frame.in_), rules_(frame.rules_), statement_(statement) {
    if (frame.suspended_.empty()) return;
    progress_ = std::move(frame.suspended_.back());
    frame.suspended_.pop_back();
    is_resumed_ = true;
  }

  Flow finish(Flow flow) {
    if (flow == Flow::Yield) frame_.suspended_.push_back(std::move(progress_));
    return flow;
  }

  Flow block(const ast::Body& body) {
    for (; progress_.stage < body.size(); ++progress_.stage)
      if (const Flow flow = frame_.execute(*body[progress_.stage]); flow != Flow::Next) return flow;
    return Flow::Next;
  }

  Flow with(const ast::With& node, size_t item) {
    if (item == node.items.size()) return frame_.execute(node.body);
    const Interpreter::At at(in_, node.items[item].context->location);
    if (!is_resumed_) {
      progress_.held = value(node.items[item].context);
      if (rules_)
        if (const MaybeFlow flow = rules_->run_with(frame_, node, item, progress_.held))
          return *flow;
      Object* context = progress_.held.object();
      const MaybeValue entered = context ? context->enter(in_) : std::nullopt;
      if (!entered) in_.wrong_type(progress_.held, "what 'with' enters", "a context manager");
      if (node.items[item].target) frame_.assign(*node.items[item].target, *entered);
    }
    const auto* call = node.items[item].context->as<ast::Call>();
    const bool is_try = call && progress_.held.type_name() == "suppress";
    const auto caught = [&](auto test) {
      return std::ranges::count_if(call->args, [&](const auto& each) { return test(*each); });
    };
    const ast::Body nothing;
    UnknownOutcome outcome(frame_, node.body, nothing, {});
    const Flow flow = attempt([&] {
      const int guards = is_try && caught(catches_import_error) > 0;
      frame_.import_guards_ += guards;
      const AtExit restore([&] { frame_.import_guards_ -= guards; });
      return frame_.execute_with(node, item + 1);
    });
    if (flow == Flow::Yield) return flow;
    if (is_try && progress_.error)
      outcome.after_handler(nothing, flow, exception_of(progress_.error));
    if (is_try && !progress_.error)
      outcome.after_success(flow, caught(catches_only_imports) == std::ssize(call->args));
    const Value exception = progress_.error ? exception_of(progress_.error) : Value();
    if (!progress_.held.object()->exit(in_, exception) && progress_.error)
      std::rethrow_exception(progress_.error);
    return flow;
  }

  Flow operator()(const ast::Pass&) { return Flow::Next; }
  Flow operator()(const ast::Global&) { return Flow::Next; }
  Flow operator()(const ast::Nonlocal&) { return Flow::Next; }

  Flow operator()(const ast::Break&) {
    return (rules_ ? rules_->run_break(frame_) : std::nullopt).value_or(Flow::Break);
  }

  Flow operator()(const ast::Continue&) {
    return (rules_ ? rules_->run_continue(frame_) : std::nullopt).value_or(Flow::Continue);
  }

  Flow operator()(const ast::ExprStmt& node) {
    const MaybeValue result = value_or_yield(*node.value);
    if (!result) return Flow::Yield;
    if (rules_) rules_->discard(frame_, *result);
    return Flow::Next;
  }

  Flow operator()(const ast::Assign& node) {
    MaybeValue result;
    try {
      result = value_or_yield(*node.value);
    } catch (const UnknownValueError&) {
      const auto* name = node.targets[0]->as<ast::Name>();
      if (name && frame_.scope_ && !rules_ && in_.replace_unknown)
        result = in_.replace_unknown(name->id);
      if (!result) throw;
    }
    if (!result) return Flow::Yield;
    for (const ast::ExprPtr& target : node.targets) frame_.assign(*target, *result);
    return Flow::Next;
  }

  Flow operator()(const ast::AugAssign& node) {
    const auto updated = [&](const Value& old) {
      return in_.in_place(node.op, old, value(node.value));
    };
    if (const auto* attribute = node.target->as<ast::Attribute>()) {
      const Value object = value(attribute->value);
      in_.set_attribute(object, attribute->name, updated(in_.attribute(object, attribute->name)));
    } else if (const auto* subscript = node.target->as<ast::Subscript>()) {
      const Value object = value(subscript->value);
      const Value index = value(subscript->index);
      in_.set_item(object, index, updated(in_.item(object, index)));
    } else {
      frame_.assign(*node.target, updated(value(node.target)));
    }
    return Flow::Next;
  }

  Flow operator()(const ast::AnnAssign& node) {
    if (rules_ && rules_->annotated(frame_, node)) return Flow::Next;
    if (node.value) frame_.assign(*node.target, value(node.value));
    const auto* name = node.target->as<ast::Name>();
    if (name && frame_.scope_ && frame_.scope_->kind == Scope::Kind::Class) {
      const auto record = [&](const std::string& table, const Value& entry) {
        if (!frame_.find_local(table)) frame_.set(table, make<Dict>());
        in_.set_item(*frame_.find_local(table), name->id, entry);
      };
      record("__annotations__", annotation_value(*node.annotation));
      record("__annotation_heads__", annotation_text(*node.annotation));
    }
    return Flow::Next;
  }

  Flow operator()(const ast::TypeAlias& node) {
    frame_.set(node.name, make<Opaque>(node.name, in_.location()));
    return Flow::Next;
  }

  Flow operator()(const ast::Delete& node) {
    for (const ast::ExprPtr& target : node.targets) remove(*target);
    return Flow::Next;
  }

  Flow operator()(const ast::Return& node) {
    const Value result = node.value ? value(node.value) : Value();
    if (rules_)
      if (const MaybeFlow flow = rules_->run_return(frame_, result)) return *flow;
    frame_.result = result;
    return Flow::Return;
  }

  Flow operator()(const ast::Raise& node) {
    if (node.exception) in_.raise(value(node.exception));
    if (in_.handled.empty()) in_.raise("RuntimeError", "there is no exception to raise again");
    std::rethrow_exception(in_.handled.back());
  }

  Flow operator()(const ast::Assert& node) {
    check(node, *node.condition);
    return Flow::Next;
  }

  void check(const ast::Assert& node, const ast::Expr& claim) {
    // One at a time, since plain Python cannot join claims that are known only at run time.
    const auto* joined = claim.as<ast::Logical>();
    if (!rules_ && joined && joined->op == ast::LogicalOp::And) {
      for (const auto& operand : joined->operands) check(node, *operand);
      return;
    }
    const Value condition = frame_.evaluate(claim);
    if (rules_ && rules_->run_assert(frame_, node, condition)) return;
    if (Object* object = condition.object(); object && object->is_runtime_value()) {
      const Value message = node.message ? value(node.message) : Value("");
      if (object->builtin(in_, "assert", {message})) return;
    }
    // A check on a foreign package says nothing about the kernel.
    if (condition.as<Opaque>() || in_.truth(condition)) return;
    in_.raise(in_.call(in_.builtin("AssertionError"),
                       {node.message ? Values{value(node.message)} : Values{}}));
  }

  Flow operator()(const ast::Import& node) {
    for (const ast::ImportedName& each : node.names)
      bind_import(each, each.name.substr(0, each.name.find('.')),
                  [&in = in_, &module = frame_.module_, &each](bool must_exist) {
                    return in.importer().import(module, each, must_exist);
                  });
    return Flow::Next;
  }

  Flow operator()(const ast::ImportFrom& node) {
    for (const ast::ImportedName& each : node.names)
      bind_import(each, each.name,
                  [&in = in_, &module = frame_.module_, &node, &each](bool must_exist) {
                    return in.importer().import_from(module, node, each.name, must_exist);
                  });
    return Flow::Next;
  }

  Flow operator()(const ast::If& node) {
    if (!is_resumed_ && rules_) {
      const Value condition = value(node.condition);
      if (const MaybeFlow flow = rules_->run_if(frame_, node, condition)) return *flow;
      progress_.stage = holds(*node.condition, condition) ? kBody : kElse;
    } else if (!is_resumed_) {
      progress_.stage = decide(node) ? kBody : kElse;
    }
    return frame_.execute(progress_.stage == kBody ? node.body : node.else_body);
  }

  Flow operator()(const ast::While& node) {
    if (rules_)
      if (const MaybeFlow flow = rules_->run_while(frame_, node)) return *flow;
    return loop(node, [&] { return holds(*node.condition, value(node.condition)); });
  }

  Flow operator()(const ast::For& node) {
    if (!is_resumed_) {
      const Value iterable = evaluate_iterable(frame_, *node.iterable);
      if (rules_)
        if (const MaybeFlow flow = rules_->run_for(frame_, node, iterable)) return *flow;
      const Interpreter::At at(in_, node.iterable->location);
      progress_.held = in_.iterate(iterable);
      if (is_unordered(progress_.held)) {
        Items items = items_in_any_order(in_, progress_.held);
        if (items.is_unordered) return loop_in_any_order(frame_, *statement_, items.values);
        progress_.held = iterator_over(std::move(items.values));
      }
    }
    return loop(node, [&] {
      const MaybeValue item = in_.next(progress_.held);
      if (item) frame_.assign(*node.target, *item);
      return item.has_value();
    });
  }

  Flow operator()(const ast::With& node) { return frame_.execute_with(node, 0); }

  Flow operator()(const ast::Try& node) {
    if (node.is_star) in_.fail("'except*' is not supported");
    if (progress_.stage != kFinally) {
      progress_.flow = attempt([&] { return body_and_handlers(node); });
      if (progress_.flow == Flow::Yield) return Flow::Yield;
      progress_.stage = kFinally;
      progress_.held = frame_.result;
    }
    if (const Flow flow = frame_.execute(node.finally_body); flow != Flow::Next) return flow;
    if (progress_.error) std::rethrow_exception(progress_.error);
    frame_.result = progress_.held;
    return progress_.flow;
  }

  Flow operator()(const ast::Match& node) {
    if (is_resumed_) return frame_.execute(node.cases[progress_.stage].body);
    const Value subject = value(node.subject);
    for (const ast::Case& each : node.cases) {
      if (matches(frame_, *each.pattern, subject) &&
          (!each.guard || holds(*each.guard, value(each.guard))))
        return frame_.execute(each.body);
      ++progress_.stage;
    }
    return Flow::Next;
  }

  Flow operator()(const ast::FunctionDef& node) {
    return define(node, [&] {
      return frame_.with_defaults(make<Function>(*statement_, frame_.module_, frame_.capture()));
    });
  }

  Flow operator()(const ast::ClassDef& node) {
    return define(node, [&] { return make_class(node); });
  }

 private:
  // Stages of a compound statement. Handler i of a `try` is kFirstHandler + i.
  static constexpr size_t kBody = 0;
  static constexpr size_t kElse = 1;
  static constexpr size_t kFinally = 2;
  static constexpr size_t kFirstHandler = 3;

  Value value(const ast::ExprPtr& expr) { return frame_.evaluate(*expr); }

  // Only a name or a string has its value, since tirc's `typing` does not build Python's types.
  Value annotation_value(const ast::Expr& annotation) {
    const auto* name = annotation.as<ast::Name>();
    const ast::Module* tree = frame_.module_.tree();
    if (tree && postpones_annotations(*tree)) {
      if (name) return name->id;
    } else if (name || annotation.as<ast::Attribute>() || annotation.as<ast::StringLiteral>()) {
      try {
        return frame_.evaluate(annotation);
      } catch (const CompileError&) {
        return unknown_annotation(annotation);
      }
    }
    return unknown_annotation(annotation);
  }

  Value unknown_annotation(const ast::Expr& annotation) {
    return in_.attribute(make<Opaque>("__annotations__", Location()), annotation_text(annotation));
  }

  bool holds(const ast::Expr& place, const Value& condition) {
    const Interpreter::At at(in_, place.location);
    return in_.truth(condition);
  }

  bool decide(const ast::If& node) {
    try {
      return holds(*node.condition, value(node.condition));
    } catch (const UnknownValueError& error) {
      const std::optional<bool> answer =
          only_answer(frame_, node, error.diagnostic.location, open_handlers > 0);
      if (!answer) throw;
      return *answer;
    }
  }

  // Empty when the frame is to be suspended.
  MaybeValue value_or_yield(const ast::Expr& expr) {
    const auto* node = expr.as<ast::Yield>();
    if (!node) return frame_.evaluate(expr);
    if (frame_.thrown_) std::rethrow_exception(std::exchange(frame_.thrown_, nullptr));
    if (node->is_from) {
      if (!is_resumed_) progress_.held = in_.iterate(value(node->value));
      if (is_resumed_ && !frame_.sent_.is_none())
        in_.fail("send() through 'yield from' is not supported");
      const MaybeValue item = in_.next(progress_.held);
      if (!item) return generator_result(progress_.held);
      frame_.result = *item;
    } else {
      if (is_resumed_) return frame_.sent_;
      frame_.result = node->value ? value(node->value) : Value();
    }
    return {};
  }

  template <typename Loop, typename Advance>
  Flow loop(const Loop& node, Advance advance) {
    while (progress_.stage == kBody && (std::exchange(is_resumed_, false) || advance())) {
      const Flow flow = frame_.execute(node.body);
      if (flow == Flow::Break) return Flow::Next;
      if (flow == Flow::Return || flow == Flow::Yield) return flow;
    }
    progress_.stage = kElse;
    return frame_.execute(node.else_body);
  }

  // Leaves in progress_.error the Python exception that ended `action`, if any.
  template <typename Action>
  Flow attempt(Action action) {
    constexpr int64_t kStepsPerException = 100;  // Unwinding is slow.
    try {
      const Flow flow = action();
      if (flow != Flow::Yield) progress_.error = nullptr;
      return flow;
    } catch (const PythonError&) {
      progress_.error = std::current_exception();
    }
    in_.spend(kStepsPerException);
    return Flow::Next;
  }

  Flow body_and_handlers(const ast::Try& node) {
    UnknownOutcome outcome(frame_, node.body, node.else_body, node.handlers);
    const auto succeeded = [&](Flow flow) {
      bool goes_on = false, only_imports = true;
      for (const ast::Handler& handler : node.handlers) {
        if (handler.body.back()->as<ast::Raise>()) continue;
        goes_on = true;
        only_imports &= handler.type && catches_only_imports(*handler.type);
      }
      if (goes_on && flow != Flow::Yield && frame_.module_.is_users)
        outcome.after_success(flow, only_imports);
      return flow;
    };
    if (progress_.stage == kBody) {
      const Flow flow = attempt([&] {
        const int guards = has_import_fallback(node);
        frame_.import_guards_ += guards;
        in_.import_guards += guards;
        open_handlers += !node.handlers.empty();
        const AtExit restore([&] {
          open_handlers -= !node.handlers.empty();
          frame_.import_guards_ -= guards;
          in_.import_guards -= guards;
        });
        return frame_.execute(node.body);
      });
      if (flow != Flow::Next) return succeeded(flow);
      progress_.stage = progress_.error ? kFirstHandler + choose_handler(node) : kElse;
    }
    if (progress_.stage == kElse) return succeeded(frame_.execute(node.else_body));
    in_.handled.push_back(progress_.error);
    const AtExit restore([&] { in_.handled.pop_back(); });
    const ast::Body& handler = node.handlers[progress_.stage - kFirstHandler].body;
    const Flow flow = frame_.execute(handler);
    outcome.after_handler(handler, flow, exception_of(progress_.error));
    return flow;
  }

  size_t choose_handler(const ast::Try& node) {
    const Value exception = exception_of(progress_.error);
    for (size_t i = 0; i < node.handlers.size(); ++i) {
      const ast::Handler& handler = node.handlers[i];
      if (handler.type && !in_.is_instance(exception, value(handler.type))) continue;
      if (!handler.name.empty()) frame_.set(handler.name, exception);
      return i;
    }
    std::rethrow_exception(progress_.error);
  }

  void remove(const ast::Expr& target) {
    const auto* tuple = target.as<ast::Tuple>();
    const auto* list = target.as<ast::List>();
    if (tuple || list) {
      for (const ast::ExprPtr& each : tuple ? tuple->items : list->items) remove(*each);
    } else if (const auto* subscript = target.as<ast::Subscript>()) {
      const Value object = value(subscript->value);
      in_.delete_item(object, value(subscript->index));
    } else if (const auto* attribute = target.as<ast::Attribute>()) {
      in_.call(in_.builtin("delattr"), {{value(attribute->value), attribute->name}});
    } else {
      frame_.unset(target.as<ast::Name>()->id);
    }
  }

  // At top level a name is imported only when it is read, unless a handler awaits the outcome.
  void bind_import(const ast::ImportedName& imported, const std::string& own_name,
                   std::function<Value(bool must_exist)> fetch) {
    const Interpreter::At at(in_, imported.location);
    const std::string& name = imported.alias.empty() ? own_name : imported.alias;
    const bool is_guarded = frame_.import_guards_ > 0;
    if (name == "*") {
      if (frame_.scope_) in_.fail("'import *' is allowed only at top level");
      frame_.module_.top_level->add_star(fetch(is_guarded));
    } else if (frame_.scope_ || is_guarded) {
      frame_.set(name, fetch(is_guarded));
    } else {
      frame_.module_.top_level->set_later(name, [&in = in_, &imported, fetch = std::move(fetch)] {
        const Interpreter::At later(in, imported.location);
        return fetch(false);
      });
    }
  }

  template <typename Definition, typename Make>
  Flow define(const Definition& node, Make make_value) {
    Values decorators;
    for (const ast::ExprPtr& each : node.decorators) decorators.push_back(value(each));
    Value defined = make_value();
    for (size_t i = decorators.size(); i-- > 0;) {
      const Interpreter::At at(in_, node.decorators[i]->location);
      if (!decorators[i].as<Opaque>()) {
        defined = in_.call(decorators[i], {{defined}});
        continue;
      }
      const bool may_call = may_call_at_once(in_, *decorators[i].as<Opaque>());
      const Value wrapper = in_.call(decorators[i], {may_call ? Values{defined} : Values{}});
      note_wrapper(in_, wrapper, std::exchange(defined, wrapper));
    }
    frame_.set(node.name, defined);
    return Flow::Next;
  }

  Value make_class(const ast::ClassDef& node) {
    Arguments header = frame_.evaluate_arguments(node.bases, node.keywords);
    std::erase_if(header.keywords, [&](const auto& keyword) {
      if (keyword.first != "metaclass") return false;
      const auto* stand_in = keyword.second.template as<Class>();
      const auto is_heir = [&](const Value& base) {
        return base.as<Class>() && base.as<Class>()->is_subclass_of(*stand_in);
      };
      if (keyword.second.template as<Opaque>())
        header.positional.push_back(keyword.second);
      else if (stand_in && stand_in->members.find("__check_abstract__"))
        header.positional.resize(
            header.positional.size() + std::ranges::none_of(header.positional, is_heir),
            keyword.second);
      else if (!keyword.second.is(in_.builtin("type")))
        in_.fail("metaclasses are not supported");
      return true;
    });
    for (Value& base : header.positional)
      if (base.as<Opaque>()) base = Class::unknown(in_, base);
    const auto scope = make<Scope>(Scope::Kind::Class, frame_.capture());
    scope->variables.set("__module__", frame_.module_.name());
    Frame(in_, frame_.module_, scope).execute(node.body);
    Value type =
        Class::create(in_, node.name, header.positional, scope->variables, header.keywords);
    scope->variables.set("__class__", type);
    // When an object goes is not known, so it is as if an unknown package called this.
    if (const Value* finalizer = scope->variables.find("__del__"))
      in_.call(make<Opaque>("gc", Location()), {{*finalizer}});
    return type;
  }

  Frame& frame_;
  Interpreter& in_;
  Rules* rules_;
  const ast::Stmt* statement_;
  Frame::Progress progress_;
  bool is_resumed_ = false;
};

Flow Frame::execute(const ast::Body& body) {
  if (body.empty()) return Flow::Next;
  Executor executor(*this);
  return executor.finish(executor.block(body));
}

Flow Frame::execute(const ast::Stmt& statement) {
  const Interpreter::At at(in_, statement.location);
  in_.spend(1);
  in_.check_stack();
  if (rules_)
    if (const MaybeFlow flow = rules_->statement(*this, statement)) return *flow;
  Executor executor(*this, &statement);
  return executor.finish(std::visit(executor, statement.node));
}

Flow Frame::execute_with(const ast::With& node, size_t first_item) {
  Executor executor(*this);
  return executor.finish(executor.with(node, first_item));
}

}  // namespace tirc::eval
