// Lets ptxas use every register where that costs no resident block.
//
// All shared memory is dynamic, so ptxas takes a kernel to have none, and saves registers to fit
// many blocks on an SM. With 48 KB for 64 threads only four blocks fit, whatever their registers.
// Yet ptxas held such a kernel to 48 registers, and waited for each load in turn; told that one
// block is enough, it takes 255 and issues 64 loads at once. Nor does ptxas know when the grid is
// too small to fill an SM. And a loop that loads gains more from having its loads in flight
// together than from the blocks that this costs.
#include <algorithm>

#include "ir/occupancy.h"
#include "passes/analysis/accesses.h"
#include "passes/analysis/shared_plan.h"

namespace tirc::passes {
namespace {

bool streams_through_registers(const Stmt& kernel) {
  // Clusters fit only with room to spare.
  return kernel.as<Kernel>()->options.cluster == 1 && !calls(kernel, Op::Mma) &&
         !calls(kernel, Op::Wgmma) && contains(kernel, [](const Stmt& stmt) {
           return is_sequential_loop(stmt) && any_access(stmt, [](const Access& access) {
                    return access.reads && access.form == Access::Form::Element &&
                           access.view.space() == Space::Global;
                  });
         });
}

}  // namespace

void allow_registers(Module& module, const PassContext& context) {
  const Target& target = context.target;
  Site::rewrite_kernels(module, [&](const Stmt& stmt, Site&) {
    Kernel kernel = *stmt.as<Kernel>();
    if (kernel.options.min_blocks_per_sm > 0 || kernel.options.cooperative) return stmt;
    int64_t bytes = 0;
    visit(stmt, [&](const Stmt& each) {
      const auto* allocate = each.as<Allocate>();
      if (allocate && allocate->byte_offset)
        bytes =
            std::max(bytes, as_int(allocate->byte_offset + allocated_bytes(*allocate)).value_or(0));
    });
    const auto blocks_with = [&](int registers) {
      return find_occupancy(target, static_cast<int>(kernel.threads[0]), registers, bytes).blocks;
    };
    int64_t blocks = blocks_with(1);
    if (const std::optional<Shape> grid = as_ints(kernel.grid))
      blocks = std::min(blocks, (element_count(*grid) - 1) / target.limits.num_sms + 1);
    // A block that is alone has all that there are, however few that is for each thread.
    if (blocks > 1 && !streams_through_registers(stmt) &&
        blocks_with(static_cast<int>(target.limits.max_registers_per_thread)) < blocks)
      return stmt;
    kernel.options.min_blocks_per_sm = 1;
    return stmt.with(kernel);
  });
}

}  // namespace tirc::passes
