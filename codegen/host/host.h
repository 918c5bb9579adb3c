// The host's side of a compiled entry: the object that a program links, its header, and the launch
// manifest. Each function throws CompileError for host code that a stub cannot run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/function.h"
#include "ir/target.h"

namespace tirc::codegen {

// What one architecture contributes.
struct HostArchitecture {
  Target target;
  ir::Module module;                        // After the host/device split.
  std::vector<std::string> kernel_symbols;  // In the PTX, one for each of module.kernels.
  std::string ptx;                          // Exactly as emitted; only the object holds it.
};

struct HostEntry {
  std::string name;  // The C name.
  std::vector<HostArchitecture> architectures;
  std::string fatbin;  // Only the object holds it.
  std::string triple = "x86_64-unknown-linux-gnu";
};

// Whether C and C++ programs can both declare a function of this name.
bool is_valid_c_name(std::string_view name);

// The symbols that the object defines, and no others. A shared library exports just these: link the
// object, libtirc_runtime.a, libcudart_static.a, -lm -ldl -lrt -lpthread, with --exclude-libs=ALL.
std::vector<std::string> exported_symbols(std::string_view name);

// A position-independent ELF object.
std::string emit_host_object(const HostEntry& entry);
std::string emit_header(const HostEntry& entry);
// JSON; docs/c-interface.md gives the format.
std::string emit_manifest(const HostEntry& entry);

}  // namespace tirc::codegen
