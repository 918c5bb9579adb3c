// Products into tensor memory: their operands' layouts, and later their instructions.
#include "passes/analysis/allocations.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/analysis/tensor_memory.h"
#include "passes/analysis/tma.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

constexpr int kColumnStep = 16;
constexpr int kMostColumns = 256;

const Gemm* as_tcgen05(const Stmt& stmt) {
  const auto* gemm = stmt.as<Gemm>();
  return gemm && gemm->op == Op::TileTcgen05 ? gemm : nullptr;
}

// Of one instruction.
int64_t instruction_columns(const Gemm& gemm) {
  int64_t columns = kMostColumns;
  while (matrix_shape(gemm.c)[1] % columns != 0) columns -= kColumnStep;
  return columns;
}

bool has_instruction(Type a, Type b, Type c, const Target& target) {
  if (a.bits() != b.bits() || a.is_float() != b.is_float()) return false;
  // Later targets dropped the integer form.
  if (a.is_integer())
    return a.bits() == 8 && b.is_integer() && c == kInt32 && target.capability == 100;
  return a.is_float() && c == kFloat32 && (a.bits() == 8 || (a == b && a.bits() <= 32));
}

std::string obstacle(const Gemm& gemm, const Target& target) {
  const MatrixOperand a = operand_a(gemm), b = operand_b(gemm);
  if (!has_instruction(a.type(), b.type(), gemm.c.view.type, target))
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
  return {};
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
    layouts[storage->id] = swizzled_layout(*shape, storage->type, bytes);
    return;
  }
  throw CompileError(location,
                     fmt::format("tcgen05_gemm cannot read this part of '{}': it needs a "
                                 "swizzled tile, entered at multiples of 8 rows and 32 bytes",
                                 storage->name));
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
  const int64_t columns = instruction_columns(gemm);
  const Var accumulate("accumulate", kBool);
  Stmts stmts = {perform(at, Op::Tcgen05FenceAfter)};
  for (int64_t k = 0; k < a.depth(); k += kStepBytes / a.type().bytes())
    for (int64_t row = 0; row < shape[0]; row += kTensorLanes)
      for (int64_t column = 0; column < shape[1]; column += columns)
        stmts.push_back(perform(
            at, Op::Tcgen05Mma,
            {locate(c, row, column), type_literal(a.type()), type_literal(b.type()), int32(columns),
             locate(a, row, k), locate(b, column, k), k == 0 ? Expr(accumulate) : boolean(true),
             int32(!a.k_major), int32(!b.k_major)}));
  if (gemm.barrier) stmts.push_back(perform(at, Op::Tcgen05Commit, {gemm.barrier}));
  return seq({stmt.with(Let{accumulate, logical_not(gemm.clear)}),
              when(eq(site.thread_index(), 0), seq(stmts))});
}

}  // namespace

void lay_out_tcgen05_operands(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    LayoutMap layouts;
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      const Gemm* gemm = as_tcgen05(stmt);
      if (!gemm) return;
      const Location& at = stmt.location();
      if (const std::string problem = obstacle(*gemm, context.target); !problem.empty())
        throw CompileError(at, "tcgen05_gemm cannot do this product: " + problem);
      check_tensor_region(gemm->c, at, site.analyzer());
      if (gemm->a.view.space() == Space::Tensor)
        check_tensor_region(gemm->a, at, site.analyzer());
      else
        choose_swizzle(operand_a(*gemm), kTensorLanes, at, site, layouts);
      choose_swizzle(operand_b(*gemm), instruction_columns(*gemm), at, site, layouts);
    });
    return layouts.empty() ? kernel : with_layouts(kernel, layouts);
  });
}

void lower_tcgen05_gemms(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) {
    return as_tcgen05(stmt) ? issue(stmt, site) : Stmt();
  });
  module.host.body = rewrite(module.host.body, [](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    return allocate && allocate->storage->space == Space::Tensor ? seq({}) : stmt;
  });
}

}  // namespace tirc::passes
