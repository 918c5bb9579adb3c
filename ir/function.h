// The unit of compilation: one entry, for one architecture.
#pragma once

#include "ir/stmt.h"

namespace tirc::ir {

enum class ParameterRole {
  Argument,  // Written in the source's signature.
  Returned,  // A tensor that the source makes and returns; the caller supplies its memory.
  Size,      // A dynamic extent or stride. int64_t in C, whatever its type here; never negative.
};

// A tensor or a scalar.
struct Parameter {
  std::string name;  // As C and `tirc run` know it.
  ParameterRole role = ParameterRole::Argument;
  Storage tensor;
  Var scalar;

  Expr safe_value;         // What a load outside the tensor gives; null for zero.
  bool may_alias = false;  // Otherwise passes take a written tensor to overlap no other.
  // The source's element type, where bytes stand for it; a pointer for a tensor that the source
  // takes as one. Else void.
  Type declared_type;

  // Of a written tensor: how a call may overlap it with others, which are given by their places
  // among the parameters. One that is in no list may overlap it in any way.
  Shape apart_from;     // Not at all.
  Shape in_place_of;    // Only at the same address, with the same strides.
  Shape may_start_at;   // Only at the same address.
  Shape in_order_with;  // Those of the last two lists whose loads must not pass its stores.

  // Filled in by the host/device split. In the host function, `written` does not depend on the
  // target.
  bool used = true;
  bool written = true;
  int alignment = 0;  // Bytes that the code needs, 16 at most.
};

struct FunctionOptions {
  bool fast_math = false;
  bool guard_bounds = true;  // Out-of-range global loads give the safe value; stores are dropped.
  int assumed_sms = 0;       // What the source was told of the GPU; 0 if it did not ask.
  std::string cuda_source;   // Defines the functions that CallExtern names.
  // Those of them that are proved to touch only what their arguments point at, and order nothing.
  std::vector<std::string> contained_functions;
  bool block_wide_sync = false;  // The author's SyncThreads in a thread set meets the whole block.
  std::vector<std::string> cuda_flags;  // For the preprocessor of the CUDA source.
  bool flush_denormals = false;         // Of float32; fast math implies it.
  bool fuse_multiply_add = true;
};

// How far a module is lowered. Each phase lacks what is named here, and all that the ones before it
// lack. The verifier checks that; see phases.cpp.
enum class Phase {
  Source,    // Whatever a frontend builds.
  Blocks,    // No emulated type, buffer of vectors, declaration, or Parallel within another.
  Kernels,   // No loop that is bound to an axis of the launch.
  Loops,     // No Block, nor the operations that ask about one.
  Tiles,     // No virtual thread, AllReduce, Warp storage, or second dimension of threads.
  Expanded,  // No Scan, and no Copy but between global and shared memory.
  LaidOut,   // No fragment without a layout.
  Gemms,     // No Copy or Reduce.
  Threads,   // No Parallel, Gemm, ThreadSet or fragment.
  Flat,      // No view in a kernel but of one dimension.
  Split,     // No Kernel: each is a DeviceFunction.
};

// Host code. The parameters are in the order of the C function.
struct Function {
  std::string name;
  std::vector<Parameter> parameters;
  Stmt body;
  FunctionOptions options;
  Location location;
  Phase phase = Phase::Source;
};

// A kernel after the host/device split. Its body holds no Parallel, tile, ThreadSet or host
// statement; every loop is Serial; every storage and view has one dimension, with no strides,
// offset, version or layout, though a view's type may differ from its storage's.
struct DeviceFunction {
  std::string name;                   // Unique in its module; the symbol adds the architecture.
  std::vector<Parameter> parameters;  // Global storages, scalars and tensor maps.
  std::vector<Var> block_vars;
  Var thread_var;  // Blocks are launched with one dimension.
  int threads = 0;
  Stmt body;
  KernelOptions options;
  Location location;
};

struct Module {
  Function host;
  std::vector<DeviceFunction> kernels;  // Empty until the split.
};

}  // namespace tirc::ir
