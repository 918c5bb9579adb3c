#include "simulator/instructions/sparsity.h"

#include <fmt/format.h>

#include "simulator/checks/reports.h"
#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

// The 4 bits for a row's `group`th four elements. With 8-bit elements a lane has eight groups of
// one row; otherwise it has four groups of two rows.
Value code_of(Warp& warp, const Metadata& metadata, const Type& type, int row, int group,
              int groups) {
  const bool is_narrow = type.bits == 8;
  const int supplier = is_narrow ? group / 8 * 2 + row / 8 : group / 4;
  const int shift = 4 * (is_narrow ? group % 8 : row / 8 * 4 + group % 4);
  const Value value =
      warp.get(metadata.bits, row % 8 * 4 + metadata.selector * groups / 4 + supplier);
  return {value.bits >> shift & 15, value.undefined >> shift & 15};
}

}  // namespace

Metadata read_metadata(Decoder& decoder, int first, int depth, const Type& type) {
  const int bytes = depth * type.bits / 8;
  const int suppliers = type.bits == 8 ? bytes / 16 : bytes / 32;
  decoder.require(type.bits >= 8 && (bytes == 32 || bytes == 64) &&
                      decoder.immediate(first + 1) < 4 / suppliers,
                  "it does not know this sparse shape or selector");
  return {decoder.source(first), static_cast<int>(decoder.immediate(first + 1))};
}

Factor expand(Warp& warp, const Factor& kept, const Type& type, const Metadata& metadata) {
  const int width = type.bits == 32 ? 2 : 1, per_group = 2 / width;
  Factor dense(kept.lines, 2 * kept.depth);
  dense.undefined = kept.undefined;
  for (int row = 0; row < kept.lines; ++row) {
    for (int k = 0; k < kept.depth; ++k) {
      const int group = k / per_group;
      const Value code = code_of(warp, metadata, type, row, group, kept.depth / per_group);
      const double value = kept.values[k * kept.lines + row];
      dense.undefined[row] |= code.undefined != 0;
      // Zeros with any metadata are what a tile holds beyond a tensor's edge.
      if (value == 0 || code.undefined) continue;
      const bool is_valid =
          width == 2 ? code.bits == 0b0100 || code.bits == 0b1110 : code.bits % 4 != code.bits / 4;
      if (!is_valid) {
        fail_invalid(warp, row % 8 * 4,
                     fmt::format("gives a sparse MMA the invalid metadata {:#06b}", code.bits));
      }
      const int place = static_cast<int>(code.bits >> k % per_group * 2 & 3);
      dense.values[(4 * group + place) / width * dense.lines + row] = value;
    }
  }
  return dense;
}

}  // namespace tirc::simulator
