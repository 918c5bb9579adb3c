// From the stub to an object file. The stub does too little to be worth optimising.
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

#include "codegen/host/host.h"
#include "codegen/host/stub.h"

namespace tirc::codegen {
namespace {

llvm::Triple parse(const std::string& triple) {
  return llvm::Triple(llvm::Triple::normalize(triple.empty() ? LLVM_HOST_TRIPLE : triple));
}

void register_x86() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
}

void register_aarch64() {
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

std::unique_ptr<llvm::TargetMachine> make_machine(const llvm::Triple& triple) {
  static std::once_flag x86, aarch64;
  std::call_once(triple.isX86() ? x86 : aarch64, triple.isX86() ? register_x86 : register_aarch64);
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  TIRC_CHECK(target != nullptr, "{}", problem);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, "", "", {}, llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::None));
}

}  // namespace

bool is_supported_host(const std::string& triple) {
  const llvm::Triple host = parse(triple);
  const bool has_long_pointers = !host.isX32() && host.getEnvironment() != llvm::Triple::GNUILP32;
  return (host.getArch() == llvm::Triple::x86_64 || host.getArch() == llvm::Triple::aarch64) &&
         host.isOSLinux() && host.isOSBinFormatELF() && has_long_pointers;
}

bool is_this_host(const std::string& triple) {
  return parse(triple).getArch() == parse("").getArch();
}

std::string emit_host_object(std::span<const HostEntry> entries, const ObjectOptions& options) {
  const llvm::Triple triple = parse(options.triple);
  const std::unique_ptr<llvm::TargetMachine> machine = make_machine(triple);
  llvm::LLVMContext context;
  llvm::Module module(entries.front().name, context);
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  module.setPICLevel(llvm::PICLevel::BigPIC);
  host::build_stub(entries, options, module);

  std::string problems;
  llvm::raw_string_ostream report(problems);
  TIRC_CHECK(!llvm::verifyModule(module, &report), "the host stub is malformed: {}", problems);

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  TIRC_CHECK(
      !machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile),
      "LLVM cannot write objects for {}", triple.str());
  passes.run(module);
  return std::string(object);
}

}  // namespace tirc::codegen
