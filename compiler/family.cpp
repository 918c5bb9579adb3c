#include "compiler/family.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "codegen/toolkit/files.h"
#include "compiler/source.h"
#include "compiler/threads.h"
#include "frontend/space.h"

namespace tirc::compiler {
namespace {

using codegen::Key;
using toolkit::fail;

constexpr size_t kMostMembers = 4096;

template <class Number>
std::optional<Number> parse(const std::string& text) {
  Number value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

// A string's contents, a dtype's name, or else the Python itself.
std::string text_of(const std::string& python) {
  if (python.starts_with("T.") || python.starts_with("torch."))
    return python.substr(python.find('.') + 1);
  const bool is_plain_string = (python.starts_with('\'') || python.starts_with('"')) &&
                               python.find('\\') == std::string::npos;
  return is_plain_string ? python.substr(1, python.size() - 2) : python;
}

// Gives each member its key `index`, in the narrowest type that holds them all.
void add_key(std::vector<Member>& members, size_t index) {
  bool bools = true, integers = true, reals = true;
  for (const Member& member : members) {
    const std::string& python = member.bindings[index].expression;
    bools &= python == "True" || python == "False";
    integers &= parse<int64_t>(python).has_value();
    reals &= parse<double>(python).has_value() && python != "nan";
  }
  for (Member& member : members) {
    const auto& [name, python] = member.bindings[index];
    Key& key = member.keys.emplace_back(Key{name, text_of(python)});
    if (reals) key.value = parse<double>(python).value();
    if (integers) key.value = parse<int64_t>(python).value();
    if (bools) key.value = python == "True";
  }
}

std::string spell(const Key& key) {
  if (const bool* truth = std::get_if<bool>(&key.value)) return *truth ? "True" : "False";
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, key.value);
}

bool is_spelled(const Key& key, const std::string& text) {
  if (const bool* truth = std::get_if<bool>(&key.value))
    return text == spell(key) || text == (*truth ? "1" : "0") || text == fmt::format("{}", *truth);
  if (const double* real = std::get_if<double>(&key.value)) return parse<double>(text) == *real;
  return text_of(text) == spell(key);
}

}  // namespace

std::vector<Member> find_members(const Options& options) {
  if (options.axes.empty()) return {Member()};
  if (options.input.ends_with(".tir")) fail("printed IR has nothing to bind; drop --each");
  std::vector<frontend::Configuration> space;
  run_in_parallel(1, [&](size_t) {
    space = frontend::find_space(make_request(options, limited_targets(options).back()),
                                 options.axes, "--each");
  });
  if (space.size() > kMostMembers)
    fail(fmt::format("--each gives {} members, but the limit is {}", space.size(), kMostMembers));

  std::vector<Member> members;
  for (frontend::Configuration& bindings : space) members.push_back({std::move(bindings)});
  for (size_t index = 0; index < members[0].bindings.size(); ++index) add_key(members, index);
  std::set<std::string> seen;
  std::erase_if(members, [&](const Member& each) { return !seen.insert(describe(each)).second; });
  return members;
}

std::vector<frontend::Binding> narrow_to_member(Options& options,
                                                const std::vector<frontend::Binding>& values) {
  std::string built;
  for (const Member& member : find_members(options)) {
    const bool fits = std::all_of(member.keys.begin(), member.keys.end(), [&](const Key& key) {
      return std::any_of(values.begin(), values.end(), [&](const frontend::Binding& value) {
        return value.name == key.name && is_spelled(key, value.expression);
      });
    });
    built += (built.empty() ? "" : ", ") + describe(member);
    if (!fits) continue;
    options.defines.insert(options.defines.end(), member.bindings.begin(), member.bindings.end());
    options.axes.clear();
    return member.bindings;
  }
  fail("--in NAME=VALUE must choose one of the family's members: " + built);
}

bool is_same_key(const std::string& a, const std::string& b) { return text_of(a) == text_of(b); }

std::string describe(const Member& member) {
  std::string text;
  for (const Key& key : member.keys)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", key.name, spell(key));
  return text;
}

std::string kernel_prefix(const std::string& c_name, const Member& member) {
  std::string prefix = c_name;
  for (const Key& key : member.keys) prefix += "_" + key.name + "_" + spell(key);
  std::replace_if(
      prefix.begin(), prefix.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
  return prefix;
}

}  // namespace tirc::compiler
