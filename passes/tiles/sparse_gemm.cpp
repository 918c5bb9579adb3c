// A row of A is cut into groups of four elements, of which two are kept. Four bits say which:
//
//   dense  0 a 0 b | c d 0 0        kept  a b | c d        metadata  0b11'01 | 0b01'00
#include "passes/tiles/sparse_gemm.h"

#include "passes/analysis/matrix_operand.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int kGroupSize = 4;
constexpr int kCodeBits = 4;
constexpr int kWordBits = 16;
constexpr Type kWord{Scalar::UInt16};

// `bits` bits of a row's metadata, from the `index`th such field. They lie in one element.
Expr metadata_field(const Gemm& gemm, const Expr& row, const Expr& index, int bits) {
  const MatrixOperand metadata{gemm.metadata[0], !gemm.transpose_metadata};
  const int fields = metadata.type().bits() / bits;
  const Type wide = metadata.type().bits() > 32 ? kUInt64 : kUInt32;
  const Expr element = cast(wide, load(metadata.view(), metadata.element(row, index / fields)));
  const Expr shifted = call(Op::Shr, {element, cast(wide, index % fields * bits)});
  return binary(Op::BitAnd, cast(kInt32, shifted), (1 << bits) - 1);
}

}  // namespace

Gemm with_packed_metadata(Gemm gemm, Stmts& stmts, const Location& location) {
  const MatrixOperand metadata{gemm.metadata[0], !gemm.transpose_metadata};
  const int bits = metadata.type().bits();
  const View words =
      allocate_temporary(stmts, metadata.view().name() + "_packed", Space::Fragment, kWord,
                         {matrix_shape(gemm.c)[0], metadata.depth() * bits / kWordBits}, location);
  stmts.push_back(parallel_loop(words.shape, location, [&](const Exprs& at) {
    const Expr word = bits >= kWordBits
                          ? metadata_field(gemm, at[0], at[1], kWordBits)
                          : metadata_field(gemm, at[0], 2 * at[1], bits) +
                                metadata_field(gemm, at[0], 2 * at[1] + 1, bits) * 256;
    return Stmt(Store{words, at, cast(kWord, word)}, location);
  }));
  gemm.metadata = {whole_region(words)};
  gemm.transpose_metadata = false;
  return gemm;
}

Gemm with_dense_operand(Gemm gemm, Stmts& stmts, const Location& location) {
  const MatrixOperand kept = operand_a(gemm);
  const int width = kept.type().bits() == 32 ? 2 : 1, per_group = 2 / width;
  const View dense =
      allocate_temporary(stmts, kept.view().name() + "_dense", Space::Shared, kept.type(),
                         {matrix_shape(gemm.c)[0], 2 * kept.depth()}, location);
  stmts.push_back(parallel_loop(dense.shape, location, [&](const Exprs& at) {
    const Expr group = at[1] * width / kGroupSize, place = at[1] * width % kGroupSize;
    const Expr code = metadata_field(gemm, at[0], group, kCodeBits);
    Expr value = constant(dense.type, 0);
    for (int slot = 0; slot < per_group; ++slot)
      value = select(eq(code / (1 << 2 * slot) % kGroupSize, place),
                     load(kept.view(), kept.element(at[0], group * per_group + slot)), value);
    return Stmt(Store{dense, at, value}, location);
  }));
  gemm.a = whole_region(dense);
  gemm.transpose_a = gemm.transpose_metadata = false;
  gemm.metadata.clear();
  return gemm;
}

}  // namespace tirc::passes
