// The members of a family, which Options::axes asks for.
#pragma once

#include <string>
#include <vector>

#include "codegen/host/host.h"
#include "compiler/options.h"

namespace tirc::compiler {

struct Member {
  std::vector<frontend::Binding> bindings;
  std::vector<codegen::Key> keys;  // The same values, as a caller gives them.
};

// With no axes, one member with no keys. Throws CompileError.
std::vector<Member> find_members(const Options& options);

// Turns a family into the one member whose keys `values` spell, as `describe` does, and returns
// that member's bindings. Throws CompileError.
std::vector<frontend::Binding> narrow_to_member(Options& options,
                                                const std::vector<frontend::Binding>& values);

// Whether two Python expressions spell one value of a key.
bool is_same_key(const std::string& a, const std::string& b);

// "dim=64 dtype=float16".
std::string describe(const Member& member);

// What the member's kernels are named after, in the characters that PTX allows.
std::string kernel_prefix(const std::string& c_name, const Member& member);

}  // namespace tirc::compiler
