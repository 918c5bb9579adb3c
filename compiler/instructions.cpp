#include "compiler/instructions.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>
#include <utility>

#include "ir/visitor.h"

namespace tirc::compiler {
namespace {

using Line = std::pair<std::string, int>;

constexpr std::string_view kShown[] = {"ld.global",
                                       "st.global",
                                       "ld.shared",
                                       "st.shared",
                                       "ldmatrix",
                                       "stmatrix",
                                       "cp.async.ca",
                                       "cp.async.cg",
                                       "cp.reduce",
                                       "red.",
                                       "atom.",
                                       "mma.",
                                       "wgmma.mma_async",
                                       "tcgen05.mma",
                                       "tcgen05.ld",
                                       "tcgen05.st",
                                       "cp.async.bulk.tensor",
                                       "cp.async.bulk.shared",
                                       "cp.async.bulk.global"};

// The PTX names a file's folder only with -g.
std::string base_name(const std::string& path) { return std::filesystem::path(path).filename(); }

Line line_of(const Location& location) {
  return {location.file ? base_name(location.file->path) : "", location.line};
}

std::string describe(const ir::Stmt& stmt) {
  if (const auto* copy = stmt.as<ir::Copy>())
    return fmt::format("{} {} -> {}", ir::info(copy->op).name, copy->source.view.name(),
                       copy->destination.view.name());
  if (const auto* gemm = stmt.as<ir::Gemm>())
    return fmt::format("{} {}, {} -> {}", ir::info(gemm->op).name, gemm->a.view.name(),
                       gemm->b.view.name(), gemm->c.view.name());
  return "";
}

std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view head = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(std::min(text.size(), head.size() + 1));
  return head;
}

// Each shown opcode once, in the order of the code. Inline assembly may hold several on a line.
void add_opcodes(std::string_view line, std::vector<std::string>& opcodes) {
  while (!line.empty()) {
    const std::string_view word = take_until(line, " \t;{");
    const auto starts = [&](std::string_view prefix) { return word.starts_with(prefix); };
    if (std::any_of(std::begin(kShown), std::end(kShown), starts) &&
        std::find(opcodes.begin(), opcodes.end(), word) == opcodes.end())
      opcodes.emplace_back(word);
  }
}

std::map<Line, std::vector<std::string>> opcodes_by_line(std::string_view ptx,
                                                         std::string_view symbol) {
  std::map<int, std::string> paths;
  std::map<std::pair<int, int>, std::vector<std::string>> opcodes;
  std::vector<std::string>* current = nullptr;
  bool inside = false;
  while (!ptx.empty()) {
    const std::string line(take_until(ptx, "\n"));
    std::istringstream words(line);
    std::string directive;
    int file = 0, number = 0;
    words >> directive >> file;
    if (line.find(".entry ") != std::string::npos) {
      inside = line.find(fmt::format(" {}(", symbol)) != std::string::npos;
      current = nullptr;
    } else if (directive == ".file") {
      const size_t start = line.find('"') + 1;
      paths[file] = base_name(line.substr(start, line.rfind('"') - start));
    } else if (inside && directive == ".loc" && words >> number) {
      current = &opcodes[{file, number}];
    } else if (current) {
      add_opcodes(line, *current);
    }
  }
  std::map<Line, std::vector<std::string>> by_line;
  for (auto& [place, found] : opcodes) by_line[{paths[place.first], place.second}] = found;
  return by_line;
}

}  // namespace

std::vector<TileStatement> find_tile_statements(const ir::Function& function) {
  std::vector<TileStatement> found;
  std::map<Line, size_t> positions;
  ir::visit(function.body, [&](const ir::Stmt& stmt) {
    const std::string text = describe(stmt);
    if (text.empty()) return;
    const auto [position, is_new] = positions.try_emplace(line_of(stmt.location()), found.size());
    if (is_new) found.push_back({stmt.location(), text});
    std::string& joined = found[position->second].text;
    if (joined.find(text) == std::string::npos) joined += "; " + text;
  });
  return found;
}

std::vector<TileStatement> with_instructions(std::vector<TileStatement> statements,
                                             std::string_view ptx, std::string_view symbol) {
  const auto opcodes = opcodes_by_line(ptx, symbol);
  std::erase_if(statements, [&](const TileStatement& statement) {
    return !opcodes.contains(line_of(statement.location));
  });
  for (TileStatement& statement : statements)
    statement.instructions = opcodes.at(line_of(statement.location));
  return statements;
}

}  // namespace tirc::compiler
