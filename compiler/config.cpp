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

  Config read(const std::string& text, const Target& target) {
    const Json file = parse(text);
    const Json version = file.is_object() ? file.value("version", Json()) : Json();
    if (version.is_null())
      fail(fmt::format("it needs the member \"version\": {}", kOldestConfigVersion));
    if (version != kOldestConfigVersion && version != kConfigVersion)
      fail(fmt::format("it has version {}, but this tirc reads versions {} and {}", version.dump(),
                       kOldestConfigVersion, kConfigVersion));
    // In a file of version 1, a member of that name is the user's note.
    const bool may_have_cases = version == kConfigVersion;
    refuse_slips(file, {"version", "bindings", "architectures"});
    if (may_have_cases && file.contains("cases"))
      fail(R"("cases" belong in an architecture's section)");
    if (!file.contains("bindings") && !file.contains("architectures"))
      fail(R"(it has neither "bindings" nor "architectures")");

    add_bindings(file);
    const Json architectures = object_member(file, "architectures");
    std::set<std::string> seen;
    Config config;
    for (const auto& [name, section] : architectures.items()) {
      const std::optional<Target> named = find_target(name);
      if (!named) fail(fmt::format("'{}' is not an architecture", name));
      if (!seen.insert(named->name).second)
        fail(fmt::format("two sections are for {}", named->name));
      std::vector<std::string> known = {"bindings"};
      if (may_have_cases) known.emplace_back("cases");
      if (section.is_object()) refuse_slips(section, known);
      const bool has_cases = may_have_cases && section.contains("cases");
      if (!section.contains("bindings") && !has_cases)
        fail(fmt::format(R"("{}" has no "bindings")", name));
      std::vector<ConfigCase> cases;
      if (has_cases) cases = read_cases(section.at("cases"));
      if (named->name != target.name) continue;
      add_bindings(section);
      config.cases = std::move(cases);
    }
    for (const auto& [name, expression] : expressions_)
      config.bindings.push_back({name, expression});
    return config;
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

  std::vector<frontend::Binding> read_bindings(const Json& owner, const char* key) const {
    const Json values = object_member(owner, key);
    std::vector<frontend::Binding> bindings;
    for (const auto& [name, value] : values.items()) bindings.push_back({name, to_python(value)});
    return bindings;
  }

  void add_bindings(const Json& section) {
    for (const auto& [name, expression] : read_bindings(section, "bindings"))
      expressions_[name] = expression;
  }

  std::vector<ConfigCase> read_cases(const Json& list) const {
    if (!list.is_array()) fail(R"("cases" must be an array)");
    std::vector<ConfigCase> cases;
    for (const Json& item : list) {
      if (!item.contains("bindings")) fail(R"(each case must be an object with "bindings")");
      refuse_slips(item, {"member", "up_to", "bindings"});
      cases.push_back({read_bindings(item, "member"), {}, read_bindings(item, "bindings")});
      const Json bounds = object_member(item, "up_to");
      for (const auto& [name, most] : bounds.items()) {
        if (!most.is_number_unsigned() || most.get<int64_t>() < 0)
          fail(fmt::format(R"("up_to" takes whole numbers from 0 up, not {})", most.dump()));
        cases.back().up_to[name] = most.get<int64_t>();
      }
    }
    return cases;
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

Config read_config(const std::string& text, const std::string& path, const Target& target) {
  return ConfigReader(path).read(text, target);
}

}  // namespace tirc::compiler
