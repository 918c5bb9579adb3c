// Tensor memory and the tcgen05 instructions.
#include "codegen/device/emitter.h"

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

uint32_t instruction_descriptor(const ir::Call& call) {
  const ir::Type a = call.args[1].type(), b = call.args[2].type();
  const uint32_t sums = a.is_integer() ? 2 : 1;  // int32 or float32.
  return sums << 4 | format_of(a) << 7 | format_of(b) << 10 | constant_operand(call.args[7]) << 15 |
         constant_operand(call.args[8]) << 16 | constant_operand(call.args[3]) / 8 << 17 |
         kRows / 16 << 24;
}

Value* multiply(Emitter& emitter, const ir::Call& call) {
  const bool a_is_shared = call.args[4].type() == ir::kUInt64;
  const std::string text = fmt::format("tcgen05.mma.cta_group::1.kind::{} [$0], {}, $2, {}, $3;",
                                       kind_of(call.args[1].type()), a_is_shared ? "$1" : "[$1]",
                                       instruction_descriptor(call));
  return emitter.assembly(text, {},
                          {emitter.emit_int32(call.args[0]), emitter.emit(call.args[4]),
                           emitter.emit(call.args[5]), emitter.emit(call.args[6])});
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
  Values operands = {emitter.emit_int32(call.args[0])};
  operands.append(emitter.split(emitter.emit(call.args[1]), emitter.builder().getInt32Ty()));
  const size_t count = operands.size() - 1;
  return emitter.assembly(
      fmt::format(
          "tcgen05.st.sync.aligned.32x32b.x{}.b32 [$0], {{{}}};\n\ttcgen05.wait::st.sync.aligned;",
          count, operand_list(1, count)),
      {}, operands);
}

Value* on_shared(Emitter& emitter, const std::string& text, const ir::Expr& address) {
  return emitter.memory().accessing(address_operand(address).view,
                                    emitter.assembly(text, {}, {shared_address(emitter, address)}));
}

}  // namespace

Value* emit_tensor_memory(Emitter& emitter, const ir::Call& call, ir::Type type) {
  switch (call.op) {
    case Op::TmemAllocate:
      on_shared(emitter,
                fmt::format("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [$0], {};",
                            constant_operand(call.args[1])),
                call.args[0]);
      // A block allocates once, and other blocks may not until it says so.
      return emitter.assembly("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;", {}, {});
    case Op::TmemFree:
      return emitter.assembly(fmt::format("tcgen05.dealloc.cta_group::1.sync.aligned.b32 $0, {};",
                                          constant_operand(call.args[1])),
                              {}, {emitter.emit_int32(call.args[0])});
    case Op::TmemLoad:
      return load(emitter, call, type);
    case Op::TmemStore:
      return store(emitter, call);
    case Op::Tcgen05Mma:
      return multiply(emitter, call);
    case Op::Tcgen05Commit:
      return on_shared(
          emitter, "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [$0];",
          call.args[0]);
    case Op::Tcgen05FenceBefore:
      return emitter.assembly("tcgen05.fence::before_thread_sync;", {}, {});
    case Op::Tcgen05FenceAfter:
      return emitter.assembly("tcgen05.fence::after_thread_sync;", {}, {});
    default:
      return nullptr;
  }
}

}  // namespace tirc::codegen::device
