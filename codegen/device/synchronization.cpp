// Shuffles, barriers, mbarriers and fences.
#include "codegen/device/operands.h"
#include "ir/visitor.h"

namespace tirc::codegen::device {
namespace {

using ir::Op;
using llvm::Value;

constexpr uint32_t kAllLanes = ~0U;

Value* shuffle(Emitter& emitter, const ir::Call& call, const char* mode) {
  llvm::IRBuilder<>& builder = emitter.builder();
  const ShuffleOperands given(call);
  Value* mask = emitter.emit_int32(given.members);
  Value* value = emitter.to_stored(emitter.emit(given.value));
  Value* lane = emitter.emit_int32(given.lane);
  Value* segment = builder.CreateSub(builder.getInt32(kWarpSize), emitter.emit_int32(given.width));
  Value* clamp =
      builder.CreateOr(builder.CreateShl(segment, 8), call.op == Op::ShuffleUp ? 0 : kWarpSize - 1);

  const ir::Type type = given.value.type();
  llvm::Type* bits = builder.getIntNTy(8 * type.bytes());
  llvm::Type* padded = builder.getIntNTy(llvm::alignTo(8 * type.bytes(), 32));
  Values words = emitter.split(builder.CreateZExt(builder.CreateBitCast(value, bits), padded),
                               builder.getInt32Ty());
  for (Value*& word : words) {
    word = emitter.intrinsic(fmt::format("shfl.sync.{}.i32", mode), {mask, word, lane, clamp});
  }
  return emitter.from_stored(builder.CreateTrunc(emitter.join(words, padded), bits), type);
}

Value* vote(Emitter& emitter, const ir::Call& call) {
  const VoteOperands given(call);
  return emitter.intrinsic(call.op == Op::Ballot
                               ? "vote.ballot.sync"
                               : fmt::format("match.any.sync.i{}", given.value.type().bits()),
                           {emitter.emit_int32(given.members), emitter.emit(given.value)});
}

// An arrival always gives a count, and a GPU faults if another thread then gives none.
bool may_be_arrived_at(const ir::Expr& id, const ir::Stmt& body) {
  return ir::contains(body, [&](const ir::Stmt& stmt) {
    const ir::Call* arrival = ir::as_call(stmt, Op::NamedBarrierArrive);
    if (!arrival) return false;
    const std::optional<int64_t> one = ir::as_int(id),
                                 other = ir::as_int(NamedBarrierOperands(*arrival).id);
    return !one || !other || one == other;
  });
}

Value* named_barrier(Emitter& emitter, const ir::Call& call) {
  llvm::IRBuilder<>& builder = emitter.builder();
  const NamedBarrierOperands barrier(call);
  Value* id = emitter.emit_int32(barrier.id);
  const bool votes = call.op == Op::NamedBarrierAny, waits = call.op != Op::NamedBarrierArrive;
  const bool all = waits && ir::is_int(barrier.threads, emitter.kernel().threads) &&
                   !may_be_arrived_at(barrier.id, emitter.kernel().body);
  Values operands = {id};
  if (!all) {
    // A block's last warp counts in full however few threads it has.
    Value* threads =
        builder.CreateAdd(emitter.emit_int32(barrier.threads), builder.getInt32(kWarpSize - 1));
    operands.push_back(builder.CreateAnd(threads, builder.getInt32(-kWarpSize)));
  }
  if (votes) operands.push_back(emitter.emit(barrier.vote));
  const char* kind = votes ? "red.or" : waits ? "sync" : "arrive";
  return emitter.intrinsic(fmt::format("barrier.cta.{}.aligned.{}", kind, all ? "all" : "count"),
                           operands);
}

Value* resize_registers(Emitter& emitter, const ir::Call& call, const char* direction) {
  const int64_t count = constant_operand(call.args[0]);
  if (count < 24 || count > 256 || count % 8 != 0) {
    throw CompileError(
        emitter.location(),
        fmt::format("a thread's register count must be a multiple of 8 from 24 to 256, not {}",
                    count));
  }
  return emitter.intrinsic(fmt::format("setmaxnreg.{}.sync.aligned.u32", direction),
                           {emitter.builder().getInt32(count)});
}

// It covers global memory only where a tensor map and the threads meet there.
Value* proxy_fence(Emitter& emitter) {
  const bool global = llvm::any_of(emitter.kernel().parameters, [](const ir::Parameter& each) {
    return each.scalar && each.may_alias;
  });
  return emitter.intrinsic(global ? "fence.proxy.async" : "fence.proxy.async.shared_cta");
}

Values mbarrier_operands(Emitter& emitter, const ir::Call& call) {
  const MbarrierOperands given(call);
  Values operands = {emitter.memory().pointer(given.barrier)};
  if (given.argument) operands.push_back(emitter.emit_int32(given.argument));
  return operands;
}

Value* mbarrier(Emitter& emitter, const ir::Call& call, const std::string& name,
                const Values& operands) {
  return emitter.memory().accessing(MbarrierOperands(call).barrier.view,
                                    emitter.intrinsic("mbarrier." + name, operands));
}

Value* mbarrier_wait(Emitter& emitter, const ir::Call& call) {
  const Values operands = mbarrier_operands(emitter, call);
  const char* wait = emitter.target().has(Feature::Hopper) ? "try" : "test";
  return spin_until(emitter, [&] {
    return mbarrier(emitter, call, fmt::format("{}.wait.parity.scope.cta.space.cta", wait),
                    operands);
  });
}

}  // namespace

Value* spin_until(Emitter& emitter, llvm::function_ref<Value*()> poll) {
  llvm::IRBuilder<>& builder = emitter.builder();
  llvm::BasicBlock* spin = emitter.make_block("spin");
  llvm::BasicBlock* done = emitter.make_block("arrived");
  spin->moveAfter(builder.GetInsertBlock());
  done->moveAfter(spin);
  builder.CreateBr(spin);
  builder.SetInsertPoint(spin);
  Value* arrived = poll();
  builder.CreateCondBr(arrived, done, spin);
  builder.SetInsertPoint(done);
  return arrived;
}

Value* emit_synchronization(Emitter& emitter, const ir::Call& call) {
  llvm::IRBuilder<>& builder = emitter.builder();
  switch (call.op) {
    case Op::ShuffleIndex:
      return shuffle(emitter, call, "idx");
    case Op::ShuffleXor:
      return shuffle(emitter, call, "bfly");
    case Op::ShuffleUp:
      return shuffle(emitter, call, "up");
    case Op::ShuffleDown:
      return shuffle(emitter, call, "down");
    case Op::ElectOne:
      return builder.CreateExtractValue(
          emitter.intrinsic("elect.sync", {builder.getInt32(kAllLanes)}), 1);
    case Op::SyncWarp:
      return emitter.intrinsic(
          "bar.warp.sync",
          {call.args.empty() ? builder.getInt32(kAllLanes) : emitter.emit_int32(call.args[0])});
    case Op::Ballot:
    case Op::MatchAny:
      return vote(emitter, call);
    case Op::ActiveMask:
      return emitter.intrinsic("activemask");
    case Op::NamedBarrier:
    case Op::NamedBarrierAny:
    case Op::NamedBarrierArrive:
      return named_barrier(emitter, call);
    case Op::RaiseRegisters:
      return resize_registers(emitter, call, "inc");
    case Op::LowerRegisters:
      return resize_registers(emitter, call, "dec");
    case Op::MbarrierInit:
      return mbarrier(emitter, call, "init.shared", mbarrier_operands(emitter, call));
    case Op::MbarrierArrive:
      return mbarrier(emitter, call, "arrive.shared", mbarrier_operands(emitter, call));
    case Op::MbarrierArriveExpect:
      return mbarrier(emitter, call, "arrive.expect.tx.scope.cta.space.cta",
                      mbarrier_operands(emitter, call));
    case Op::MbarrierExpect:
      return mbarrier(emitter, call, "expect.tx.scope.cta.space.cta",
                      mbarrier_operands(emitter, call));
    case Op::MbarrierWait:
      return mbarrier_wait(emitter, call);
    case Op::FenceMbarrierInit:
      return emitter.intrinsic("fence.mbarrier_init.release.cluster");
    case Op::FenceProxyAsync:
      return proxy_fence(emitter);
    default:
      return nullptr;
  }
}

}  // namespace tirc::codegen::device
