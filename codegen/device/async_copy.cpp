// cp.async and TMA.
#include "codegen/device/emitter.h"

namespace tirc::codegen::device {
namespace {

using ir::Op;
using llvm::Value;

Value* cp_async(Emitter& emitter, const ir::Call& call) {
  llvm::IRBuilder<>& builder = emitter.builder();
  Memory& memory = emitter.memory();
  const ir::Address& shared = address_operand(call.args[0]);
  Values operands = {memory.pointer(shared), memory.pointer(address_operand(call.args[1]))};
  const int64_t bytes = constant_operand(call.args[2]);
  // Only the widest copy can bypass the L1 cache.
  std::string name = fmt::format("cp.async.{}.shared.global.{}", bytes == 16 ? "cg" : "ca", bytes);
  if (!ir::is_int(call.args[3], 1)) {
    name += ".s";
    operands.push_back(builder.CreateSelect(emitter.emit(call.args[3]), builder.getInt32(bytes),
                                            builder.getInt32(0)));
  }
  return memory.accessing(shared.view, emitter.intrinsic(name, operands));
}

// As LLVM's intrinsics name it.
const char* tma_form(Op op) {
  switch (op) {
    case Op::TmaLoad:
      return "g2s.cta";
    case Op::TmaReduceAdd:
      return "reduce.add";
    case Op::TmaReduceMin:
      return "reduce.min";
    case Op::TmaReduceMax:
      return "reduce.max";
    default:
      return "s2g";
  }
}

Value* tma(Emitter& emitter, const ir::Call& call) {
  Memory& memory = emitter.memory();
  const bool loads = call.op == Op::TmaLoad;
  const ir::Address& shared = address_operand(call.args[0]);
  Values operands = {memory.pointer(shared)};
  if (loads) operands.push_back(memory.pointer(address_operand(call.args[2])));
  operands.push_back(emitter.emit(call.args[1]));
  const auto coordinates = llvm::ArrayRef(call.args).drop_front(operands.size());
  for (const ir::Expr& coordinate : coordinates) operands.push_back(emitter.emit_int32(coordinate));
  // No cache hint.
  operands.append({emitter.builder().getInt64(0), emitter.builder().getFalse()});
  const std::string name =
      fmt::format("cp.async.bulk.tensor.{}.tile.{}d", tma_form(call.op), coordinates.size());
  return memory.accessing(shared.view, emitter.intrinsic(name, operands));
}

bool is_im2col(const ir::Call& call) {
  return call.args.back().type().scalar == ir::Scalar::UInt16;
}

Value* load_windows(Emitter& emitter, const ir::Call& call) {
  Memory& memory = emitter.memory();
  const ir::Address& shared = address_operand(call.args[0]);
  Values operands = {memory.pointer(shared), memory.pointer(address_operand(call.args[2])),
                     emitter.emit(call.args[1])};
  for (const ir::Expr& each : llvm::ArrayRef(call.args).drop_front(operands.size()))
    operands.push_back(emitter.emit(each));
  operands.append({emitter.builder().getInt64(0), emitter.builder().getFalse()});
  return memory.accessing(shared.view,
                          emitter.intrinsic("cp.async.bulk.tensor.g2s.cta.im2col.4d", operands));
}

}  // namespace

Value* emit_async_copy(Emitter& emitter, const ir::Call& call) {
  switch (call.op) {
    case Op::CpAsync:
      return cp_async(emitter, call);
    case Op::CpAsyncCommit:
      return emitter.intrinsic("cp.async.commit.group");
    case Op::CpAsyncArrive:
      return emitter.intrinsic("cp.async.mbarrier.arrive.noinc.shared",
                               {emitter.memory().pointer(address_operand(call.args[0]))});
    case Op::CpAsyncWait:
      return emitter.intrinsic("cp.async.wait.group", {emitter.emit_int32(call.args[0])});
    case Op::TmaLoad:
      return is_im2col(call) ? load_windows(emitter, call) : tma(emitter, call);
    case Op::TmaStore:
    case Op::TmaReduceAdd:
    case Op::TmaReduceMin:
    case Op::TmaReduceMax:
      return tma(emitter, call);
    case Op::TmaStoreCommit:
      return emitter.intrinsic("cp.async.bulk.commit.group");
    case Op::TmaStoreWait:
      return emitter.intrinsic("cp.async.bulk.wait.group", {emitter.emit_int32(call.args[0])});
    case Op::TmaStoreWaitRead:
      return emitter.intrinsic("cp.async.bulk.wait.group.read", {emitter.emit_int32(call.args[0])});
    case Op::PrefetchTensorMap:
      // By its generic address, as the copies name it.
      return emitter.assembly("prefetch.tensormap [$0];", {}, {emitter.emit(call.args[0])});
    default:
      return nullptr;
  }
}

}  // namespace tirc::codegen::device
