// Which instructions each copy and GEMM of the source became.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/function.h"

namespace tirc::compiler {

struct TileStatement {
  Location location;
  std::string text;                       // "copy A -> a".
  std::vector<std::string> instructions;  // Those that move or multiply data, in PTX's spelling.
};

// The copies and GEMMs of a function that no pass has changed. Those of one line are joined.
std::vector<TileStatement> find_tile_statements(const ir::Function& function);

// Those of `statements` whose lines have code in the kernel `symbol` of `ptx`, with that code.
std::vector<TileStatement> with_instructions(std::vector<TileStatement> statements,
                                             std::string_view ptx, std::string_view symbol);

}  // namespace tirc::compiler
