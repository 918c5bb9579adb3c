// A kernel's signature and its statements.
#include "codegen/device/kernel.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SaveAndRestore.h>

#include "codegen/device/device.h"
#include "codegen/device/emitter.h"
#include "ir/builder.h"
#include "ir/visitor.h"

namespace tirc::codegen::device {
namespace {

using ir::Op;
using llvm::BasicBlock;
using llvm::Value;

// Whether one thread may see, or must show, what another wrote.
bool synchronizes(const ir::Stmt& body) {
  return calls(body, [](const ir::OpInfo& op) {
    return op.traits.has_effect && !op.traits.leaves && op.op != Op::Assume;
  });
}

llvm::Type* parameter_type(const Emitter& emitter, const ir::Parameter& parameter) {
  if (parameter.tensor) return emitter.builder().getPtrTy(kGlobalSpace);
  const ir::Type type = parameter.scalar.type();
  if (type == ir::kTensorMap || type.bytes() >= 4) return emitter.stored_type(type);
  return emitter.builder().getIntNTy(8 * type.bytes());
}

llvm::Function* declare(llvm::Module& module, const Emitter& emitter) {
  const ir::DeviceFunction& kernel = emitter.kernel();
  llvm::SmallVector<llvm::Type*> types;
  for (const ir::Parameter& each : kernel.parameters)
    types.push_back(parameter_type(emitter, each));
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(emitter.builder().getVoidTy(), types, false),
      llvm::GlobalValue::ExternalLinkage, kernel_symbol(kernel.name, emitter.target()), module);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->setConvergent();
  function->setDoesNotThrow();
  function->addFnAttr("no-jump-tables", "true");
  function->addFnAttr("nvvm.maxntid", std::to_string(kernel.threads));
  // ptxas ignores setmaxnreg unless it can tell how many registers a thread starts with.
  const bool moves_registers = ir::contains(kernel.body, [](const ir::Stmt& stmt) {
    return ir::as_call(stmt, ir::Op::RaiseRegisters) || ir::as_call(stmt, ir::Op::LowerRegisters);
  });
  if (const int blocks = std::max<int>(kernel.options.min_blocks_per_sm, moves_registers))
    function->addFnAttr("nvvm.minctasm", std::to_string(blocks));
  if (emitter.fast_math())
    function->addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
  return function;
}

void bind_parameters(Emitter& emitter, llvm::Function& function) {
  const bool shares_writes = synchronizes(emitter.kernel().body);
  for (llvm::Argument& argument : function.args()) {
    const ir::Parameter& parameter = emitter.kernel().parameters[argument.getArgNo()];
    emitter.annotations().name_parameter(argument.getArgNo(), parameter.name);
    llvm::AttrBuilder attributes(function.getContext());
    if (parameter.tensor) {
      // LLVM takes noalias to mean that no barrier lets another thread's writes through.
      // It also makes loads of a read-only tensor free to rise above the wait for the kernel
      // before.
      const bool starts_early = emitter.kernel().options.dependent_launch;
      if (!parameter.may_alias && !(parameter.written && shares_writes) && !starts_early) {
        attributes.addAttribute(llvm::Attribute::NoAlias);
      }
      if (!parameter.written) attributes.addAttribute(llvm::Attribute::ReadOnly);
      attributes.addAlignmentAttr(llvm::MaybeAlign(parameter.alignment));
      emitter.memory().bind_tensor(parameter.tensor, &argument);
    } else {
      if (parameter.scalar.type() == ir::kTensorMap) {
        attributes.addByValAttr(llvm::ArrayType::get(emitter.builder().getInt8Ty(), 128))
            .addAlignmentAttr(llvm::Align(64))
            .addAttribute("nvvm.grid_constant");
      }
      emitter.bind(parameter.scalar, emitter.from_stored(&argument, parameter.scalar.type()));
    }
    argument.addAttrs(attributes);
  }
}

// ptxas knows that the result of a shuffle from one lane is the same in the whole warp. What
// depends only on the warp, such as the descriptors of wgmma, then stays out of the threads'
// registers.
Value* with_uniform_warp(Emitter& emitter, Value* thread) {
  constexpr int kLaneBits = 5;
  llvm::IRBuilder<>& builder = emitter.builder();
  llvm::CallInst* warp = emitter.intrinsic(
      "shfl.sync.idx.i32", {builder.getInt32(~0U), builder.CreateLShr(thread, kLaneBits),
                            builder.getInt32(0), builder.getInt32(kWarpSize - 1)});
  warp->addRangeRetAttr(
      {llvm::APInt(32, 0), llvm::APInt(32, emitter.kernel().threads / kWarpSize)});
  return builder.CreateOr(builder.CreateShl(warp, kLaneBits),
                          builder.CreateAnd(thread, kWarpSize - 1));
}

void bind_indices(Emitter& emitter) {
  const ir::DeviceFunction& kernel = emitter.kernel();
  for (size_t axis = 0; axis < kernel.block_vars.size(); ++axis) {
    emitter.bind(kernel.block_vars[axis],
                 emitter.intrinsic(fmt::format("read.ptx.sreg.ctaid.{}", "xyz"[axis])));
  }
  llvm::CallInst* thread = emitter.intrinsic("read.ptx.sreg.tid.x");
  thread->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, kernel.threads)});
  const bool has_wgmma = ir::calls(kernel.body, Op::Wgmma);
  emitter.bind(kernel.thread_var,
               has_wgmma && kernel.threads > kWarpgroupSize && kernel.threads % kWarpSize == 0
                   ? with_uniform_warp(emitter, thread)
                   : thread);
}

constexpr int64_t kFewRegisters = 64;

class StatementEmitter {
 public:
  explicit StatementEmitter(Emitter& emitter) : emitter_(emitter), builder_(emitter.builder()) {}

  void emit(const ir::Stmt& stmt) {
    if (const auto* seq = stmt.as<ir::Seq>()) {
      const llvm::SaveAndRestore outer(has_few_registers_);
      for (const ir::Stmt& each : seq->stmts) emit(each);
      return;
    }
    emitter_.set_location(stmt.location());
    if (const ir::Call* request = ir::as_call(stmt, Op::LowerRegisters))
      has_few_registers_ = constant_operand(request->args[0]) < kFewRegisters;
    if (const auto* let = stmt.as<ir::Let>()) {
      emitter_.bind(let->var, emitter_.emit(let->value));
    } else if (const auto* allocate = stmt.as<ir::Allocate>()) {
      emitter_.memory().allocate(*allocate);
    } else if (const auto* store = stmt.as<ir::Store>()) {
      emitter_.memory().store(store->view, store->indices, store->value.type(),
                              emitter_.emit(store->value));
    } else if (const auto* evaluate = stmt.as<ir::Evaluate>()) {
      emit_evaluate(evaluate->value);
    } else if (const auto* assertion = stmt.as<ir::Assert>()) {
      emit_assert(*assertion, stmt.location());
    } else if (const auto* choice = stmt.as<ir::If>()) {
      emit_if(*choice);
    } else if (const auto* counted = stmt.as<ir::For>()) {
      emit_for(*counted);
    } else if (const auto* loop = stmt.as<ir::While>()) {
      emit_while(*loop);
    } else {
      TIRC_BUG("a tile or host statement reached the code generator");
    }
  }

 private:
  struct Loop {
    BasicBlock* next;
    BasicBlock* exit;
  };

  void emit_evaluate(const ir::Expr& value) {
    const auto* call = value.as<ir::Call>();
    if (!call || !ir::info(call->op).traits.leaves) return emitter_.evaluate(value);
    if (call->op == Op::ThreadReturn) {
      builder_.CreateRetVoid();
    } else {
      TIRC_CHECK(!loops_.empty(), "{} outside a loop", ir::info(call->op).name);
      builder_.CreateBr(call->op == Op::Break ? loops_.back().exit : loops_.back().next);
    }
    continue_in(emitter_.make_block("unreachable"));
  }

  void emit_assert(const ir::Assert& assertion, const Location& location) {
    Value* holds = emitter_.emit(assertion.condition);
    BasicBlock* failed = emitter_.make_block("failed");
    BasicBlock* passed = emitter_.make_block("passed");
    builder_.CreateCondBr(holds, passed, failed,
                          llvm::MDBuilder(builder_.getContext()).createLikelyBranchWeights());
    continue_in(failed);
    const std::string text =
        fmt::format("{}:{}: assertion failed: {}\n", emitter_.annotations().file_name(location),
                    location.line, assertion.message);
    // Printing is a call, which would have ptxas serialise the kernel's wgmma.
    if (!assertion.message.empty())
      emit_print(emitter_, llvm::join(llvm::split(text, '%'), "%%"), {});
    builder_.CreateIntrinsic(llvm::Intrinsic::trap, {});
    builder_.CreateUnreachable();
    continue_in(passed);
  }

  void emit_if(const ir::If& choice) {
    Value* condition = emitter_.emit(choice.condition);
    if (const auto* store = choice.then_body.as<ir::Store>())
      emitter_.memory().locate_ahead(store->view, store->indices);
    BasicBlock* then_block = emitter_.make_block("then");
    BasicBlock* join = emitter_.make_block("joined");
    BasicBlock* else_block = choice.else_body ? emitter_.make_block("else") : join;
    builder_.CreateCondBr(condition, then_block, else_block);
    emit_body(choice.then_body, then_block, join);
    if (choice.else_body) emit_body(choice.else_body, else_block, join);
    continue_in(join);
  }

  // Tested at the bottom, so that what the body always computes may be hoisted out of it.
  void emit_for(const ir::For& counted) {
    Value* extent = emitter_.emit(counted.extent);
    const ir::Type type = counted.extent.type();
    Value* zero = llvm::ConstantInt::get(extent->getType(), 0);
    BasicBlock* body = emitter_.make_block("for");
    const Loop loop{emitter_.make_block("next"), emitter_.make_block("done")};
    builder_.CreateCondBr(emitter_.compute(Op::Lt, type, {zero, extent}), body, loop.exit);
    BasicBlock* before = builder_.GetInsertBlock();

    continue_in(body);
    llvm::PHINode* counter = builder_.CreatePHI(extent->getType(), 2);
    counter->addIncoming(zero, before);
    emitter_.bind(counted.var, counter);
    emit_loop_body(counted.body, body, loop);
    Value* next = builder_.CreateAdd(counter, llvm::ConstantInt::get(extent->getType(), 1), "",
                                     /*HasNUW=*/true, /*HasNSW=*/type.is_signed());
    counter->addIncoming(next, loop.next);
    llvm::Instruction* back_edge =
        builder_.CreateCondBr(emitter_.compute(Op::Lt, type, {next, extent}), body, loop.exit);
    // ptxas would unroll it fully, hoist every address out of the loop around it, and spill them.
    if (has_few_registers_ && ir::as_int(counted.extent)) forbid_unrolling(back_edge);
    close(counted.body, loop, back_edge);
  }

  void emit_while(const ir::While& conditional) {
    BasicBlock* test = emitter_.make_block("while");
    builder_.CreateBr(test);
    continue_in(test);
    Value* condition = emitter_.emit(conditional.condition);
    BasicBlock* body = emitter_.make_block("body");
    const Loop loop{emitter_.make_block("next"), emitter_.make_block("done")};
    builder_.CreateCondBr(condition, body, loop.exit);
    emit_loop_body(conditional.body, body, loop);
    close(conditional.body, loop, builder_.CreateBr(test));
  }

  void emit_body(const ir::Stmt& body, BasicBlock* start, BasicBlock* successor) {
    const Location owner = emitter_.location();
    continue_in(start);
    emit(body);
    emitter_.set_location(owner);
    builder_.CreateBr(successor);
  }

  void emit_loop_body(const ir::Stmt& body, BasicBlock* start, const Loop& loop) {
    loops_.push_back(loop);
    emit_body(body, start, loop.next);
    loops_.pop_back();
    continue_in(loop.next);
  }

  void close(const ir::Stmt& body, const Loop& loop, llvm::Instruction* back_edge) {
    const auto is_pipelined = [](const ir::OpInfo& op) {
      return op.op == Op::Wgmma || op.op == Op::MbarrierWait;
    };
    if (calls(body, is_pipelined)) forbid_unrolling(back_edge);
    continue_in(loop.exit);
  }

  // Keeps the blocks in the order of the source.
  void continue_in(BasicBlock* block) {
    block->moveAfter(builder_.GetInsertBlock());
    builder_.SetInsertPoint(block);
  }

  Emitter& emitter_;
  llvm::IRBuilder<>& builder_;
  std::vector<Loop> loops_;
  bool has_few_registers_ = false;
};

}  // namespace

Value* emit_print(Emitter& emitter, const std::string& format, llvm::ArrayRef<ir::Expr> operands) {
  llvm::IRBuilder<>& builder = emitter.builder();
  Values values;
  llvm::SmallVector<llvm::Type*> types;
  for (const ir::Expr& operand : operands) {
    Value* vector = emitter.emit(operand);
    const ir::Type type = operand.type();
    for (int i = 0; i < type.lanes; ++i) {
      Value* value = emitter.lane(vector, type, i);
      if (type.is_float() || (!value->getType()->isPointerTy() && type.bits() < 32)) {
        value = emitter.convert(value, type, type.is_float() ? ir::kFloat64 : ir::kInt32);
      }
      values.push_back(value);
      types.push_back(value->getType());
    }
  }
  llvm::PointerType* pointer = builder.getPtrTy();
  Value* buffer = llvm::ConstantPointerNull::get(pointer);
  if (!values.empty()) {
    llvm::StructType* layout = llvm::StructType::get(builder.getContext(), types);
    buffer = emitter.memory().reserve(layout);
    for (size_t i = 0; i < values.size(); ++i) {
      builder.CreateStore(values[i], builder.CreateStructGEP(layout, buffer, i));
    }
  }
  return builder.CreateCall(
      emitter.module().getOrInsertFunction("vprintf", builder.getInt32Ty(), pointer, pointer),
      {emitter.emit(ir::Expr(ir::kPointer, ir::StringImm{format})), buffer});
}

void emit_kernel(llvm::Module& module, const ir::DeviceFunction& kernel, const Target& target,
                 bool fast_math, Annotations& annotations) {
  llvm::IRBuilder<> builder(module.getContext());
  Emitter emitter(builder, kernel, target, fast_math, annotations);
  llvm::Function* function = declare(module, emitter);
  annotations.begin_kernel(*function, kernel.location);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "entry", function));
  emitter.set_location(kernel.location);
  bind_parameters(emitter, *function);
  bind_indices(emitter);
  StatementEmitter(emitter).emit(kernel.body);
  builder.CreateRetVoid();
}

}  // namespace tirc::codegen::device
