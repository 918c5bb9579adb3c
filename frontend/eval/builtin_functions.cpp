#include <algorithm>
#include <cmath>

#include "frontend/eval/builtins.h"
#include "frontend/eval/class.h"
#include "frontend/eval/format.h"
#include "frontend/eval/generator.h"
#include "frontend/eval/hashes.h"
#include "frontend/eval/importer.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/module.h"
#include "frontend/eval/numbers.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/runtime_text.h"
#include "frontend/eval/top_level.h"
#include "frontend/eval/unordered.h"
#include "frontend/syntax/unicode.h"

namespace tirc::eval {
namespace {

using ast::BinaryOp;
using ast::CompareOp;

// Builtins that reach outside the compiler, or need what it lacks.
constexpr const char* kForeignBuiltins[] = {
    "open",      "input",      "eval",       "exec",       "compile", "globals",
    "locals",    "dir",        "bytes",      "help",       "exit",    "quit",
    "bytearray", "memoryview", "__import__", "breakpoint", "complex"};

Value extreme(Interpreter& in, const Bound& args, const char* name, CompareOp better) {
  if (args.rest().empty()) in.raise("TypeError", fmt::format("{}() needs an argument", name));
  if (args.rest().size() == 1 && args.rest()[0].as<Opaque>()) return args.rest()[0];
  const auto [items, is_unordered] =
      args.rest().size() == 1 ? items_in_any_order(in, args.rest()[0]) : Items{args.rest()};
  if (items.empty() && args.given("default")) return args["default"];
  if (items.empty()) in.raise("ValueError", fmt::format("{}() arg is an empty sequence", name));
  const bool has_key = !args["key"].is_none();
  const auto key_of = [&](const Value& item) {
    return has_key ? in.call(args["key"], {{item}}) : item;
  };
  Value best = items[0];
  Value best_key = key_of(best);
  bool is_tied = false;
  for (size_t i = 1; i < items.size(); ++i) {
    const Value key = key_of(items[i]);
    if (const MaybeValue both = has_key ? std::nullopt : in.defer_builtin(name, {best, key})) {
      best = best_key = *both;
    } else if (in.truth(in.compare(better, key, best_key))) {
      best = items[i];
      best_key = key;
      is_tied = false;
    } else if (is_unordered) {
      is_tied |= in.equals(key, best_key) && !in.equals(items[i], best);
    }
  }
  if (is_tied) refuse_unknown_order(in);
  return best;
}

// A merge sort of our own, because the standard ones may crash on an inconsistent order.
Value sorted(Interpreter& in, const Bound& args) {
  using Entry = std::pair<Value, Value>;
  std::vector<Entry> entries;
  const Items given = items_in_any_order(in, args[0]);
  for (const Value& item : given.values)
    entries.emplace_back(args["key"].is_none() ? item : in.call(args["key"], {{item}}), item);
  const bool reverse = in.truth(args["reverse"]);
  const auto before = [&](const Entry& a, const Entry& b) {
    in.spend(1);
    return in.truth(in.compare(CompareOp::Lt, (reverse ? b : a).first, (reverse ? a : b).first));
  };
  std::vector<Entry> merged(entries.size());
  for (size_t run = 1; run < entries.size(); run *= 2, entries.swap(merged)) {
    const auto at = [&](size_t i) { return entries.begin() + std::min(i, entries.size()); };
    for (size_t i = 0; i < entries.size(); i += 2 * run)
      std::merge(at(i), at(i + run), at(i + run), at(i + 2 * run), merged.begin() + i, before);
  }
  Values items;
  for (const Entry& entry : entries) items.push_back(entry.second);
  // A tie keeps the order that it had.
  const auto is_tie = [&](const Entry& a, const Entry& b) {
    return !before(a, b) && !in.equals(a.second, b.second);
  };
  const bool has_tie =
      given.is_unordered && std::ranges::adjacent_find(entries, is_tie) != entries.end();
  return make_sequence("list", {std::move(items), has_tie});
}

Value absolute(Interpreter& in, const Bound& args) {
  if (const auto number = args[0].as_float()) return std::abs(*number);
  if (!args[0].is_int()) in.wrong_type(args[0], "the argument of abs()", "a number");
  return in.unary(number_order(args[0], 0) < 0 ? ast::UnaryOp::Minus : ast::UnaryOp::Plus, args[0]);
}

Value round_number(Interpreter& in, const Bound& args) {
  constexpr int64_t kMostDecimals = 400;
  const Value& number = args[0];
  if (args[1].is_none() && !number.is_int())
    return float_to_int(in, std::nearbyint(in.to_float(number, "the argument of round()")));
  const int64_t digits = args[1].is_none() ? 0 : in.to_int(args[1], "the number of digits");
  if (digits < 0) return in.call(in.builtin("_round_to_tens"), {{number, args[1]}});
  if (number.is_int()) return in.unary(ast::UnaryOp::Plus, number);
  const int decimals = std::min(digits, kMostDecimals);
  return std::strtod(fmt::format("{:.{}f}", in.to_float(number), decimals).c_str(), nullptr);
}

Value power(Interpreter& in, const Bound& args) {
  if (args[2].is_none()) return in.binary(BinaryOp::Pow, args[0], args[1]);
  return in.call(in.builtin("_modular_power"), {{args[0], args[1], args[2]}});
}

MaybeValue optional_attribute(Interpreter& in, const Bound& args) {
  Opaque::check_known(in, args[0]);
  require_known_text(in, args[1]);
  try {
    return in.find_attribute(args[0], in.to_str(args[1], "an attribute's name"));
  } catch (const PythonError& error) {
    if (!in.is_error(error, "AttributeError")) throw;
    return {};
  }
}

Value delete_attribute(Interpreter& in, const Bound& args) {
  const std::string& name = in.to_str(args[1], "an attribute's name");
  auto* instance = args[0].as<Instance>();
  auto* type = args[0].as<Class>();
  auto* module = args[0].as<Module>();
  if (instance && instance->call_special(in, "__delattr__", {name})) return {};
  if (instance || type || module) in.journal().will_change(*args[0].object(), name);
  if (module && module->top_level) return module->top_level->set(name, {}), Value();
  if (instance ? instance->fields.erase(name)
               : type && !type->is_native() && type->members.erase(name))
    return {};
  in.raise("AttributeError", fmt::format("cannot delete attribute '{}'", name));
}

bool is_subclass(Interpreter& in, const Value& type, const Value& base) {
  in.spend(1);
  in.check_stack();
  if (!type.as<Class>()) in.wrong_type(type, "the argument of issubclass()", "a class");
  if (const Tuple* bases = base.as<Tuple>())
    return std::any_of(bases->items.begin(), bases->items.end(),
                       [&](const Value& each) { return is_subclass(in, type, each); });
  return base.as<Class>() && type.as<Class>()->is_subclass_of(*base.as<Class>());
}

Value zip(Interpreter& in, const Bound& args) {
  Values iterators;
  for (const Value& each : args.rest()) iterators.push_back(in.iterate(each));
  return make_lazy_iterator(
      iterators, [iterators, strict = in.truth(args["strict"])](Interpreter& in) -> MaybeValue {
        Values row;
        for (const Value& each : iterators) {
          if (const MaybeValue item = in.next(each))
            row.push_back(*item);
          else if (!strict)
            return {};
        }
        if (row.empty()) return {};
        if (row.size() < iterators.size())
          in.raise("ValueError", "zip() arguments differ in length");
        return Value::tuple(std::move(row));
      });
}

Value enumerate(Interpreter& in, const Bound& args) {
  const Value source = in.iterate(args[0]);
  return make_lazy_iterator({source}, [source, count = args[1]](Interpreter& in) mutable {
    MaybeValue item = in.next(source);
    if (!item) return item;
    return MaybeValue(
        Value::tuple({std::exchange(count, in.binary(BinaryOp::Add, count, 1)), *item}));
  });
}

Value print(Interpreter& in, const Bound& args) {
  const auto text_or = [&](const char* name, const char* otherwise) {
    return args[name].is_none() ? otherwise : in.to_str(args[name], name);
  };
  std::string text;
  for (const Value& each : args.rest()) {
    text += (&each == args.rest().data() ? "" : text_or("sep", " ")) + in.str(each);
    in.check_size(text.size());
  }
  if (in.options().print) in.options().print(text + text_or("end", "\n"));
  return {};
}

Value character(Interpreter& in, const Bound& args) {
  const int64_t code = in.to_int(args[0], "the argument of chr()");
  if (code < 0 || code > 0x10FFFF) in.raise("ValueError", "chr() arg not in range(0x110000)");
  std::string text;
  syntax::append_utf8(text, code);
  return text;
}

Value ordinal(Interpreter& in, const Bound& args) {
  const std::string& text = in.to_str(args[0], "the argument of ord()");
  if (in.length(args[0]) != 1) in.raise("TypeError", "ord() expected a character");
  int64_t code = text[0] & (text.size() == 1 ? 0x7F : 0x7F >> text.size());
  for (size_t i = 1; i < text.size(); ++i) code = code << 6 | (text[i] & 0x3F);
  return code;
}

void add_number_functions(Module& module) {
  module.set("abs", deferring("abs(x, /)", absolute));
  module.set("round", deferring("round(number, ndigits=None)", round_number));
  module.set("pow", deferring("pow(base, exp, mod=None)", power));
  module.set("divmod", deferring("divmod(x, y, /)", [](Interpreter& in, const Bound& args) {
               return Value::tuple({in.binary(BinaryOp::FloorDiv, args[0], args[1]),
                                    in.binary(BinaryOp::Mod, args[0], args[1])});
             }));
  module.def("min(*args, key=None, default=None)", [](Interpreter& in, const Bound& args) {
    return extreme(in, args, "min", CompareOp::Lt);
  });
  module.def("max(*args, key=None, default=None)", [](Interpreter& in, const Bound& args) {
    return extreme(in, args, "max", CompareOp::Gt);
  });
}

void add_iteration_functions(Module& module) {
  module.def("sorted(iterable, /, *, key=None, reverse=False)", sorted);
  module.def("zip(*iterables, strict=False)", zip);
  module.def("enumerate(iterable, start=0)", enumerate);
  module.def("iter(iterable, /)",
             [](Interpreter& in, const Bound& args) { return in.iterate(args[0]); });
  module.def("len(object, /)", [](Interpreter& in, const Bound& args) {
    return args[0].as<Opaque>() ? args[0] : in.length(args[0]);
  });
  module.def("next(iterator, default=None, /)", [](Interpreter& in, const Bound& args) {
    const MaybeValue item = in.next(args[0]);
    if (!item && !args.given("default")) in.raise(in.builtin("StopIteration"));
    return item.value_or(args[1]);
  });
}

void add_object_functions(Module& module) {
  module.def("delattr(object, name, /)", delete_attribute);
  module.def("getattr(object, name, default=None, /)", [](Interpreter& in, const Bound& args) {
    if (args.given("default") && !args[0].as<Opaque>())
      return optional_attribute(in, args).value_or(args[2]);
    return in.attribute(args[0], in.to_str(args[1], "an attribute's name"));
  });
  module.def("hasattr(object, name, /)", [](Interpreter& in, const Bound& args) {
    const MaybeValue found = optional_attribute(in, args);
    if (found && found->object() && found->object()->doubt) in.refuse_doubted(*found->object());
    return found.has_value();
  });
  module.def("setattr(object, name, value, /)", [](Interpreter& in, const Bound& args) {
    require_known_text(in, args[1]);
    in.set_attribute(args[0], in.to_str(args[1], "an attribute's name"), args[2]);
    return Value();
  });
  module.def("isinstance(object, type, /)",
             [](Interpreter& in, const Bound& args) { return in.is_instance(args[0], args[1]); });
  module.def("issubclass(type, base, /)",
             [](Interpreter& in, const Bound& args) { return is_subclass(in, args[0], args[1]); });
  module.def("super(type, object, /)",
             [](Interpreter& in, const Bound& args) { return make_super(in, args[0], args[1]); });
  module.def("callable(object, /)", [](Interpreter&, const Bound& args) {
    return args[0].object() && args[0].object()->is_callable();
  });
  module.def("hash(object, /)",
             [](Interpreter& in, const Bound& args) { return visible_hash(in, args[0]); });
  module.def("id(object, /)", [](Interpreter& in, const Bound& args) {
    return args[0].object() ? args[0].object()->Object::hash(in) : in.hash(args[0]);
  });
}

void add_text_functions(Module& module) {
  module.def("print(*values, sep=None, end=None, file=None, flush=False)", print);
  module.def("chr(code, /)", character);
  module.def("ord(character, /)", ordinal);
  module.def("repr(object, /)", [](Interpreter& in, const Bound& args) {
    return args[0].as<Opaque>() ? args[0] : make_text([&] { return in.repr(args[0]); });
  });
  module.def("format(value, spec='', /)", [](Interpreter& in, const Bound& args) {
    if (args[0].as<Opaque>()) return args[0];
    return make_text([&] { return format_value(in, args[0], in.to_str(args[1])); });
  });
}

// What the modules in library/ need and Python cannot say.
void add_library_support(Module& module) {
  module.def("_plain(value, /)", [](Interpreter&, const Bound& args) { return args[0].plain(); });
  module.def("_method(function, receiver, /)",
             [](Interpreter&, const Bound& args) { return bound_method(args[0], args[1]); });
  module.def("_memoize(callable, maxsize, typed, /)", [](Interpreter& in, const Bound& args) {
    auto* function = args[0].as<Function>();
    if (!function) return args[0];
    function->memoize(in);
    function->attributes.set(kCacheParameters, Value::tuple({args[1], in.truth(args[2])}));
    return args[0];
  });
  module.def("_in_any_order(iterable, /)", [](Interpreter& in, const Bound& args) {
    const Value iterator = in.iterate(args[0]);
    return is_unordered(iterator) ? iterator_over(items_in_any_order(in, iterator).values)
                                  : iterator;
  });
  module.def("_is_unordered(iterator, /)",
             [](Interpreter&, const Bound& args) { return is_unordered(args[0]); });
  module.def("_refuse(message, /)",
             [](Interpreter& in, const Bound& args) -> Value { in.fail(in.str(args[0])); });
  module.def("_is_iterable(value, /)", [](Interpreter& in, const Bound& args) {
    return args[0].object() && args[0].object()->iterate(in);
  });
  module.def("_fields_of(instance, /)", [](Interpreter& in, const Bound& args) {
    if (!args[0].as<Instance>()) in.wrong_type(args[0], "the argument", "an instance");
    return args[0].as<Instance>()->fields.to_dict(in);
  });
  module.def("_set_field(instance, name, value, /, *, is_cache=False)",
             [](Interpreter& in, const Bound& args) {
               if (!args[0].as<Instance>()) in.wrong_type(args[0], "the argument", "an instance");
               if (!in.truth(args["is_cache"]))
                 in.journal().will_change(*args[0].object(), in.to_str(args[1]));
               args[0].as<Instance>()->fields.set(in.to_str(args[1]), args[2]);
               return Value();
             });
}

// For each parameter: its name, its ast::ParameterKind, and its default in a tuple of one or none.
Value parameters_of(Interpreter& in, const Bound& args) {
  const Value callable = native_signature(in, args[0]).value_or(args[0]);
  const auto* function = callable.as<Function>();
  if (!function) return {};
  Values rows;
  for (const ast::Parameter& parameter : function->parameters()) {
    const MaybeValue& fallback = function->defaults[rows.size()];
    rows.push_back(Value::tuple({parameter.name, static_cast<int>(parameter.kind),
                                 Value::tuple(fallback ? Values{*fallback} : Values{})}));
  }
  return Value::list(std::move(rows));
}

void add_reflection_support(Module& module) {
  module.def("_parameters_of(callable, /)", parameters_of);
  module.def("_find_module(name, /)", [](Interpreter& in, const Bound& args) {
    Module* found = in.importer().find_loaded(in.to_str(args[0], "a module's name"));
    return found ? found->self() : Value();
  });
  module.def("_import_module(name, /, *, may_raise=True)", [](Interpreter& in, const Bound& args) {
    if (args[0].as<Opaque>()) return args[0];
    return in.importer().import_by_name(in.to_str(args[0], "a module's name"),
                                        in.import_guards > 0 && in.truth(args["may_raise"]));
  });
  module.def("_names_of(module, /)", [](Interpreter&, const Bound& args) {
    const auto* owner = args[0].as<Module>();
    Values names;
    if (owner && owner->top_level)
      for (const std::string& name : owner->top_level->names()) names.emplace_back(name);
    return Value::list(std::move(names));
  });
}

}  // namespace

Value deferring(const std::string& signature, NativeBody body) {
  const std::string name = signature.substr(0, signature.find('('));
  return native(signature, [name, body = std::move(body)](Interpreter& in, const Bound& args) {
    if (args.arguments().keywords.empty())
      if (MaybeValue result = in.defer_builtin(name, args.arguments().positional)) return *result;
    return body(in, args);
  });
}

void add_builtin_functions(Interpreter& in, Module& module) {
  add_number_functions(module);
  add_iteration_functions(module);
  add_object_functions(module);
  add_text_functions(module);
  add_library_support(module);
  add_reflection_support(module);
  module.set("Ellipsis", in.ellipsis());
  module.set("NotImplemented", in.not_implemented());
  module.set("__debug__", true);
  for (const char* name : kForeignBuiltins) module.set(name, make<Opaque>(name, Location()));
}

}  // namespace tirc::eval
