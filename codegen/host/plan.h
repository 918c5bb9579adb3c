// A host function reduced to what a launcher does. The stub and the manifest both spell this out.
#pragma once

#include <array>
#include <variant>

#include "codegen/host/host.h"

namespace tirc::codegen::host {

// Expressions below are scalar and pure. Those that measure memory or a grid are int64 throughout,
// so that they do not overflow, and name no Let but those that depend on a Variable.

// Into a tensor parameter or a temporary.
struct Pointer {
  ir::Storage storage;
  ir::Expr byte_offset;
};

struct Step;
using Steps = std::vector<Step>;

struct Branch {
  ir::Expr condition;
  Steps then_steps;
  Steps else_steps;
};

struct Loop {
  ir::Var var;
  ir::Expr extent;
  Steps steps;
};

// Starts as zero.
struct Variable {
  ir::Var var;
};

struct Assignment {
  ir::Var var;
  ir::Expr value;
};

struct Repetition {
  ir::Expr condition;
  Steps steps;
};

// A piece of the call's workspace.
struct Temporary {
  ir::Storage storage;
  ir::Expr offset;
  ir::Expr bytes;
};

// Dimensions are innermost first, and the numbers of the modes are the CUDA driver's.
struct TensorMap {
  ir::Var var;
  Pointer address;
  ir::Exprs extents;
  ir::Exprs strides;  // In bytes; the first is the size of an element.
  std::vector<int64_t> box;
  int data_type = 0;
  int swizzle = 0;
  int l2_promotion = 0;
  std::vector<int64_t> element_strides;
  int64_t pixels = 0;  // If not 0 it is an im2col map; see tirc_tensor_map.
  int64_t lower_corner = 0;
  int64_t upper_corner = 0;
};

// A scalar, the variable of a TensorMap, or a pointer.
using Argument = std::variant<ir::Expr, Pointer>;

struct Launch {
  int kernel = 0;  // An index into the plan's kernels.
  std::array<ir::Expr, 3> grid;
  ir::Expr shared_bytes;
  std::vector<Argument> arguments;
  // The kernel that runs instead, unless each of these is aligned to so many bytes.
  int unaligned_kernel = 0;
  std::vector<std::pair<Pointer, int>> alignments;
};

struct Step {
  std::variant<ir::Let, ir::Assert, Variable, Assignment, Branch, Loop, Repetition, Temporary,
               TensorMap, Launch>
      action;
};

struct Kernel {
  std::string symbol;
  std::array<int64_t, 3> block = {1, 1, 1};
  std::array<int64_t, 3> cluster = {1, 1, 1};
  int64_t flags = 0;  // TIRC_KERNEL_...
  int64_t assumed_sms = 0;
};

struct Plan {
  const HostArchitecture* architecture = nullptr;
  std::vector<Kernel> kernels;
  Steps steps;
  int temporary_count = 0;
  ir::Expr workspace_bytes;  // Of all temporaries, whichever branches are taken.

  const std::vector<ir::Parameter>& parameters() const {
    return architecture->module.host.parameters;
  }
};

std::vector<Plan> make_plans(const HostEntry& entry);

// Whether no step can follow a launch.
bool launches_only_last(const Steps& steps);

// `expr` as int64, with its int32 arithmetic done in 64 bits.
ir::Expr widen(const ir::Expr& expr);

}  // namespace tirc::codegen::host
