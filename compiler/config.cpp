#include "compiler/config.h"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "frontend/dialects/trace/session.h"

namespace tirc::compiler {
namespace {

using Json = nlohmann::json;

constexpr int kDeepestNesting = 32;

class ConfigReader {
 public:
  explicit ConfigReader(const std::string& path) : path_(path) {}

  std::vector<frontend::Binding> read(const std::string& text, const Target& target) {
    const Json file = parse(text);
    const Json version = file.is_object() ? file.value("version", Json()) : Json();
    if (version.is_null()) fail(fmt::format("it needs the member \"version\": {}", kConfigVersion));
    if (version != kConfigVersion)
      fail(fmt::format("it has version {}, but this tirc reads version {}", version.dump(),
                       kConfigVersion));
    refuse_slips(file, {"version", "bindings", "architectures"});
    if (!file.contains("bindings") && !file.contains("architectures"))
      fail(R"(it has neither "bindings" nor "architectures")");

    add_bindings(file);
    const Json architectures = object_member(file, "architectures");
    std::set<std::string> seen;
    for (const auto& [name, section] : architectures.items()) {
      const std::optional<Target> named = find_target(name);
      if (!named) fail(fmt::format("'{}' is not an architecture", name));
      if (!seen.insert(named->name).second)
        fail(fmt::format("two sections are for {}", named->name));
      if (section.is_object()) refuse_slips(section, {"bindings"});
      if (!section.contains("bindings")) fail(fmt::format(R"("{}" has no "bindings")", name));
      if (named->name == target.name) add_bindings(section);
    }
    std::vector<frontend::Binding> bindings;
    for (const auto& [name, expression] : expressions_) bindings.push_back({name, expression});
    return bindings;
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw CompileError({}, fmt::format("cannot use the configuration '{}': {}", path_, problem));
  }

  Json parse(const std::string& text) const {
    std::vector<std::set<std::string>> keys;  // Of each object that is open.
    try {
      return Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > kDeepestNesting) fail("it is nested too deeply");
        if (event == Json::parse_event_t::object_start) keys.emplace_back();
        if (event == Json::parse_event_t::object_end) keys.pop_back();
        if (event == Json::parse_event_t::key && !keys.back().insert(parsed).second)
          fail(fmt::format("an object has the member {} twice", parsed.dump()));
        return true;
      });
    } catch (const Json::exception& error) {
      const std::string message = error.what();  // Begins with the library's code in brackets.
      fail(message.substr(message.find(' ') + 1));
    }
  }

  static bool holds_bindings(const Json& value, int depth) {
    if (!value.is_object() || depth == 0) return false;
    return value.contains("bindings") || std::ranges::any_of(value, [&](const Json& each) {
             return holds_bindings(each, depth - 1);
           });
  }

  // Other members are the user's own notes, unless they look as if they were meant for tirc.
  void refuse_slips(const Json& owner, const std::vector<std::string>& known) const {
    for (const auto& [key, value] : owner.items()) {
      if (std::ranges::count(known, key) > 0) continue;
      std::string lower_case = key;
      for (char& letter : lower_case) letter = static_cast<char>(std::tolower(letter));
      const std::string hint = trace::suggestion(lower_case, known);
      if (!hint.empty()) fail(fmt::format("tirc knows no member \"{}\"{}", key, hint));
      if (find_target(key) || holds_bindings(value, 2))
        fail(fmt::format(R"(the bindings in "{}" would not be read; put them in "bindings", or in )"
                         R"("architectures": {{"sm_90a": {{"bindings": ...}}}})",
                         key));
    }
  }

  Json object_member(const Json& owner, const char* key) const {
    Json member = owner.value(key, Json::object());
    if (!member.is_object()) fail(fmt::format("\"{}\" must be an object", key));
    return member;
  }

  void add_bindings(const Json& section) {
    const Json bindings = object_member(section, "bindings");
    for (const auto& [name, value] : bindings.items()) expressions_[name] = to_python(value);
  }

  std::string to_python(const Json& value) const {
    if (value.is_null()) return "None";
    if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
    if (value.is_array()) {
      std::string tuple = "(";
      for (const Json& item : value) tuple += to_python(item) + ",";
      return tuple + ")";
    }
    if (!value.is_object()) return value.dump();
    const Json expression = value.value("python", Json());
    if (!expression.is_string()) fail(R"(an object as a value must be {"python": "EXPR"})");
    return expression.get<std::string>();
  }

  const std::string& path_;
  std::map<std::string, std::string> expressions_;
};

}  // namespace

std::vector<frontend::Binding> config_bindings(const std::string& text, const std::string& path,
                                               const Target& target) {
  return ConfigReader(path).read(text, target);
}

}  // namespace tirc::compiler
