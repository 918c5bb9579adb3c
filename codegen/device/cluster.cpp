// What reaches beyond a block: clusters, launch control and dependent launches.
#include "codegen/device/emitter.h"

namespace tirc::codegen::device {
namespace {

using ir::Op;
using llvm::Value;

// The default .cta scope: a release at cluster scope would fence all of the GPU's memory.
Value* arrive_remotely(Emitter& emitter, const ir::Call& call) {
  const ir::Address& barrier = address_operand(call.args[0]);
  Value* remote = emitter.intrinsic(
      "mapa.shared.cluster", {emitter.memory().pointer(barrier), emitter.emit_int32(call.args[1])});
  return emitter.memory().accessing(barrier.view,
                                    emitter.intrinsic("mbarrier.arrive.scope.cta.space.cluster",
                                                      {remote, emitter.builder().getInt32(1)}));
}

Value* multicast(Emitter& emitter, const ir::Call& call) {
  llvm::IRBuilder<>& builder = emitter.builder();
  Values operands = {shared_address(emitter, call.args[0]), emitter.emit(call.args[1]),
                     shared_address(emitter, call.args[2]),
                     builder.CreateTrunc(emitter.emit_int32(call.args[3]), builder.getInt16Ty())};
  const auto coordinates = llvm::ArrayRef(call.args).drop_front(operands.size());
  for (const ir::Expr& coordinate : coordinates) operands.push_back(emitter.emit_int32(coordinate));
  const std::string text = fmt::format(
      "cp.async.bulk.tensor.{}d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
      ".multicast::cluster [$0], [$1, {{{}}}], [$2], $3;",
      coordinates.size(), operand_list(4, coordinates.size()));
  return emitter.memory().accessing(address_operand(call.args[0]).view,
                                    emitter.assembly(text, {}, operands));
}

Value* try_cancel(Emitter& emitter, const ir::Call& call, const char* form) {
  Memory& memory = emitter.memory();
  const ir::Address& reply = address_operand(call.args[0]);
  return memory.accessing(
      reply.view,
      emitter.intrinsic(fmt::format("clusterlaunchcontrol.try_cancel.async.{}", form),
                        {memory.pointer(reply), memory.pointer(address_operand(call.args[1]))}));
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

Value* shared_address(Emitter& emitter, const ir::Expr& address) {
  return emitter.builder().CreatePtrToInt(emitter.memory().pointer(address_operand(address)),
                                          emitter.builder().getInt32Ty());
}

Value* emit_cluster(Emitter& emitter, const ir::Call& call) {
  switch (call.op) {
    case Op::ClusterArrive:
      return emitter.intrinsic("barrier.cluster.arrive");
    case Op::ClusterArriveRelaxed:
      return emitter.intrinsic("barrier.cluster.arrive.relaxed");
    case Op::ClusterSync:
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
