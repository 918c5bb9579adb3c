// The parts of the language that reach below tiles: pointers, CUDA C and single instructions.
#pragma once

#include "frontend/dialects/tilelang/names.h"
#include "ir/function.h"

namespace tirc::tilelang {

void define_cuda_source(Vocabulary& words);
void define_matrix_instructions(Vocabulary& words);
void define_pointers(Vocabulary& words);
void define_source_kernel(Vocabulary& words);
void define_tensor_maps(Vocabulary& words);
void define_tensor_memory(Vocabulary& words);

// Adds text to the function's CUDA source, unless it is None.
void import_source(Session& session, const Value& text);

// Fixes the launch of each kernel whose calls into the CUDA source may see it.
void keep_launches_seen(ir::Function& function);

// Makes `name` a bare address, until T.make_tensor gives it a shape.
Value declare_pointer(Session& session, const std::string& name);
// The value of such a parameter as a CallExtern takes it; null for any other value.
ir::Expr as_bare_address(Session& session, const Value& value);

// The variable of what T.create_tma_descriptor gave; null for any other value.
ir::Expr as_tensor_map(Session& session, const Value& value);
// Starts the storage of a shared tile where TMA needs it to, under any swizzle.
void align_for_tma(Session& session, const ir::View& tile);

// Records that two blocks share the open kernel's products.
void pair_products(Session& session);
// Fills in the scales of T.tcgen05_gemm_blockscaled.
void add_scales(Session& session, const Bound& args, ir::Gemm& gemm);

}  // namespace tirc::tilelang
