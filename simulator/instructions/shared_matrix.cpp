#include "simulator/instructions/shared_matrix.h"

#include "simulator/machine/memory.h"
#include "simulator/machine/tensor_map.h"

namespace tirc::simulator {
namespace {

constexpr int kPieceBytes = 16;

// Where a matrix is in shared memory.
struct Descriptor {
  explicit Descriptor(uint64_t bits)
      : start(field(bits)),
        leading(field(bits >> 16)),
        stride(field(bits >> 32)),
        width(bits >> 62 == 0 ? kPieceBytes : 256 >> (bits >> 62)) {}

  static uint64_t field(uint64_t bits) { return (bits & low_mask(14)) * kPieceBytes; }

  // Where each line's k is contiguous.
  uint64_t k_major(uint64_t line, uint64_t k_bytes) const {
    const uint64_t along = width == kPieceBytes ? k_bytes / kPieceBytes * leading : k_bytes;
    return swizzle(start + line / 8 * stride + line % 8 * width + along, width);
  }

  // Where the lines of one k are contiguous.
  uint64_t mn_major(uint64_t line_bytes, uint64_t k) const {
    const bool is_plain = width == kPieceBytes;
    const uint64_t across = line_bytes / width * (is_plain ? stride : leading) + line_bytes % width;
    return swizzle(start + across + k / 8 * (is_plain ? leading : stride) + k % 8 * width, width);
  }

  uint64_t start;
  uint64_t leading;
  uint64_t stride;
  uint64_t width;  // Of the swizzle; 16 for none.
};

Packet load_piece(const Accessor& accessor, uint64_t address, uint32_t rank) {
  return load(accessor, resolve(accessor.warp, first_of(accessor.lanes),
                                {Space::Shared, in_block(address, rank), kPieceBytes, 1, false}));
}

}  // namespace

Packet load_line_start(const Accessor& accessor, uint64_t descriptor, uint32_t rank, int line) {
  return load_piece(accessor, Descriptor(descriptor).k_major(line, 0), rank);
}

Factor load_factor(const Accessor& accessor, const SharedMatrix& matrix, int first_line,
                   int lines) {
  const Descriptor descriptor(matrix.descriptor);
  const int bytes = matrix.type.bytes();
  const int count = kPieceBytes / bytes;
  const int line_step = matrix.transposed ? count : 1;
  const int k_step = matrix.transposed ? 1 : count;
  Factor factor(lines, matrix.depth_bytes / bytes);
  for (int line = 0; line < lines; line += line_step) {
    for (int k = 0; k < factor.depth; k += k_step) {
      const uint64_t address = matrix.transposed
                                   ? descriptor.mn_major((first_line + line) * bytes, k)
                                   : descriptor.k_major(first_line + line, k * bytes);
      const Packet piece = load_piece(accessor, address, matrix.rank);
      for (int i = 0; i < count; ++i) {
        factor.put(matrix.transposed ? line + i : line, matrix.transposed ? k : k + i,
                   {piece.bits_at(i * bytes, bytes), piece.undefined_at(i * bytes, bytes)},
                   matrix.type);
      }
    }
  }
  return factor;
}

}  // namespace tirc::simulator
