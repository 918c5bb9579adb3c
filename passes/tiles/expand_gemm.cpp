#include "passes/tiles/expand_gemm.h"

#include "passes/analysis/addressing.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/tiles/sparse_gemm.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

bool is_float8(Type type) { return type.is_float() && type.bits() == 8; }

// The type in which tensor cores multiply `own` by `other`; void if they cannot.
Type tensor_core_type(Type own, Type other, const Target& target) {
  if (is_float8(own) && is_float8(other) && target.has(Feature::Float8Mma)) return own;
  // Both 16-bit types hold every 8-bit float exactly.
  if (is_float8(own)) own = other == kBFloat16 ? kBFloat16 : kFloat16;
  if (is_float8(other)) other = own == kBFloat16 ? kBFloat16 : kFloat16;
  if (own == kFloat16 && other == kFloat16) return own;
  if (!target.has(Feature::AsyncCopy)) return kVoid;
  if (own.is_integer() && other.is_integer() && own.bits() == 8 && other.bits() == 8) return own;
  return own == other && (own == kBFloat16 || own == kFloat32) ? own : kVoid;
}

class GemmExpander {
 public:
  GemmExpander(const Stmt& stmt, Site& site)
      : gemm_(*stmt.as<Gemm>()), location_(stmt.location()), site_(site) {}

  Stmt for_tensor_cores(Type a_type, Type b_type) {
    for (const auto& [region, type] : {std::pair(&gemm_.a, a_type), std::pair(&gemm_.b, b_type)}) {
      // A register operand gets a fragment of its own, which can have whatever layout suits.
      if (region->view.space() == Space::Fragment)
        *region = stage(*region, Space::Fragment, type);
      else if (region->view.space() != Space::Shared || region->view.type != type)
        *region = stage(*region, Space::Shared, type);
    }
    if (!gemm_.metadata.empty()) gemm_ = with_packed_metadata(gemm_, stmts_, location_);
    const Region c = gemm_.c;
    const Type sum_type = a_type.is_integer() ? kInt32 : kFloat32;
    const bool direct = c.view.space() == Space::Fragment && c.view.type == sum_type &&
                        c.view.shape.size() == 2 && is_whole(c.view) &&
                        equal(c.extents, c.view.shape) && is_int(c.origin[0], 0) &&
                        is_int(c.origin[1], 0) && can_accumulate(site_.layout(c.view.storage));
    if (!direct) gemm_.c = stage(c, Space::Fragment, sum_type, !is_int(gemm_.clear, 1));
    stmts_.emplace_back(gemm_, location_);
    // An accumulator that must be converted cannot stay in flight until the author's wait.
    if (!direct && gemm_.op == Op::TileWgmma)
      stmts_.push_back(perform(location_, Op::ManualWgmmaWait, {int32(0)}));
    if (!direct) stmts_.push_back(copy_as_loop({gemm_.c, c}, location_, site_));
    return seq(stmts_);
  }

  Stmt as_loops() {
    for (Region* region : {&gemm_.a, &gemm_.b})
      if (region->view.space() == Space::Fragment)
        *region = stage(*region, Space::Shared, region->view.type);
    const Region c = gemm_.c;
    const Type type = c.view.type.is_float() && c.view.type.bits() < 32 ? kFloat32 : c.view.type;
    const View sum = stage(c, Space::Fragment, type, !is_int(gemm_.clear, 1)).view;
    const MatrixOperand a = operand_a(gemm_), b = operand_b(gemm_);
    stmts_.push_back(when(gemm_.clear, parallel_loop(sum.shape, location_, [&](const Exprs& at) {
                            return Stmt(Store{sum, at, constant(type, 0)}, location_);
                          })));
    const Var k("k", kInt32);
    const Stmt step = parallel_loop(sum.shape, location_, [&](const Exprs& at) {
      const Expr product = cast(type, load(a.view(), a.element(at[0], k))) *
                           cast(type, load(b.view(), b.element(at[1], k)));
      return Stmt(Store{sum, at, load(sum, at) + product}, location_);
    });
    stmts_.emplace_back(For{k, int32(a.depth()), step}, location_);
    stmts_.push_back(copy_as_loop({whole_region(sum), c}, location_, site_));
    return seq(stmts_);
  }

 private:
  // Whether tensor cores can keep their accumulator in the author's layout, if there is one.
  bool can_accumulate(const Layout* layout) const {
    if (!layout) return true;
    const std::optional<WarpGrid> grid = find_warp_grid(*layout);
    return grid && layout->threads() == site_.thread_count() &&
           *layout == accumulator_layout(layout->shape, *grid, site_.thread_count());
  }

  Region stage(const Region& region, Space space, Type type, bool fill = true) {
    Region staged = whole_region(allocate_temporary(stmts_, region.view.name() + "_staged", space,
                                                    type, matrix_shape(region), location_));
    if (fill) stmts_.push_back(copy_as_loop({region, staged}, location_, site_));
    return staged;
  }

  Gemm gemm_;
  const Location& location_;
  Site& site_;
  Stmts stmts_;
};

std::string tensor_core_obstacle(const Gemm& gemm, Type a_type, Type b_type, int threads) {
  const Type c_type = gemm.c.view.type;
  if (a_type == kVoid || b_type == kVoid || c_type == kFloat64 ||
      (c_type.is_integer() && (a_type.is_float() || c_type.bits() > 32)))
    return fmt::format("this target has no instruction for {} times {} into {}",
                       gemm.a.view.type.name(), gemm.b.view.type.name(), c_type.name());
  const int step = kStepBytes / a_type.bytes();
  if (warp_grids(matrix_shape(gemm.c), threads).empty() || operand_a(gemm).depth() % step != 0)
    return fmt::format("it needs whole warps, and M, N and K that are multiples of 16, 8 and {}",
                       step);
  return {};
}

}  // namespace

Stmt expand_gemm(const Stmt& stmt, Site& site, const PassContext& context) {
  const Gemm& gemm = *stmt.as<Gemm>();
  if (gemm.op == Op::TileTcgen05) return stmt;
  for (const Region* region : {&gemm.a, &gemm.b, &gemm.c}) {
    constant_shape(region->extents, stmt.location(), fmt::format("'{}'", region->view.name()));
    if (region->view.space() == Space::Local)
      throw CompileError(stmt.location(),
                         fmt::format("'{}' is local to one thread; a GEMM takes fragments "
                                     "and shared tiles",
                                     region->view.name()));
  }
  const Type a_type = tensor_core_type(gemm.a.view.type, gemm.b.view.type, context.target);
  const Type b_type = tensor_core_type(gemm.b.view.type, gemm.a.view.type, context.target);
  const std::string obstacle = tensor_core_obstacle(gemm, a_type, b_type, site.thread_count());
  if (!gemm.metadata.empty() && (!obstacle.empty() || !context.target.has(Feature::AsyncCopy))) {
    context.diagnostics.remark(stmt.location(),
                               "the GEMM is done densely, as mma.sp cannot do its kept half: " +
                                   (obstacle.empty() ? "it needs sm_80 or later" : obstacle));
    Stmts stmts;
    const Gemm dense = with_dense_operand(gemm, stmts, stmt.location());
    return seq({seq(stmts), expand_gemm(stmt.with(dense), site, context)});
  }
  if (obstacle.empty()) return GemmExpander(stmt, site).for_tensor_cores(a_type, b_type);
  if (gemm.op == Op::TileWgmma)
    throw CompileError(stmt.location(), "wgmma_gemm cannot do this GEMM: " + obstacle);
  context.diagnostics.remark(stmt.location(), "the GEMM does not use tensor cores: " + obstacle);
  return GemmExpander(stmt, site).as_loops();
}

}  // namespace tirc::passes
