// cp.async and TMA.
#include "codegen/device/operands.h"

namespace tirc::codegen::device {
namespace {

using ir::Op;
using llvm::Value;

Value* cp_async(Emitter& emitter, const ir::Call& call) {
  llvm::IRBuilder<>& builder = emitter.builder();
  Memory& memory = emitter.memory();
  const CpAsyncOperands copy(call);
  Values operands = {memory.pointer(copy.shared), memory.pointer(copy.global)};
  const int64_t bytes = copy.bytes;
  // Only the widest copy can bypass the L1 cache.
  std::string name = fmt::format("cp.async.{}.shared.global.{}", bytes == 16 ? "cg" : "ca", bytes);
  if (!ir::is_int(copy.in_range, 1)) {
    name += ".s";
    operands.push_back(builder.CreateSelect(emitter.emit(copy.in_range), builder.getInt32(bytes),
                                            builder.getInt32(0)));
  }
  return memory.accessing(copy.shared.view, emitter.intrinsic(name, operands));
}

// As LLVM's intrinsics name it.
const char* store_form(Op op) {
  switch (op) {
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

// `operands` are those before the coordinates; `tap` is empty unless the map is an im2col one.
Value* tma(Emitter& emitter, const char* form, const ir::View& shared, Values operands,
           llvm::ArrayRef<ir::Expr> coordinates, llvm::ArrayRef<ir::Expr> tap = {}) {
  for (const ir::Expr& coordinate : coordinates) operands.push_back(emitter.emit_int32(coordinate));
  for (const ir::Expr& offset : tap) operands.push_back(emitter.emit(offset));
  // No cache hint.
  operands.append({emitter.builder().getInt64(0), emitter.builder().getFalse()});
  const std::string name = fmt::format("cp.async.bulk.tensor.{}.{}.{}d", form,
                                       tap.empty() ? "tile" : "im2col", coordinates.size());
  return emitter.memory().accessing(shared, emitter.intrinsic(name, operands));
}

Value* tma_load(Emitter& emitter, const ir::Call& call) {
  Memory& memory = emitter.memory();
  const TmaLoadOperands load(call);
  return tma(emitter, "g2s.cta", load.shared.view,
             {memory.pointer(load.shared), memory.pointer(load.barrier), emitter.emit(load.map)},
             load.coordinates, load.tap);
}

Value* tma_store(Emitter& emitter, const ir::Call& call) {
  const TmaStoreOperands store(call);
  return tma(emitter, store_form(call.op), store.shared.view,
             {emitter.memory().pointer(store.shared), emitter.emit(store.map)}, store.coordinates);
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
                               {emitter.memory().pointer(MbarrierOperands(call).barrier)});
    case Op::CpAsyncWait:
      return emitter.intrinsic("cp.async.wait.group", {emitter.emit_int32(call.args[0])});
    case Op::TmaLoad:
      return tma_load(emitter, call);
    case Op::TmaStore:
    case Op::TmaReduceAdd:
    case Op::TmaReduceMin:
    case Op::TmaReduceMax:
      return tma_store(emitter, call);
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
