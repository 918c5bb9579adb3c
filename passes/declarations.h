// Every pass, by folder. No pass includes this list, so that a new one rebuilds no other.
#pragma once

#include "passes/passes.h"

namespace tirc::passes {

using PassFunction = void(ir::Module& module, const PassContext& context);

// source/

// Makes each nest of Parallel loops one loop, or the inner ones serial.
PassFunction fuse_parallel_loops;
// Cuts each Parallel loop at the barriers in its body.
PassFunction split_at_barriers;
// Gathers the updates of each reducer elsewhere, and combines them into it after their loop.
PassFunction lower_reducers;
// Sends each access to a tensor that has a layout to where the element lies.
PassFunction lay_out_tensors;
// Turns emulated types into bytes, and the lanes of a buffer of vectors into a dimension.
PassFunction represent_types;
// Gives products into tensor memory of 64 rows, or of float16 sums, larger tiles.
PassFunction pad_tensor_tiles;

// verify/

// Refuses operations that the target lacks.
PassFunction check_architecture;
// Refuses statements and storages that stand on the wrong side of a kernel's border.
PassFunction check_placement;
// Refuses blocks, grids, clusters, registers, vectors and kernels that are over a limit.
PassFunction check_launch;
// Refuses a local variable that takes one thread's share of a Parallel loop for the whole.
PassFunction check_parallelism;
// Refuses a store that is sure to land beyond its shared tile.
PassFunction check_tile_bounds;
// Warns where a local or a fragment is read before anything can have written it.
PassFunction check_first_values;
// Refuses a kernel whose planned shared memory, or whose local memory, is over the limit.
PassFunction check_shared_memory;

// blocks/

// With --auto-bind, binds the independent loops of each unbound nest to threads.
PassFunction auto_bind;
// Puts barriers between loops over threads that hand one another the elements of a tensor.
PassFunction order_thread_loops;
// Refuses loops over blockIdx whose blocks would have to wait for each other.
PassFunction check_block_loops;
// Refuses a local that gathers over a loop over threads, and is then stored as the total.
PassFunction check_thread_loops;
// Turns each outermost bound loop into a Kernel, and the loops on one axis into one variable.
PassFunction unify_thread_bindings;
// Turns each Block that reduces over threads into a reduction in each thread and an AllReduce.
PassFunction lower_cross_thread_reductions;
// Moves allocations into their kernels, and compactable ones on to the smallest scope.
PassFunction place_allocations;
// Replaces reduction_start by a test of its Block's axes.
PassFunction lower_init_blocks;
// Shrinks each compactable storage to the box that is touched, pads it, and answers offset_of.
PassFunction compact_buffers;
// Replaces each Block by its body.
PassFunction lower_opaque_blocks;
// Turns each loop over virtual threads into unrolled loops around the statements that depend on it.
PassFunction inject_virtual_threads;
// Turns each AllReduce into shuffles and an exchange through shared memory.
PassFunction lower_all_reduce;
// Puts each Warp storage in registers, or in shared memory where lanes read each other's elements.
PassFunction lower_warp_storage;
// Runs ahead the statements of a pipelined loop that fill shared memory, by cp.async.
PassFunction prefetch_thread_loads;
// Widens the cp.async of single elements, or makes them stores.
PassFunction lower_async_copies;

// tiles/

// Substitutes small integer Lets in kernels, so that analyses see whole indices.
PassFunction inline_indices;
// Simplifies every statement, and drops the shared storages whose last use goes with that.
PassFunction simplify_module;
// Gives each kernel one thread variable, and turns guards on it around collective work into
// ThreadSets. Refuses collective work in any other divergent control flow.
PassFunction find_thread_sets;
// Gives a Parallel loop whose iterations depend on each other its plain meaning, or refuses it.
PassFunction order_iterations;
// Splits a Vectorized loop whose lanes may overlap, so that each step reads before it writes.
PassFunction separate_lanes;
// Keeps threads that return until they have done their share of the tile statements that follow.
PassFunction defer_returns;
// Has one thread make each update of memory that is the same in all of them.
PassFunction update_once;
// Makes an atomic of each update that several blocks may make to one element.
PassFunction update_across_blocks;
// Keeps one line of a shared tile whose lines are always filled alike.
PassFunction shrink_broadcast_tiles;
// Loads each index of a gather once.
PassFunction name_index_loads;
// Joins a parallel loop's short last axis to the one before it.
PassFunction collapse_loops;
// Drops a copy whose destination already holds its source.
PassFunction drop_repeated_copies;
// Finds a home for each fragment that both a thread set and its subsets use.
PassFunction assign_fragments;
// Leaves Reduce and Scan on whole fragments, Gemm in a form that tensor cores have, Copy between
// global and shared memory, and Parallel loops for everything else.
PassFunction expand_tile_operations;
// Swaps or transposes the operands of each Gemm that wgmma cannot do as it stands.
PassFunction orient_gemms;
// Gives the operands of each Gemm the layouts that its instruction needs, and chooses wgmma.
PassFunction choose_gemm_instructions;
// Gives every fragment and Parallel loop a layout, converting through shared memory where two
// clash.
PassFunction infer_layouts;
// Swizzles the shared tiles that a warp reads or writes across rows.
PassFunction swizzle_shared_tiles;
// Turns each Copy into TMA instructions, or a Parallel loop of cp.async or plain accesses.
PassFunction lower_copies;
// Turns each Scan into register arithmetic, shuffles and an exchange through shared memory.
PassFunction lower_scans;
PassFunction load_matrices;
// Turns each Reduce into register arithmetic, shuffles and an exchange through shared memory.
PassFunction lower_reductions;
// Turns each Gemm into ldmatrix and mma.sync, or wgmma.
PassFunction lower_gemms;
// Turns Parallel loops into per-thread loops, fragments into locals and ThreadSets into branches.
PassFunction lower_to_threads;
// Guards each global access that is not proved in range.
PassFunction guard_bounds;
// Gathers the contiguous accesses of each Vectorized loop into wide ones, leaving an Unrolled loop.
PassFunction vectorize;
// Expands Unrolled loops, and small serial ones that index registers. Leaves only Serial loops.
PassFunction unroll;
// Chooses among a small array's registers, where one run-time index would send it to memory.
PassFunction select_registers;
// Writes into each index what is known of the alignment of the locals that it reads.
PassFunction align_locals;
// Chooses the number of threads of a kernel that cannot observe it.
PassFunction resize_blocks;
// Takes out of each loop a branch that all its iterations take alike.
PassFunction unswitch_loops;
// Joins the neighbouring accesses of straight-line code into wide ones.
PassFunction merge_accesses;
// Issues the loads of straight-line code in batches, ahead of the stores between them.
PassFunction hoist_loads;
// Moves shared tiles into the loops that carry nothing in them, where the kernel would not fit.
PassFunction sink_shared_tiles;
// Turns short branches that load into predicated accesses and selects.
PassFunction predicate_loads;
// Joins a serial loop over a fragment's independent rows to the Parallel loop inside it.
PassFunction parallelize_rows;
// Makes a fragment of each small shared tile whose elements are used only in their own places.
PassFunction unstage_tiles;
// Ends a serial loop where the test around its body starts to fail.
PassFunction trim_loops;
// Launches several of a kernel's tiny blocks as one.
PassFunction merge_blocks;

// manual/

// Turns the author's wgmma waits and named barriers into plain statements, where they are all that
// keeps the compiler from scheduling the kernel.
PassFunction reclaim_schedule;
// Turns each ShuffleElect into a test of the thread's number.
PassFunction elect_threads;
// Gives an mbarrier and a wait to each plain product into tensor memory, and to each multicast that
// has none.
PassFunction await_own_barriers;
// Has one thread of the set issue each of the author's TMA copies, tcgen05 arrivals and grid
// barriers, and commits or guards their cp.async copies.
PassFunction issue_asynchronous_work;
// Allocates the kernel's tensor memory, and gives each storage in it an address as its offset.
PassFunction place_tensor_memory;
// Turns each Copy to or from tensor memory into tcgen05 instructions and a Parallel loop.
PassFunction expand_tensor_copies;
// Checks each product into tensor memory, and swizzles its shared operands.
PassFunction lay_out_tcgen05_operands;
// Turns the author's wgmma waits into ones that redefine every accumulator that may be in flight.
PassFunction tie_accumulators;
// Turns each product into tensor memory into tcgen05.mma, and drops the storages there.
PassFunction lower_tcgen05_gemms;

// tensor/
// Gives a kernel's GEMMs to tcgen05, with the layouts that it needs, where it can do them all.
PassFunction choose_tensor_gemms;
// Adds a warp that fetches by TMA, and one that issues the tcgen05 GEMMs of fetched tiles.
PassFunction assign_tensor_roles;
// Takes the sums of the other tcgen05 GEMMs to tensor memory and back, and waits for each GEMM.
PassFunction move_accumulators;
// Has elect.sync pick the one thread of each role that issues TMA or tcgen05.
PassFunction elect_issuers;

// grid/

// Makes a copy of each loop that only loads a box of a tensor into a shared tile.
PassFunction recognize_copies;
// Stores a GEMM's operand as its tensor is, where threads transposed it into shared memory.
PassFunction flip_tiles;
// Gives a GEMM's grid two axes, where the author worked both out from one.
PassFunction unflatten_grid;
// Gives each block of a kernel without GEMMs fewer rows, for more blocks or fewer registers.
PassFunction split_rows;
// Chooses the tile sizes, and how many blocks share a main loop, that the cost model finds fastest.
PassFunction plan_grid;
// Shares each main loop among the blocks that plan-grid asked for.
PassFunction split_reductions;

// schedule/

// Says how many blocks must still fit on a multiprocessor once the kernel is scheduled.
PassFunction reserve_resident_blocks;
// Makes one statement of the pieces that fill a tile in a pipelined loop.
PassFunction group_fills;
// Where fragments are too large for the block's threads, gives it two warpgroups.
PassFunction fit_registers;
// Keeps a GEMM's result in registers for the next, and an operand that outlasts a loop out of them.
PassFunction place_operands;
// Has a gather compute its own indices, in place of a table of them.
PassFunction forward_gather_indices;
// Gives a shared tile to each box of a tensor that the arithmetic between GEMMs reads.
PassFunction stage_tensor_reads;
// Drops the author's barriers from loops of wgmma, where inserted ones give the same order.
PassFunction drop_loop_barriers;
// Has each thread compute the factors of its own rows, in place of a shared tile of them.
PassFunction forward_row_factors;
// Computes both arms of a mask that would branch around each load from shared memory.
PassFunction flatten_masks;
// Unrolls a loop once, so that one GEMM can run while the result of the other is used.
PassFunction double_accumulators;
// Loads the factors for the rows of a GEMM's result while the GEMM still runs.
PassFunction load_factors_early;
// Marks for pipelining each loop that only fetches tiles and multiplies them.
PassFunction request_stages;
// Reads a small table that only steers fetches from its source, so that they can run ahead.
PassFunction forward_tables;
// Stores or adds an accumulator to a tensor directly, where the author staged it in shared memory
// first.
PassFunction forward_staged_stores;
// Lets a wgmma product overwrite its accumulator where that was cleared just before.
PassFunction fold_clears;
// Gives a copy in a pipelined loop a shared tile of its own, where others only reuse the name.
PassFunction separate_reused_tiles;
// Adds to a kernel with dynamic sizes a fast variant, for sizes that keep rows aligned.
PassFunction add_fast_variants;
// Sends accumulators to shared memory by stmatrix, and on to global memory by TMA.
PassFunction stage_accumulator_stores;
// Runs a masked loop without its mask wherever the tile's corners show that it hides nothing.
PassFunction skip_masks;
// Renumbers independent blocks so that neighbours share tiles in L2, and makes grids persistent.
PassFunction order_blocks;
// Moves fetches to a producer warp that feeds the other threads through TMA and mbarrier rings.
PassFunction specialize_warps;
// Runs the remaining fetches of each pipelined loop ahead, by cp.async.
PassFunction pipeline_loops;
// Plans the order of the statements around wgmma GEMMs, and where each is awaited.
PassFunction overlap_gemms;
// Lets a kernel start, up to its first global access, while the one before it is finishing.
PassFunction overlap_launches;

// memory/

// Gives each shared storage its byte offset.
PassFunction plan_shared_memory;
// Orders conflicting accesses to shared memory with barriers and proxy fences.
PassFunction insert_barriers;
// Computes in int64 the indices along a global extent that may not fit int32.
PassFunction widen_indices;
// Turns every access in a kernel into one physical offset, 32-bit where the storage is small
// enough.
PassFunction flatten_storage;
// Clears each local array in the stack frame that may be read before it is written.
PassFunction zero_local_arrays;
// Divides as unsigned where both operands are proved not negative.
PassFunction cheapen_division;

// host/

// Names the value of each host variable just before the device code that reads it.
PassFunction capture_host_variables;
// Says in each written parameter which other tensors a call may overlap with it, and how.
PassFunction find_overlap_rules;
// Withdraws the in-place calls in which one thread could overwrite what another has yet to read.
PassFunction check_in_place_order;
// Moves each Kernel into a DeviceFunction and leaves a Launch.
PassFunction split_host_device;
// Lets ptxas use every register where shared memory already limits the resident blocks.
PassFunction allow_registers;

}  // namespace tirc::passes
