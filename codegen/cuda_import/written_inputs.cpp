// Authors get scratch registers for their assembly by passing variables that they never set:
//
//   unsigned t, u;
//   asm("shl.b32 %2, %1, 1; shr.b32 %3, %1, 3; or.b32 %0, %2, %3;" : "=r"(y) : "r"(x), "r"(t),
//   "r"(u));
//
// nvcc gives each its own register. LLVM takes inputs as read-only, so it gives equal or undefined
// ones a single register, and goes on using the value afterwards. A copy prevents both, and ptxas
// removes the copies that were not needed.
#include "codegen/cuda_import/written_inputs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Regex.h>

#include <fmt/format.h>

namespace tirc::codegen {
namespace {

// A destination is an instruction's first operand, or stands in the braces or pair that is.
bool may_write(llvm::StringRef assembly, size_t operand) {
  return llvm::Regex(fmt::format("[[:alnum:]][[:space:]]+([{{(][^}};]*|[^,;[:space:]]+\\|)?"
                                 "\\$\\{{?{}([^0-9]|$)",
                                 operand))
      .match(assembly);
}

llvm::Value* copy(llvm::CallBase& user, llvm::Value* value, const std::string& constraint) {
  llvm::Type* type = value->getType();
  const int bits = constraint == "h" ? 16 : constraint == "l" || constraint == "d" ? 64 : 32;
  auto* move = llvm::InlineAsm::get(llvm::FunctionType::get(type, {type}, false),
                                    fmt::format("mov.b{} $0, $1;", bits),
                                    fmt::format("={0},{0}", constraint), /*hasSideEffects=*/true);
  return llvm::IRBuilder<>(&user).CreateCall(
      move, {llvm::isa<llvm::UndefValue>(value) ? llvm::Constant::getNullValue(type) : value});
}

void copy_inputs(llvm::CallBase& call, const llvm::InlineAsm& assembly) {
  size_t operand = 0, argument = 0;
  for (const llvm::InlineAsm::ConstraintInfo& info : assembly.ParseConstraints()) {
    if (info.Type == llvm::InlineAsm::isInput && info.Codes.size() == 1 &&
        llvm::is_contained({"h", "r", "l", "f", "d"}, info.Codes[0]) &&
        may_write(assembly.getAsmString(), operand))
      call.setArgOperand(argument, copy(call, call.getArgOperand(argument), info.Codes[0]));
    ++operand;
    argument += info.hasArg();
  }
}

}  // namespace

void copy_written_inputs(llvm::Module& module) {
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::instructions(function))
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction); call && call->isInlineAsm())
        copy_inputs(*call, *llvm::cast<llvm::InlineAsm>(call->getCalledOperand()));
}

}  // namespace tirc::codegen
