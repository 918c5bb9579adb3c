// Scheduling by hand: warpgroups, barriers, asynchronous copies, clusters and their fences.
#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/call_annotations.h"
#include "frontend/dialects/tilelang/copy.h"
#include "frontend/dialects/tilelang/kernel.h"
#include "frontend/dialects/tilelang/layouts.h"
#include "frontend/dialects/tilelang/with_block.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/module.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Op;
using ir::Space;

constexpr int kBarrierIds = 16;
constexpr int kMostGroupsInFlight = 7;
constexpr int kReplyBytes = 16;
constexpr int kWidestCopyBytes = 16;

std::string name_of(Op op) { return fmt::format("T.{}", ir::info(op).name); }

Value perform(Session& session, Op op, ir::Exprs args = {}) {
  session.kernel_builder(name_of(op)).perform(op, std::move(args));
  return {};
}

// Only a constant can be checked.
Expr in_range(Session& session, const Expr& value, int64_t least, int64_t most,
              std::string_view what) {
  const int64_t known = ir::as_int(value).value_or(least);
  if (known < least || known > most)
    session.refuse("{} must be from {} to {}, not {}", what, least, most, known);
  return value;
}

Expr to_count(Session& session, const Value& value, int64_t most, std::string_view what) {
  return in_range(session, ir::index_constant(to_constant(session, value, what)), 0, most, what);
}

Expr to_rank(Session& session, const Value& value) {
  const int blocks = session.kernel_builder("a block's rank").kernel.value().options.cluster;
  return in_range(session, to_int32(session, value, "a block's rank"), 0, blocks - 1,
                  "a rank in this cluster");
}

int64_t block_threads(Session& session, std::string_view what) {
  return ir::element_count(session.kernel_builder(what).kernel.value().threads);
}

// `with T.ws(0, 1):`.
Value select_warpgroups(Session& session, const Bound& args) {
  if (args.rest().empty()) session.refuse("T.ws needs at least one warpgroup");
  const Expr thread = thread_number(session, "T.ws");
  const int64_t last = (block_threads(session, "T.ws") - 1) / kWarpgroupSize;
  Expr member = ir::boolean(false);
  for (const Value& group : args.rest()) {
    const Expr first = to_count(session, group, last, "a warpgroup of this block") * kWarpgroupSize;
    member = ir::logical_or(
        member, ir::logical_and(ir::le(first, thread), ir::lt(thread, first + kWarpgroupSize)));
  }
  return eval::make<WithBlock>(
      "T.ws", [member](Session& inside) { tile_builder(inside, "T.ws").open_branch(member); },
      [member, location = session.location()](const ir::Stmt& body) {
        return ir::Stmt(ir::If{member, body}, location);
      });
}

Value named_barrier(Session& session, Op op, const Value& id, const Value& count) {
  const int64_t all = block_threads(session, "a barrier");
  const int64_t whole_warps = (all + kWarpSize - 1) / kWarpSize * kWarpSize;
  const Expr threads = count.is_none() ? ir::int32(all) : to_int32(session, count, "the count");
  if (!ir::is_int(threads, all) && ir::as_int(threads).value_or(0) % kWarpSize != 0)
    session.refuse("a barrier counts whole warps, so {} must be a multiple of {}",
                   ir::as_int(threads).value(), kWarpSize);
  const Expr number = id.is_none() ? ir::int32(0) : to_int32(session, id, "`barrier_id`");
  return perform(session, op,
                 {in_range(session, number, 0, kBarrierIds - 1, "`barrier_id`"),
                  in_range(session, threads, 1, whole_warps, "the number of threads")});
}

void define_barriers(Vocabulary& words) {
  words.def("T.sync_threads(barrier_id=None, arrive_count=None)",
            [](Session& session, const Bound& args) {
              Builder& builder = session.kernel_builder("T.sync_threads");
              if (!args[0].is_none() || !args[1].is_none())
                return named_barrier(session, Op::NamedBarrier, args[0], args[1]);
              builder.perform(Op::SyncThreads);
              return Value();
            });
  words.def("T.sync_grid()", [](Session& session, const Bound&) {
    session.kernel_builder("T.sync_grid").kernel->options.cooperative = true;
    return perform(session, Op::SyncGrid);
  });
  words.alias("sync_global", "sync_grid");
  words.def("T.named_barrier_arrive(barrier_id, thread_count)",
            [](Session& session, const Bound& args) {
              return named_barrier(session, Op::NamedBarrierArrive, args[0], args[1]);
            });

  const auto arrive = [](Session& session, const Bound& args) {
    const Expr barrier = to_barrier(session, args[0]);
    if (args[1].is_none()) return perform(session, Op::MbarrierArrive, {barrier});
    return perform(session, Op::MbarrierArriveRemote, {barrier, to_rank(session, args[1])});
  };
  words.def("T.mbarrier_arrive(mbarrier, cta_id=None)", arrive);
  words.def("T.ptx_arrive_cluster_barrier(mbarrier, cta_id)", arrive);
  for (const auto& [op, operand] : {std::pair(Op::MbarrierWait, "parity"),
                                    {Op::MbarrierExpect, "tx"},
                                    {Op::MbarrierArriveExpect, "tx"}})
    words.def(fmt::format("{}(mbarrier, {})", name_of(op), operand), [op = op](Session& session,
                                                                               const Bound& args) {
      return perform(session, op,
                     {to_barrier(session, args[0]), to_int32(session, args[1], "the operand")});
    });
  words.alias("barrier_arrive", "mbarrier_arrive");
  words.alias("ptx_arrive_barrier", "mbarrier_arrive");
  words.alias("ptx_arrive_barrier_expect_tx", "mbarrier_arrive_expect_tx");
  words.alias("barrier_wait", "mbarrier_wait_parity");
  words.def("T.ptx_fence_barrier_init()",
            [](Session& session, const Bound&) { return perform(session, Op::FenceMbarrierInit); });
  words.def("T.cp_async_barrier_noinc(barrier)", [](Session& session, const Bound& args) {
    return perform(session, Op::CpAsyncArrive, {to_barrier(session, args[0])});
  });
}

bool goes(const ir::Copy& copy, Space from, Space to) {
  return copy.source.view.space() == from && copy.destination.view.space() == to;
}

void set_multicast(Session& session, const Value& mask, ir::Copy& copy) {
  if (!goes(copy, Space::Global, Space::Shared))
    session.refuse("only a load into shared memory can have `cluster_mask=`");
  const int64_t all = (int64_t{1} << session.builder().kernel.value().options.cluster) - 1;
  copy.multicast =
      in_range(session, ir::index_constant(to_constant(session, mask, "`cluster_mask`")), 1, all,
               "a mask of this cluster's blocks");
  copy.paired = false;
}

// The first of every `group` threads starts a copy of its own.
void emit_in_leaders(Session& session, const ir::Copy& copy, int64_t group) {
  if (group <= 0 || group % kWarpSize != 0)
    session.refuse("`leader_scope_threads` must be a positive multiple of {}, not {}", kWarpSize,
                   group);
  Builder& builder = session.builder();
  const Expr thread = thread_number(session, "T.tma_copy");
  for (int64_t leader = 0; leader < block_threads(session, "T.tma_copy"); leader += group)
    if (!builder.can_prove(ir::ne(thread, leader)))
      builder.emit(ir::If{ir::eq(thread, leader), {copy, session.location()}});
}

// The barrier expects no bytes. A load of the tile from itself makes it complete by the time that
// the author arrives.
void unpack_at_once(Session& session, const ir::Copy& copy) {
  session.builder().emit(ir::Copy{copy.source, copy.destination});
  session.builder().emit(ir::Copy{copy.destination, copy.destination, copy.op, copy.barrier});
  session.report(Severity::Remark, "the threads unpack this tile themselves, at once");
}

Value tma_copy(Session& session, const Bound& args) {
  Builder& builder = tile_builder(session, "T.tma_copy");
  const CallAnnotations annotations(session, args, "barrier cluster_mask leader_scope_threads");
  const Value barrier = args["barrier"].is_none() ? annotations.get("barrier") : args["barrier"];
  const Value mask = annotations.get("cluster_mask", args["cluster_mask"]);
  const Value group = annotations.get("leader_scope_threads", args["leader_scope_threads"]);
  ir::Copy copy = pair_regions(session, args["src"], args["dst"], "T.tma_copy");
  copy.op = Op::TileTmaCopy;
  const bool loads = goes(copy, Space::Global, Space::Shared);
  if (!loads && !goes(copy, Space::Shared, Space::Global))
    session.refuse("T.tma_copy moves a tile between global and shared memory");
  if (loads && barrier.is_none()) session.refuse("T.tma_copy into shared memory needs `barrier=`");
  if (loads) {
    copy.barrier = to_barrier(session, barrier);
    copy.paired =
        builder.cluster_barriers.contains(copy.barrier.as<ir::Address>()->view.storage->id);
  }
  if (loads && copy.source.view.type.scalar == ir::Scalar::Float4E2M1 &&
      copy.destination.view.type.scalar == ir::Scalar::Float8E4M3) {
    if (copy.paired || !mask.is_none() || !group.is_none())
      session.refuse("a load that unpacks 4-bit floats serves one block, on its own barrier");
    unpack_at_once(session, copy);
    return {};
  }
  if (!mask.is_none()) set_multicast(session, mask, copy);
  if (group.is_none())
    builder.emit(std::move(copy));
  else
    emit_in_leaders(session, copy, to_constant(session, group, "`leader_scope_threads`"));
  return {};
}

// Each thread stores its elements, and one then arrives for all.
void push_tile(Session& session, const ir::Copy& copy, const Expr& rank, const Value& barrier) {
  if (!goes(copy, Space::Shared, Space::Shared))
    session.refuse("with `dst_block=`, T.copy_cluster moves a tile between shared memories");
  const ir::Region &from = copy.source, &to = copy.destination;
  if (from.view.type.lanes > 1 || to.view.type.lanes > 1 || to.view.type.bits() < 8)
    session.refuse("T.copy_cluster cannot move {} to {}; view both as another type",
                   from.view.type.name(), to.view.type.name());
  trace_elements(session, from, true, [&](const ir::Exprs& indices) {
    ir::Exprs target = to.origin;
    size_t paired = 0;
    for (size_t dim = 0; dim < indices.size(); ++dim) {
      if (ir::is_int(from.extents[dim], 1)) continue;
      while (ir::is_int(to.extents[paired], 1)) ++paired;
      target[paired] = target[paired] + (indices[dim] - from.origin[dim]);
      ++paired;
    }
    perform(
        session, Op::StoreRemote,
        {ir::address(to.view, target), convert(to.view.type, ir::load(from.view, indices)), rank});
  });
  if (barrier.is_none()) return;
  perform(session, Op::SyncThreads);
  // One iteration, so one thread of whichever set this stands in.
  const ir::Stmt arrive = ir::seq({ir::perform(session.location(), Op::FenceCluster),
                                   ir::perform(session.location(), Op::MbarrierArriveRemote,
                                               {to_barrier(session, barrier), rank})});
  session.builder().emit(ir::Parallel{{ir::Var("once", ir::kInt32)}, {ir::int32(1)}, arrive});
}

Value copy_cluster(Session& session, const Bound& args) {
  Builder& builder = tile_builder(session, "T.copy_cluster");
  // The copy is complete in every thread's eyes or in none's, so its loop's layout cannot be seen.
  const CallAnnotations annotations(session, args,
                                    "barrier cluster_mask dst_block parallel_loop_layout");
  const Value block = annotations.get("dst_block", args["dst_block"]);
  const Value mask = annotations.get("cluster_mask", args["cluster_mask"]);
  const Value barrier = annotations.get("barrier", args["remote_barrier"]);
  ir::Copy copy = pair_regions(session, args["src"], args["dst"], "T.copy_cluster");
  if (block.is_none() && mask.is_none() && barrier.is_none()) {
    builder.emit(std::move(copy));
  } else if (block.is_none() == mask.is_none()) {
    session.refuse("T.copy_cluster takes either `dst_block=` or `cluster_mask=`");
  } else if (mask.is_none()) {
    push_tile(session, copy, builder.snapshot(to_rank(session, block)), barrier);
  } else {
    if (!barrier.is_none()) session.refuse("`remote_barrier=` needs `dst_block=`");
    copy.op = Op::TileTmaCopy;
    set_multicast(session, mask, copy);
    builder.emit(std::move(copy));
  }
  return {};
}

Value async_copy(Session& session, const Bound& args) {
  Builder& builder = tile_builder(session, "T.async_copy");
  const CallAnnotations annotations(session, args, "parallel_loop_layout");
  ir::Copy copy = pair_regions(session, args["src"], args["dst"], "T.async_copy");
  if (!goes(copy, Space::Global, Space::Shared))
    session.refuse("T.async_copy moves a tile from global to shared memory");
  copy.op = Op::TileAsyncCopy;
  copy.layout =
      to_loop_layout(session, annotations.get("parallel_loop_layout", args["loop_layout"]),
                     without_ones(copy.destination.extents));
  builder.emit(std::move(copy));
  return {};
}

Value copy_piece(Session& session, const Bound& args) {
  const auto pointer = [&](const Value& value, Space space) {
    const auto given = as_pointer(session, value);
    if (!given || given->target.view.space() != space)
      session.refuse("T.ptx_cp_async takes a T.access_ptr to shared memory, then one to global");
    return given->target;
  };
  const ir::Address to = pointer(args[0], Space::Shared), from = pointer(args[1], Space::Global);
  const ir::Type type = to.view.type;
  const int64_t count =
      ir::as_int(to_count(session, args[2], 2 * kWidestCopyBytes, "`num_elems`")).value();
  const int64_t bits = count * type.bits() * type.lanes;
  const Expr wanted = args[3].is_none() ? ir::boolean(true) : to_condition(session, args[3]);
  if (count == 1 && bits < 32 && type == from.view.type) {
    const Expr value = ir::load(from.view, from.indices, type.lanes);
    session.builder().emit(ir::Store{to.view, to.indices,
                                     ir::if_then_else(wanted, value, convert(type, ir::int32(0)))});
    return {};
  }
  if (type.bits() * type.lanes != from.view.type.bits() * from.view.type.lanes ||
      (bits != 32 && bits != 64 && bits != 8 * kWidestCopyBytes))
    session.refuse("T.ptx_cp_async moves 4, 8 or 16 bytes between elements of one size");
  return perform(session, Op::CpAsync,
                 {Expr(ir::kPointer, to), Expr(ir::kPointer, from), ir::int32(bits / 8), wanted});
}

void define_copies(Vocabulary& words) {
  words.def(
      "T.tma_copy(src, dst, *, barrier=None, cluster_mask=None, leader_scope_threads=None, "
      "eviction_policy=None, annotations=None)",
      tma_copy);
  words.def(
      "T.copy_cluster(src, dst, *, dst_block=None, cluster_mask=None, remote_barrier=None, "
      "eviction_policy=None, coalesced_width=None, annotations=None, loop_layout=None)",
      copy_cluster);
  words.def("T.tma_store_arrive()",
            [](Session& session, const Bound&) { return perform(session, Op::TmaStoreCommit); });
  words.def("T.tma_store_wait(count=0, read=True)", [](Session& session, const Bound& args) {
    return perform(session, session.truth(args[1]) ? Op::TmaStoreWaitRead : Op::TmaStoreWait,
                   {to_count(session, args[0], INT16_MAX, "the number of groups")});
  });
  words.def("T.async_copy(src, dst, *, coalesced_width=None, annotations=None, loop_layout=None)",
            async_copy);
  words.def("T.ptx_cp_async(dst_access_ptr, src_access_ptr, num_elems, predicate=None)",
            copy_piece);
  words.def("T.ptx_commit_group()",
            [](Session& session, const Bound&) { return perform(session, Op::CpAsyncCommit); });
  words.def("T.ptx_wait_group(num)", [](Session& session, const Bound& args) {
    return perform(session, Op::CpAsyncWait,
                   {to_count(session, args[0], INT16_MAX, "the number of groups")});
  });
}

Value resize_registers(Session& session, const Value& count, bool raises) {
  return perform(session, raises ? Op::RaiseRegisters : Op::LowerRegisters,
                 {ir::index_constant(to_constant(session, count, "the number of registers"))});
}

Value shuffle_elect(Session& session, const Bound& args) {
  session.kernel_builder("T.shuffle_elect");
  const Expr group = to_count(session, args[0], INT16_MAX, "the size of a group");
  if (ir::as_int(group).value() % kWarpSize != 0)
    session.refuse("a group is whole warps, so {} must be a multiple of {}",
                   ir::as_int(group).value(), kWarpSize);
  return wrap(session, ir::call(Op::ShuffleElect, {group}));
}

void define_warpgroups(Vocabulary& words) {
  words.def("T.ws(*warp_group_idx)", select_warpgroups);
  words.alias("WarpSpecialize", "ws");
  words.def("T.shuffle_elect(thread_extent)", shuffle_elect);
  for (const char* signature : {"T.warpgroup_wait(num_mma)", "T.wait_wgmma(id)"})
    words.def(signature, [](Session& session, const Bound& args) {
      return perform(session, Op::ManualWgmmaWait,
                     {to_count(session, args[0], kMostGroupsInFlight, "the number of groups")});
    });
  // Every wait already holds the accumulators in place.
  words.def("T.warpgroup_fence_operand(buffer_or_ptr, offset=0, num_regs=None, dtype=None)",
            [](Session&, const Bound&) { return Value(); });
  for (const Op op : {Op::RaiseRegisters, Op::LowerRegisters})
    words.def(name_of(op) + "(reg_count)", [op](Session& session, const Bound& args) {
      return resize_registers(session, args[0], op == Op::RaiseRegisters);
    });
  words.def("T.set_max_nreg(reg_count, is_inc)", [](Session& session, const Bound& args) {
    return resize_registers(session, args[0], session.truth(args[1]));
  });
}

Expr to_reply(Session& session, const Value& value) {
  const ir::Region region = to_region(session, value, "the reply");
  const std::optional<ir::Shape> shape = ir::as_ints(region.view.shape);
  if (region.view.space() != Space::Shared || !shape ||
      ir::element_count(*shape) * region.view.type.bytes() < kReplyBytes)
    session.refuse("`{}` cannot hold a reply, which is {} bytes of shared memory",
                   region.view.name(), kReplyBytes);
  return ir::address(region.view, region.origin);
}

void define_clusters(Vocabulary& words) {
  words.def("T.block_rank_in_cluster()", [](Session& session, const Bound&) {
    session.kernel_builder("T.block_rank_in_cluster");
    return wrap(session, ir::call(Op::ClusterRank));
  });
  words.def("T.pdl_sync()", [](Session& session, const Bound&) {
    session.kernel_builder("T.pdl_sync").kernel->options.dependent_launch = true;
    return perform(session, Op::GridDependencyWait);
  });
  for (const Op op : {Op::TryCancel, Op::TryCancelMulticast})
    words.def(name_of(op) + "(result, mbarrier)", [op](Session& session, const Bound& args) {
      return perform(session, op, {to_reply(session, args[0]), to_barrier(session, args[1])});
    });
  for (const Op op : {Op::IsCanceled, Op::CanceledBlockX, Op::CanceledBlockY, Op::CanceledBlockZ})
    words.def(name_of(op) + "(result)", [op](Session& session, const Bound& args) {
      session.kernel_builder(name_of(op));
      const ir::Type type = op == Op::IsCanceled ? ir::kInt32 : ir::kUInt32;
      return wrap(session, ir::call(type, op, {to_reply(session, args[0])}));
    });
}

}  // namespace

Expr to_barrier(Session& session, const Value& value) {
  const ir::Load* element = as_element(value);
  if (is_number(value) && !(element && element->view.type == ir::kUInt64)) {
    const Value language = session.find_module("tilelang.language")->self();
    return to_barrier(session, session.call_method(language, "get_mbarrier", {value}));
  }
  Expr address = to_address(session, value, "the barrier");
  const ir::View& view = address.as<ir::Address>()->view;
  if (view.space() != Space::Shared || view.type != ir::kUInt64)
    session.refuse("`{}` is not a barrier: make one with T.alloc_barrier", view.name());
  return address;
}

void define_scheduling(Vocabulary& words) {
  define_barriers(words);
  define_copies(words);
  define_warpgroups(words);
  define_clusters(words);
  define_cuda_source(words);
  define_matrix_instructions(words);
  define_pointers(words);
  define_source_kernel(words);
  define_tensor_maps(words);
  define_tensor_memory(words);
  for (const Op op : {Op::ClusterArrive, Op::ClusterArriveRelaxed, Op::ClusterWait, Op::ClusterSync,
                      Op::GridDependencyLaunch, Op::FenceProxyAsync, Op::ManualWgmmaFence,
                      Op::ManualWgmmaCommit, Op::Tcgen05FenceBefore, Op::Tcgen05FenceAfter})
    words.def(name_of(op) + "()",
              [op](Session& session, const Bound&) { return perform(session, op); });
}

}  // namespace tirc::tilelang
