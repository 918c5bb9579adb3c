#include "runner/tune/files.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "codegen/toolkit/files.h"
#include "compiler/config.h"

namespace tirc::runner {
namespace {

using compiler::Candidate;
using Json = nlohmann::ordered_json;

// A line of JSON, then the libraries.
constexpr std::string_view kFormat = "tirc-candidates";
constexpr int kCandidatesVersion = 2;

std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json encode(const frontend::Configuration& bindings) {
  Json object = Json::object();
  for (const frontend::Binding& binding : bindings) object[binding.name] = binding.expression;
  return object;
}

Json encode(const std::vector<Candidate>& candidates) {
  Json list = Json::array();
  for (const Candidate& candidate : candidates)
    list.push_back({{"name", candidate.name},
                    {"refusal", candidate.refusal},
                    {"signature", candidate.signature},
                    {"interface", candidate.interface},
                    {"unlikely_at", candidate.unlikely_at},
                    {"bindings", encode(candidate.bindings)}});
  return list;
}

frontend::Configuration decode_bindings(const Json& object) {
  frontend::Configuration bindings;
  for (const auto& [name, expression] : object.items()) bindings.push_back({name, expression});
  return bindings;
}

std::vector<Candidate> decode(const Json& list) {
  std::vector<Candidate> candidates;
  for (const Json& item : list)
    candidates.push_back({decode_bindings(item.at("bindings")), item.at("refusal"), item.at("name"),
                          item.at("signature"), item.at("interface"), item.at("unlikely_at")});
  return candidates;
}

// Python's literals become JSON's.
Json to_json(const std::string& expression) {
  if (expression == "None") return nullptr;
  if (expression == "True" || expression == "False") return expression == "True";
  if (expression.starts_with('\'') && expression.find_first_of("'\\", 1) == expression.size() - 1)
    return expression.substr(1, expression.size() - 2);
  Json number = Json::parse(expression, nullptr, false);
  if (number.is_number() && number.dump() == expression) return number;
  return {{"python", expression}};
}

Json to_json(const frontend::Configuration& bindings) {
  Json object = Json::object();
  for (const frontend::Binding& each : bindings) object[each.name] = to_json(each.expression);
  return object;
}

Json record_of(const Range& range, const compiler::CandidateSet& set, const std::string& device,
               const std::string& size) {
  Json tuned = {{"device", device}, {"candidates", set.candidates.size()}};
  for (const auto& [value, seconds] : range.seconds) {
    if (seconds == 0) continue;
    Json& times = tuned["microseconds"];
    (size.empty() ? times : times[fmt::format("{}={}", size, value)]) =
        std::round(seconds * 1e8) / 100;
  }
  return tuned;
}

// The old section may go by another name of the architecture.
Json& section_for(const std::string& architecture, Json& file) {
  std::string key = architecture;
  for (const auto& [name, section] : file["architectures"].items())
    if (const auto target = find_target(name); target && target->name == architecture) key = name;
  Json& section = file["architectures"][key];
  if (!section.contains("bindings")) section["bindings"] = Json::object();
  return section;
}

// The order of the keys does not count.
bool is_for(const Json& each, const Json& member) {
  return nlohmann::json(each.value("member", Json::object())) == nlohmann::json(member);
}

}  // namespace

std::string encode_candidates(const std::vector<compiler::CandidateSet>& sets) {
  Json index = {{"format", kFormat},
                {"version", kCandidatesVersion},
                {"architecture", sets.front().architecture},
                {"config", sets.front().config}};
  std::string libraries;
  for (const compiler::CandidateSet& set : sets) {
    index["sets"].push_back({{"member", encode(set.member)},
                             {"candidates", encode(set.candidates)},
                             {"references", encode(set.references)},
                             {"library_bytes", set.library.size()}});
    libraries += set.library;
  }
  return dump(index) + libraries;
}

std::vector<compiler::CandidateSet> decode_candidates(const std::string& bytes,
                                                      const std::string& path) {
  try {
    const std::string line = bytes.substr(0, bytes.find('\n'));
    const Json index = Json::parse(line);
    if (index.at("format") == kFormat && index.at("version") != kCandidatesVersion)
      toolkit::fail(fmt::format("'{}' has version {}, but this tirc reads version {}", path,
                                index.at("version").dump(), kCandidatesVersion));
    std::vector<compiler::CandidateSet> sets;
    size_t start = line.size() + 1;
    for (const Json& set : index.at("sets")) {
      const size_t length = set.at("library_bytes");
      if (start > bytes.size() || length > bytes.size() - start) break;
      sets.push_back({index.at("architecture"),
                      index.at("config"),
                      decode(set.at("candidates")),
                      decode(set.at("references")),
                      bytes.substr(start, length),
                      {path},
                      decode_bindings(set.at("member"))});
      start += length;
    }
    if (!sets.empty() && sets.size() == index.at("sets").size() && start == bytes.size() &&
        find_target(sets.front().architecture))
      return sets;
  } catch (const Json::exception&) {
    toolkit::fail(fmt::format("'{}' is not a file of candidates that tirc tune wrote", path));
  }
  toolkit::fail(fmt::format("'{}' is damaged or incomplete", path));
}

std::string extend_configuration(const std::string& old, const compiler::CandidateSet& set,
                                 const std::string& device, const std::string& size,
                                 const std::vector<Range>& ranges) {
  Json file = old.empty() ? Json{{"version", compiler::kOldestConfigVersion}} : Json::parse(old);
  const bool may_have_cases = file["version"] == compiler::kConfigVersion;
  Json& section = section_for(set.architecture, file);
  const Json member = to_json(set.member);
  Json cases = Json::array();
  if (ranges.size() == 1 && member.empty()) {
    section["bindings"].update(to_json(ranges.front().winner->bindings));
    section["tuned"] = record_of(ranges.front(), set, device, size);
  } else {
    for (const Range& range : ranges) {
      Json& each = cases.emplace_back();
      if (!member.empty()) each["member"] = member;
      if (&range != &ranges.back()) each["up_to"][size] = range.seconds.rbegin()->first;
      each["bindings"] = to_json(range.winner->bindings);
      each["tuned"] = record_of(range, set, device, size);
    }
  }
  if (may_have_cases) {
    // The first case that fits is taken, so those for every member come last.
    Json others = Json::array();
    for (const Json& each : section.value("cases", Json::array()))
      if (!is_for(each, member)) others.push_back(each);
    cases.insert(member.empty() ? cases.begin() : cases.end(), others.begin(), others.end());
    section.erase("cases");
  }
  if (!cases.empty()) {
    section["cases"] = cases;
    file["version"] = compiler::kConfigVersion;
  }
  return dump(file, 2);
}

}  // namespace tirc::runner
