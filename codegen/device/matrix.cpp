// Tensor cores: ldmatrix, stmatrix, mma.sync, mma.sp and wgmma.
#include "codegen/device/emitter.h"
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

std::string operand_type(const ir::Expr& literal) {
  return literal.type() == ir::kFloat32 ? "tf32" : ptx_type(literal.type());
}

// `type` is that of the registers.
Value* move_matrix(Emitter& emitter, const ir::Call& call, ir::Type type) {
  const ir::Address& row = address_operand(call.args[0]);
  Values operands = {emitter.memory().pointer(row)};
  if (call.op == Op::StoreMatrix) operands.append(registers_of(emitter, call.args[1]));
  const std::string name = fmt::format("{}.sync.aligned.m8n8.x{}{}.b16", ir::info(call.op).name,
                                       type.bytes() / kRegisterBytes,
                                       constant_operand(call.args.back()) ? ".trans" : "");
  llvm::CallInst* instruction = emitter.intrinsic(name, operands, {operands[0]->getType()});
  instruction->setConvergent();
  return emitter.memory().accessing(row.view, instruction);
}

Value* mma(Emitter& emitter, const ir::Call& call, ir::Type type) {
  const ir::Type a_type = call.args[0].type();
  const int depth_bytes = call.args[2].type().bytes() * 2;
  const Feature needed = is_float8(a_type)                                      ? Feature::Float8Mma
                         : depth_bytes == kDepthBytes || a_type != ir::kFloat16 ? Feature::AsyncCopy
                                                                                : Feature::Any;
  TIRC_CHECK(emitter.target().has(needed), "{} has no such mma on {}", emitter.target().name,
             a_type.name());

  // LLVM names the instruction by just the types that tell it from the others.
  const std::string a = operand_type(call.args[0]);
  const std::string b = operand_type(call.args[1]);
  std::string types = a == b ? a : a + "." + b;
  if (a_type == ir::kFloat16) types = fmt::format("{0}.{0}", ptx_type(type));
  if (is_float8(a_type)) types = fmt::format("{0}.{1}.{2}.{0}", ptx_type(type), a, b);

  Values operands;
  for (const ir::Expr& matrix : llvm::ArrayRef(call.args).drop_front(2)) {
    operands.append(registers_of(emitter, matrix));
  }
  llvm::CallInst* instruction = emitter.intrinsic(
      fmt::format("mma.m16n8k{}.row.col.{}", depth_bytes / a_type.bytes(), types), operands);
  instruction->setConvergent();
  return from_registers(emitter, instruction, type);
}

// The form without .ordered_metadata, which lets the places of two kept elements come in any order.
Value* sparse_mma(Emitter& emitter, const ir::Call& call, ir::Type type) {
  constexpr size_t kRegisters = 4;  // Of each matrix.
  Values operands;
  for (const ir::Expr& operand : llvm::ArrayRef(call.args).drop_front(2)) {
    operands.append(registers_of(emitter, operand));
  }
  const auto matrix = [](size_t index) { return operand_list(index * kRegisters, kRegisters); };
  const std::string text = fmt::format(
      "mma.sp.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{3}.{1} {{{4}}}, {{{5}}}, {{{6}}}, {{{7}}}, "
      "${8}, 0;",
      2 * kDepthBytes / call.args[0].type().bytes(), ptx_type(type), operand_type(call.args[0]),
      operand_type(call.args[1]), matrix(0), matrix(1), matrix(2), matrix(3), 4 * kRegisters);
  const llvm::SmallVector<llvm::Type*> results(kRegisters, emitter.stored_type(type.element()));
  return from_registers(emitter, emitter.assembly(text, results, operands), type);
}

// The address and both offsets are 14-bit fields that count 16 bytes.
Value* matrix_descriptor(Emitter& emitter, const ir::Call& call) {
  llvm::IRBuilder<>& builder = emitter.builder();
  const auto field = [&](int operand) -> uint64_t {
    return constant_operand(call.args[operand]) >> 4 & 0x3fff;
  };
  const int64_t swizzle = constant_operand(call.args[3]);
  const uint64_t mode = swizzle == 128 ? 1 : swizzle == 64 ? 2 : swizzle == 32 ? 3 : 0;
  const auto [base, offset] = emitter.memory().pointer_and_offset(address_operand(call.args[0]));
  // Descriptors into one tile then differ by a single addition. What is left of the 18-bit address
  // may be negative, so it keeps one more bit, as a sign.
  const int64_t step = std::max<int64_t>(offset, 0) / 16;
  Value* rest = builder.CreateAdd(builder.CreatePtrToInt(base, builder.getInt32Ty()),
                                  builder.getInt32(offset - 16 * step));
  Value* start = builder.CreateAShr(builder.CreateShl(rest, 13), 13 + 4);
  Value* low = builder.CreateAdd(start, builder.getInt32(step + (field(1) << 16)));
  // Or LLVM computes each instruction's descriptor before the loop, and keeps them all in
  // registers.
  if (call.op == Op::MatrixDescriptor)
    low = emitter.assembly("mov.u32 $0, $1;", {low->getType()}, {low}, 0);
  return builder.CreateOr(builder.CreateZExt(low, builder.getInt64Ty()),
                          field(2) << 32 | mode << 62);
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
  const ir::Address& accumulators = address_operand(call.args[0]);
  const ir::Type a_type = call.args[1].type();
  const int64_t n = constant_operand(call.args[3]);
  const bool a_is_shared = call.args[4].type().lanes == 1;
  TiedRegisters registers(emitter);
  registers.add(accumulators, n / 2 * accumulators.view.type.bytes());

  Values operands =
      a_is_shared ? Values{emitter.emit(call.args[4])} : registers_of(emitter, call.args[4]);
  const size_t first = 2 * registers.size();
  const std::string a = operand_list(first, operands.size());
  std::string tail = operand_list(first + operands.size(), 1);
  operands.push_back(emitter.emit(call.args[5]));
  if (const std::optional<int64_t> accumulate = ir::as_int(call.args[6])) {
    tail += fmt::format(", {}", *accumulate);
  } else {
    tail += ", " + operand_list(first + operands.size(), 1);
    operands.push_back(emitter.emit(call.args[6]));
  }
  if (a_type.is_float()) tail += ", 1, 1";  // Neither operand is negated.
  const int64_t transposes[] = {constant_operand(call.args[7]), constant_operand(call.args[8])};
  TIRC_CHECK(
      (a_type.bits() == 16 || !(transposes[0] || transposes[1])) && (a_is_shared || !transposes[0]),
      "wgmma cannot transpose this {} operand", a_type.name());
  if (a_type.bits() == 16) {
    if (a_is_shared) tail += fmt::format(", {}", transposes[0]);
    tail += fmt::format(", {}", transposes[1]);
  }
  std::string text =
      fmt::format("wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{} {{{}}}, {}, {};", n,
                  kDepthBytes / a_type.bytes(), ptx_type(accumulators.view.type),
                  operand_type(call.args[1]), operand_type(call.args[2]),
                  operand_list(0, registers.size()), a_is_shared ? a : "{" + a + "}", tail);
  // Sums that are indexed at run time lie in memory, and go back there after each instruction.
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
      return move_matrix(emitter, call, call.args[1].type());
    case Op::Mma:
      return mma(emitter, call, type);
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
    case Op::WgmmaWait:
      return pass_storages(
          emitter, fmt::format("wgmma.wait_group.sync.aligned {};", constant_operand(call.args[0])),
          llvm::ArrayRef(call.args).drop_front());
    default:
      return nullptr;
  }
}

}  // namespace tirc::codegen::device
