#include "passes/declarations.h"

namespace tirc::passes {
namespace {

constexpr bool kOptional = true;

constexpr Pass kPipeline[] = {
    {"check-architecture", check_architecture},

    // Scheduled TVMScript becomes kernels whose storages are as small as they can be.
    {"auto-bind", auto_bind},
    {"capture-host-variables", capture_host_variables},
    {"unify-thread-bindings", unify_thread_bindings},
    {"lower-cross-thread-reductions", lower_cross_thread_reductions},
    {"place-allocations", place_allocations},
    {"lower-init-blocks", lower_init_blocks},
    {"compact-buffers", compact_buffers},
    {"lower-opaque-blocks", lower_opaque_blocks},

    {"check-placement", check_placement},
    {"check-launch", check_launch},

    // What TVMScript's threads do together.
    {"inject-virtual-threads", inject_virtual_threads},
    {"lower-all-reduce", lower_all_reduce},
    {"lower-warp-storage", lower_warp_storage},
    {"pipeline-stores", pipeline_stores, kOptional},
    {"lower-async-copies", lower_async_copies},

    // Tiles get their threads, instructions and layouts.
    {"elect-threads", elect_threads},
    {"inline-indices", inline_indices},
    {"find-thread-sets", find_thread_sets},
    {"check-parallelism", check_parallelism},
    {"add-fast-variants", add_fast_variants, kOptional},
    {"widen-indices", widen_indices},
    {"simplify", simplify_module},
    {"await-own-barriers", await_own_barriers},
    {"issue-asynchronous-work", issue_asynchronous_work},
    {"place-tensor-memory", place_tensor_memory},
    {"expand-tensor-copies", expand_tensor_copies},
    {"lay-out-tcgen05-operands", lay_out_tcgen05_operands},
    {"request-stages", request_stages, kOptional},
    {"forward-tables", forward_tables, kOptional},
    {"separate-reused-tiles", separate_reused_tiles, kOptional},
    {"expand-tile-operations", expand_tile_operations},
    {"check-placement", check_placement},  // Of the fragments that those operations need.
    {"choose-gemm-instructions", choose_gemm_instructions},
    {"infer-layouts", infer_layouts},
    {"swizzle-shared-tiles", swizzle_shared_tiles, kOptional},

    // Scheduling, while copies and products are still single statements.
    {"fold-clears", fold_clears, kOptional},
    {"stage-accumulator-stores", stage_accumulator_stores, kOptional},
    {"skip-masks", skip_masks, kOptional},
    {"order-blocks", order_blocks, kOptional},
    {"specialize-warps", specialize_warps, kOptional},
    {"pipeline-loops", pipeline_loops, kOptional},
    {"delay-waits", delay_waits, kOptional},

    // Shared memory, while the independent iterations of a loop are still one statement.
    {"lower-copies", lower_copies},
    {"lower-reductions", lower_reductions},
    {"plan-shared-memory", plan_shared_memory},
    {"check-shared-memory", check_shared_memory},
    {"tie-accumulators", tie_accumulators},
    {"insert-barriers", insert_barriers},

    // Per-thread code.
    {"lower-tcgen05-gemms", lower_tcgen05_gemms},
    {"lower-gemms", lower_gemms},
    {"lower-to-threads", lower_to_threads},
    {"guard-bounds", guard_bounds},
    {"simplify", simplify_module},
    {"vectorize", vectorize, kOptional},
    {"flatten-storage", flatten_storage},
    {"unroll", unroll},
    {"simplify", simplify_module},
    {"select-registers", select_registers, kOptional},
    {"cheapen-division", cheapen_division, kOptional},
    {"overlap-launches", overlap_launches, kOptional},

    {"split-host-device", split_host_device},
};

}  // namespace

std::span<const Pass> pipeline() { return kPipeline; }

}  // namespace tirc::passes
