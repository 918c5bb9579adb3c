// GEMMs into tensor memory: their operands' layouts, and later their instructions.
#include <algorithm>

#include "passes/analysis/allocations.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/analysis/tensor_memory.h"
#include "passes/analysis/tma.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int kColumnStep = 16;
constexpr int kMostColumns = 256;
constexpr int kBothBlocks = 0b11;
constexpr int kScalesInColumn = 4;
constexpr int kScaleGroupBytes = 128;  // Eight rows of 16 bytes.

const Gemm* as_tcgen05(const Stmt& stmt) {
  const auto* gemm = stmt.as<Gemm>();
  return gemm && (gemm->op == Op::TileTcgen05 || gemm->op == Op::TileTensorGemm) ? gemm : nullptr;
}

// 2 if each block of a pair holds half of B, else 1.
int blocks_sharing(const Gemm& gemm) {
  return matrix_shape(gemm.c)[1] / matrix_shape(gemm.b)[1 - operand_b(gemm).k_dim()];
}

std::string special_obstacle(const Gemm& gemm, const KernelOptions& options) {
  const Shape shape = matrix_shape(gemm.c);
  if (options.cta_pairs != (blocks_sharing(gemm) == 2))
    return "if two blocks share anything in tensor memory, they must share every GEMM";
  if (options.cta_pairs && (shape[1] % (2 * kColumnStep) != 0 || shape[1] > kMostColumns))
    return fmt::format("for two blocks, N must be a multiple of {} up to {}", 2 * kColumnStep,
                       kMostColumns);
  const bool suits_scales = shape[0] == kTensorLanes && shape[1] <= kMostColumns &&
                            gemm.a.view.type.is_float() && gemm.a.view.type.bits() == 8;
  if (!gemm.scales.empty() && !suits_scales)
    return fmt::format("scales need 8-bit floats, {} rows and up to {} columns", kTensorLanes,
                       kMostColumns);
  return {};
}

std::string obstacle(const Gemm& gemm, const KernelOptions& options, const Target& target) {
  const MatrixOperand a = operand_a(gemm), b = operand_b(gemm);
  if (!has_tcgen05_instruction(a.type(), b.type(), gemm.c.view.type, target))
    return fmt::format("it has no instruction for {} times {} into {} on {}", a.type().name(),
                       b.type().name(), gemm.c.view.type.name(), target.name);
  const int step = kStepBytes / a.type().bytes();
  if (matrix_shape(gemm.c)[1] % kColumnStep != 0 || a.depth() % step != 0)
    return fmt::format("N and K must be multiples of {} and {}", kColumnStep, step);
  if (gemm.c.view.space() != Space::Tensor || b.view().space() != Space::Shared ||
      (a.view().space() != Space::Shared && a.view().space() != Space::Tensor))
    return "C must be in tensor memory, B in shared memory, and A in either";
  for (const MatrixOperand& operand : {a, b})
    if (!operand.k_major &&
        (operand.type().bits() == 32 || operand.view().space() == Space::Tensor))
      return fmt::format("'{}' must be contiguous along K", operand.view().name());
  return special_obstacle(gemm, options);
}

// Narrows the operand's swizzle until a descriptor can name each instruction's part of it.
void choose_swizzle(const MatrixOperand& operand, int64_t extent, const Location& location,
                    Site& site, LayoutMap& layouts) {
  const Storage& storage = operand.view().storage;
  const std::optional<Shape> shape = as_ints(storage->shape);
  const Layout* given = site.layout(storage);
  int bytes = shape && is_whole(operand.view()) ? widest_swizzle(*shape, storage->type) : 0;
  if (bytes > 0 && (given || layouts.contains(storage->id)))
    bytes = swizzle_bytes(given ? given : &layouts.at(storage->id), storage->type);
  for (; bytes >= kStepBytes; bytes = given ? 0 : bytes / 2) {
    if (!suits_descriptor(operand, extent, bytes, site.analyzer())) continue;
    layouts[storage->id] = swizzled_layout(shape.value(), storage->type, bytes);
    return;
  }
  throw CompileError(location,
                     fmt::format("tcgen05_gemm cannot read this part of '{}': it needs a "
                                 "swizzled tile, entered at multiples of 8 rows and 32 bytes",
                                 storage->name));
}

Expr locate_scales(const Expr& scales, const Site& site) {
  return tensor_address(scales.as<Address>()->view, scales.as<Address>()->indices, site);
}

Exprs scale_operands(const Gemm& gemm, int64_t k, const Site& site) {
  Exprs operands;
  for (size_t side = 0; side < gemm.scales.size(); ++side) {
    operands.push_back(locate_scales(gemm.scales[side], site));
    operands.push_back((gemm.first_k + k) / gemm.scale_depths[side] % kScalesInColumn);
  }
  return operands;
}

Stmt copy_scales(const Stmt& stmt, const Call& copy, const Site& site) {
  const Location& at = stmt.location();
  const Storage& source = copy.args[1].as<Address>()->view.storage;
  const Layout* layout = site.layout(source);
  if (layout && *layout != row_major_layout(layout->shape))
    throw CompileError(at, fmt::format("the scales in '{}' must be row-major", source->name));
  const Expr descriptor = call(kUInt64, Op::Tcgen05Descriptor,
                               {copy.args[1], int32(0), int32(kScaleGroupBytes), int32(0)});
  return seq({perform(at, Op::Tcgen05FenceAfter),
              perform(at, Op::Tcgen05Copy, {locate_scales(copy.args[0], site), descriptor})});
}

Stmt issue(const Stmt& stmt, const Site& site) {
  const Gemm& gemm = *stmt.as<Gemm>();
  const Location& at = stmt.location();
  const MatrixOperand a = operand_a(gemm), b = operand_b(gemm), c = {gemm.c, true};
  const auto locate = [&](const MatrixOperand& operand, int64_t outer, int64_t k) {
    const Exprs element = operand.element(int32(outer), int32(k));
    return operand.view().space() == Space::Tensor
               ? tensor_address(operand.view(), element, site)
               : matrix_descriptor(Op::Tcgen05Descriptor, operand, element, site);
  };
  const Shape shape = matrix_shape(gemm.c);
  const int64_t columns = tcgen05_columns(gemm);
  const Var accumulate("accumulate", kBool);
  Stmts stmts = {perform(at, Op::Tcgen05FenceAfter)};
  for (int64_t k = 0; k < a.depth(); k += kStepBytes / a.type().bytes())
    for (int64_t row = 0; row < shape[0]; row += kTensorLanes)
      for (int64_t column = 0; column < shape[1]; column += columns) {
        Exprs operands = {locate(c, row, column),
                          type_literal(a.type()),
                          type_literal(b.type()),
                          int32(columns),
                          locate(a, row, k),
                          locate(b, column, k),
                          k == 0 ? Expr(accumulate) : boolean(true),
                          int32(!a.k_major),
                          int32(!b.k_major)};
        for (const Expr& each : scale_operands(gemm, k, site)) operands.push_back(each);
        stmts.push_back(perform(at, Op::Tcgen05Mma, operands));
      }
  if (gemm.barrier)
    stmts.push_back(perform(
        at, Op::Tcgen05Commit,
        blocks_sharing(gemm) == 2 ? Exprs{gemm.barrier, int32(kBothBlocks)} : Exprs{gemm.barrier}));
  const bool is_elected = std::ranges::any_of(site.device_owners(), [](const Stmt& owner) {
    return owner.as<If>() && is_empty(owner.as<If>()->else_body) &&
           as_call(owner.as<If>()->condition, Op::ElectOne);
  });
  return seq({stmt.with(Let{accumulate, logical_not(gemm.clear)}),
              when(is_elected && site.thread_count() == kWarpSize ? boolean(true)
                                                                  : eq(site.thread_index(), 0),
                   seq(stmts))});
}

}  // namespace

void lay_out_tcgen05_operands(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    LayoutMap layouts;
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      const Gemm* gemm = as_tcgen05(stmt);
      if (!gemm) return;
      const Location& at = stmt.location();
      if (const std::string problem = obstacle(*gemm, kernel.as<Kernel>()->options, context.target);
          !problem.empty())
        throw CompileError(at, "tcgen05_gemm cannot do this GEMM: " + problem);
      check_tensor_region(gemm->c, at, site.analyzer());
      if (gemm->a.view.space() == Space::Tensor)
        check_tensor_region(gemm->a, at, site.analyzer());
      else
        choose_swizzle(operand_a(*gemm), kTensorLanes, at, site, layouts);
      choose_swizzle(operand_b(*gemm), tcgen05_columns(*gemm) / blocks_sharing(*gemm), at, site,
                     layouts);
    });
    return layouts.empty() ? kernel : with_layouts(kernel, layouts);
  });
}

void lower_tcgen05_gemms(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) {
    if (const Call* copy = as_call(stmt, Op::Tcgen05CopyScales))
      return copy_scales(stmt, *copy, site);
    return as_tcgen05(stmt) ? issue(stmt, site) : Stmt();
  });
  module.host.body = rewrite(module.host.body, [](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    return allocate && allocate->storage->space == Space::Tensor ? seq({}) : stmt;
  });
}

}  // namespace tirc::passes
