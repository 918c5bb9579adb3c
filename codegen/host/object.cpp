// From the stub to an object file. The stub does too little to be worth optimising.
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include "codegen/host/host.h"
#include "codegen/host/stub.h"

namespace tirc::codegen {
namespace {

// Any other 64-bit little-endian host needs only its target linked, and registered here.
bool register_targets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  return true;
}

std::unique_ptr<llvm::TargetMachine> make_machine(const llvm::Triple& triple) {
  [[maybe_unused]] static const bool registered = register_targets();
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr || !triple.isArch64Bit() || !triple.isOSBinFormatELF()) {
    throw CompileError({}, fmt::format("tirc cannot emit code for the host '{}'", triple.str()));
  }
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, "", "", {}, llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::None));
}

}  // namespace

std::string emit_host_object(const HostEntry& entry) {
  const llvm::Triple triple(entry.triple);
  const std::unique_ptr<llvm::TargetMachine> machine = make_machine(triple);
  llvm::LLVMContext context;
  llvm::Module module(entry.name, context);
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  module.setPICLevel(llvm::PICLevel::BigPIC);
  host::build_stub(entry, module);

  std::string problems;
  llvm::raw_string_ostream report(problems);
  TIRC_CHECK(!llvm::verifyModule(module, &report), "the host stub is malformed: {}", problems);

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  TIRC_CHECK(
      !machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile),
      "LLVM cannot write objects for {}", entry.triple);
  passes.run(module);
  return std::string(object);
}

}  // namespace tirc::codegen
