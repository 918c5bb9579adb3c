// Atomic operations, at device scope. They are inline PTX because LLVM selects neither `red` nor
// the vector forms, and widens a 16-bit compare-and-swap onto its neighbour.
#include <numeric>

#include "codegen/device/emitter.h"

namespace tirc::codegen::device {
namespace {

using ir::MemoryOrder;
using ir::Op;
using llvm::Value;

struct Combination {
  Op atomic;
  Op op;
  std::string_view instruction;
};

const Combination& combination(Op atomic) {
  static constexpr Combination kAll[] = {
      {Op::AtomicAdd, Op::Add, "add"}, {Op::AtomicMin, Op::Min, "min"},
      {Op::AtomicMax, Op::Max, "max"}, {Op::AtomicAnd, Op::BitAnd, "and"},
      {Op::AtomicOr, Op::BitOr, "or"}, {Op::AtomicXor, Op::BitXor, "xor"}};
  for (const Combination& each : kAll) {
    if (each.atomic == atomic) return each;
  }
  TIRC_BUG("{} combines nothing", ir::info(atomic).name);
}

class Atomic {
 public:
  Atomic(Emitter& emitter, const ir::Call& call, bool is_used)
      : emitter_(emitter),
        builder_(emitter.builder()),
        op_(call.op),
        address_(address_operand(call.args[0])),
        order_(static_cast<MemoryOrder>(constant_operand(call.args.back()))),
        is_used_(is_used) {}

  // `value` is null for a load. The result means nothing unless it is used.
  Value* emit(ir::Type type, Value* value) {
    if (address_.view.space() == ir::Space::Local) return emit_private(type, value);
    Value* start = emitter_.memory().pointer(address_);
    if (order_ == MemoryOrder::SequentiallyConsistent) emitter_.assembly("fence.sc.gpu;", {}, {});
    const ir::Type piece = type.with_lanes(lanes_at_once(type));
    llvm::Type* bits = builder_.getIntNTy(8 * piece.bytes());
    const Values operands = value ? emitter_.split(emitter_.to_stored(value), bits) : Values();
    Values results;
    for (int i = 0; i < type.lanes / piece.lanes; ++i) {
      Value* pointer = builder_.CreatePtrAdd(start, builder_.getInt32(i * piece.bytes()));
      results.push_back(value ? update(pointer, piece, operands[i])
                              : load(pointer, bits, acquires()));
    }
    return emitter_.from_stored(emitter_.join(results, emitter_.stored_type(type)), type);
  }

  // Gives whether the store failed.
  Value* replace(ir::Type type, Value* expected, Value* value) {
    llvm::Type* bits = builder_.getIntNTy(8 * type.bytes());
    const auto as_bits = [&](Value* each) {
      return builder_.CreateBitCast(emitter_.to_stored(each), bits);
    };
    const Word word = word_at(emitter_.memory().pointer(address_), type);
    const auto in_word = [&](Value* each) {
      return builder_.CreateShl(builder_.CreateZExt(each, word.type), word.shift);
    };
    Value* neighbour =
        bits == word.type ? llvm::ConstantInt::get(bits, 0)
                          : builder_.CreateAnd(
                                load(word.pointer, word.type, false),
                                builder_.CreateNot(in_word(llvm::Constant::getAllOnesValue(bits))));
    Value* before = builder_.CreateOr(neighbour, in_word(as_bits(expected)));
    return builder_.CreateICmpNE(
        swap(word, before, builder_.CreateOr(neighbour, in_word(as_bits(value)))), before);
  }

 private:
  // The narrowest compare-and-swap has 16 bits, so a byte is changed within its pair.
  struct Word {
    Value* pointer;
    llvm::Type* type;
    Value* shift;  // Of the element, in bits.
  };

  Word word_at(Value* pointer, ir::Type type) {
    llvm::Type* word = builder_.getIntNTy(std::max(16, 8 * type.bytes()));
    if (type.bytes() > 1) return {pointer, word, llvm::ConstantInt::get(word, 0)};
    Value* odd = builder_.CreateAnd(builder_.CreatePtrToInt(pointer, word), 1);
    return {builder_.CreatePtrAdd(pointer, builder_.CreateNeg(odd)), word,
            builder_.CreateShl(odd, 3)};
  }

  // Gives what it found there.
  Value* swap(const Word& word, Value* expected, Value* desired) {
    return access(
        fmt::format("{}.cas.b{} $0, [$1], $2, $3;", qualified("atom", acquires(), releases()),
                    word.type->getIntegerBitWidth()),
        {word.type}, {word.pointer, expected, desired});
  }

  bool acquires() const { return order_ != MemoryOrder::Relaxed && order_ != MemoryOrder::Release; }
  bool releases() const { return order_ != MemoryOrder::Relaxed && order_ != MemoryOrder::Acquire; }
  bool is_global() const { return address_.view.space() == ir::Space::Global; }

  // The instruction `name` with its ordering, scope and space.
  std::string qualified(std::string_view name, bool acquire, bool release) const {
    constexpr const char* kOrders[2][2] = {{"relaxed", "release"}, {"acquire", "acq_rel"}};
    return fmt::format("{}.{}.gpu.{}", name, kOrders[acquire][release],
                       is_global() ? "global" : "shared");
  }

  Value* access(const std::string& text, llvm::ArrayRef<llvm::Type*> results,
                llvm::ArrayRef<Value*> operands) {
    return emitter_.memory().accessing(address_.view, emitter_.assembly(text, results, operands));
  }

  // No other thread can see a local buffer.
  Value* emit_private(ir::Type type, Value* value) {
    Memory& memory = emitter_.memory();
    Value* old = memory.load(address_.view, address_.indices, type);
    if (value) {
      memory.store(address_.view, address_.indices, type,
                   op_ == Op::AtomicStore ? value : combine(type, old, value));
    }
    return old;
  }

  Value* combine(ir::Type type, Value* old, Value* value) {
    Values lanes;
    for (int i = 0; i < type.lanes; ++i) {
      const Values operands = {emitter_.lane(old, type, i), emitter_.lane(value, type, i)};
      lanes.push_back(emitter_.compute(combination(op_).op, type.element(), operands));
    }
    return emitter_.make_vector(type, lanes);
  }

  int lanes_at_once(ir::Type type) const {
    if (op_ != Op::AtomicAdd || !type.is_float() || type.bits() == 8 || type.bits() == 64) return 1;
    const int bits = is_global() && emitter_.target().has(Feature::Hopper) ? 128 : 32;
    return std::gcd(type.lanes, bits / type.bits());
  }

  // What follows the space in the instruction that does this to `type`; empty if there is none.
  std::string native_form(ir::Type type) const {
    const std::string_view name = combination(op_).instruction;
    if (!type.is_float()) {
      if (type.bits() < 32) return "";
      const bool compares = op_ == Op::AtomicMin || op_ == Op::AtomicMax;
      if (compares) return fmt::format("{}.{}", name, ptx_type(type));
      return fmt::format("{}.{}{}", name, op_ == Op::AtomicAdd ? 'u' : 'b', type.bits());
    }
    if (op_ != Op::AtomicAdd || type.bits() == 8) return "";
    if (type.element() == ir::kBFloat16 && !emitter_.target().has(Feature::Hopper)) return "";
    const bool is_half = type.bits() == 16;
    const bool is_vector = type.lanes > 1 && type.bytes() > 4;
    return fmt::format("add{}{}.{}{}", is_half ? ".noftz" : "",
                       is_vector ? fmt::format(".v{}", type.bytes() / 4) : "", ptx_type(type),
                       is_half && type.lanes > 1 ? "x2" : "");
  }

  // From here on, values are integers as wide as the memory that they are for.
  Value* load(Value* pointer, llvm::Type* bits, bool acquire) {
    const unsigned width = bits->getIntegerBitWidth();
    Value* loaded = access(fmt::format("{}.b{} $0, [$1];", qualified("ld", acquire, false), width),
                           {builder_.getIntNTy(std::max(width, 16U))}, {pointer});
    return builder_.CreateTrunc(loaded, bits);
  }

  Value* update(Value* pointer, ir::Type type, Value* operand) {
    if (op_ == Op::AtomicStore) {
      access(
          fmt::format("{}.b{} [$0], $1;", qualified("st", false, releases()), type.bits()), {},
          {pointer, builder_.CreateZExt(operand, builder_.getIntNTy(std::max(type.bits(), 16)))});
      return operand;
    }
    const std::string form = native_form(type);
    return form.empty() ? swap_in_loop(pointer, type, operand)
                        : native(form, pointer, type, operand);
  }

  Value* native(const std::string& form, Value* pointer, ir::Type type, Value* operand) {
    Values operands =
        type.lanes > 1 ? emitter_.split(operand, builder_.getInt32Ty()) : Values{operand};
    const size_t count = operands.size();
    const llvm::SmallVector<llvm::Type*> results(count, operands[0]->getType());
    const auto registers = [&](size_t first) {
      return count == 1 ? operand_list(first, 1) : "{" + operand_list(first, count) + "}";
    };
    operands.insert(operands.begin(), pointer);
    if (!is_used_ && !acquires()) {
      access(
          fmt::format("{}.{} [$0], {};", qualified("red", false, releases()), form, registers(1)),
          {}, operands);
      return operand;
    }
    Value* old =
        access(fmt::format("{}.{} {}, [${}], {};", qualified("atom", acquires(), releases()), form,
                           registers(0), count, registers(count + 1)),
               results, operands);
    return emitter_.join(emitter_.members(old), operand->getType());
  }

  Value* swap_in_loop(Value* pointer, ir::Type type, Value* operand) {
    const Word word = word_at(pointer, type);
    Value* first = load(word.pointer, word.type, false);
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* retry = emitter_.make_block("retry");
    llvm::BasicBlock* attempt = emitter_.make_block("swap");
    llvm::BasicBlock* done = emitter_.make_block("swapped");
    builder_.CreateBr(retry);

    builder_.SetInsertPoint(retry);
    llvm::PHINode* expected = builder_.CreatePHI(word.type, 2);
    expected->addIncoming(first, before);
    Value* old =
        builder_.CreateTrunc(builder_.CreateLShr(expected, word.shift), operand->getType());
    Value* old_value = emitter_.from_stored(old, type);
    Value* combined = combine(type, old_value, emitter_.from_stored(operand, type));
    Value* change = builder_.CreateXor(
        old, builder_.CreateBitCast(emitter_.to_stored(combined), old->getType()));
    // Most of the threads that contend for a maximum have nothing to write.
    builder_.CreateCondBr(
        order_ == MemoryOrder::Relaxed ? builder_.CreateIsNull(change) : builder_.getFalse(), done,
        attempt);

    builder_.SetInsertPoint(attempt);
    Value* desired = builder_.CreateXor(
        expected, builder_.CreateShl(builder_.CreateZExt(change, word.type), word.shift));
    Value* found = swap(word, expected, desired);
    expected->addIncoming(found, attempt);
    builder_.CreateCondBr(builder_.CreateICmpEQ(found, expected), done, retry);
    builder_.SetInsertPoint(done);
    return old;
  }

  Emitter& emitter_;
  llvm::IRBuilder<>& builder_;
  Op op_;
  const ir::Address& address_;
  MemoryOrder order_;
  bool is_used_;
};

}  // namespace

Value* emit_atomic(Emitter& emitter, const ir::Call& call, ir::Type type, bool is_used) {
  Atomic atomic(emitter, call, is_used);
  if (call.op == Op::AtomicLoad) return atomic.emit(type, nullptr);
  if (call.op == Op::AtomicReplace) {
    Value* expected = emitter.emit(call.args[1]);
    return atomic.replace(call.args[1].type(), expected, emitter.emit(call.args[2]));
  }
  return atomic.emit(call.args[1].type(), emitter.emit(call.args[1]));
}

}  // namespace tirc::codegen::device
