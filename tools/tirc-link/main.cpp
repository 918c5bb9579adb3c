// LLD for ELF, with which tirc links a shared library on a machine that has no C compiler.
#include <lld/Common/Driver.h>
#include <llvm/Support/raw_ostream.h>

LLD_HAS_DRIVER(elf)

// Only link-time optimisation needs LLVM's targets. Defining these keeps them out of the program.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define LLVM_TARGET(name)                               \
  extern "C" void LLVMInitialize##name##TargetInfo() {} \
  extern "C" void LLVMInitialize##name##Target() {}     \
  extern "C" void LLVMInitialize##name##TargetMC() {}
#include <llvm/Config/Targets.def>
#define LLVM_ASM_PRINTER(name) \
  extern "C" void LLVMInitialize##name##AsmPrinter() {}
#include <llvm/Config/AsmPrinters.def>
#define LLVM_ASM_PARSER(name) \
  extern "C" void LLVMInitialize##name##AsmParser() {}
#include <llvm/Config/AsmParsers.def>
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

int main(int argc, char** argv) {
  std::vector<const char*> arguments = {"ld.lld"};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  return lld::lldMain(arguments, llvm::outs(), llvm::errs(), {{lld::Gnu, &lld::elf::link}}).retCode;
}
