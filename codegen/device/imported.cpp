#include "codegen/device/imported.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "codegen/cuda_import/wrapper.h"
#include "codegen/cuda_import/written_inputs.h"

namespace tirc::codegen::device {
namespace {

constexpr const char* kStays = "tirc-stays";

// By libdevice, or by the driver.
bool is_provided(llvm::StringRef name) {
  return name.starts_with("llvm.") || name.starts_with("__nv") ||
         llvm::is_contained({"vprintf", "__assertfail", "malloc", "free"}, name);
}

}  // namespace

llvm::Value* emit_imported_call(Emitter& emitter, const ir::Call& call, ir::Type type) {
  llvm::IRBuilder<>& builder = emitter.builder();
  llvm::Type* result = type == ir::kVoid ? builder.getInt8Ty() : emitter.stored_type(type);
  Values operands = {emitter.memory().reserve(result)};
  for (const ir::Expr& argument : llvm::ArrayRef(call.args).drop_front()) {
    if (is_written_out(argument)) continue;
    const ir::Address* element = pointee(argument);
    llvm::Value* value = emitter.emit(element ? ir::Expr(ir::kPointer, *element) : argument);
    if (argument.type() != ir::kPointer && argument.type() != ir::kTensorMap) {
      llvm::Value* slot = emitter.memory().reserve(emitter.stored_type(argument.type()));
      builder.CreateStore(emitter.to_stored(value), slot);
      value = slot;
    }
    operands.push_back(value);
  }
  const llvm::SmallVector<llvm::Type*> pointers(operands.size(), builder.getPtrTy());
  llvm::CallInst* instruction =
      builder.CreateCall(emitter.module().getOrInsertFunction(
                             wrap_call(call, type).symbol,
                             llvm::FunctionType::get(builder.getVoidTy(), pointers, false)),
                         operands);
  instruction->setConvergent();
  if (type == ir::kVoid) return instruction;
  return emitter.from_stored(builder.CreateLoad(result, operands[0]), type);
}

void link_imported(llvm::Module& module, const std::string& bitcode, const Location& location) {
  auto imported = llvm::parseBitcodeFile({bitcode, "imported"}, module.getContext());
  if (!imported) TIRC_BUG("unreadable bitcode: {}", llvm::toString(imported.takeError()));
  (*imported)->setTargetTriple(module.getTargetTriple());
  (*imported)->setDataLayout(module.getDataLayout());
  copy_written_inputs(**imported);
  for (llvm::Function& function : **imported) {
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    if (!function.isDeclaration() && !module.getFunction(function.getName()))
      function.addFnAttr(kStays);
  }
  TIRC_CHECK(!llvm::Linker::linkModules(module, std::move(*imported), llvm::Linker::LinkOnlyNeeded),
             "the CUDA source cannot be linked");
  for (llvm::Function& function : module) {
    if (function.isDeclaration() && !function.use_empty() && !is_provided(function.getName()))
      throw CompileError(location, fmt::format("the CUDA source declares '{}' and never defines it",
                                               llvm::demangle(function.getName())));
    if (!stays_a_function(function)) continue;
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.setComdat(nullptr);
  }
}

bool stays_a_function(const llvm::Function& function) { return function.hasFnAttribute(kStays); }

}  // namespace tirc::codegen::device
