#include "codegen/device/optimize.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "codegen/device/butterflies.h"
#include "codegen/device/conversions.h"
#include "codegen/device/division.h"
#include "codegen/device/imported.h"
#include "codegen/device/packing.h"
#include "codegen/device/pipeline.h"
#include "codegen/device/predicates.h"
#include "codegen/device/signed_zeros.h"
#include "codegen/device/wgmma_registers.h"

namespace tirc::codegen::device {
namespace {

// Any other function is inlined.
bool is_emitted(const llvm::Function& function) {
  return function.getCallingConv() == llvm::CallingConv::PTX_Kernel || stays_a_function(function);
}

// Reads only the functions that the module calls.
void link_libdevice(llvm::Module& module, const std::string& path) {
  const auto unreadable = [&](const std::string& reason) {
    return CompileError(
        {}, fmt::format("cannot read the CUDA Toolkit's libdevice at '{}': {}", path, reason));
  };
  auto file = llvm::MemoryBuffer::getFile(path, false, /*RequiresNullTerminator=*/false);
  if (!file) throw unreadable(file.getError().message());
  auto library = llvm::getOwningLazyBitcodeModule(std::move(*file), module.getContext());
  if (!library) throw unreadable(llvm::toString(library.takeError()));
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded)) {
    throw unreadable("it cannot be linked");
  }
  for (llvm::GlobalVariable& table : module.globals()) {
    if (table.hasInitializer()) table.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

// libdevice asks how it is being compiled by calling __nvvm_reflect with the name of a setting.
void answer_reflection(llvm::Module& module, const Target& target, bool fast_math) {
  llvm::Function* reflect = module.getFunction("__nvvm_reflect");
  if (!reflect) return;
  for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    llvm::StringRef setting;
    llvm::getConstantStringInfo(call->getArgOperand(0)->stripPointerCasts(), setting);
    int answer = 0;
    if (setting == "__CUDA_ARCH") answer = target.capability * 10;
    if (setting == "__CUDA_FTZ") answer = fast_math;
    if (setting.starts_with("__CUDA_PREC_")) answer = !fast_math;
    call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), answer));
    call->eraseFromParent();
  }
}

// Even a call that is never made has ptxas serialise every wgmma of the kernel.
void inline_calls(llvm::Function& kernel) {
  llvm::SmallVector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) calls.push_back(call);
  }
  // From the last, so that each split of a block moves few instructions.
  while (!calls.empty()) {
    llvm::CallBase* call = calls.pop_back_val();
    const llvm::Function* callee = call->getCalledFunction();
    if (!callee || callee->isDeclaration() || is_emitted(*callee)) continue;
    llvm::InlineFunctionInfo inlined;
    TIRC_CHECK(llvm::InlineFunction(*call, inlined).isSuccess(), "{} cannot be inlined",
               callee->getName().str());
    calls.append(inlined.InlinedCallSites);
  }
}

void remove_library(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!is_emitted(function) && !function.isDeclaration()) function.deleteBody();
  }
  const auto remove_if_unused = [](llvm::GlobalValue& value) {
    value.removeDeadConstantUsers();
    if (value.use_empty()) value.eraseFromParent();
  };
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!is_emitted(function)) remove_if_unused(function);
  }
  for (auto& variable : llvm::make_early_inc_range(module.globals())) remove_if_unused(variable);
}

void inline_libraries(llvm::Module& module, llvm::TargetMachine& machine, const Target& target,
                      const DeviceOptions& options, bool fast_math) {
  const auto is_needed = [](const llvm::Function& function) {
    return function.getName().starts_with("__nv_") && !function.use_empty();
  };
  const bool has_imports = !options.imported.empty();
  if (!has_imports && llvm::none_of(module, is_needed)) return;
  link_libdevice(module, options.libdevice_path);
  answer_reflection(module, target, fast_math);
  // Settles those answers once, not in every copy.
  run(Pipeline::Settle, module, machine);
  for (llvm::Function& function : module) {
    if (is_emitted(function)) inline_calls(function);
  }
  remove_library(module);
  // The arrays that foreign code pointed into can now go back to registers.
  if (has_imports) run(Pipeline::Scalarize, module, machine);
}

// LLVM forgets the location of an access that it hoists, which would leave the access under the
// `.loc`, and so the buffer, of the instruction before it.
class AccessLocations {
 public:
  explicit AccessLocations(llvm::Module& module) {
    for (llvm::Function& function : module) {
      for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (instruction.mayReadOrWriteMemory()) {
          locations_.emplace_back(&instruction, instruction.getDebugLoc());
        }
      }
    }
  }

  void restore(llvm::Module& module) const {
    for (const auto& [handle, location] : locations_) {
      auto* access = llvm::cast_or_null<llvm::Instruction>(handle);
      if (access && !access->getDebugLoc()) access->setDebugLoc(location);
    }
    for (llvm::Function& function : module) {
      for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (instruction.mayReadOrWriteMemory() && !instruction.getDebugLoc() &&
            function.getSubprogram()) {
          instruction.setDebugLoc(
              llvm::DILocation::get(module.getContext(), 0, 0, function.getSubprogram()));
        }
      }
    }
  }

 private:
  std::vector<std::pair<llvm::WeakVH, llvm::DebugLoc>> locations_;
};

// InstCombine takes the conversion of an integer with few significant bits for exact, however large
// it is, and would drop its overflow to infinity in float16. So it sees such conversions through a
// fence.
void fence_conversions(llvm::Module& module) {
  llvm::SmallVector<llvm::Instruction*> conversions;
  bool has_float16 = false;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& each : llvm::instructions(function)) {
      has_float16 |= each.getType()->getScalarType()->isHalfTy();
      if (llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(each) &&
          each.getOperand(0)->getType()->getScalarSizeInBits() > 16)
        conversions.push_back(&each);
    }
  }
  if (!has_float16) return;
  for (llvm::Instruction* conversion : conversions) {
    llvm::IRBuilder<> builder(conversion->getNextNode());
    llvm::Value* fence = builder.CreateArithmeticFence(conversion, conversion->getType());
    conversion->replaceUsesWithIf(fence,
                                  [&](const llvm::Use& use) { return use.getUser() != fence; });
  }
}

void remove_fences(llvm::Function& function) {
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&each);
    if (!call || call->getIntrinsicID() != llvm::Intrinsic::arithmetic_fence) continue;
    each.replaceAllUsesWith(call->getArgOperand(0));
    each.eraseFromParent();
  }
}

// A hoisted `or` may be disjoint only under the guard that it came from, yet the back end's
// strength reduction builds other addresses on it as on a sum. So it must be one.
void add_disjoint_bits(llvm::Function& function) {
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* bits = llvm::dyn_cast<llvm::PossiblyDisjointInst>(&each);
    if (!bits || !bits->isDisjoint()) continue;
    const llvm::KnownBits left = llvm::computeKnownBits(each.getOperand(0), each.getDataLayout());
    const llvm::KnownBits right = llvm::computeKnownBits(each.getOperand(1), each.getDataLayout());
    if (llvm::KnownBits::haveNoCommonBitsSet(left, right)) continue;
    llvm::ReplaceInstWithInst(
        &each, llvm::BinaryOperator::CreateAdd(each.getOperand(0), each.getOperand(1)));
  }
}

// ptxas takes a register that some path leaves unwritten for one that it may overwrite early, even
// where that path's value is never used. So no operand stays undefined, whoever made it so.
void define_operands(llvm::Function& function) {
  for (llvm::Instruction& each : llvm::instructions(function)) {
    for (llvm::Use& operand : each.operands()) {
      auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
      if (!constant) continue;
      llvm::Type* type = constant->getType();
      if (llvm::isa<llvm::UndefValue>(constant)) {
        operand.set(llvm::Constant::getNullValue(type));
      } else if (constant->containsUndefOrPoisonElement()) {
        operand.set(llvm::Constant::replaceUndefsWith(
            constant, llvm::Constant::getNullValue(type->getScalarType())));
      }
    }
  }
}

}  // namespace

void optimize(llvm::Module& module, llvm::TargetMachine& machine, const Target& target,
              const DeviceOptions& options, bool fast_math) {
  run(Pipeline::Promote, module, machine);
  for (llvm::Function& function : module)
    if (function.getSubprogram()) pair_lanes(function, target);
  const AccessLocations locations(module);
  inline_libraries(module, machine, target, options, fast_math);
  if (options.optimize) {
    for (llvm::Function& function : module) fence_ties(function);
    fence_conversions(module);
    run(Pipeline::Optimize, module, machine);
    for (llvm::Function& function : module) remove_fences(function);
    // The back end would do so too, but after the undefined values that it leaves are made zero.
    run(Pipeline::Scalarize, module, machine);
    for (llvm::Function& function : module) {
      shorten_butterflies(function, target);
      if (!fast_math) share_divisors(function);
    }
  }
  for (llvm::Function& function : module) {
    add_disjoint_bits(function);
    cheapen_conversions(function, target);
    protect_signed_zeros(function);
    if (options.optimize) keep_compound_conditions(function);
    define_operands(function);
    separate_wgmma_registers(function, options.copies_wgmma_operands);
  }
  locations.restore(module);
}

}  // namespace tirc::codegen::device
