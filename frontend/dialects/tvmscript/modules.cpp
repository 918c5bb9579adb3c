#include "frontend/dialects/tvmscript/modules.h"

#include "frontend/dialects/trace/control_flow.h"
#include "frontend/dialects/trace/functions.h"
#include "frontend/dialects/tvmscript/arithmetic.h"
#include "frontend/eval/module.h"

namespace tirc::tvmscript {

std::vector<eval::EmbeddedModule> library_modules();

namespace {

using eval::Module;

// TVM has these, and tirc does not. docs/tvmscript.md lists them too.
constexpr std::pair<std::string_view, std::string_view> kUnsupported[] = {
    {"ExecScope ScopeIdDef ThreadScope TMEMPool alloc_cast_frag alloc_tcgen05_ldst_frag cluster "
     "cta filter gpu_active_thread_selector gpu_thread_filter scope_id selector thread tile tmem "
     "warp warpgroup wg wg_reg_tile",
     "tirc compiles none of TVM's tile operations: write loops over threads, or write the kernel "
     "in TileLang"},
    {"TensorMap cluster_id create_barriers cta_id_in_cluster cta_id_in_pair ptx_arrive_barrier "
     "ptx_arrive_barrier_expect_tx ptx_cp_async_barrier ptx_cp_async_bulk "
     "ptx_init_barrier_thread_count ptx_mma_sp ptx_wait_barrier tensormap_encode_tiled "
     "tvm_bmma_sync",
     "for clusters, TMA, mbarriers and sparse tensor cores, write the kernel in TileLang"},
    {"SMEMPool", "use T.alloc_shared, whose buffers share bytes where their lifetimes allow"},
    {"allocate_const lookup_param", "pass the constant as a parameter"},
    {"call_llvm_intrin call_llvm_pure_intrin call_spirv_pure_glsl450 llvm_lookup_intrinsic_id "
     "vscale",
     "call a device function with T.cuda.func_call"},
    {"TVMBackendAllocWorkspace TVMBackendFreeWorkspace abi_field_get abi_field_set alloc_workspace "
     "call_cpacked call_cpacked_lowered call_ffi_kernel call_kernel call_packed "
     "call_packed_lowered free_workspace isnullptr realize stack_alloca stack_make_dltensor "
     "stack_make_shape static_handle throw_last_error tvm_call_cpacked tvm_call_cpacked_lowered "
     "tvm_call_packed tvm_call_packed_lowered tvm_stack_alloca tvm_stack_make_array "
     "tvm_stack_make_shape tvm_struct_get tvm_struct_set tvm_throw_last_error",
     "it belongs to TVM's runtime: print the module before TVM lowers its host code"},
};

// The names that are written in Python, by their module in library/.
constexpr std::pair<const char*, std::string_view> kLibrary[] = {
    {"_tvmscript_intrinsics",
     "Add BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BufferLoad Div EQ FloatImm GE GT IntImm LE "
     "LShift LT Mod Mul NE Optional RShift Range StringImm Sub alloc_scalar assume "
     "buffer_store const constexpr decl_scalar dp4a evaluate fma func_name func_ret "
     "get_active_lane_mask handle_add_byte_offset hint ignore_loop_partition indexdiv indexmod "
     "ldexp local_scalar "
     "logaddexp masked_load masked_store meta_class nextafter ptr_byte_offset q_multiply_shift "
     "shared_scalar static_assert "
     "target thread_return tvm_access_ptr tvm_thread_invariant type_annotation undef "
     "vectorcombine vectorhigh vectorlow"},
    {"_tvmscript_threads",
     "atomic_add comm_reducer gpu_thread_allreduce ptx_commit_group ptx_cp_async ptx_wait_group "
     "tvm_storage_sync "
     "tvm_thread_allreduce tvm_warp_activemask tvm_warp_shuffle tvm_warp_shuffle_down "
     "tvm_warp_shuffle_up tvm_warp_shuffle_xor"},
    {"_tvmscript_tensor_cores",
     "mma_fill mma_store ptx_ldmatrix ptx_mma tvm_fill_fragment tvm_load_matrix_sync "
     "tvm_mma_sync tvm_store_matrix_sync"},
    {"_tvmscript_foreign", "Call call_extern call_intrin call_pure_extern"},
    {"_tvmscript_cuda", "cuda ptx ptx_legacy s_tir"},
    {"_tvmscript_renamed",
     "DataTypeImm Func Lambda MemoryScope Prim PrimType TensorLoad and_ assign assume_aligned "
     "assume_always compute_scope device_context device_scope "
     "else_ emit eq_ ge_ gpu_dp4a gpu_fill_fragment gpu_load_matrix_sync gpu_mma_sync "
     "gpu_storage_sync gpu_store_matrix_sync "
     "gpu_thread_invariant gpu_thread_return gpu_warp_activemask gpu_warp_shuffle "
     "gpu_warp_shuffle_down gpu_warp_shuffle_up "
     "gpu_warp_shuffle_xor gt_ if_ if_then_else_ le_ logical_and logical_not logical_or lt_ ne_ "
     "not_ or_ prefetch select tensor_data_ptr "
     "tensor_store then_ vector_combine vector_high vector_low"},
    {"tvm.tirx.layout", "Axis ComposeLayout Iter Layout R S TileLayout"},
    {"tvm.script.ir", "ir_module module_attrs module_global_infos module_set_attr pyfunc"},
};

// Takes `ty=`, which is how the package tvm_tirx spells `dtype=`.
class TypedFunction final : public eval::Object {
 public:
  explicit TypedFunction(Value function) : function_(std::move(function)) {}

  std::string type_name() const override { return function_.type_name(); }
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override {
    if (arguments.keywords.empty()) return in.call(function_, arguments);
    Arguments renamed = arguments;
    for (auto& keyword : renamed.keywords)
      if (keyword.first == "ty") keyword.first = "dtype";
    return in.call(function_, renamed);
  }
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    return name == "__wrapped__" ? function_ : in.find_attribute(function_, name);
  }

 private:
  Value function_;
};

void fill_language(Generation generation, Bindings& bindings, Session& session, Module& module) {
  Vocabulary words;
  for (const auto& [names, advice] : kUnsupported) words.lack("T.", names, advice);
  define_math(session, words);
  define_explicit_branches(words);
  define_types(words);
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
  const auto plain = eval::make<Module>(module.name());
  session.track(*plain);
  words.install(*plain);
  adapt_arithmetic(generation, session, *plain);
  module.on_missing = plain->on_missing;
  module.fallback = [plain, &module](Interpreter& in, const std::string& name) {
    MaybeValue value = plain->find(in, name);
    if (value &&
        (value->as<eval::Function>() || value->type_name() == "builtin_function_or_method"))
      value = eval::make<TypedFunction>(*value);
    if (value) module.set(name, *value);
    return value;
  };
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
  for (const char* path : {"tvm.tirx.script", "tvm.script.ir_builder.tirx"})
    session.add_module_alias(path, "tvm.script.tirx");
  session.add_module_alias("tvm.backend.cuda.launch", "_tvmscript_launches");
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
