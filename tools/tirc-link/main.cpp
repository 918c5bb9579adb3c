// LLD for ELF, with which tirc links a shared library on a machine that has no C compiler.
#include <lld/Common/Driver.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/raw_ostream.h>

#include <cstdlib>

LLD_HAS_DRIVER(elf)

// Only link-time optimisation needs LLVM's optimiser and targets, and tirc links no bitcode.
// Defining what refers to them keeps them out of the program.
namespace lld::elf {
struct Ctx;
class BitcodeFile;
class BitcodeCompiler {
 public:
  explicit BitcodeCompiler(Ctx&);
  ~BitcodeCompiler();  // NOLINT(performance-trivially-destructible): LLD declares it so.
  void add(BitcodeFile&);
  llvm::SmallVector<void*, 0> compile();  // The objects that it made.
};
BitcodeCompiler::BitcodeCompiler(Ctx&) {}
BitcodeCompiler::~BitcodeCompiler() = default;
void BitcodeCompiler::add(BitcodeFile&) { std::abort(); }
llvm::SmallVector<void*, 0> BitcodeCompiler::compile() { return {}; }
}  // namespace lld::elf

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
