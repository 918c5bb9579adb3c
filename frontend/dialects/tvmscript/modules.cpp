#include "frontend/dialects/tvmscript/modules.h"

#include "frontend/dialects/trace/control_flow.h"
#include "frontend/dialects/trace/functions.h"
#include "frontend/dialects/tvmscript/arithmetic.h"
#include "frontend/eval/module.h"

namespace tirc::tvmscript {

std::vector<eval::EmbeddedModule> library_modules();

namespace {

using eval::Module;

// TVM has these, and tirc does not.
constexpr std::string_view kUnsupported =
    "ComposeLayout R S SMEMPool TMEMPool TensorMap TileLayout cluster cta thread tmem warp "
    "warpgroup wg "
    "allocate_const call_cpacked call_llvm_intrin "
    "call_llvm_pure_intrin call_packed cluster_id create_barriers cta_id_in_cluster cta_id_in_pair "
    "masked_load masked_store nextafter prefetch ptx_arrive_barrier ptx_arrive_barrier_expect_tx "
    "ptx_cp_async_barrier ptx_cp_async_bulk ptx_init_barrier_thread_count ptx_mma_sp "
    "ptx_wait_barrier realize scope_id tile tvm_bmma_sync tvm_call_packed vscale";

// The names that are written in Python, by their module in library/.
constexpr std::pair<const char*, std::string_view> kLibrary[] = {
    {"_tvmscript_intrinsics",
     "Add BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BufferLoad Div EQ FloatImm GE GT IntImm LE "
     "LShift LT Mod Mul NE Optional Ptr RShift Range StringImm Sub alloc_scalar assume "
     "buffer_store buffer_var const constexpr decl_scalar dp4a evaluate fma func_name func_ret "
     "handle_add_byte_offset hint ignore_loop_partition indexdiv indexmod ldexp local_scalar "
     "logaddexp meta_class ptr ptr_byte_offset q_multiply_shift shared_scalar static_assert "
     "target thread_return tvm_access_ptr tvm_thread_invariant type_annotation undef "
     "vectorcombine vectorhigh vectorlow"},
    {"_tvmscript_threads",
     "comm_reducer ptx_commit_group ptx_cp_async ptx_wait_group tvm_storage_sync "
     "tvm_thread_allreduce tvm_warp_activemask tvm_warp_shuffle tvm_warp_shuffle_down "
     "tvm_warp_shuffle_up tvm_warp_shuffle_xor"},
    {"_tvmscript_tensor_cores",
     "mma_fill mma_store ptx_ldmatrix ptx_mma tvm_fill_fragment tvm_load_matrix_sync "
     "tvm_mma_sync tvm_store_matrix_sync"},
    {"_tvmscript_foreign", "call_extern call_intrin call_pure_extern cuda ptx ptx_legacy s_tir"},
};

void fill_language(Generation generation, Bindings& bindings, Session& session, Module& module) {
  Vocabulary words;
  words.lack("T.", kUnsupported);
  define_math(session, words);
  define_explicit_branches(words);
  define_types(words);
  define_vectors(words);
  define_buffers(generation, words);
  define_blocks(words);
  define_loops(words);
  define_launches(words);
  define_native_ids(words);
  define_attributes(words);
  define_statements(words);
  define_macros(generation, words);
  define_functions(generation, bindings, words);
  for (const auto& [path, names] : kLibrary) words.borrow(path, names);
  words.install(module);
  adapt_arithmetic(generation, session, module);
}

void add_vocabulary(Session& session, const std::string& path, void (*define)(Vocabulary&)) {
  session.add_native_module(path, [define](Interpreter&, Module& module) {
    Vocabulary words;
    define(words);
    words.install(module);
  });
}

}  // namespace

void add_modules(Session& session, Bindings& bindings) {
  for (const auto& [name, generation] :
       {std::pair("tir", Generation::Classic), {"tirx", Generation::Current}}) {
    const std::string path = fmt::format("tvm.script.{}", name);
    session.add_native_module(
        path, [&bindings, generation = generation](Interpreter& in, Module& module) {
          fill_language(generation, bindings, Session::of(in), module);
        });
    session.add_module_alias(fmt::format("tvm.script.parser.{}", name), path);
  }
  session.add_module_alias("tvm.tirx.script", "tvm.script.tirx");
  add_vocabulary(session, "tvm.script.ir", define_ir_module);
  session.add_module_alias("tvm.script.parser.ir", "tvm.script.ir");
  session.add_native_module("tvm.script", [](Interpreter& in, Module& module) {
    module.set("ir_module", *in.find_module("tvm.script.ir")->find(in, "ir_module"));
  });
  session.add_module_alias("tvm_tirx", "tvm");
  add_vocabulary(session, "_tvmscript_primitives", define_primitives);
  for (const eval::EmbeddedModule& module : library_modules()) session.add_python_module(module);
}

}  // namespace tirc::tvmscript
