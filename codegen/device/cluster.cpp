// What reaches beyond a block: clusters, grid barriers, launch control and dependent launches.
#include "codegen/device/operands.h"

namespace tirc::codegen::device {
namespace {

using ir::Op;
using llvm::Value;

Value* in_block(Emitter& emitter, const ir::Address& address, Value* rank) {
  return emitter.intrinsic("mapa.shared.cluster", {emitter.memory().pointer(address), rank});
}

// The default .cta scope: a release at cluster scope would fence all of the GPU's memory.
Value* arrive_remotely(Emitter& emitter, const ir::Call& call) {
  const MbarrierOperands arrival(call);
  Value* remote = in_block(emitter, arrival.barrier, emitter.emit_int32(arrival.argument));
  return emitter.memory().accessing(arrival.barrier.view,
                                    emitter.intrinsic("mbarrier.arrive.scope.cta.space.cluster",
                                                      {remote, emitter.builder().getInt32(1)}));
}

// `operands` are those of the call before its coordinates.
Value* load_box(Emitter& emitter, const TmaLoadOperands& load, Values operands, const char* form,
                const char* tail) {
  const size_t first = operands.size();
  const size_t rank = load.coordinates.size(), offsets = load.tap.size();
  for (const ir::Expr& coordinate : load.coordinates)
    operands.push_back(emitter.emit_int32(coordinate));
  for (const ir::Expr& offset : load.tap) operands.push_back(emitter.emit(offset));
  const std::string text = fmt::format(
      "cp.async.bulk.tensor.{}d.shared::cluster.global.{}.mbarrier::complete_tx::bytes{} "
      "[$0], [$1, {{{}}}], [$2]{}{};",
      rank, offsets ? "im2col" : "tile", form, operand_list(first, rank),
      offsets ? fmt::format(", {{{}}}", operand_list(first + rank, offsets)) : "", tail);
  return emitter.memory().accessing(load.shared.view, emitter.assembly(text, {}, operands));
}

Value* multicast(Emitter& emitter, const ir::Call& call) {
  llvm::IRBuilder<>& builder = emitter.builder();
  const TmaLoadOperands load(call);
  const Values operands = {
      shared_address(emitter, load.shared), emitter.emit(load.map),
      shared_address(emitter, load.barrier),
      builder.CreateTrunc(emitter.emit_int32(load.blocks), builder.getInt16Ty())};
  return load_box(emitter, load, operands, ".multicast::cluster", ", $3");
}

Value* load_for_pair(Emitter& emitter, const ir::Call& call) {
  llvm::IRBuilder<>& builder = emitter.builder();
  const TmaLoadOperands load(call);
  Value* barrier = in_block(emitter, load.barrier, builder.getInt32(0));
  const Values operands = {shared_address(emitter, load.shared), emitter.emit(load.map),
                           builder.CreatePtrToInt(barrier, builder.getInt32Ty())};
  return load_box(emitter, load, operands, ".cta_group::2", "");
}

Value* store_remotely(Emitter& emitter, const ir::Call& call) {
  const RemoteStoreOperands store(call);
  Value* remote = in_block(emitter, store.shared, emitter.emit_int32(store.rank));
  return emitter.memory().accessing(
      store.shared.view,
      emitter.builder().CreateStore(emitter.to_stored(emitter.emit(store.value)), remote));
}

Value* load_remotely(Emitter& emitter, const ir::Call& call, ir::Type type) {
  const RemoteLoadOperands load(call);
  Value* remote = in_block(emitter, load.shared, emitter.emit_int32(load.rank));
  llvm::LoadInst* bits = emitter.builder().CreateAlignedLoad(emitter.stored_type(type), remote,
                                                             llvm::Align(type.bytes()));
  return emitter.from_stored(emitter.memory().accessing(load.shared.view, bits), type);
}

// A cooperative launch comes with a counter, 4 bytes past the address in two special registers.
// Each block adds to it so that the sum of one round is 2^31, and waits for the top bit to change.
Value* meet_grid(Emitter& emitter) {
  llvm::IRBuilder<>& builder = emitter.builder();
  const auto special = [&](const std::string& name) {
    return emitter.intrinsic("read.ptx.sreg." + name);
  };
  Value* counter = emitter.join({special("envreg2"), special("envreg1")}, builder.getInt64Ty());
  Value* blocks = builder.getInt32(1);
  Value* index_bits = builder.getInt32(0);
  for (const char axis : {'x', 'y', 'z'}) {
    blocks = builder.CreateMul(blocks, special(fmt::format("nctaid.{}", axis)));
    index_bits = builder.CreateOr(index_bits, special(fmt::format("ctaid.{}", axis)));
  }
  Value* share = builder.CreateSelect(builder.CreateIsNull(index_bits),
                                      builder.CreateSub(builder.getInt32((1U << 31) + 1), blocks),
                                      builder.getInt32(1));
  Value* before = emitter.assembly("atom.add.release.gpu.u32 $0, [$1+4], $2;",
                                   {builder.getInt32Ty()}, {counter, share});
  return spin_until(emitter, [&] {
    Value* now =
        emitter.assembly("ld.acquire.gpu.u32 $0, [$1+4];", {builder.getInt32Ty()}, {counter});
    return builder.CreateIsNeg(builder.CreateXor(now, before));
  });
}

Value* try_cancel(Emitter& emitter, const ir::Call& call, const char* form) {
  Memory& memory = emitter.memory();
  const TryCancelOperands request(call);
  return memory.accessing(
      request.reply.view,
      emitter.intrinsic(fmt::format("clusterlaunchcontrol.try_cancel.async.{}", form),
                        {memory.pointer(request.reply), memory.pointer(request.barrier)}));
}

Value* query_cancel(Emitter& emitter, const ir::Call& call, const char* question) {
  llvm::IRBuilder<>& builder = emitter.builder();
  const ir::Address& reply = address_operand(call.args[0]);
  Value* bits = emitter.memory().load(reply.view, reply.indices, ir::kUInt32.with_lanes(4));
  return builder.CreateZExt(
      emitter.intrinsic(fmt::format("clusterlaunchcontrol.query_cancel.{}", question), {bits}),
      builder.getInt32Ty());
}

}  // namespace

Value* shared_address(Emitter& emitter, const ir::Address& address) {
  return emitter.builder().CreatePtrToInt(emitter.memory().pointer(address),
                                          emitter.builder().getInt32Ty());
}

Value* emit_cluster(Emitter& emitter, const ir::Call& call, ir::Type type) {
  switch (call.op) {
    case Op::ClusterArrive:
      return emitter.intrinsic("barrier.cluster.arrive");
    case Op::ClusterArriveRelaxed:
      return emitter.intrinsic("barrier.cluster.arrive.relaxed");
    case Op::ClusterSync:
    case Op::SyncSplits:
      emitter.intrinsic("barrier.cluster.arrive");
      [[fallthrough]];
    case Op::ClusterWait:
      return emitter.intrinsic("barrier.cluster.wait");
    case Op::ClusterRank:
      return emitter.intrinsic("read.ptx.sreg.cluster.ctarank");
    case Op::MbarrierArriveRemote:
      return arrive_remotely(emitter, call);
    case Op::TmaLoadMulticast:
      return multicast(emitter, call);
    case Op::TmaLoadPaired:
      return load_for_pair(emitter, call);
    case Op::StoreRemote:
      return store_remotely(emitter, call);
    case Op::LoadRemote:
      return load_remotely(emitter, call, type);
    case Op::FenceCluster:
      return emitter.assembly("fence.acq_rel.cluster;", {}, {});
    case Op::SyncGrid:
      return meet_grid(emitter);
    case Op::GridDependencyWait:
      return emitter.assembly("griddepcontrol.wait;", {}, {});
    case Op::GridDependencyLaunch:
      return emitter.assembly("griddepcontrol.launch_dependents;", {}, {});
    case Op::TryCancel:
      return try_cancel(emitter, call, "shared");
    case Op::TryCancelMulticast:
      return try_cancel(emitter, call, "multicast.shared");
    case Op::IsCanceled:
      return query_cancel(emitter, call, "is_canceled");
    case Op::CanceledBlockX:
      return query_cancel(emitter, call, "get_first_ctaid.x");
    case Op::CanceledBlockY:
      return query_cancel(emitter, call, "get_first_ctaid.y");
    case Op::CanceledBlockZ:
      return query_cancel(emitter, call, "get_first_ctaid.z");
    default:
      return nullptr;
  }
}

}  // namespace tirc::codegen::device
