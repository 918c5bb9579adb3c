#include "passes/analysis/tensor_memory.h"

#include "passes/analysis/addressing.h"
#include "passes/analysis/matrix_operand.h"

namespace tirc::passes {

int64_t tensor_columns(const StorageFields& storage) {
  const Shape shape =
      constant_shape(storage.shape, storage.location, fmt::format("'{}'", storage.name));
  const int bytes = storage.type.bytes();
  if (shape.size() < 2 || shape[shape.size() - 2] % kTensorLanes != 0 ||
      bytes > kTensorColumnBytes || shape.back() * bytes % kTensorColumnBytes != 0)
    throw CompileError(storage.location,
                       fmt::format("'{}' is in tensor memory, so it needs a multiple of {} rows, "
                                   "each of whole 4-byte columns, and elements of 4 bytes at most",
                                   storage.name, kTensorLanes));
  return element_count(shape) / kTensorLanes * bytes / kTensorColumnBytes;
}

void check_tensor_region(const Region& region, const Location& location, Analyzer& analyzer) {
  const std::string name = fmt::format("'{}'", region.view.name());
  const Shape extents = constant_shape(region.extents, location, name);
  const size_t rows = extents.size() - 2;
  const View& view = region.view;
  // A lane holds whole rows, so a view must keep them.
  const bool keeps_rows =
      !view.offset && view.strides.empty() && view.shape.size() >= 2 &&
      analyzer.is_multiple(view.shape[rows], kTensorLanes) &&
      view.type.bytes() <= kTensorColumnBytes &&
      analyzer.can_prove(eq(view.shape.back() * view.type.bytes(),
                            view.storage->shape.back() * view.storage->type.bytes()));
  if (!keeps_rows)
    throw CompileError(location, fmt::format("{} is in tensor memory, so a view of it must keep "
                                             "the bytes of each row, in bands of {} rows",
                                             name, kTensorLanes));
  const int packed = kTensorColumnBytes / view.type.bytes();
  if (element_count(extents) != extents[rows] * extents.back() ||
      extents[rows] % kTensorLanes != 0 ||
      !analyzer.is_multiple(region.origin[rows], kTensorLanes) || extents.back() % packed != 0 ||
      !analyzer.is_multiple(region.origin.back(), packed))
    throw CompileError(location,
                       fmt::format("{} is in tensor memory, so a part of it must be whole bands of "
                                   "{} rows and whole 4-byte columns of one matrix",
                                   name, kTensorLanes));
}

Expr tensor_address(const View& view, const Exprs& element, const Site& site) {
  Exprs row = element;
  row.back() = int32(0);
  const Expr in_lane = logical_offset(view, row, kInt32) / kTensorLanes + element.back();
  return site.allocation(view.storage).byte_offset +
         cast(kInt32, in_lane / (kTensorColumnBytes / view.type.bytes()));
}

int64_t tcgen05_columns(const Gemm& gemm) {
  constexpr int kColumnStep = 16;
  int64_t columns = 256;
  while (matrix_shape(gemm.c)[1] % columns != 0) columns -= kColumnStep;
  return columns;
}

bool has_tcgen05_instruction(Type a, Type b, Type c, const Target& target) {
  if (a.bits() != b.bits() || a.is_float() != b.is_float()) return false;
  // Later targets dropped the integer form.
  if (a.is_integer())
    return a.bits() == 8 && b.is_integer() && c == kInt32 && target.capability == 100;
  return a.is_float() && c == kFloat32 && (a.bits() == 8 || (a == b && a.bits() <= 32));
}

}  // namespace tirc::passes
