#include "compiler/assembly.h"

#include <algorithm>

#include "codegen/device/device.h"
#include "codegen/toolkit/binaries.h"
#include "compiler/kernel_limits.h"
#include "ir/builder.h"
#include "ir/visitor.h"

namespace tirc::compiler {
namespace {

std::vector<SharedBuffer> shared_buffers(const ir::DeviceFunction& kernel) {
  std::vector<SharedBuffer> buffers;
  ir::visit(kernel.body, [&](const ir::Stmt& stmt) {
    const auto* allocate = stmt.as<ir::Allocate>();
    if (!allocate || allocate->storage->space != ir::Space::Shared) return;
    const ir::StorageFields& storage = *allocate->storage;
    const SharedBuffer buffer = {storage.name, allocate->byte_offset,
                                 storage.shape.front() * storage.type.bytes()};
    // Unrolling repeats an allocation.
    if (std::none_of(buffers.begin(), buffers.end(), [&](const SharedBuffer& old) {
          return old.name == buffer.name && ir::equal(old.offset, buffer.offset);
        }))
      buffers.push_back(buffer);
  });
  return buffers;
}

ir::Expr shared_bytes(const ir::DeviceFunction& kernel, const ir::Module& module) {
  ir::Expr bytes;
  ir::visit(module.host.body, [&](const ir::Stmt& stmt) {
    const auto* launch = stmt.as<ir::Launch>();
    if (launch && launch->kernel == kernel.name) bytes = launch->shared_bytes;
  });
  return bytes;
}

toolkit::Assembly run_ptxas(const Options& options, const toolkit::Toolkit& toolkit,
                            const std::string& ptx, const Build& build) {
  try {
    return toolkit::assemble(toolkit, ptx, build.code.target, options.line_info);
  } catch (const InternalError& error) {
    if (build.imported.empty()) throw;
    throw CompileError(build.code.module.host.location,
                       "ptxas refuses this function; check the assembly in its CUDA source",
                       {{{}, error.what()}});
  }
}

void report(const toolkit::PtxasFinding& finding, const Options& options, Build& build) {
  Diagnostic diagnostic = {finding.severity, build.code.module.host.location, finding.message};
  for (const ir::DeviceFunction& kernel : build.code.module.kernels)
    if (build.code.module.kernels.size() == 1 ||
        codegen::kernel_symbol(kernel.name, build.code.target) == finding.symbol)
      diagnostic.location = kernel.location;
  if (!finding.quote.empty()) diagnostic.notes.push_back({{}, "ptxas says: " + finding.quote});
  // Literal code is not meant to be fast.
  if (!options.optimize) diagnostic.severity = Severity::Remark;
  build.diagnostics.report(std::move(diagnostic));
}

}  // namespace

void assemble(const Options& options, const toolkit::Toolkit& toolkit,
              FunctionRef<std::string()> with_copied_operands, Build& build) {
  const auto as_assembled = [&](const std::string& ptx) {
    return options.line_info ? ptx : toolkit::without_source_lines(ptx);
  };
  build.assembled_ptx = as_assembled(build.code.ptx);
  toolkit::Assembly assembly = run_ptxas(options, toolkit, build.assembled_ptx, build);
  if (options.optimize && assembly.log.lacks_wgmma_registers) {
    std::string ptx = with_copied_operands(), assembled = as_assembled(ptx);
    toolkit::Assembly other =
        ptx == build.code.ptx ? assembly : run_ptxas(options, toolkit, assembled, build);
    if (!other.log.lacks_wgmma_registers) {
      build.code.ptx = std::move(ptx);
      build.assembled_ptx = std::move(assembled);
      assembly = std::move(other);
    }
  }
  build.cubin = std::move(assembly.cubin);
  for (const toolkit::PtxasFinding& finding : assembly.log.findings)
    report(finding, options, build);
  for (const ir::DeviceFunction& kernel : build.code.module.kernels) {
    const std::string symbol = codegen::kernel_symbol(kernel.name, build.code.target);
    const toolkit::KernelResources& used = assembly.log.resources[symbol];
    const ir::Expr dynamic = shared_bytes(kernel, build.code.module);
    check_resources(kernel, used, dynamic ? ir::as_int(dynamic).value_or(0) : 0, build.code.target);
    if (!options.report) continue;
    build.kernels.push_back(
        {build.code.target.name, kernel.name, kernel.threads, dynamic, used, shared_buffers(kernel),
         with_instructions(build.statements, build.code.ptx, symbol), kernel.options.plan});
  }
}

}  // namespace tirc::compiler
