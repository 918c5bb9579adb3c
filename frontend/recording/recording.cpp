#include "frontend/recording/recording.h"

#include <algorithm>
#include <boost/crc.hpp>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "frontend/dialects/trace/session.h"
#include "frontend/syntax/parser.h"

namespace tirc::recording {
namespace {

namespace fs = std::filesystem;

constexpr int kVersion = 1;
constexpr int kMostNesting = 1000;
constexpr int kMostLines = 1 << 22;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw CompileError({}, fmt::format(format, std::forward<Args>(args)...));
}

Json read_json(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) refuse("cannot read '{}': {}", path, std::generic_category().message(errno));
  return Json::parse(file.get(), [&](int depth, Json::parse_event_t, Json&) {
    if (depth > kMostNesting) refuse("{} is nested too deeply", path);
    return true;
  });
}

Excerpt recorded_excerpt(const Json& definition) {
  Excerpt excerpt{.line = std::min(definition.at("line").get<int>(), kMostLines),
                  .column = std::min(definition.value("column", 0), kMostLines)};
  for (const Json& line : definition.at("text")) excerpt.text += line.get<std::string>() + "\n";
  return excerpt;
}

}  // namespace

Recording::Recording(const std::string& path)
    : files_{path}, document_(std::make_unique<Json>(read_json(path))) {
  if (!document_->is_object() || document_->value("format", "") != "tirc-recording")
    refuse("{} is not a recording; `python -m tirc --record` writes one", path);
  if (document_->at("version") != kVersion)
    refuse("{} has version {}, but this tirc reads version {}", path,
           document_->at("version").dump(), kVersion);
}

Recording::~Recording() = default;

std::vector<std::string> Recording::names() const {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const Json& kernel : document_->at("kernels"))
    if (!taken.insert(names.emplace_back(kernel.at("name"))).second)
      refuse("{} has two kernels named `{}`", files_[0], names.back());
  return names;
}

const Json& Recording::kernel(const std::string& name) const {
  const std::vector<std::string> all = names();
  if (all.empty()) refuse("{} holds no kernel", files_[0]);
  const auto found = name.empty() && all.size() == 1 ? all.begin() : std::ranges::find(all, name);
  if (found != all.end()) return document_->at("kernels").at(found - all.begin());
  if (name.empty())
    refuse("{} has several entries: choose one of {} with --entry", files_[0], trace::join(all));
  refuse("{} has no `{}`; its entries are: {}", files_[0], name, trace::join(all));
}

std::string Recording::locate(const std::string& path) const {
  if (path.starts_with('/')) return path;
  // The writer followed links, so `..` must too.
  std::error_code ignored;
  const fs::path real = fs::canonical(files_[0], ignored);
  const bool is_linked = !ignored && real != fs::absolute(files_[0], ignored).lexically_normal();
  return ((is_linked ? real : fs::path(files_[0])).parent_path() / path).lexically_normal();
}

const Recording::Definition& Recording::load(const std::string& key) {
  if (const auto known = definitions_.find(key); known != definitions_.end()) return known->second;
  const Json& recorded = document_->at("definitions").at(key);
  const std::string file = recorded.at("file");
  const std::string path = locate(file);
  Excerpt excerpt = recorded_excerpt(recorded);
  std::error_code ignored;
  const bool has_file = fs::is_regular_file(path, ignored);
  if (has_file && recorded.contains("function")) {
    if (std::ranges::find(files_, path) == files_.end()) files_.push_back(path);
    const std::string name = recorded.at("function");
    const std::optional<Excerpt> present = find_function(syntax::read_source(path), name);
    if (!present) refuse("{} no longer defines `{}`; record the program afresh", path, name);
    excerpt = *present;
  }
  boost::crc_32_type checksum;
  checksum.process_bytes(excerpt.text.data(), excerpt.text.size());
  Definition definition{parse_excerpt(excerpt, has_file ? path : file), checksum.checksum()};
  return definitions_[key] = std::move(definition);
}

const ast::Stmt& Recording::definition(const std::string& key) {
  return *load(key).parsed.function;
}

void Recording::replace_definitions(Json& node) {
  if (!node.is_structured()) return;
  for (Json& child : node) replace_definitions(child);
  if (node.contains("def")) node["def"] = load(node["def"]).checksum;
  if (node.contains(kOnDisk)) node.erase(kOnDisk);
}

std::string Recording::identity(const Json& kernel) {
  Json identity = {{"value", kernel.at("value")},
                   {"answers", kernel.value("answers", Json::array())}};
  replace_definitions(identity);
  return identity.dump();
}

}  // namespace tirc::recording
