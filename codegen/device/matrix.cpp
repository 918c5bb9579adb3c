// Tensor cores: ldmatrix, stmatrix, mma.sync, mma.sp and wgmma.
#include "codegen/device/operands.h"
#include "ir/builder.h"

namespace tirc::codegen::device {
namespace {

using ir::Op;
using llvm::Value;

constexpr int kRegisterBytes = 4;
constexpr int kDepthBytes = 32;  // Of k, in one instruction.

Values registers_of(Emitter& emitter, const ir::Expr& expr) {
  llvm::IRBuilder<>& builder = emitter.builder();
  return emitter.split(emitter.emit(expr), expr.type().element() == ir::kFloat32
                                               ? builder.getFloatTy()
                                               : builder.getInt32Ty());
}

Value* from_registers(Emitter& emitter, Value* result, ir::Type type) {
  llvm::Type* stored = emitter.stored_type(type);
  Values registers = emitter.members(result);
  for (Value*& each : registers)
    each = emitter.builder().CreateBitCast(each, stored->getScalarType());
  return emitter.join(registers, stored);
}

Values registers_of(Emitter& emitter, const MmaOperands& mma) {
  Values registers;
  for (const ir::Expr& operand : {mma.a, mma.b, mma.c, mma.metadata})
    if (operand) registers.append(registers_of(emitter, operand));
  return registers;
}

std::string operand_type(ir::Type type) { return type == ir::kFloat32 ? "tf32" : ptx_type(type); }

// `type` is the call's.
Value* move_matrix(Emitter& emitter, const ir::Call& call, ir::Type type) {
  const MatrixMoveOperands move(call);
  Values operands = {emitter.memory().pointer(move.row)};
  if (move.stored) operands.append(registers_of(emitter, move.stored));
  const std::string name =
      fmt::format("{}.sync.aligned.m8n8.x{}{}.b16", ir::info(call.op).name,
                  (move.stored ? move.stored.type() : type).bytes() / kRegisterBytes,
                  move.is_transposed ? ".trans" : "");
  llvm::CallInst* instruction = emitter.intrinsic(name, operands, {operands[0]->getType()});
  instruction->setConvergent();
  return emitter.memory().accessing(move.row.view, instruction);
}

Value* dense_mma(Emitter& emitter, const ir::Call& call, ir::Type type) {
  const MmaOperands mma(call);
  const ir::Type a_type = mma.a_type;
  const int depth_bytes = mma.a.type().bytes() * 2;
  const Feature needed = is_float8(a_type)                                      ? Feature::Float8Mma
                         : depth_bytes == kDepthBytes || a_type != ir::kFloat16 ? Feature::AsyncCopy
                                                                                : Feature::Any;
  TIRC_CHECK(emitter.target().has(needed), "{} has no such mma on {}", emitter.target().name,
             a_type.name());

  // LLVM names the instruction by just the types that tell it from the others.
  const std::string a = operand_type(mma.a_type);
  const std::string b = operand_type(mma.b_type);
  std::string types = a == b ? a : a + "." + b;
  if (a_type == ir::kFloat16) types = fmt::format("{0}.{0}", ptx_type(type));
  if (is_float8(a_type)) types = fmt::format("{0}.{1}.{2}.{0}", ptx_type(type), a, b);

  const Values operands = registers_of(emitter, mma);
  llvm::CallInst* instruction = emitter.intrinsic(
      fmt::format("mma.m16n8k{}.row.col.{}", depth_bytes / a_type.bytes(), types), operands);
  instruction->setConvergent();
  return from_registers(emitter, instruction, type);
}

// The form without .ordered_metadata, which lets the places of two kept elements come in any order.
Value* sparse_mma(Emitter& emitter, const ir::Call& call, ir::Type type) {
  constexpr size_t kRegisters = 4;  // Of each matrix.
  const MmaOperands mma(call);
  const Values operands = registers_of(emitter, mma);
  const auto matrix = [](size_t index) { return operand_list(index * kRegisters, kRegisters); };
  const std::string text = fmt::format(
      "mma.sp.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{3}.{1} {{{4}}}, {{{5}}}, {{{6}}}, {{{7}}}, "
      "${8}, 0;",
      2 * kDepthBytes / mma.a_type.bytes(), ptx_type(type), operand_type(mma.a_type),
      operand_type(mma.b_type), matrix(0), matrix(1), matrix(2), matrix(3), 4 * kRegisters);
  const llvm::SmallVector<llvm::Type*> results(kRegisters, emitter.stored_type(type.element()));
  return from_registers(emitter, emitter.assembly(text, results, operands), type);
}

// The address and both offsets are 14-bit fields that count 16 bytes.
Value* matrix_descriptor(Emitter& emitter, const ir::Call& call) {
  llvm::IRBuilder<>& builder = emitter.builder();
  const DescriptorOperands matrix(call);
  const auto field = [](int64_t bytes) -> uint64_t { return bytes >> 4 & 0x3fff; };
  const int64_t swizzle = matrix.swizzle_bytes;
  const uint64_t mode = swizzle == 128 ? 1 : swizzle == 64 ? 2 : swizzle == 32 ? 3 : 0;
  const auto [base, offset] = emitter.memory().pointer_and_offset(matrix.start);
  // Descriptors into one tile then differ by a single addition. What is left of the 18-bit address
  // may be negative, so it keeps one more bit, as a sign.
  const int64_t step = std::max<int64_t>(offset, 0) / 16;
  Value* rest = builder.CreateAdd(builder.CreatePtrToInt(base, builder.getInt32Ty()),
                                  builder.getInt32(offset - 16 * step));
  Value* start = builder.CreateAShr(builder.CreateShl(rest, 13), 13 + 4);
  Value* low =
      builder.CreateAdd(start, builder.getInt32(step + (field(matrix.leading_bytes) << 16)));
  // Or LLVM computes each instruction's descriptor before the loop, and keeps them all in
  // registers.
  if (call.op == Op::MatrixDescriptor)
    low = emitter.assembly("mov.u32 $0, $1;", {low->getType()}, {low}, 0);
  return builder.CreateOr(builder.CreateZExt(low, builder.getInt64Ty()),
                          field(matrix.stride_bytes) << 32 | mode << 62);
}

// Registers of local storages that an instruction both reads and redefines. LLVM believes that
// inline PTX has finished when it returns; only this keeps their uses below the wait.
class TiedRegisters {
 public:
  explicit TiedRegisters(Emitter& emitter) : emitter_(emitter) {}

  size_t size() const { return registers_.size(); }

  void add(const ir::Address& start, int64_t bytes) {
    const ir::Type type = start.view.type == ir::kFloat32 ? ir::kFloat32 : ir::kUInt32;
    starts_.push_back(start);
    for (int skip = 0; skip + kRegisterBytes <= bytes; skip += kRegisterBytes) {
      registers_.push_back({starts_.size() - 1, type, skip});
    }
  }

  // `text` finds the registers from $0, and `others` from twice their number.
  Value* pass_through(const std::string& text, const Values& others = {}) {
    Memory& memory = emitter_.memory();
    Values operands;
    llvm::SmallVector<llvm::Type*> types;
    for (const auto& [start, type, skip] : registers_) {
      operands.push_back(memory.load(starts_[start].view, starts_[start].indices, type, skip));
      types.push_back(operands.back()->getType());
    }
    operands.append(others);
    Value* instruction = emitter_.assembly(text, types, operands, size());
    const Values results = emitter_.members(instruction);
    for (size_t i = 0; i < size(); ++i) {
      const auto& [start, type, skip] = registers_[i];
      memory.store(starts_[start].view, starts_[start].indices, type, results[i], skip);
    }
    return instruction;
  }

 private:
  struct Register {
    size_t start;
    ir::Type type;
    int skip;
  };

  Emitter& emitter_;
  std::vector<ir::Address> starts_;
  std::vector<Register> registers_;
};

Value* pass_storages(Emitter& emitter, const std::string& text,
                     llvm::ArrayRef<ir::Expr> addresses) {
  TiedRegisters registers(emitter);
  std::unordered_set<uint64_t> seen;
  for (const ir::Expr& address : addresses) {
    const ir::Storage& storage = address_operand(address).view.storage;
    if (seen.insert(storage->id).second) {
      registers.add({ir::whole(storage), {ir::int32(0)}}, constant_bytes(storage).value_or(0));
    }
  }
  return registers.pass_through(text);
}

Value* wgmma(Emitter& emitter, const ir::Call& call) {
  const WgmmaOperands mma(call);
  const ir::Address& accumulators = address_operand(mma.accumulator);
  const ir::Type a_type = mma.a_type;
  const int64_t n = mma.n;
  const bool a_is_shared = mma.a.type().lanes == 1;
  TiedRegisters registers(emitter);
  registers.add(accumulators, n / 2 * accumulators.view.type.bytes());

  Values operands = a_is_shared ? Values{emitter.emit(mma.a)} : registers_of(emitter, mma.a);
  const size_t first = 2 * registers.size();
  const std::string a = operand_list(first, operands.size());
  std::string tail = operand_list(first + operands.size(), 1);
  operands.push_back(emitter.emit(mma.b));
  if (mma.metadata) {
    tail += fmt::format(", {}, 0", operand_list(first + operands.size(), 1));
    operands.push_back(emitter.emit(mma.metadata));
  }
  if (const std::optional<int64_t> accumulate = ir::as_int(mma.accumulate)) {
    tail += fmt::format(", {}", *accumulate);
  } else {
    tail += ", " + operand_list(first + operands.size(), 1);
    operands.push_back(emitter.emit(mma.accumulate));
  }
  if (a_type.is_float()) tail += ", 1, 1";  // Neither operand is negated.
  TIRC_CHECK((a_type.bits() == 16 || !(mma.a_is_mn_major || mma.b_is_mn_major)) &&
                 (a_is_shared || !mma.a_is_mn_major),
             "wgmma cannot transpose this {} operand", a_type.name());
  if (a_type.bits() == 16) {
    if (a_is_shared) tail += fmt::format(", {}", mma.a_is_mn_major);
    tail += fmt::format(", {}", mma.b_is_mn_major);
  }
  std::string text = fmt::format(
      "wgmma.mma_async{}.sync.aligned.m64n{}k{}.{}.{}.{} {{{}}}, {}, {};",
      mma.metadata ? ".sp" : "", n, (mma.metadata ? 2 : 1) * kDepthBytes / a_type.bytes(),
      ptx_type(accumulators.view.type), operand_type(a_type), operand_type(mma.b_type),
      operand_list(0, registers.size()), a_is_shared ? a : "{" + a + "}", tail);
  // An accumulator that is indexed at run time lies in memory, and returns there after each MMA.
  if (!emitter.memory().is_in_registers(accumulators.view.storage))
    text = "wgmma.fence.sync.aligned;\n\t" + text +
           "\n\twgmma.commit_group.sync.aligned;\n\twgmma.wait_group.sync.aligned 0;";
  return registers.pass_through(text, operands);
}

}  // namespace

Value* emit_matrix(Emitter& emitter, const ir::Call& call, ir::Type type) {
  switch (call.op) {
    case Op::LoadMatrix:
      return from_registers(emitter, move_matrix(emitter, call, type), type);
    case Op::StoreMatrix:
      return move_matrix(emitter, call, type);
    case Op::Mma:
      return dense_mma(emitter, call, type);
    case Op::SparseMma:
      return sparse_mma(emitter, call, type);
    case Op::MatrixDescriptor:
      return matrix_descriptor(emitter, call);
    case Op::Tcgen05Descriptor:
      // The same fields, and a version number.
      return emitter.builder().CreateOr(matrix_descriptor(emitter, call), uint64_t{1} << 46);
    case Op::Wgmma:
      return wgmma(emitter, call);
    case Op::WgmmaFence:
      return pass_storages(emitter, "wgmma.fence.sync.aligned;", call.args);
    case Op::WgmmaCommit:
      return emitter.intrinsic("wgmma.commit_group.sync.aligned");
    case Op::WgmmaWait: {
      const WgmmaWaitOperands wait(call);
      return pass_storages(emitter, fmt::format("wgmma.wait_group.sync.aligned {};", wait.pending),
                           wait.storages);
    }
    default:
      return nullptr;
  }
}

}  // namespace tirc::codegen::device
