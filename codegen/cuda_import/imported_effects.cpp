#include "codegen/cuda_import/imported_effects.h"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Regex.h>

#include <map>

#include "codegen/cuda_import/wrapper.h"
#include "ir/visitor.h"

namespace tirc::codegen {
namespace {

struct ImportedEffects {
  bool is_contained = true;
  bool sees_launch = false;
};

// LLVM knows nothing of what assembly does, and authors mark even a `lop3` volatile.
bool only_computes(llvm::StringRef assembly) {
  static const llvm::Regex statement(
      "^[[:space:]{}]*(@!?[%[:alnum:]_]+[[:space:]]+)?"
      "((\\.reg|abs|addc?|and|bf[ei]|bfind|brev|clz|copysign|cos|cvt|div|dp[24]a|ex2|fma|lg2|lop3|"
      "madc?|max|min|mma|mov|mul|neg|not|or|popc|prmt|rcp|redux|rem|rsqrt|selp|setp?|shf|shfl|"
      "sh[lr]|sin|sqrt|subc?|tanh|vote|xor)[.[:space:]].*)?$");
  return llvm::all_of(llvm::split(assembly, ';'),
                      [](llvm::StringRef each) { return statement.match(each); });
}

// Of an intrinsic's name or of assembly.
bool names_launch(llvm::StringRef text) {
  static const llvm::Regex word(
      "ntid|ctaid|cluster|(^|[^[:alnum:]_])(bar|barrier0?)\\.(cta|sync|"
      "arrive|red|and|or|popc)");
  return word.match(text);
}

// Whether it leads into the function's own memory, a constant or an argument.
bool is_own(const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  return llvm::all_of(objects, [](const llvm::Value* object) {
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object);
    return global ? global->isConstant() : llvm::isa<llvm::AllocaInst, llvm::Argument>(object);
  });
}

class EffectFinder {
 public:
  ImportedEffects effects;

  void add(const llvm::Function& function) {
    if (!seen_.insert(&function).second) return;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.isVolatile() || instruction.isAtomic())
        effects.is_contained = false;
      else if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction))
        add(*call);
      else if (const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction))
        effects.is_contained &= is_own(pointer);
    }
  }

 private:
  void add(const llvm::CallBase& call) {
    if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
      effects.is_contained &= only_computes(assembly->getAsmString());
      effects.sees_launch |= names_launch(assembly->getAsmString());
      return;
    }
    const llvm::Function* callee = call.getCalledFunction();
    if (!callee) {
      effects = {.is_contained = false, .sees_launch = true};
      return;
    }
    for (const llvm::Value* argument : call.args())
      if (argument->getType()->isPointerTy()) effects.is_contained &= is_own(argument);
    if (!callee->isDeclaration()) return add(*callee);
    const llvm::StringRef name = callee->getName();
    effects.sees_launch |= names_launch(name);
    const bool is_mathematics = name.starts_with("__nv_");
    const bool stays_in_warp =
        name.starts_with("llvm.nvvm.shfl.") || name.starts_with("llvm.nvvm.vote.");
    effects.is_contained &= is_mathematics || stays_in_warp || name == "llvm.assume" ||
                            (call.onlyAccessesArgMemory() && !call.isConvergent());
  }

  llvm::SmallPtrSet<const llvm::Function*, 8> seen_;
};

std::unique_ptr<llvm::Module> parse(const std::string& bitcode, llvm::LLVMContext& context) {
  auto module = llvm::parseBitcodeFile({bitcode, "imported"}, context);
  if (!module) TIRC_BUG("unreadable bitcode: {}", llvm::toString(module.takeError()));
  return std::move(*module);
}

// With the function's name, and its wrapper in `imported` or null.
void for_each_call(const ir::Stmt& stmt, const llvm::Module& imported,
                   FunctionRef<void(const std::string&, const llvm::Function*)> action) {
  ir::visit_exprs(stmt, [&](const ir::Expr& expr) {
    if (const ir::Call* call = ir::as_call(expr, ir::Op::CallExtern))
      action(call->args[0].as<ir::StringImm>()->value,
             imported.getFunction(wrap_call(*call, expr.type()).symbol));
  });
}

}  // namespace

void record_imported_effects(ir::Module& module, const std::string& bitcode) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> imported = parse(bitcode, context);
  std::map<std::string, EffectFinder> finders;  // A name covers all its overloads.
  for_each_call(module.host.body, *imported,
                [&](const std::string& name, const llvm::Function* wrapper) {
                  TIRC_CHECK(wrapper, "'{}' has no wrapper", name);
                  finders[name].add(*wrapper);
                });
  for (const auto& [name, finder] : finders)
    if (finder.effects.is_contained) module.host.options.contained_functions.push_back(name);
  module.host.body = ir::rewrite(module.host.body, [&](const ir::Stmt& stmt) {
    if (!stmt.as<ir::Kernel>()) return stmt;
    ir::Kernel kernel = *stmt.as<ir::Kernel>();
    for_each_call(stmt, *imported, [&](const std::string& name, const llvm::Function*) {
      kernel.options.fixed_launch |= finders[name].effects.sees_launch;
    });
    return stmt.with(kernel);
  });
}

bool serves_every_call(const std::string& bitcode, const ir::Module& module) {
  if (bitcode.empty()) return false;
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> imported = parse(bitcode, context);
  bool serves = true;
  for (const ir::DeviceFunction& kernel : module.kernels)
    for_each_call(kernel.body, *imported,
                  [&](const std::string&, const llvm::Function* wrapper) { serves &= !!wrapper; });
  return serves;
}

}  // namespace tirc::codegen
