// Tensor memory and the tcgen05 instructions.
#include "codegen/device/operands.h"

namespace tirc::codegen::device {
namespace {

using ir::Op;
using llvm::Value;

constexpr uint32_t kRows = 128;

const char* kind_of(ir::Type type) {
  if (type.is_integer()) return "i8";
  return type.bits() == 8 ? "f8f6f4" : type.bits() == 16 ? "f16" : "tf32";
}

// The number that an operand's type has within its kind.
uint32_t format_of(ir::Type type) {
  if (type == ir::kFloat32) return 2;
  return type == ir::kBFloat16 || type.scalar == ir::Scalar::Float8E5M2 || type.is_signed();
}

// Every tcgen05 instruction of a kernel names the same number of blocks.
int group_of(const Emitter& emitter) { return emitter.kernel().options.cta_pairs ? 2 : 1; }

// What the descriptors of plain and of block-scaled MMAs have in common.
uint32_t shape_and_formats(const Emitter& emitter, const Tcgen05MmaOperands& mma) {
  return format_of(mma.a_type) << 7 | format_of(mma.b_type) << 10 | mma.a_is_mn_major << 15 |
         mma.b_is_mn_major << 16 | mma.n / 8 << 17 | group_of(emitter) * kRows / 16 << 24;
}

Value* multiply(Emitter& emitter, const ir::Call& call) {
  constexpr uint32_t kPowerOfTwoScales = 1 << 23;
  llvm::IRBuilder<>& builder = emitter.builder();
  const Tcgen05MmaOperands mma(call);
  const ir::Type type = mma.a_type;
  const uint32_t common = shape_and_formats(emitter, mma);
  Values operands = {emitter.emit_int32(mma.accumulator), emitter.emit(mma.a), emitter.emit(mma.b),
                     emitter.emit(mma.accumulate)};
  std::string kind = "mxf8f6f4.block_scale.scale_vec::1X", form = "$4, [$5], [$6]";
  if (!mma.a_scales) {
    const uint32_t accumulator_format = type.is_integer() ? 2 : 1;  // int32 or float32.
    kind = kind_of(type);
    form = std::to_string(common | accumulator_format << 4);
  } else {
    Value* of_a = builder.CreateShl(emitter.emit_int32(mma.a_scale_byte), 29);
    Value* bytes =
        builder.CreateOr(of_a, builder.CreateShl(emitter.emit_int32(mma.b_scale_byte), 4));
    operands.append({builder.CreateOr(bytes, common | kPowerOfTwoScales),
                     emitter.emit_int32(mma.a_scales), emitter.emit_int32(mma.b_scales)});
  }
  const bool a_is_shared = mma.a.type() == ir::kUInt64;
  return emitter.assembly(fmt::format("tcgen05.mma.cta_group::{}.kind::{} [$0], {}, $2, {}, $3;",
                                      group_of(emitter), kind, a_is_shared ? "$1" : "[$1]", form),
                          {}, operands);
}

// The wait is part of the same text, so that no use of a register can come between the two.
Value* load(Emitter& emitter, const ir::Call& call, ir::Type type) {
  const llvm::SmallVector<llvm::Type*> results(type.lanes, emitter.builder().getInt32Ty());
  const std::string text = fmt::format(
      "tcgen05.ld.sync.aligned.32x32b.x{0}.b32 {{{1}}}, [${0}];\n\ttcgen05.wait::ld.sync.aligned;",
      type.lanes, operand_list(0, type.lanes));
  Value* loaded = emitter.assembly(text, results, {emitter.emit_int32(call.args[0])});
  return emitter.join(emitter.members(loaded), emitter.stored_type(type));
}

Value* store(Emitter& emitter, const ir::Call& call) {
  const TmemWriteOperands write(call);
  Values operands = {emitter.emit_int32(write.address)};
  operands.append(emitter.split(emitter.emit(write.source), emitter.builder().getInt32Ty()));
  const size_t count = operands.size() - 1;
  return emitter.assembly(
      fmt::format(
          "tcgen05.st.sync.aligned.32x32b.x{}.b32 [$0], {{{}}};\n\ttcgen05.wait::st.sync.aligned;",
          count, operand_list(1, count)),
      {}, operands);
}

Value* copy(Emitter& emitter, const ir::Call& call) {
  const TmemWriteOperands write(call);
  return emitter.assembly(
      fmt::format("tcgen05.cp.cta_group::{}.32x128b.warpx4 [$0], $1;", group_of(emitter)), {},
      {emitter.emit_int32(write.address), emitter.emit(write.source)});
}

Value* allocate(Emitter& emitter, const ir::Call& call) {
  const TmemColumnsOperands request(call);
  const ir::Address& result = address_operand(request.address);
  const std::string text =
      fmt::format("tcgen05.alloc.cta_group::{}.sync.aligned.shared::cta.b32 [$0], {};",
                  group_of(emitter), request.columns);
  emitter.memory().accessing(result.view,
                             emitter.assembly(text, {}, {shared_address(emitter, result)}));
  // A block allocates once, and other blocks may not until it says so.
  return emitter.assembly(
      fmt::format("tcgen05.relinquish_alloc_permit.cta_group::{}.sync.aligned;", group_of(emitter)),
      {}, {});
}

Value* deallocate(Emitter& emitter, const ir::Call& call) {
  const TmemColumnsOperands held(call);
  return emitter.assembly(fmt::format("tcgen05.dealloc.cta_group::{}.sync.aligned.b32 $0, {};",
                                      group_of(emitter), held.columns),
                          {}, {emitter.emit_int32(held.address)});
}

Value* commit(Emitter& emitter, const ir::Call& call) {
  const MbarrierOperands arrival(call);
  Values operands = {shared_address(emitter, arrival.barrier)};
  const ir::Expr& mask = arrival.argument;
  if (mask) operands.push_back(emitter.builder().getInt16(constant_operand(mask)));
  const std::string text =
      fmt::format("tcgen05.commit.cta_group::{}.mbarrier::arrive::one.shared::cluster{};",
                  group_of(emitter), mask ? ".multicast::cluster.b64 [$0], $1" : ".b64 [$0]");
  return emitter.memory().accessing(arrival.barrier.view, emitter.assembly(text, {}, operands));
}

}  // namespace

Value* emit_tensor_memory(Emitter& emitter, const ir::Call& call, ir::Type type) {
  switch (call.op) {
    case Op::TmemAllocate:
      return allocate(emitter, call);
    case Op::TmemFree:
      return deallocate(emitter, call);
    case Op::TmemLoad:
      return load(emitter, call, type);
    case Op::TmemStore:
      return store(emitter, call);
    case Op::Tcgen05Mma:
      return multiply(emitter, call);
    case Op::Tcgen05Copy:
      return copy(emitter, call);
    case Op::Tcgen05Commit:
      return commit(emitter, call);
    case Op::Tcgen05FenceBefore:
      return emitter.assembly("tcgen05.fence::before_thread_sync;", {}, {});
    case Op::Tcgen05FenceAfter:
      return emitter.assembly("tcgen05.fence::after_thread_sync;", {}, {});
    default:
      return nullptr;
  }
}

}  // namespace tirc::codegen::device
