// The constructors of the builtin types, and those methods that library/_methods.py builds on.
#include <algorithm>
#include <cstdlib>

#include "frontend/eval/builtins.h"
#include "frontend/eval/class.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/module.h"
#include "frontend/eval/numbers.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/runtime_text.h"
#include "frontend/eval/sets.h"
#include "frontend/eval/unordered.h"

namespace tirc::eval {
namespace {

// Without surrounding space and underscores, in lower case.
std::string numeral(Interpreter& in, const std::string& text) {
  in.spend(text.size());
  constexpr const char* kSpace = " \t\n\r\f\v";
  std::string result = text.substr(0, text.find_last_not_of(kSpace) + 1);
  result.erase(0, result.find_first_not_of(kSpace));
  std::erase(result, '_');
  for (char& letter : result) letter = std::tolower(static_cast<unsigned char>(letter));
  return result;
}

MaybeValue parse_int(Interpreter& in, std::string_view text, int base) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  for (const auto& [prefix, its_base] : {std::pair{"0x", 16}, {"0o", 8}, {"0b", 2}}) {
    if (!text.starts_with(prefix) || (base != 0 && base != its_base)) continue;
    text.remove_prefix(2);
    base = its_base;
    break;
  }
  const MaybeValue size = parse_digits(in, text, base == 0 ? 10 : base);
  return size && negative ? in.unary(ast::UnaryOp::Minus, *size) : size;
}

Value make_int(Interpreter& in, const Bound& args) {
  const Value& source = args[0];
  if (const auto number = source.as_float()) return float_to_int(in, *number);
  if (source.is_int()) return in.unary(ast::UnaryOp::Plus, source.plain());
  if (!source.as_str()) return in.to_int(source, "the argument of int()");
  const int64_t base = in.to_int(args["base"], "the base");
  if (base < 0 || base == 1 || base > 36) in.raise("ValueError", "int() base must be 0 or 2 to 36");
  if (const MaybeValue number = parse_int(in, numeral(in, *source.as_str()), base)) return *number;
  in.raise("ValueError",
           fmt::format("invalid literal for int() with base {}: {}", base, in.repr(source)));
}

Value make_float(Interpreter& in, const Bound& args) {
  if (!args[0].as_str()) return in.to_float(args[0], "the argument of float()");
  const std::string text = numeral(in, *args[0].as_str());
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || end != text.data() + text.size() || text.find('x') != std::string::npos)
    in.raise("ValueError", "could not convert string to float: " + in.repr(args[0]));
  return number;
}

Value make_range(Interpreter& in, const Bound& args) {
  const auto bound = [&](int i) { return in.to_int(args[i], "an argument of range()"); };
  if (!args.given("stop")) return make<Range>(0, bound(0), 1);
  if (bound(2) == 0) in.raise("ValueError", "range() arg 3 must not be zero");
  return make<Range>(bound(0), bound(1), bound(2));
}

Value make_slice(Interpreter&, const Bound& args) {
  if (!args.given("stop")) return make<Slice>(Value(), args[0], Value());
  return make<Slice>(args[0], args[1], args[2]);
}

Value make_dict(Interpreter& in, const Bound& args) {
  auto dict = make<Dict>();
  dict->update(in, args[0]);
  dict->update(in, args[1]);
  return dict;
}

Value make_type(Interpreter& in, const Bound& args) {
  Opaque::check_known(in, args[0]);
  if (!args.given("members")) return in.type_of(args[0]).self();
  Namespace members;
  for (const Value& key : in.to_values(args[2])) members.set(in.to_str(key), in.item(args[2], key));
  return Class::create(in, in.to_str(args[0]), in.to_values(args[1]), std::move(members));
}

template <typename T>
T& receiver(Interpreter& in, const Bound& args, const char* type) {
  T* object = args[0].as<T>();
  if (!object) in.wrong_type(args[0], "the method's object", type);
  return *object;
}

// An instance of a builtin type's subclass gets the builtin value here; __init__ fills the
// containers that can change.
Value new_object(Interpreter& in, const Bound& args) {
  auto& type = receiver<Class>(in, args, "a class");
  if (type.find("__check_abstract__")) in.call_method(args[0], "__check_abstract__");
  MaybeValue inner;
  for (Class* base : type.lineage()) {
    if (inner || base->constructor.is_none()) continue;
    const bool starts_empty =
        base->name() == "list" || base->name() == "dict" || base->name() == "set";
    inner = in.call(base->constructor, {starts_empty ? Values() : args.rest()}).plain();
  }
  auto instance = make<Instance>(std::static_pointer_cast<Class>(type.shared_from_this()), inner);
  in.track(*instance);
  return instance;
}

Value initialize_object(Interpreter& in, const Bound& args) {
  const Value& inner = args[0].plain();
  const Arguments given{args.rest(), args.arguments().keywords};
  if (inner.as<List>() || inner.as<Dict>() || inner.type_name() == "set") {
    in.in_place(inner.as<List>() ? ast::BinaryOp::Add : ast::BinaryOp::BitOr, inner,
                in.call(in.type_of(inner).self(), given));
    return {};
  }
  const bool was_consumed = !inner.is(args[0]) || in.type_of(args[0]).find("__new__") !=
                                                      in.native_type("object").find("__new__");
  if (!was_consumed && (!given.positional.empty() || !given.keywords.empty()))
    in.raise("TypeError", args[0].type_name() + "() takes no arguments");
  return {};
}

// From a character position on; -1 if absent.
Value find_text(Interpreter& in, const Bound& args) {
  const auto& string = receiver<Str>(in, args, "a string");
  require_known_text(in, args[1]);
  const auto span = Slice(args[2], args[3], {}).within(in, string.characters());
  if (!args[2].is_none() && in.to_int(args[2]) > span.stop) return -1;
  return string.find(in, in.to_str(args[1], "what is searched for"), span.start, span.stop);
}

Value join_text(Interpreter& in, const Bound& args) {
  const std::string& separator = receiver<Str>(in, args, "a string").text();
  const Items items = items_in_any_order(in, args[1]);
  const Values& parts = items.values;
  std::string text;
  for (const Value& part : parts) {
    if (part.as<Opaque>()) return part;
    if (&part != parts.data()) text += separator;
    text += in.to_str(part, "what join() joins");
    in.check_size(text.size());
  }
  in.spend(text.size() / kBytesPerStep);
  return make_text([&] {
    std::ranges::for_each(parts, note_shown);
    if (items.is_unordered) note_unknown_shown();
    return text;
  });
}

// A signature names its type: "list.append(self, item)".
void add_method(Interpreter& in, const std::string& signature, NativeBody body) {
  const size_t dot = signature.find('.');
  const std::string name = signature.substr(dot + 1, signature.find('(') - dot - 1);
  in.native_type(signature.substr(0, dot)).members.set(name, native(signature, std::move(body)));
}

void add_methods(Interpreter& in) {
  add_method(in, "object.__new__(cls, /, *args, **kwargs)", new_object);
  add_method(in, "object.__init__(self, /, *args, **kwargs)", initialize_object);
  add_method(in, "object.__init_subclass__(cls, /)",
             [](Interpreter&, const Bound&) { return Value(); });
  add_method(in, "object.__setattr__(self, name, value, /)",
             [](Interpreter& in, const Bound& args) {
               receiver<Instance>(in, args, "an instance").store(in, in.to_str(args[1]), args[2]);
               return Value();
             });
  add_method(in, "int.bit_length(self, /)", [](Interpreter& in, const Bound& args) {
    if (!args[0].is_int()) in.wrong_type(args[0], "the method's object", "an integer");
    return bit_length(args[0]);
  });
  add_method(in, "str.find(self, sub, start=None, end=None, /)", find_text);
  add_method(in, "str.join(self, iterable, /)", join_text);
  add_method(in, "list.append(self, item, /)", [](Interpreter& in, const Bound& args) {
    auto& list = receiver<List>(in, args, "a list");
    in.track(list);
    in.journal().will_change(list);
    in.check_size(list.items.size() + 1);
    list.items.push_back(args[1]);
    return Value();
  });
  add_method(in, "dict.get(self, key, default=None, /)", [](Interpreter& in, const Bound& args) {
    return receiver<Dict>(in, args, "a dict").find(in, args[1]).value_or(args[2]);
  });
  add_method(in, "set.add(self, item, /)", [](Interpreter& in, const Bound& args) {
    receiver<Set>(in, args, "a set").add(in, args[1]);
    return Value();
  });
  add_method(in, "set.discard(self, item, /)", [](Interpreter& in, const Bound& args) {
    receiver<Set>(in, args, "a set").discard(in, args[1]);
    return Value();
  });
  add_method(in, "set.pop(self, /)", [](Interpreter& in, const Bound& args) {
    return receiver<Set>(in, args, "a set").pop(in);
  });
  add_method(in, "set.clear(self, /)", [](Interpreter& in, const Bound& args) {
    receiver<Set>(in, args, "a set").clear(in);
    return Value();
  });
  add_method(in, "slice.indices(self, length, /)", [](Interpreter& in, const Bound& args) {
    const int64_t length = std::max<int64_t>(in.to_int(args[1]), 0);
    const auto picked = receiver<Slice>(in, args, "a slice").within(in, length);
    return Value::tuple({picked.start, picked.stop, picked.step});
  });
}

// What is made of an unknown value is unknown.
NativeBody unless_opaque(NativeBody body) {
  return [body = std::move(body)](Interpreter& in, const Bound& args) {
    return args[0].as<Opaque>() ? args[0] : body(in, args);
  };
}

}  // namespace

void add_builtin_types(Interpreter& in, Module& module) {
  const auto add = [&](const std::string& name, Value constructor) {
    Class& type = in.native_type(name);
    type.constructor = std::move(constructor);
    module.set(name, type.self());
  };
  const auto add_converter = [&](const std::string& name, const char* parameters, NativeBody body) {
    add(name, native(name + parameters, unless_opaque(std::move(body))));
  };
  add("object", {});
  add("type", native("type(object, bases=(), members=None, /)", make_type));
  add("int", deferring("int(x=0, /, base=10)", make_int));
  add("float", deferring("float(x=0.0, /)", make_float));
  add("bool", deferring("bool(x=False, /)",
                        [](Interpreter& in, const Bound& args) { return in.truth(args[0]); }));
  add("range", deferring("range(start, stop=None, step=1, /)", make_range));
  add("slice", native("slice(start, stop=None, step=None, /)", make_slice));
  add_converter("dict", "(source=(), /, **entries)", make_dict);
  add_converter("str", "(object='')", [](Interpreter& in, const Bound& args) {
    return make_text([&] { return in.str(args[0]); });
  });
  add_converter("tuple", "(items=(), /)", [](Interpreter& in, const Bound& args) {
    return make_sequence("tuple", items_in_any_order(in, args[0]));
  });
  add_converter("list", "(items=(), /)", [](Interpreter& in, const Bound& args) {
    return make_sequence("list", items_in_any_order(in, args[0]));
  });
  add_converter("set", "(items=(), /)",
                [](Interpreter& in, const Bound& args) { return make_set(in, args[0], false); });
  add_converter("frozenset", "(items=(), /)",
                [](Interpreter& in, const Bound& args) { return make_set(in, args[0], true); });
  add_methods(in);
  add_set_support(module);
}

}  // namespace tirc::eval
