// Gives a kernel's GEMMs to tcgen05, where the target has it: all of them or none, since
// accumulators that are combined must lie in the same threads. They stay fragments until the kernel
// has been scheduled.
#include <algorithm>

#include "passes/analysis/allocations.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/matrix_operand.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/tensor_memory.h"
#include "passes/analysis/tma.h"
#include "passes/passes.h"
#include "passes/tensor/tensor_tiles.h"

namespace tirc::passes {
namespace {

class TensorChooser {
 public:
  TensorChooser(const Stmt& kernel, Site& site, const PassContext& context)
      : kernel_(kernel), fields_(*kernel.as<Kernel>()), site_(site), context_(context) {}

  Stmt run() {
    const std::string general = kernel_obstacle();
    bool refused = false;
    site_.visit_inside(kernel_, [&](const Stmt& stmt) {
      if (refused || !stmt.as<Gemm>()) return;
      const std::string obstacle = general.empty() ? place(*stmt.as<Gemm>()) : general;
      refused = !obstacle.empty();
      if (refused)
        context_.diagnostics.remark(stmt.location(),
                                    "the kernel's GEMMs use mma.sync, not tcgen05: " + obstacle);
    });
    if (refused) return kernel_;
    return rewrite(with_layouts(kernel_, layouts_), [](const Stmt& stmt) {
      if (!stmt.as<Gemm>()) return stmt;
      Gemm gemm = *stmt.as<Gemm>();
      gemm.op = Op::TileTensorGemm;
      return stmt.with(gemm);
    });
  }

 private:
  std::string kernel_obstacle() const {
    if (is_scheduled_by_hand(kernel_) || calls(kernel_, Op::TmemAllocate))
      return "the kernel is scheduled by hand";
    if (can_leave(fields_.body)) return "threads return early";
    // A block that waits for tensor memory could keep out the one that the others wait for.
    if (may_wait_for_blocks(kernel_, site_.function())) return "its blocks wait for each other";
    const bool has_own_layout = contains(kernel_, [](const Stmt& stmt) {
      const auto* allocate = stmt.as<Allocate>();
      return allocate && allocate->storage->space == Space::Fragment && allocate->layout &&
             !allocate->layout->is_replicated();
    });
    return has_own_layout ? "a fragment has a layout of its own" : "";
  }

  // These three give the obstacle, if there is one.
  std::string place(const Gemm& gemm) {
    const MatrixOperand a = operand_a(gemm), b = operand_b(gemm);
    if (!gemm.metadata.empty()) return "this one is sparse";
    if (site_.thread_count() != fields_.threads[0]) return "only some threads run this one";
    if (!has_tcgen05_instruction(a.type(), b.type(), gemm.c.view.type, context_.target))
      return fmt::format("{} has no such instruction for {}", context_.target.name,
                         a.type().name());
    if (matrix_shape(gemm.c)[1] % 16 != 0) return "N must be a multiple of 16";
    if (b.view().space() != Space::Shared) return "B must be in shared memory";
    for (const MatrixOperand& operand : {a, b})
      if (!operand.k_major &&
          (operand.type().bits() == 32 || operand.view().space() == Space::Fragment))
        return fmt::format("'{}' must be contiguous along K", operand.view().name());
    std::string obstacle = place_fragment(gemm.c.view.storage);
    if (obstacle.empty()) obstacle = place_tile(b, tcgen05_columns(gemm));
    if (!obstacle.empty()) return obstacle;
    return a.view().space() == Space::Fragment ? place_fragment(a.view().storage)
                                               : place_tile(a, kTensorLanes);
  }

  std::string place_fragment(const Storage& fragment) {
    const std::optional<Layout> layout =
        lane_layout(as_ints(fragment->shape).value(), fields_.threads[0]);
    if (!layout || site_.layout(fragment))
      return "M must be a multiple of 128, and whole warpgroups must divide the tile";
    if (layouts_.emplace(fragment->id, *layout).second) columns_ += columns_of(fragment);
    // The blocks of two clusters could each take the memory that the other's partner waits for.
    const int most = fields_.options.cluster > 1 || fields_.options.splits > 1 ? kTensorColumns / 2
                                                                               : kTensorColumns;
    return columns_ > most ? fmt::format("they need more than {} columns of tensor memory", most)
                           : "";
  }

  std::string place_tile(const MatrixOperand& operand, int64_t extent) {
    const Storage& storage = operand.view().storage;
    const std::optional<Shape> shape = as_ints(storage->shape);
    const Layout* given = site_.layout(storage);
    int bytes = 0;
    if (given || layouts_.contains(storage->id))
      bytes = swizzle_bytes(given ? given : &layouts_.at(storage->id), storage->type);
    else if (shape && !is_addressed(storage, kernel_))
      bytes = widest_swizzle(*shape, storage->type);
    for (; is_whole(operand.view()) && bytes >= kStepBytes; bytes = given ? 0 : bytes / 2) {
      if (!suits_descriptor(operand, extent, bytes, site_.analyzer())) continue;
      layouts_[storage->id] = swizzled_layout(shape.value(), storage->type, bytes);
      return {};
    }
    return fmt::format("'{}' must be a swizzled tile, entered at multiples of 8 rows and 32 bytes",
                       storage->name);
  }

  const Stmt& kernel_;
  const Kernel& fields_;
  Site& site_;
  const PassContext& context_;
  LayoutMap layouts_;
  int64_t columns_ = 0;
};

}  // namespace

void choose_tensor_gemms(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::TensorMemory)) return;
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    return calls(kernel, Op::TileGemm) ? TensorChooser(kernel, site, context).run() : kernel;
  });
}

}  // namespace tirc::passes
