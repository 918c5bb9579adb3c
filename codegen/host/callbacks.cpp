// The functions of a stub that the runtime calls back.
#include "codegen/host/function_builder.h"
#include "codegen/host/stub.h"
#include "tirc/abi.h"

// Every field of the structures that a plan fills is made of words.
#define TIRC_WORD(type, field) (offsetof(type, field) / 8)

namespace tirc::codegen::host {
namespace {

using llvm::Value;

class RunBuilder : FunctionBuilder {
 public:
  RunBuilder(const Plan& plan, llvm::Module& module) : FunctionBuilder(module), plan_(plan) {}

  llvm::Function* build() {
    begin("run." + plan_.architecture->target.name, getInt32Ty(), {getPtrTy(), getPtrTy()});
    Value* arguments = function->getArg(1);
    bind_scalars(plan_.parameters(), arguments);
    for (size_t i = 0; i < plan_.parameters().size(); ++i) {
      const ir::Storage& tensor = plan_.parameters()[i].tensor;
      if (tensor) addresses_[tensor->id] = load_word(getPtrTy(), arguments, i);
    }
    launch_ = allocate_words(sizeof(tirc_launch) / 8);
    tensor_map_ = allocate_words(sizeof(tirc_tensor_map) / 8);
    lower(plan_.steps);
    CreateRet(getInt32(TIRC_OK));
    return function;
  }

 private:
  void lower(const Steps& steps) {
    const size_t outer = variables_.size();
    for (const Step& step : steps) {
      read_variables();
      std::visit([&](const auto& each) { lower(each); }, step.action);
    }
    variables_.resize(outer);
  }

  void read_variables() {
    for (const auto& [var, memory] : variables_)
      bind(var, CreateLoad(scalar_type(var.type()), memory));
  }

  void lower(const Variable& variable) {
    CreateStore(getInt64(0), variables_.emplace_back(variable.var, allocate_words(1)).second);
  }

  void lower(const Assignment& assignment) {
    for (const auto& [var, memory] : variables_)
      if (var.same_as(assignment.var)) CreateStore(emit(assignment.value), memory);
  }

  void lower(const Repetition& loop) {
    llvm::BasicBlock* test = make_block("test");
    llvm::BasicBlock* body = make_block("body");
    llvm::BasicBlock* after = make_block("after");
    CreateBr(test);
    SetInsertPoint(test);
    read_variables();
    CreateCondBr(emit(loop.condition), body, after);
    SetInsertPoint(body);
    lower(loop.steps);
    CreateBr(test);
    SetInsertPoint(after);
  }

  void lower(const ir::Let& let) { bind(let.var, emit(let.value)); }

  void lower(const ir::Assert& assertion) {
    return_unless(emit(assertion.condition), [&] {
      return call_runtime("tirc_call_fail", {define_string(module, assertion.message)});
    });
  }

  void lower(const Branch& branch) {
    llvm::BasicBlock* then_block = make_block("then");
    llvm::BasicBlock* else_block = make_block("else");
    llvm::BasicBlock* after = make_block("after");
    CreateCondBr(emit(branch.condition), then_block, else_block);
    SetInsertPoint(then_block);
    lower(branch.then_steps);
    CreateBr(after);
    SetInsertPoint(else_block);
    lower(branch.else_steps);
    CreateBr(after);
    SetInsertPoint(after);
  }

  void lower(const Loop& loop) {
    Value* extent = emit(loop.extent);
    llvm::BasicBlock* before = GetInsertBlock();
    llvm::BasicBlock* test = make_block("test");
    llvm::BasicBlock* body = make_block("body");
    llvm::BasicBlock* after = make_block("after");
    CreateBr(test);
    SetInsertPoint(test);
    llvm::PHINode* counter = CreatePHI(extent->getType(), 2);
    counter->addIncoming(llvm::ConstantInt::get(extent->getType(), 0), before);
    CreateCondBr(compute(ir::Op::Lt, loop.var.type(), {counter, extent}), body, after);
    SetInsertPoint(body);
    bind(loop.var, counter);
    lower(loop.steps);
    counter->addIncoming(CreateAdd(counter, llvm::ConstantInt::get(extent->getType(), 1)),
                         GetInsertBlock());
    CreateBr(test);
    SetInsertPoint(after);
  }

  void lower(const Temporary& temporary) {
    Value* address = allocate_words(1);
    request("tirc_call_temporary", {define_string(module, temporary.storage->name),
                                    emit(temporary.offset), emit(temporary.bytes), address});
    addresses_[temporary.storage->id] = load_word(getPtrTy(), address, 0);
  }

  void lower(const TensorMap& map) {
    const auto set = [&](size_t index, Value* value) { store_word(value, tensor_map_, index); };
    set(TIRC_WORD(tirc_tensor_map, name), define_string(module, map.address.storage->name));
    set(TIRC_WORD(tirc_tensor_map, address), address_of(map.address));
    set(TIRC_WORD(tirc_tensor_map, data_type), getInt64(map.data_type));
    set(TIRC_WORD(tirc_tensor_map, interleave), getInt64(0));
    set(TIRC_WORD(tirc_tensor_map, swizzle), getInt64(map.swizzle));
    set(TIRC_WORD(tirc_tensor_map, l2_promotion), getInt64(map.l2_promotion));
    set(TIRC_WORD(tirc_tensor_map, oob_fill), getInt64(0));
    set(TIRC_WORD(tirc_tensor_map, rank), getInt64(map.extents.size()));
    for (size_t axis = 0; axis < map.extents.size(); ++axis) {
      set(TIRC_WORD(tirc_tensor_map, extents) + axis, emit(map.extents[axis]));
      set(TIRC_WORD(tirc_tensor_map, strides) + axis, emit(map.strides[axis]));
      set(TIRC_WORD(tirc_tensor_map, box) + axis, getInt64(map.box[axis]));
      set(TIRC_WORD(tirc_tensor_map, element_strides) + axis, getInt64(map.element_strides[axis]));
    }
    set(TIRC_WORD(tirc_tensor_map, pixels), getInt64(map.pixels));
    set(TIRC_WORD(tirc_tensor_map, lower_corner), getInt64(map.lower_corner));
    set(TIRC_WORD(tirc_tensor_map, upper_corner), getInt64(map.upper_corner));
    // The GPU needs less, but CUDA 13 declares a CUtensorMap aligned to its size.
    Value* encoded = allocate_words(TIRC_TENSOR_MAP_BYTES / 8, TIRC_TENSOR_MAP_BYTES);
    request("tirc_call_encode", {tensor_map_, encoded});
    bind(map.var, encoded);
  }

  void lower(const Launch& launch) {
    const Kernel& kernel = plan_.kernels[launch.kernel];
    const auto set = [&](size_t index, Value* value) { store_word(value, launch_, index); };
    Value* chosen = getInt64(launch.kernel);
    for (const auto& [pointer, bytes] : launch.alignments) {
      Value* excess = CreateAnd(CreatePtrToInt(address_of(pointer), getInt64Ty()), bytes - 1);
      chosen = CreateSelect(CreateIsNull(excess), chosen, getInt64(launch.unaligned_kernel));
    }
    set(TIRC_WORD(tirc_launch, kernel), chosen);
    set(TIRC_WORD(tirc_launch, flags), getInt64(kernel.flags));
    set(TIRC_WORD(tirc_launch, assumed_sms), getInt64(kernel.assumed_sms));
    for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
      set(TIRC_WORD(tirc_launch, grid) + axis, emit(launch.grid[axis]));
      set(TIRC_WORD(tirc_launch, block) + axis, getInt64(kernel.block[axis]));
      set(TIRC_WORD(tirc_launch, cluster) + axis, getInt64(kernel.cluster[axis]));
    }
    set(TIRC_WORD(tirc_launch, shared_bytes), emit(launch.shared_bytes));
    const size_t count = launch.arguments.size();
    Value* arguments = allocate_words(count);
    for (size_t i = 0; i < count; ++i) store_word(in_memory(launch.arguments[i]), arguments, i);
    set(TIRC_WORD(tirc_launch, argument_count), getInt64(count));
    set(TIRC_WORD(tirc_launch, arguments), arguments);
    request("tirc_call_launch", {launch_});
  }

  // A whole word is readable, whatever the size of the value.
  Value* in_memory(const Argument& argument) {
    const auto* scalar = std::get_if<ir::Expr>(&argument);
    if (scalar != nullptr && scalar->type() == ir::kTensorMap) return emit(*scalar);
    Value* memory = allocate_words(1);
    CreateStore(getInt64(0), memory);
    CreateStore(scalar != nullptr ? emit(*scalar) : address_of(std::get<Pointer>(argument)),
                memory);
    return memory;
  }

  Value* address_of(const Pointer& pointer) {
    const auto base = addresses_.find(pointer.storage->id);
    TIRC_CHECK(base != addresses_.end(), "'{}' has no address on the host", pointer.storage->name);
    return CreatePtrAdd(base->second, emit(pointer.byte_offset));
  }

  Value* call_runtime(std::string_view name, std::vector<Value*> operands) {
    operands.insert(operands.begin(), function->getArg(0));
    return call_external(name, getInt32Ty(), operands);
  }

  // Calls the runtime, and passes its failure on.
  void request(std::string_view name, std::vector<Value*> operands) {
    Value* status = call_runtime(name, std::move(operands));
    return_unless(CreateIsNull(status), [&] { return status; });
  }

  void return_unless(Value* condition, llvm::function_ref<Value*()> status) {
    llvm::BasicBlock* failed = make_block("failed");
    llvm::BasicBlock* after = make_block("after");
    CreateCondBr(condition, after, failed);
    SetInsertPoint(failed);
    CreateRet(status());
    SetInsertPoint(after);
  }

  const Plan& plan_;
  std::unordered_map<uint64_t, Value*> addresses_;     // By storage.
  std::vector<std::pair<ir::Var, Value*>> variables_;  // In scope, each with its memory.
  Value* launch_ = nullptr;
  Value* tensor_map_ = nullptr;
};

}  // namespace

llvm::Function* build_run(const Plan& plan, llvm::Module& module) {
  return RunBuilder(plan, module).build();
}

llvm::Function* build_workspace_bytes(const Plan& plan, llvm::Module& module) {
  FunctionBuilder builder(module);
  builder.begin("workspace_bytes." + plan.architecture->target.name, builder.getInt64Ty(),
                {builder.getPtrTy()});
  builder.bind_scalars(plan.parameters(), builder.function->getArg(0));
  builder.CreateRet(builder.emit(plan.workspace_bytes));
  return builder.function;
}

llvm::Function* build_describe(const Signature& signature, llvm::Module& module) {
  FunctionBuilder builder(module);
  builder.begin("geometry.describe", builder.getVoidTy(), {builder.getPtrTy(), builder.getPtrTy()});
  builder.bind_scalars(signature.parameters, builder.function->getArg(0));
  for (const Parameter& parameter : signature.parameters) {
    for (size_t i = 0; i < parameter.geometry.size(); ++i) {
      builder.store_word(builder.emit(parameter.geometry[i]), builder.function->getArg(1),
                         parameter.first_extent + i);
    }
  }
  builder.CreateRetVoid();
  return builder.function;
}

llvm::Function* build_infer(const Signature& signature, llvm::Module& module) {
  FunctionBuilder builder(module);
  builder.begin("geometry.infer", builder.getVoidTy(), {builder.getPtrTy(), builder.getPtrTy()});
  Value* geometry = builder.function->getArg(0);
  Value* arguments = builder.function->getArg(1);

  builder.bind_scalars(signature.parameters, arguments);
  for (const Inference& inference : signature.inferences) {
    Value* size = builder.getInt64(inference.needed ? TIRC_UNKNOWN_SIZE : 0);
    for (const Equation& equation : llvm::reverse(inference.equations)) {
      Value* given = builder.load_word(builder.getInt64Ty(), geometry, equation.slot);
      Value* scaled = builder.CreateSub(given, builder.emit(equation.rest));
      Value* solution =
          builder.compute(ir::Op::Div, ir::kInt64, {scaled, builder.emit(equation.scale)});
      size = builder.CreateSelect(builder.CreateIsNeg(given), size, solution);
    }
    builder.store_word(size, arguments, inference.parameter);
    builder.bind_argument(signature.parameters[inference.parameter].scalar, arguments,
                          inference.parameter);
  }
  builder.CreateRetVoid();
  return builder.function;
}

}  // namespace tirc::codegen::host
