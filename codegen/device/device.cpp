#include "codegen/device/device.h"

#include <llvm-c/Target.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>

#include <mutex>

#include "codegen/device/imported.h"
#include "codegen/device/kernel.h"
#include "codegen/device/optimize.h"
#include "codegen/device/scaled_products.h"

namespace tirc::codegen {
namespace {

void initialize_llvm() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // 32-bit pointers to shared memory can be asked for in no other way.
  constexpr const char* kShortPointers = "nvptx-short-ptr";
  llvm::cl::getRegisteredOptions()[kShortPointers]->addOccurrence(0, kShortPointers, "true");
  // A load that the backend hoists loses its line, and so its buffer. ptxas hoists it as well.
  constexpr const char* kHoistLoads = "hoist-const-loads";
  llvm::cl::getRegisteredOptions()[kHoistLoads]->addOccurrence(0, kHoistLoads, "false");
  // Nor may one that it sinks stay under the `.loc` of the instruction before it.
  constexpr const char* kLineZero = "use-unknown-locations";
  llvm::cl::getRegisteredOptions()[kLineZero]->addOccurrence(0, kLineZero, "Enable");
  llvm::install_fatal_error_handler(
      [](void*, const char* reason, bool) { TIRC_BUG("LLVM failed: {}", reason); });
}

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
  static std::once_flag initialized;
  std::call_once(initialized, initialize_llvm);
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string error;
  const llvm::Target* backend = llvm::TargetRegistry::lookupTarget(triple, error);
  TIRC_CHECK(backend, "{}", error);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Fast;
  // The newest version that CUDA 12.8 reads, unless the architecture came later.
  const char* ptx_version = target.capability == 103 ? "+ptx88" : "+ptx87";
  return std::unique_ptr<llvm::TargetMachine>(
      backend->createTargetMachine(triple, target.name, ptx_version, options, std::nullopt));
}

void report_errors(const llvm::DiagnosticInfo* diagnostic, void*) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  std::string message;
  llvm::raw_string_ostream stream(message);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  TIRC_BUG("LLVM failed: {}", message);
}

// Where float32 flushes subnormals, LLVM makes float16 do so too, which nvcc does not. Those of
// float16 start at 6e-5, so ordinary sums would lose their terms.
std::string keeping_half_subnormals(llvm::StringRef ptx) {
  constexpr llvm::StringLiteral kFlush = ".ftz";
  std::string kept;
  bool is_authors = false;
  for (const llvm::StringRef line : llvm::split(ptx, '\n')) {
    if (line.ends_with(" inline asm")) is_authors = line.contains("begin");
    const auto [before, after] = line.split(kFlush);
    const llvm::StringRef types = after.take_until(llvm::isSpace);
    const bool is_half = types.ends_with(".f16") || types.ends_with(".f16x2");
    kept += is_half && !is_authors && !before.contains("cvt") ? (before + after).str() : line.str();
    kept += '\n';
  }
  kept.pop_back();
  return kept;
}

// The kernels of one architecture, as optimised LLVM IR.
class DeviceModule {
 public:
  DeviceModule(const ir::Module& source, const Target& target, const DeviceOptions& options)
      : machine_(make_machine(target)),
        module_(source.host.name, context_),
        annotations_(module_, options.names_folders) {
    context_.setDiagnosticHandlerCallBack(report_errors);
    module_.setTargetTriple(machine_->getTargetTriple());
    module_.setDataLayout(machine_->createDataLayout());
    const bool fast_math = source.host.options.fast_math;
    for (const ir::DeviceFunction& kernel : source.kernels) {
      device::emit_kernel(module_, kernel, target, fast_math, annotations_);
    }
    annotations_.end_module();
    std::string faults;
    llvm::raw_string_ostream stream(faults);
    TIRC_CHECK(!llvm::verifyModule(module_, &stream), "invalid LLVM IR: {}", faults);
    if (!options.imported.empty())
      device::link_imported(module_, options.imported, source.host.location);
    apply_float_options(source.host.options);
    device::optimize(module_, *machine_, target, options, fast_math);
  }

  std::string text() const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    module_.print(stream, nullptr);
    return text;
  }

  std::string ptx() {
    llvm::SmallString<0> text;
    llvm::raw_svector_ostream stream(text);
    {
      llvm::legacy::PassManager passes;
      TIRC_CHECK(!machine_->addPassesToEmitFile(passes, stream, nullptr,
                                                llvm::CodeGenFileType::AssemblyFile),
                 "LLVM cannot write PTX");
      passes.run(module_);
    }
    return annotations_.apply(
        device::with_scaled_products_hidden(keeping_half_subnormals(text.str())));
  }

 private:
  void apply_float_options(const ir::FunctionOptions& options) {
    if (options.flush_denormals)
      for (llvm::Function& function : module_)
        function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    if (options.fuse_multiply_add) return;
    machine_->Options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
    for (llvm::Function& function : module_)
      for (llvm::Instruction& instruction : llvm::instructions(function))
        if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction.setHasAllowContract(false);
  }

  std::unique_ptr<llvm::TargetMachine> machine_;
  llvm::LLVMContext context_;
  llvm::Module module_;
  device::Annotations annotations_;
};

}  // namespace

std::string emit_ptx(const ir::Module& module, const Target& target, const DeviceOptions& options) {
  return DeviceModule(module, target, options).ptx();
}

std::string emit_device_llvm(const ir::Module& module, const Target& target,
                             const DeviceOptions& options) {
  return DeviceModule(module, target, options).text();
}

}  // namespace tirc::codegen
