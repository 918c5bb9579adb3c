#include "frontend/recording/values.h"

#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "frontend/dialects/trace/dtype.h"
#include "frontend/eval/frame.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/top_level.h"
#include "frontend/recording/live.h"
#include "frontend/syntax/parser.h"

namespace tirc::recording {
namespace {

using eval::Interpreter;
using eval::make;
using eval::MaybeValue;
using eval::Values;

void find_numbered(const Json& node, std::map<int64_t, const Json*>& found) {
  if (!node.is_structured()) return;
  if (node.contains("#")) found[node.at("#")] = &node;
  for (const Json& child : node) find_numbered(child, found);
}

// One of tirc's own modules, or a name in one. What tirc lacks is an error only where it is used.
Value imported(Interpreter& in, const std::string& path) {
  const size_t dot = path.rfind('.');
  if (path.starts_with("builtins.") && dot == path.find('.'))
    if (const MaybeValue builtin = in.find_builtin(path.substr(dot + 1))) return *builtin;
  if (dot != std::string::npos) {
    const Value owner = imported(in, path.substr(0, dot));
    if (!owner.as<eval::Opaque>())
      if (const MaybeValue value =
              owner.object() ? owner.object()->attribute(in, path.substr(dot + 1)) : std::nullopt)
        return *value;
  }
  eval::Module* module = in.find_module(path);
  return module ? module->self() : make<eval::Opaque>(path, Location());
}

Value plain(const Json& node) {
  if (node.is_boolean()) return node.get<bool>();
  if (node.is_number_unsigned()) return Value::from_unsigned(node.get<uint64_t>());
  if (node.is_number_integer()) return node.get<int64_t>();
  if (node.is_number()) return node.get<double>();
  return node.is_string() ? Value(node.get<std::string>()) : Value();
}

Json call_of(const char* builtin, Json arguments) {
  return {{"call", {{"import", fmt::format("builtins.{}", builtin)}}},
          {"arguments", std::move(arguments)}};
}

bool encode_all(Interpreter& in, const Values& values, Json& encoded) {
  encoded = Json::array();
  return std::ranges::all_of(
      values, [&](const Value& value) { return encode(in, value, encoded.emplace_back()); });
}

}  // namespace

Decoder::Decoder(Interpreter& in, Recording& recording, const Json& kernel)
    : in_(in),
      recording_(recording),
      kernel_(kernel),
      is_answer_used_(kernel.contains("answers") ? kernel.at("answers").size() : 0) {}

Value Decoder::kernel() { return decode_graph(kernel_.at("value")); }

// Each answer serves once, since the same question may get another answer the next time.
Value Decoder::ask(const Json& question) {
  for (size_t index = 0; index < is_answer_used_.size(); ++index) {
    const Json& answer = kernel_.at("answers").at(index);
    if (is_answer_used_[index] || answer.at("question") != question) continue;
    is_answer_used_[index] = question.at("ask") != "getattr" && question.at("ask") != "source";
    if (answer.contains("raise")) in_.raise(answer.at("raise"), answer.at("message"));
    return decode_graph(answer.at("value"));
  }
  in_.fail("this needs a value that the recording lacks; record the program afresh",
           {{{}, "question: " + question.dump()}});
}

Value Decoder::decode_graph(const Json& root) {
  find_numbered(root, graphs_[&root]);
  return decode(root, graphs_[&root]);
}

// An object is known before its contents are decoded, so they may lead back to it.
Value Decoder::decode(const Json& node, const Numbered& graph) {
  in_.check_stack();
  if (node.is_array()) return Value::tuple(decode_all(node, graph));
  if (!node.is_object()) return plain(node);
  if (node.contains("same")) {
    const auto found = graph.find(node.at("same"));
    if (found == graph.end() || found->second->contains("same"))
      in_.fail("the recording has no value numbered " + node.at("same").dump());
    return decode(*found->second, graph);
  }
  if (const auto known = values_.find(&node); known != values_.end()) return known->second;
  const Value created = create(node, graph);
  const auto [entry, is_first] = values_.emplace(&node, created);
  if (is_first) fill(created, node, graph);
  return entry->second;
}

Values Decoder::decode_all(const Json& nodes, const Numbered& graph) {
  Values values;
  for (const Json& node : nodes) values.push_back(decode(node, graph));
  return values;
}

eval::NamedValues Decoder::decode_named(const Json& node, const char* member,
                                        const Numbered& graph) {
  eval::NamedValues values;
  if (node.contains(member))
    for (const auto& item : node.at(member).items())
      values.emplace_back(item.key(), decode(item.value(), graph));
  return values;
}

Value Decoder::create(const Json& node, const Numbered& graph) {
  const auto part = [&](const char* member) { return decode(node.at(member), graph); };
  if (node.contains("import")) return imported(in_, node.at("import"));
  if (node.contains("attribute")) return in_.attribute(part("of"), node.at("attribute"));
  if (node.contains("call"))
    return in_.call(part("call"), {decode_all(node.at("arguments"), graph),
                                   decode_named(node, "keywords", graph)});
  if (node.contains(kOnDisk))
    return std::filesystem::absolute(recording_.locate(node.at(kOnDisk))).string();
  if (node.contains("join")) return in_.call_method(Value(""), "join", {{part("join")}});
  if (node.contains("list")) return Value::list({});
  if (node.contains("dict")) return make<eval::Dict>();
  if (node.contains("def")) return create_function(node, graph);
  if (node.contains("method")) return eval::bound_method(part("method"), part("self"));
  if (node.contains("module")) return create_module(node, graph);
  if (node.contains("live")) {
    Value& live = live_[node.at("live")];
    if (live.is_none()) live = make<Live>(*this, node.at("live"));
    return live;
  }
  if (node.contains("class")) {
    eval::Namespace constants;
    for (const auto& [name, value] : decode_named(node, "constants", graph))
      constants.set(name, value);
    return eval::Class::create(in_, node.at("class"), decode_all(node.at("bases"), graph),
                               std::move(constants));
  }
  const Value type = part("instance");
  if (!type.as<eval::Class>()) in_.wrong_type(type, "the type of an instance", "a class");
  return make<eval::Instance>(
      std::static_pointer_cast<eval::Class>(type.object()->shared_from_this()));
}

Value Decoder::create_function(const Json& node, const Numbered& graph) {
  const ast::Stmt& definition = recording_.definition(node.at("def"));
  const Value globals = decode(node.at("globals"), graph);
  auto* module = globals.as<eval::Module>();
  if (!module) in_.wrong_type(globals, "a function's globals", "a module");
  auto& closure = closures_[&node];
  closure = make<eval::Scope>(eval::Scope::Kind::Function, nullptr);
  in_.track(*closure);
  if (const auto* lambda = definition.as<ast::ExprStmt>())
    return make<eval::Function>(*lambda->value, *module, closure);
  return make<eval::Function>(definition, *module, closure);
}

// Its names are decoded on demand: most are read only when a function runs.
Value Decoder::create_module(const Json& node, const Numbered& graph) {
  auto module = make<eval::Module>(node.at("module"));
  in_.track(*module);
  module->is_users = true;
  module->top_level = std::make_unique<eval::TopLevel>(
      in_, *module, syntax::parse_module(syntax::make_source("<recording>/globals", "")));
  module->fallback = [this, &node, &graph](Interpreter&, const std::string& name) -> MaybeValue {
    if (!node.contains("names") || !node.at("names").contains(name)) return std::nullopt;
    return decode(node.at("names").at(name), graph);
  };
  return module;
}

void Decoder::fill(const Value& value, const Json& node, const Numbered& graph) {
  if (auto* list = value.as<eval::List>(); list && node.contains("list"))
    list->items = decode_all(node.at("list"), graph);
  if (auto* dict = value.as<eval::Dict>(); dict && node.contains("dict"))
    dict->update(in_, decode(node.at("dict"), graph));
  if (auto* function = value.as<eval::Function>(); function && closures_.contains(&node)) {
    for (const ast::Parameter& parameter : function->parameters()) {
      const bool has_default =
          node.contains("defaults") && node.at("defaults").contains(parameter.name);
      if (parameter.default_value && !has_default)
        in_.fail(
            fmt::format("the recording has no default for `{}` of `{}`; record the program "
                        "afresh",
                        parameter.name, function->name()));
      function->defaults.push_back(
          has_default ? MaybeValue(decode(node.at("defaults").at(parameter.name), graph))
                      : std::nullopt);
    }
    for (const auto& [name, cell] : decode_named(node, "closure", graph))
      closures_[&node]->variables.set(name, cell);
  }
  for (const auto& [name, attribute] : decode_named(node, "attributes", graph)) {
    if (auto* instance = value.as<eval::Instance>())
      instance->store(in_, name, attribute);  // Also where it is frozen.
    else
      in_.set_attribute(value, name, attribute);
  }
  if (node.contains("decorator")) in_.call(decode(node.at("decorator"), graph), {{value}});
}

bool encode(Interpreter& in, const Value& value, Json& encoded) {
  in.check_stack();
  if (const auto* live = value.as<Live>()) {
    encoded = {{"live", live->label}};
  } else if (auto* dtype = value.as<trace::DType>()) {
    const bool is_torchs = dtype->repr(in).starts_with("torch.");
    encoded = {{"import", (is_torchs ? "torch." : "tilelang.language.") + dtype->text()}};
  } else if (value.is_none()) {
    encoded = nullptr;
  } else if (const auto flag = value.as_bool()) {
    encoded = *flag;
  } else if (const auto integer = value.as_int()) {
    encoded = *integer;
  } else if (value.is_int()) {
    encoded = call_of("int", Json::array({in.str(value.plain())}));
  } else if (const auto real = value.as_float()) {
    encoded = std::isfinite(*real) ? Json(*real) : call_of("float", Json::array({in.str(*real)}));
  } else if (const std::string* text = value.as_str()) {
    encoded = *text;
  } else if (const auto* list = value.as<eval::List>()) {
    return encode_all(in, list->items, encoded["list"]);
  } else if (const Values* items = value.as_sequence()) {
    return encode_all(in, *items, encoded);
  } else if (value.as<eval::Dict>()) {
    return encode_all(in, in.to_values(in.call_method(value, "items")), encoded["dict"]);
  } else if (const auto* slice = value.as<eval::Slice>()) {
    encoded = call_of("slice", {});
    return encode_all(in, {slice->start, slice->stop, slice->step}, encoded["arguments"]);
  } else if (const auto* range = value.as<eval::Range>()) {
    encoded = call_of("range", {range->start, range->stop, range->step});
  } else {
    return false;
  }
  return true;
}

}  // namespace tirc::recording
