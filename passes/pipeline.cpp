// The order of the passes, and why each stands where it does.
//
// A line gives the phase of IR that its pass works in (ir/function.h), or the two that it leads
// from and to. To add a pass, put its line in its phase, under the reason for its place.
#include <algorithm>

#include "passes/declarations.h"

namespace tirc::passes {
namespace {

using enum ir::Phase;

constexpr bool kOptional = true;

constexpr Pass kPipeline[] = {
    // Splitting and reducers both ask which iterations a loop has, so nests are fused first.
    {"fuse-parallel-loops", fuse_parallel_loops, {Source}},
    {"split-at-barriers", split_at_barriers, {Source}},
    // It knows an update by its form, which the next two passes would disguise.
    {"lower-reducers", lower_reducers, {Source}},
    // A layout places elements, so it is applied before two of them share a byte.
    {"lay-out-tensors", lay_out_tensors, {Source}},
    {"represent-types", represent_types, {Source, Blocks}},
    // It pads the operands as they are stored.
    {"pad-tensor-tiles", pad_tensor_tiles, {Blocks}},
    // Before passes add operations of their own, so that it speaks only of the author's.
    {"check-architecture", check_architecture, {Blocks}},

    // Binding decides where device code starts, which the next pass must know.
    {"auto-bind", auto_bind, {Blocks}},
    {"capture-host-variables", capture_host_variables, {Blocks}},
    // Unifying erases the borders between loops over blocks or threads.
    {"check-block-loops", check_block_loops, {Blocks}},
    {"check-thread-loops", check_thread_loops, {Blocks}},
    {"order-thread-loops", order_thread_loops, {Blocks}},
    {"unify-thread-bindings", unify_thread_bindings, {Blocks, Kernels}},
    // It takes a block's init as a whole, and adds buffers for the next pass to place.
    {"lower-cross-thread-reductions", lower_cross_thread_reductions, {Kernels}},
    // These three read the blocks' axes and windows. A buffer shrinks to what is touched where it
    // stands, so it is placed first.
    {"place-allocations", place_allocations, {Kernels}},
    {"lower-init-blocks", lower_init_blocks, {Kernels}},
    {"compact-buffers", compact_buffers, {Kernels}},
    {"lower-opaque-blocks", lower_opaque_blocks, {Kernels, Loops}},

    // Every kernel and storage now has its place and size, and virtual threads can still be
    // counted.
    {"check-placement", check_placement, {Loops}},
    {"check-launch", check_launch, {Loops}},
    // Before any pass adds temporaries, so that it speaks only of the author's.
    {"check-first-values", check_first_values, {Loops}},
    // First, so that the others see the statements that one real thread runs.
    {"inject-virtual-threads", inject_virtual_threads, {Loops}},
    // These two name threads by axis, which find-thread-sets ends.
    {"lower-all-reduce", lower_all_reduce, {Loops}},
    {"lower-warp-storage", lower_warp_storage, {Loops}},
    // It makes cp.async of single elements, which the next pass widens.
    {"prefetch-thread-loads", prefetch_thread_loads, {Loops}, kOptional},
    {"lower-async-copies", lower_async_copies, {Loops}},
    // These two turn guards into plain tests of the thread's number, where thread sets are found.
    {"elect-threads", elect_threads, {Loops}},
    {"inline-indices", inline_indices, {Loops}},
    {"find-thread-sets", find_thread_sets, {Loops, Tiles}},

    // While the loops are still the author's, and each is there once.
    {"check-parallelism", check_parallelism, {Tiles}},
    {"check-tile-bounds", check_tile_bounds, {Tiles}},
    // From here on, iterations and lanes are independent.
    {"order-iterations", order_iterations, {Tiles}},
    {"separate-lanes", separate_lanes, {Tiles}},
    // An update is left to the first thread, which must not have returned.
    {"defer-returns", defer_returns, {Tiles}},
    {"update-once", update_once, {Tiles}},
    // Each update is now made by one thread of a block.
    {"update-across-blocks", update_across_blocks, {Tiles}},
    // Before any pass asks whether the kernel is scheduled by hand.
    {"reclaim-schedule", reclaim_schedule, {Tiles}, kOptional},
    // These three give a GEMM its plainest form, which the variants and the grid's plan look for.
    {"flip-tiles", flip_tiles, {Tiles}, kOptional},
    {"recognize-copies", recognize_copies, {Tiles}, kOptional},
    {"unflatten-grid", unflatten_grid, {Tiles}, kOptional},
    // A variant's assumptions must be there before anything is simplified or decided by them.
    {"add-fast-variants", add_fast_variants, {Tiles}, kOptional},
    // These two free shared memory, which the plan may give to larger tiles.
    {"shrink-broadcast-tiles", shrink_broadcast_tiles, {Tiles}, kOptional},
    {"forward-staged-stores", forward_staged_stores, {Tiles}, kOptional},
    // A row that is no longer serial can go to another block, and be in its own place in a tile.
    {"parallelize-rows", parallelize_rows, {Tiles}, kOptional},
    // These two, while the blocks' variables are still there where the grid is one block long. More
    // blocks cost less than blocks that share a loop.
    {"split-rows", split_rows, {Tiles}, kOptional},
    {"plan-grid", plan_grid, {Tiles}, kOptional},
    // Before simplifying, which may regroup an int32 index that is about to wrap.
    {"widen-indices", widen_indices, {Tiles}},
    // Before any pass asks how wide an access may be.
    {"align-locals", align_locals, {Tiles}, kOptional},
    {"simplify", simplify_module, {Tiles}},
    // Again, for the bindings that have become small.
    {"inline-indices", inline_indices, {Tiles}, kOptional},
    {"simplify", simplify_module, {Tiles}, kOptional},
    // Loops of one trip are gone, and indices are spelt alike.
    {"drop-repeated-copies", drop_repeated_copies, {Tiles}, kOptional},
    {"collapse-loops", collapse_loops, {Tiles}, kOptional},
    // The author's own scheduling is spelled out first, so that the compiler's works around it.
    {"await-own-barriers", await_own_barriers, {Tiles}},
    {"issue-asynchronous-work", issue_asynchronous_work, {Tiles}},
    // A copy to or from tensor memory needs its address.
    {"place-tensor-memory", place_tensor_memory, {Tiles}},
    {"expand-tensor-copies", expand_tensor_copies, {Tiles}},
    {"lay-out-tcgen05-operands", lay_out_tcgen05_operands, {Tiles}},
    // Before anything is laid out for the number of threads.
    {"fit-registers", fit_registers, {Tiles}, kOptional},
    // It makes fetches of gathers, and the next pass looks for loops that fetch.
    {"forward-gather-indices", forward_gather_indices, {Tiles}, kOptional},
    // The number of threads decides whether each warp holds whole rows.
    {"place-operands", place_operands, {Tiles}, kOptional},
    // Every thread set is now there, and a fragment can still become any other kind of storage.
    {"assign-fragments", assign_fragments, {Tiles}},
    // These look for copies that expansion would turn into loops, and add tiles that need layouts.
    {"group-fills", group_fills, {Tiles}, kOptional},
    {"request-stages", request_stages, {Tiles}, kOptional},
    {"forward-tables", forward_tables, {Tiles}, kOptional},
    {"separate-reused-tiles", separate_reused_tiles, {Tiles}, kOptional},
    // It asks which loads can run ahead, which the passes above have settled.
    {"stage-tensor-reads", stage_tensor_reads, {Tiles}, kOptional},
    // Again, for the loops that simplifying has left with nothing between them.
    {"parallelize-rows", parallelize_rows, {Tiles}, kOptional},
    {"unstage-tiles", unstage_tiles, {Tiles}, kOptional},
    {"expand-tile-operations", expand_tile_operations, {Tiles, Expanded}},

    // Again, for the fragments that expansion added.
    {"check-placement", check_placement, {Expanded}},
    // Every tile is now a loop, and nothing has been dealt out to threads yet.
    {"resize-blocks", resize_blocks, {Expanded}, kOptional},
    // It adds fragments and loops, whose layouts the next two passes keep.
    {"orient-gemms", orient_gemms, {Expanded}, kOptional},
    // Tensor cores dictate their layouts, and inference spreads those.
    {"choose-tensor-gemms", choose_tensor_gemms, {Expanded}, kOptional},
    {"choose-gemm-instructions", choose_gemm_instructions, {Expanded}},
    {"infer-layouts", infer_layouts, {Expanded, LaidOut}},
    // Bank conflicts follow from which thread touches what.
    {"swizzle-shared-tiles", swizzle_shared_tiles, {LaidOut}, kOptional},

    // The tiles that convert between layouts are the last large ones that a kernel needs.
    {"sink-shared-tiles", sink_shared_tiles, {LaidOut}},

    // While accesses are in the source's order, and blocks and loops are the author's.
    {"find-overlap-rules", find_overlap_rules, {LaidOut}},

    // Once the tiles that the kernel needs are known, and before any that it merely wants.
    {"reserve-resident-blocks", reserve_resident_blocks, {LaidOut}, kOptional},
    // Scheduling, while copies and GEMMs are still single statements. These change what a
    // loop holds, so they precede the passes that divide it into stages.
    {"fold-clears", fold_clears, {LaidOut}, kOptional},
    {"drop-loop-barriers", drop_loop_barriers, {LaidOut}, kOptional},
    {"forward-row-factors", forward_row_factors, {LaidOut}, kOptional},
    {"double-accumulators", double_accumulators, {LaidOut}, kOptional},
    {"load-factors-early", load_factors_early, {LaidOut}, kOptional},
    {"flatten-masks", flatten_masks, {LaidOut}, kOptional},
    {"stage-accumulator-stores", stage_accumulator_stores, {LaidOut}, kOptional},
    {"skip-masks", skip_masks, {LaidOut}, kOptional},
    // It needs the accumulators' layouts, and to see whether the epilogue's warps work alone.
    {"split-reductions", split_reductions, {LaidOut}, kOptional},
    // The producer must see the persistent loop and the cluster, to run ahead and to multicast.
    {"order-blocks", order_blocks, {LaidOut}, kOptional},
    // A kernel that gets its roles here needs no other producer.
    {"assign-tensor-roles", assign_tensor_roles, {LaidOut}, kOptional},
    // TMA has the first choice of fetches, and cp.async takes the rest.
    {"specialize-warps", specialize_warps, {LaidOut}, kOptional},
    {"pipeline-loops", pipeline_loops, {LaidOut}, kOptional},
    // It must see the barriers and copies that pipelining adds.
    {"overlap-gemms", overlap_gemms, {LaidOut}, kOptional},

    // Until now a GEMM by way of tensor memory was complete where it stood.
    {"move-accumulators", move_accumulators, {LaidOut}},

    // These add the last shared temporaries, so they precede the plan.
    {"lower-copies", lower_copies, {LaidOut}},
    {"lower-scans", lower_scans, {LaidOut}},
    {"lower-reductions", lower_reductions, {LaidOut, Gemms}},
    {"plan-shared-memory", plan_shared_memory, {Gemms}},
    {"check-shared-memory", check_shared_memory, {Gemms}},
    {"tie-accumulators", tie_accumulators, {Gemms}},
    // A thread then loads for others, which the barriers must allow for.
    {"load-matrices", load_matrices, {Gemms}, kOptional},
    // After the plan, since tiles that share bytes conflict; and while the independent iterations
    // of a loop are still one statement.
    {"insert-barriers", insert_barriers, {Gemms}},
    // It needs the barriers, and the layouts that say which thread makes each access.
    {"check-in-place-order", check_in_place_order, {Gemms}},
    // Every pass that asks which thread does what has run.
    {"elect-issuers", elect_issuers, {Gemms}, kOptional},
    // These address registers through the fragments' layouts, which lower-to-threads drops.
    {"lower-tcgen05-gemms", lower_tcgen05_gemms, {Gemms}},
    {"lower-gemms", lower_gemms, {Gemms}},
    {"lower-to-threads", lower_to_threads, {Gemms, Threads}},

    // While a branch of the author's is not yet mixed up with guards.
    {"unswitch-loops", unswitch_loops, {Threads}, kOptional},
    // Guards and vectors both reason dimension by dimension, so they precede flattening. A guard
    // decides how wide an access may be, and only a simplified one shows that.
    {"guard-bounds", guard_bounds, {Threads}},
    {"simplify", simplify_module, {Threads}},
    {"trim-loops", trim_loops, {Threads}, kOptional},
    {"vectorize", vectorize, {Threads}, kOptional},
    {"flatten-storage", flatten_storage, {Threads, Flat}},

    // Late, since it multiplies the statements that every later pass must walk.
    {"unroll", unroll, {Flat}},
    {"simplify", simplify_module, {Flat}},
    // Only now is it known which indices are constant.
    {"select-registers", select_registers, {Flat}, kOptional},
    // It decides how far hoist-loads may move a load.
    {"allow-registers", allow_registers, {Flat}, kOptional},
    // It compares simplified indices.
    {"merge-accesses", merge_accesses, {Flat}, kOptional},
    // It is now settled which locals are registers, and need no stores to start at zero.
    {"zero-local-arrays", zero_local_arrays, {Flat}},
    // The simplifier knows floor division, and not what this leaves.
    {"cheapen-division", cheapen_division, {Flat}, kOptional},
    // A guard that loads is no short branch, so this precedes the next pass.
    {"name-index-loads", name_index_loads, {Flat}, kOptional},
    // It takes statements out from under the conditions that the passes before it learn from.
    {"predicate-loads", predicate_loads, {Flat}, kOptional},
    // A load is counted against the registers once it is wide, and moves once it has no branch.
    {"hoist-loads", hoist_loads, {Flat}, kOptional},
    // Every pass before it may take a block for what the author launched.
    {"merge-blocks", merge_blocks, {Flat}, kOptional},
    // It looks for a kernel's first and last global accesses, so none may be added after it.
    {"overlap-launches", overlap_launches, {Flat}, kOptional},
    // Late, so that every pass could use the host's facts, and a kernel takes only what it uses.
    {"split-host-device", split_host_device, {Flat, Split}},
};

static_assert(std::ranges::adjacent_find(kPipeline,
                                         [](const Pass& pass, const Pass& next) {
                                           return pass.phases.gives != next.phases.takes;
                                         }) == std::end(kPipeline),
              "each pass must take the phase that the one before it gives");
static_assert(std::ranges::none_of(kPipeline,
                                   [](const Pass& pass) {
                                     return pass.optional && pass.phases.takes != pass.phases.gives;
                                   }),
              "an optional pass cannot change the phase");

}  // namespace

std::span<const Pass> pipeline() { return kPipeline; }

}  // namespace tirc::passes
