// The host's side of a compiled entry: the object that a program links, its header, and the launch
// manifest. Each function throws CompileError for host code that a stub cannot run.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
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
  std::string request;                      // Of a recorded kernel; it goes into the signature.
};

// A compile-time name that a family's caller gives a value. Its members agree on the alternative.
struct Key {
  std::string name;
  std::variant<bool, int64_t, double, std::string> value;

  bool operator==(const Key&) const = default;
};

struct HostEntry {
  std::string name;  // The C name; a member's is only for messages.
  std::vector<HostArchitecture> architectures;
  std::string fatbin;              // Only the object holds it.
  std::vector<HostEntry> members;  // A family has these, in place of architectures and a fatbin.
  std::vector<Key> keys;           // Of a member.
};

struct ObjectOptions {
  std::string triple;          // Empty for the machine that tirc runs on.
  bool fills_library = false;  // Nothing else will be in its library, so it is the library's main.
};

// Whether `triple` names a host that tirc emits objects for; and whether it names this one.
bool is_supported_host(const std::string& triple);
bool is_this_host(const std::string& triple);

// Whether C and C++ programs can both declare a function of this name.
bool is_valid_c_name(std::string_view name);
// Whether this machine's libc or libm defines it.
bool is_in_c_library(const std::string& name);

// Whether one C function can run both.
bool have_same_parameters(const ir::Function& a, const ir::Function& b);

// A position-independent ELF object.
std::string emit_host_object(std::span<const HostEntry> entries, const ObjectOptions& options = {});
std::string emit_header(const HostEntry& entry);
// JSON; docs/launch-manifest.md gives the format. No entry is a family.
std::string emit_manifest(std::span<const HostEntry> entries);
// One line of JSON, which NAME_signature returns; docs/c-interface.md gives the format.
std::string emit_signature(const HostEntry& entry);

}  // namespace tirc::codegen
