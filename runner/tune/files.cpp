#include "runner/tune/files.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "codegen/toolkit/files.h"
#include "compiler/config.h"

namespace tirc::runner {
namespace {

using compiler::Candidate;
using Json = nlohmann::ordered_json;

// A line of JSON, then the library.
constexpr std::string_view kFormat = "tirc-candidates";
constexpr int kCandidatesVersion = 1;

std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json encode(const std::vector<Candidate>& candidates) {
  Json list = Json::array();
  for (const Candidate& candidate : candidates) {
    Json& item = list.emplace_back(Json{{"name", candidate.name},
                                        {"refusal", candidate.refusal},
                                        {"signature", candidate.signature},
                                        {"bindings", Json::object()}});
    for (const frontend::Binding& binding : candidate.bindings)
      item["bindings"][binding.name] = binding.expression;
  }
  return list;
}

std::vector<Candidate> decode(const Json& list) {
  std::vector<Candidate> candidates;
  for (const Json& item : list) {
    candidates.push_back({{}, item.at("refusal"), item.at("name"), item.at("signature")});
    for (const auto& [name, expression] : item.at("bindings").items())
      candidates.back().bindings.push_back({name, expression});
  }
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

}  // namespace

std::string encode_candidates(const compiler::CandidateSet& set) {
  return dump({{"format", kFormat},
               {"version", kCandidatesVersion},
               {"architecture", set.architecture},
               {"config", set.config},
               {"candidates", encode(set.candidates)},
               {"references", encode(set.references)},
               {"library_bytes", set.library.size()}}) +
         set.library;
}

compiler::CandidateSet decode_candidates(const std::string& bytes, const std::string& path) {
  const size_t end = bytes.find('\n');
  try {
    const Json index = Json::parse(bytes.substr(0, end));
    if (index.at("format") == kFormat && index.at("version") != kCandidatesVersion)
      toolkit::fail(fmt::format("'{}' has version {}, but this tirc reads version {}", path,
                                index.at("version").dump(), kCandidatesVersion));
    if (index.at("library_bytes") == bytes.size() - end - 1 &&
        find_target(index.at("architecture").get<std::string>()))
      return {index.at("architecture"),       index.at("config"),    decode(index.at("candidates")),
              decode(index.at("references")), bytes.substr(end + 1), {path}};
  } catch (const Json::exception&) {
    toolkit::fail(fmt::format("'{}' is not a file of candidates that tirc tune wrote", path));
  }
  toolkit::fail(fmt::format("'{}' is damaged or incomplete", path));
}

std::string format_configuration(const compiler::CandidateSet& set, const std::string& device,
                                 const std::vector<Result>& results) {
  Json file =
      set.config.empty() ? Json{{"version", compiler::kConfigVersion}} : Json::parse(set.config);
  // The old section may go by another name of the architecture.
  std::string key = set.architecture;
  for (const auto& [name, section] : file["architectures"].items())
    if (const auto target = find_target(name); target && target->name == set.architecture)
      key = name;
  Json& section = file["architectures"][key];
  if (section.is_null()) section["bindings"] = Json::object();
  const Result& best = results.front();
  for (const frontend::Binding& binding : best.candidate->bindings)
    section["bindings"][binding.name] = to_json(binding.expression);

  Json& tuned = section["tuned"] = {{"device", device}, {"candidates", results.size()}};
  if (best.seconds > 0) tuned["microseconds"] = std::round(best.seconds * 1e8) / 100;
  return dump(file, 2);
}

}  // namespace tirc::runner
