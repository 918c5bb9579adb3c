#include "compiler/layout_picture.h"

#include <algorithm>
#include <set>

#include "ir/visitor.h"

namespace tirc::compiler {
namespace {

constexpr int64_t kBanks = 32, kBankBytes = 4, kWarpThreads = 32;
constexpr int64_t kMostElements = 1 << 18;
// In pixels.
constexpr int64_t kCellWidth = 28, kCellHeight = 22, kLeft = 48, kTop = 64, kLeastWidth = 640;

struct Cell {
  int64_t colour = 0;  // A lane or a bank.
  std::string label;   // Empty until it is placed.
  std::string detail;
  std::string tooltip;
  int64_t other_threads = 0;
};

std::string escape(std::string_view text) {
  std::string escaped;
  for (const unsigned char c : text) {
    if (c == '<' || c == '>' || c == '&' || c == '"')
      escaped += fmt::format("&#{};", int{c});
    else
      escaped += static_cast<char>(c < ' ' ? '?' : c);
  }
  return escaped;
}

std::string list(const ir::Shape& numbers) {
  std::string text;
  for (const int64_t number : numbers)
    text += fmt::format("{}{}", text.empty() ? "" : ", ", number);
  return "[" + text + "]";
}

ir::Stmt find_tile(const ir::Function& function, const std::string& name,
                   Diagnostics& diagnostics) {
  ir::Stmt found;
  std::set<std::string> others;
  ir::visit(function.body, [&](const ir::Stmt& stmt) {
    const auto* tile = stmt.as<ir::Allocate>();
    if (!tile) return;
    const ir::StorageFields& storage = *tile->storage;
    if (storage.space != ir::Space::Fragment && storage.space != ir::Space::Shared) return;
    if (storage.name != name)
      others.insert(storage.name);
    else if (!found)
      found = stmt;
    else if (tile->layout != found.as<ir::Allocate>()->layout)
      diagnostics.warning(
          stmt.location(),
          fmt::format("'{}' has more than one layout; the picture shows the first", name));
  });
  if (found) return found;
  std::string names;
  for (const std::string& other : others) names += (names.empty() ? "" : ", ") + other;
  throw CompileError(function.location,
                     fmt::format("no fragment or shared tile is named '{}'; the kernel has {}",
                                 name, names.empty() ? "none" : names));
}

// The last dimension runs across, and all the others down.
class Picture {
 public:
  Picture(const ir::Allocate& tile, const ir::Shape& shape)
      : tile_(tile),
        shape_(shape),
        layout_(tile.layout.value_or(ir::row_major_layout(shape))),
        cells_(ir::element_count(shape)) {
    for (int64_t thread = 0; thread < layout_.threads(); ++thread)
      for (int64_t slot = 0; slot < layout_.slots(); ++slot) place(thread, slot);
  }

  std::string svg(const Target& target) const {
    const int64_t columns = shape_.empty() ? 1 : std::max<int64_t>(shape_.back(), 1);
    const int64_t rows = static_cast<int64_t>(cells_.size()) / columns;
    std::string text = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="monospace" font-size="9" text-anchor="middle">
<rect width="100%" height="100%" fill="white"/>
<text x="8" y="20" font-size="14" text-anchor="start">{}: {}{}, for {}</text>
<text x="8" y="38" font-size="11" text-anchor="start">{}</text>
)",
        std::max(kLeastWidth, kLeft + columns * kCellWidth + 8), kTop + rows * kCellHeight + 8,
        escape(tile_.storage->name), tile_.storage->type.name(), list(shape_), target.name,
        is_shared() ? "Each element's bank, above its byte in the tile."
                    : "Each element's thread, above its register; + where more threads hold it.");
    for (int64_t column = 0; column < columns; ++column)
      text += label(kLeft + column * kCellWidth + kCellWidth / 2, kTop - 6, std::to_string(column));
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t y = kTop + row * kCellHeight;
      text += label(kLeft / 2, y + kCellHeight / 2 + 3, std::to_string(row)) + "\n";
      for (int64_t column = 0; column < columns; ++column)
        text += draw(cells_[row * columns + column], kLeft + column * kCellWidth, y);
    }
    return text + "</svg>\n";
  }

 private:
  bool is_shared() const { return tile_.storage->space == ir::Space::Shared; }

  void place(int64_t thread, int64_t slot) {
    const ir::Shape element = layout_.coordinates(thread, slot);
    int64_t index = 0;
    for (size_t dim = 0; dim < element.size(); ++dim) {
      if (element[dim] >= layout_.shape[dim]) return;  // Padding.
      index = index * layout_.shape[dim] + element[dim];
    }
    Cell& cell = cells_.at(index);
    if (!cell.label.empty()) {
      ++cell.other_threads;
    } else if (is_shared()) {
      const int64_t start = tile_.byte_offset ? ir::as_int(tile_.byte_offset).value_or(0) : 0;
      const int64_t byte = slot * tile_.storage->type.bits() * tile_.storage->type.lanes / 8;
      const int64_t bank = (start + byte) / kBankBytes % kBanks;
      cell = {bank, std::to_string(bank), std::to_string(byte),
              fmt::format("{}: bank {}, byte {}", list(element), bank, byte)};
    } else {
      cell = {thread % kWarpThreads, std::to_string(thread), fmt::format("r{}", slot),
              fmt::format("{}: thread {}, register {}", list(element), thread, slot)};
    }
  }

  static std::string label(int64_t x, int64_t y, const std::string& text) {
    return fmt::format(R"(<text x="{}" y="{}">{}</text>)", x, y, text);
  }

  static std::string draw(const Cell& cell, int64_t x, int64_t y) {
    // Groups of four, which a 16-byte access or a row of an MMA spans, share a hue.
    const int64_t hue = cell.colour / 4 * 45, lightness = 90 - cell.colour % 4 * 6;
    const bool is_replicated = cell.other_threads > 0;
    return fmt::format(
        R"svg(<g><title>{}{}</title><rect x="{}" y="{}" width="{}" height="{}" fill="hsl({},70%,{}%)"/>{}<text x="{}" y="{}" font-size="7">{}</text></g>
)svg",
        cell.tooltip, is_replicated ? fmt::format(", and {} more threads", cell.other_threads) : "",
        x, y, kCellWidth - 1, kCellHeight - 1, hue, lightness,
        label(x + kCellWidth / 2, y + 10, cell.label + (is_replicated ? "+" : "")),
        x + kCellWidth / 2, y + 18, cell.detail);
  }

  const ir::Allocate& tile_;
  const ir::Shape shape_;
  const ir::Layout layout_;
  std::vector<Cell> cells_;  // Row-major.
};

}  // namespace

std::string draw_layout(const ir::Function& function, const std::string& buffer,
                        const Target& target, Diagnostics& diagnostics) {
  const ir::Stmt found = find_tile(function, buffer, diagnostics);
  const ir::Allocate& tile = *found.as<ir::Allocate>();
  const auto refuse = [&](std::string_view reason) {
    return CompileError(found.location(), fmt::format("cannot draw '{}': {}", buffer, reason));
  };
  const std::optional<ir::Shape> shape = ir::as_ints(tile.storage->shape);
  if (!shape) throw refuse("its shape is known only at run time");
  if (ir::element_count(*shape) > kMostElements)
    throw refuse(fmt::format("it has over {} elements", kMostElements));
  if (!tile.layout && tile.storage->space == ir::Space::Fragment)
    throw refuse("the compiled kernel does not use it, so it has no layout");
  return Picture(tile, *shape).svg(target);
}

}  // namespace tirc::compiler
