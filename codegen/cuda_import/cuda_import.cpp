#include "codegen/cuda_import/cuda_import.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

#include "codegen/cuda_import/wrapper.h"
#include "codegen/toolkit/process.h"
#include "ir/visitor.h"

namespace tirc::codegen {
namespace {

// The file that wrappers claim to stand in; the line is the number of the call.
constexpr llvm::StringLiteral kCallsFile = "<calls>";
constexpr const char* kHeaderList = "headers.txt";

// What TileLang's generated code has in scope.
constexpr std::string_view kCommonNames = R"(#include <math_constants.h>
#include <stdint.h>
#include <stdio.h>
using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
#define TL_DEVICE __forceinline__ __device__
#define TL_DEVICE_NOINLINE __noinline__ __device__
)";

// Each header takes Clang longer than most users' text, so it is read only if `word` appears.
struct OptionalNames {
  std::string_view word;
  std::string_view text;
};

constexpr OptionalNames kOptionalNames[] = {
    {"half", R"(#include <cuda_fp16.h>
using half_t = __half;
TL_DEVICE uint __pack_half2(half_t low, half_t high) {
  return uint(__half_as_ushort(high)) << 16 | __half_as_ushort(low);
}
)"},
    {"bfloat16", R"(#include <cuda_bf16.h>
using bfloat16_t = __nv_bfloat16;
TL_DEVICE uint __pack_nv_bfloat162(bfloat16_t low, bfloat16_t high) {
  return uint(__bfloat16_as_ushort(high)) << 16 | __bfloat16_as_ushort(low);
}
TL_DEVICE uint __pack_half2(bfloat16_t low, bfloat16_t high) {
  return __pack_nv_bfloat162(low, high);
}
)"},
    {"CUtensorMap", "#include <cuda.h>\n"},
    {"fp8", R"(#include <cuda_fp8.h>
using fp8_e4_t = __nv_fp8_e4m3;
using fp8_e5_t = __nv_fp8_e5m2;
)"},
    // These are templates, so that an author's function of the same name prevails.
    {"smem_ptr_to_", R"(template <int = 0> TL_DEVICE uint smem_ptr_to_uint(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}
template <int = 0> TL_DEVICE uint cast_smem_ptr_to_int(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}
)"},
    {"AtomicAdd",
     R"(template <class T, class U, int = 0> TL_DEVICE void AtomicAdd(T* place, U value) {
  atomicAdd(place, T(value));
}
)"},
    {"tl::", R"(namespace tl {
template <class T, class Combine> TL_DEVICE T tirc_warp_reduce(T value, Combine combine) {
  for (int distance = 16; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(~0u, value, distance));
  return value;
}
template <class T, int = 0> TL_DEVICE T warp_reduce_sum(T value) {
  return tirc_warp_reduce(value, [](T a, T b) { return a + b; });
}
template <class T, int = 0> TL_DEVICE T warp_reduce_max(T value) {
  return tirc_warp_reduce(value, [](T a, T b) { return max(a, b); });
}
template <class T, int = 0> TL_DEVICE T warp_reduce_min(T value) {
  return tirc_warp_reduce(value, [](T a, T b) { return min(a, b); });
}
}
)"},
};

struct Unit {
  std::string text;
  std::vector<Location> calls;
};

void for_each_call(const ir::Module& module,
                   FunctionRef<void(const ir::Expr&, const Location&)> action) {
  ir::Stmts bodies = {module.host.body};
  for (const ir::DeviceFunction& kernel : module.kernels) bodies.push_back(kernel.body);
  for (const ir::Stmt& body : bodies)
    ir::visit(body, [&](const ir::Stmt& stmt) {
      ir::for_each_expr(stmt, [&](const ir::Expr& root) {
        ir::visit(root, [&](const ir::Expr& expr) {
          if (ir::as_call(expr, ir::Op::CallExtern)) action(expr, stmt.location());
        });
      });
    });
}

Unit write_unit(const ir::Module& module) {
  std::string body = module.host.options.cuda_source;
  std::set<std::string> defined;
  Unit unit{std::string(kCommonNames)};
  for_each_call(module, [&](const ir::Expr& call, const Location& location) {
    const Wrapper wrapper = wrap_call(*call.as<ir::Call>(), call.type());
    if (!defined.insert(wrapper.symbol).second) return;
    unit.calls.push_back(location);
    body += fmt::format("#line {} \"{}\"\n{}\n", unit.calls.size(), kCallsFile.data(),
                        wrapper.definition);
  });
  const std::string seen = body + llvm::join(module.host.options.cuda_flags, " ");
  const auto mentions = [&](std::string_view word) { return seen.find(word) != std::string::npos; };
  for (const auto& [word, text] : kOptionalNames)
    if (mentions(word) || mentions("#include \"")) unit.text += text;
  unit.text += body;
  return unit;
}

// A line of tirc-cuda-import's output.
struct Record {
  explicit Record(llvm::StringRef text) {
    llvm::SmallVector<llvm::StringRef> fields;
    text.split(fields, '\t', kFields - 1);
    is_valid = fields.size() == kFields && llvm::to_integer(fields[2], line) &&
               llvm::to_integer(fields[3], column);
    if (!is_valid) return;
    is_note = fields[0] == "note";
    file = fields[1].str();
    message = fields[4].str();
    source_line = fields[5].str();
  }

  Location locate(const Unit& unit) const {
    if (file == kCallsFile && line >= 1 && line <= unit.calls.size()) return unit.calls[line - 1];
    if (line < 1) return unit.calls.front();
    const SourceFile excerpt{file, std::string(line - 1, '\n') + source_line};
    return {std::make_shared<SourceFile>(excerpt), line, column};
  }

  static constexpr int kFields = 6;
  bool is_valid = false;
  bool is_note = false;
  int line = 0;
  int column = 0;
  std::string file, message, source_line;
};

std::vector<Diagnostic> read_errors(llvm::StringRef output, const Unit& unit) {
  std::vector<Diagnostic> errors;
  for (const llvm::StringRef line : llvm::split(output, '\n')) {
    const Record record(line);
    if (!record.is_valid) continue;
    if (!record.is_note)
      errors.push_back({Severity::Error, record.locate(unit), "in CUDA source: " + record.message});
    else if (!errors.empty())
      errors.back().notes.push_back({record.locate(unit), record.message});
  }
  return errors;
}

// Those of Clang's list, and those whose text the frontend has put in the source.
void add_headers(llvm::StringRef list, llvm::StringRef source, std::vector<std::string>& files) {
  const auto add = [&](const std::string& path) {
    if (toolkit::is_file(path) && !llvm::is_contained(files, path)) files.push_back(path);
  };
  for (const llvm::StringRef line : llvm::split(list, '\n'))
    if (line.starts_with("/")) add(line.str());
  for (llvm::StringRef line : llvm::split(source, '\n'))
    if (line.consume_front("#line 1 \"") && line.consume_back("\"")) add(line.str());
}

std::string find_importer(const Location& call) {
  std::string path = toolkit::folder_of(toolkit::real_path("/proc/self/exe")) + "/tirc-cuda-import";
  if (!toolkit::is_file(path))
    throw CompileError(call, fmt::format("CUDA source needs '{}', which is missing", path));
  return path;
}

}  // namespace

bool calls_cuda_source(const ir::Module& module) {
  bool found = false;
  for_each_call(module, [&](const ir::Expr&, const Location&) { found = true; });
  return found;
}

std::string compile_cuda_source(const ir::Module& module, const Target& target,
                                const toolkit::Toolkit& toolkit, Diagnostics& diagnostics,
                                std::vector<std::string>& files) {
  const Unit unit = write_unit(module);
  const toolkit::TemporaryFolder folder;
  folder.write("imported.cu", unit.text);
  // Clang's CUDA headers include this one of cuRAND, which a small toolkit lacks.
  folder.write("curand_mtgp32_kernel.h", "");
  std::vector<std::string> command = {find_importer(unit.calls.front()),
                                      "--cuda-path=" + toolkit.root(),
                                      "--offload-arch=" + target.name,
                                      "--cuda-device-only",
                                      "-nocudalib",
                                      "-fcuda-short-ptr",
                                      "-std=c++20",
                                      "-O2",
                                      "-w",
                                      "-Wno-c++11-narrowing",
                                      "-fno-strict-aliasing",
                                      "-I.",
                                      "-Xclang",
                                      "-header-include-file",
                                      "-Xclang",
                                      kHeaderList,
                                      "-isystem" + toolkit.root() + "/include/cccl",
                                      "imported.cu"};
  const ir::FunctionOptions& options = module.host.options;
  if (options.fast_math) command.emplace_back("-fgpu-approx-transcendentals");
  if (options.fast_math || options.flush_denormals)
    command.emplace_back("-fgpu-flush-denormals-to-zero");
  llvm::append_range(command, options.cuda_flags);
  const toolkit::Outcome outcome = toolkit::run_program(command, folder);
  if (outcome.status == 0) {
    add_headers(toolkit::read_file(folder.path_of(kHeaderList)), options.cuda_source, files);
    return toolkit::read_file(folder.path_of("imported.bc"));
  }
  const std::vector<Diagnostic> errors = read_errors(outcome.output, unit);
  if (errors.empty())
    throw CompileError(unit.calls.front(), "Clang cannot compile the CUDA source",
                       {{{}, outcome.output}});
  for (const Diagnostic& error : errors) diagnostics.report(error);
  return {};
}

}  // namespace tirc::codegen
