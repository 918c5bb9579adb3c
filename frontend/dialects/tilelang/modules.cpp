#include "frontend/dialects/tilelang/modules.h"

#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/call_annotations.h"
#include "frontend/dialects/tilelang/device.h"
#include "frontend/dialects/tilelang/explicit_statements.h"
#include "frontend/dialects/tilelang/factory.h"
#include "frontend/dialects/tilelang/options.h"
#include "frontend/dialects/tilelang/rules.h"
#include "frontend/dialects/tilelang/survey.h"
#include "frontend/dialects/tilelang/views.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/functions.h"
#include "frontend/dialects/trace/mma.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/class.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/unknown_conditions.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using ast::BinaryOp;
using eval::Module;

// The names that are written in the language itself, by their module in library/.
constexpr std::pair<const char*, std::string_view> kLibraryNames[] = {
    {"_tilelang_emitters",
     "TensorCoreIntrinEmitter TensorCoreIntrinEmitterWithLadderTransform get_mma_micro_size "
     "get_swizzle_layout mma_store_index_map"},
    {"tilelang.layout", "make_mma_swizzle_layout"},
    {"_tilelang_indices",
     "align_up get_cluster_extent get_cluster_extents get_cluster_id get_cluster_ids "
     "get_cluster_size index_to_coordinates"},
    {"_tilelang_dtypes",
     "get_tvm_dtype is_f8f6f4_family is_float4 is_float4_e2m1_unpacked is_float4_e2m1fn "
     "type_annotation"},
    {"_tilelang_scaled", "gemm_blockscaled mma_gemm_blockscaled"},
    {"_tilelang_random", "rng_init rng_rand rng_rand_float"},
    {"_tilelang_reducers",
     "alloc_reducer attr comm_reducer finalize_reducer reducer_init reducer_update syncthreads_and "
     "syncthreads_count syncthreads_or tvm_thread_allreduce"},
    {"_tilelang_roles",
     "WSID WSInstr WSOpRef WSPipeline WSRole WSSchedule WSScope WSSync annotate_ws_pipeline_depth "
     "annotate_ws_schedule ws_op"},
    {"_tilelang_schedulers", "BaseTileScheduler PersistentTileScheduler inline meta_class"},
    {"_tilelang_statements",
     "Add Assert Div EQ GE GT KernelLaunchFrame LE LT Mod Mul NE Sub break_loop "
     "broadcast call_intrin continue_loop create_list_of_mbarrier decl_buffer fma fmul "
     "get_mbarrier launch_thread nextafter prefetch_l1 prefetch_l2 prefetchu_l1 ramp "
     "StringImm allocate boolean buffer_store ignore_loop_partition ptx_cp_async_barrier "
     "alloc_buffer match_buffer reads sblock_alloc_buffer tvm_access_ptr "
     "tvm_thread_invariant writes block_attr buffer_decl func_name sblock_attr"},
    {"_tilelang_nodes", "BufferLoad FloatImm IntImm Range SizeVar Var var"},
    {"_tilelang_policies", "GemmWarpPolicy"},
    {"_tilelang_vectors",
     "get_active_lane_mask q_multiply_shift undef vectorcombine vectorhigh vectorlow"},
    {"_tilelang_threads",
     "__ffs __fns __ldg abs2 add2 dp4a fma2 ieee_frsqrt ldexp ldg32 ldg64 ldg128 ldg256 lds32 "
     "lds64 lds128 max2 min2 mul2 stg32 stg64 stg128 stg256 sts32 sts64 sts128 sub2 "
     "tvm_storage_sync tvm_warp_activemask tvm_warp_shuffle tvm_warp_shuffle_down "
     "tvm_warp_shuffle_up clamp_symmetric fadd2 fadd_f32x2 fma_f32x2 fmul2 fmul_f32x2"},
    {"_tilelang_tiles", "all_of any_of c2d_im2col im2col tcgen05_sf_warp_transpose transpose"},
};

// TileLang has these and tirc does not, by what to write instead. docs/language.md lists them too.
constexpr std::pair<const char*, std::string_view> kUnsupported[] = {
    {"use T.wgmma_gemm",
     "WGMMADescriptorParams WGMMATensorCoreIntrinEmitter alloc_descriptor alloc_wgmma_desc "
     "compute_gmma_descriptor increase_descriptor_offset initialize_descriptor "
     "initialize_wgmma_descriptor ptx_wgmma_rs ptx_wgmma_ss"},
    {"use T.tcgen05_gemm or T.gemm_blockscaled",
     "TCGEN05DescriptorParams TCGEN05TensorCoreIntrinEmitter TensorCoreIntrinEmitterSM120 "
     "alloc_tcgen05_instr_desc alloc_tcgen05_instruction_desc alloc_tcgen05_smem_desc "
     "compute_umma_descriptor initialize_tcgen05_descriptor make_blockscaled_gemm_layout "
     "ptx_mma_block_scale ptx_tcgen05_mma_blockscaled_ss ptx_tcgen05_mma_ss ptx_tcgen05_mma_ts"},
    {"use T.gemm_sp",
     "SparseTensorCoreIntrinEmitter WGSparseTensorCoreIntrinEmitter ptx_mma_sp ptx_wgmma_sp_rs "
     "ptx_wgmma_sp_ss tcgen05_gemm_sp"},
    {"use T.gemm, or T.ptx_mma and T.ptx_ldmatrix",
     "get_ldmatrix_offset mma_fill mma_store ptx_mma_sm70 tvm_bmma_sync tvm_fill_fragment "
     "tvm_load_matrix_sync tvm_mma_sync tvm_store_matrix_sync validate_gemm_ab_dtypes"},
    {"use T.tma_copy", "ptx_cp_async_bulk tma_load_2sm"},
    {"use T.alloc_barrier and T.mbarrier_wait_parity",
     "create_barriers ptx_init_barrier_thread_count ptx_wait_barrier"},
    {"make it a device function, with T.import_source and T.call_extern",
     "call_llvm_intrin call_llvm_pure_intrin llvm_lookup_intrinsic_id"},
    {"use T.address_of and T.make_tensor", "Ptr"},
    {"leave the reducer's layout to tirc", "PartialFragment"},
    {"write the arithmetic out", "q_multiply_shift_per_axis vscale"},
    {"use Python's own statements, or write the kernel in TVMScript",
     "Call CommReducer IterVar ProducerLoad Reduce WarpSpecializeFrame arg axis "
     "block_name_suffix_context buffer buffer_var env_thread func_ret get_let_value has_let_value "
     "index_map init iter_var ret target tvm_tuple where"},
    {"do it in the program that calls the kernel",
     "TVMBackendAllocWorkspace TVMBackendFreeWorkspace anylist_getitem anylist_resetitem "
     "anylist_setitem_call_cpacked anylist_setitem_call_packed call_cpacked call_cpacked_lowered "
     "call_kernel call_packed call_packed_lowered end_profile_intrinsic lookup_param "
     "start_profile_intrinsic tvm_call_cpacked tvm_call_cpacked_lowered tvm_call_packed "
     "tvm_call_packed_lowered tvm_stack_alloca tvm_stack_make_array tvm_stack_make_shape "
     "tvm_struct_get tvm_struct_set tvm_throw_last_error"},
    {"leave it out", "Any AnyDType CallEffectKind JITFunc WSSyncKind void"},
};

// The modules that define the names, from which programs may import them too.
constexpr std::string_view kLanguageParts =
    "allocate annotations atomic builtin cluster common copy_op customize eager fill_op gemm_op "
    "kernel logical loop math_intrinsics pdl print_op proxy random reduce_op scan_op symbolics "
    "tile_schedule tir tir.ir tir.op v2 warpgroup";
constexpr std::string_view kCudaLanguageParts =
    "atomic cluster copy_op gemm_op kernel loop math pdl random reduce_op tir warpgroup";

void fill_language(Interpreter& in, Module& module) {
  Session& session = Session::of(in);
  Vocabulary words;
  for (const auto& [advice, names] : kUnsupported) words.lack("T.", names, advice);
  define_math(session, words);
  define_explicit_branches(words);
  define_explicit_statements(words);
  define_functions(words);
  define_macros(words);
  define_options(words);
  define_kernel(words);
  define_loops(words);
  define_buffers(session, words);
  define_tile_operations(words);
  define_atomics(words);
  define_threads(words);
  define_scheduling(words);
  define_annotations(words);
  define_debugging(words);
  words.def("T.meta_var(value)", [](Session&, const Bound& args) { return args[0]; });
  for (const auto& [path, names] : kLibraryNames) words.borrow(path, names);
  words.install(module);
}

void fill_primitives(Interpreter&, Module& module) {
  Vocabulary words;
  define_reducer_primitives(words);
  define_tile_primitives(words);
  words.def("dp4a(a, b, sum)", [](Session& session, const Bound& args) {
    return wrap(session, ir::call(ir::Op::Dp4a, {convert(session, ir::kInt32, args[0]),
                                                 convert(session, ir::kInt32, args[1]),
                                                 convert(session, ir::kInt32, args[2])}));
  });
  words.def("in_window(inside, pixel, tap, side, stride, dilation, pad)",
            [](Session& session, const Bound& args) {
              ir::Exprs operands = {convert(session, ir::kBool, args[0])};
              for (int index = 1; index < 7; ++index)
                operands.push_back(convert(session, ir::kInt32, args[index]));
              const bool is_fixed = ir::as_ints({operands.begin() + 3, operands.end()}).has_value();
              return wrap(session, is_fixed ? ir::call(ir::Op::InWindow, operands) : operands[0]);
            });
  words.def("view_from(region, shape, dtype, strides)", [](Session& session, const Bound& args) {
    const ir::Region region = to_region(session, args[0], "what is viewed");
    return view_from(
        session, {region.view, region.origin},
        {{}, to_type(session, args[2]), to_shape(session, args[1]), to_shape(session, args[3])});
  });
  words.def("node_kind(value)", [](Session&, const Bound& args) -> Value {
    const auto* scalar = args[0].as<Scalar>();
    if (!scalar) return {};
    if (scalar->expr.as<ir::IntImm>()) return "IntImm";
    if (scalar->expr.as<ir::FloatImm>()) return "FloatImm";
    if (scalar->expr.as<ir::Variable>()) return "Var";
    return scalar->expr.as<ir::Load>() ? "BufferLoad" : "PrimExpr";
  });
  words.def("stores_to_element(value)", [](Session&, const Bound& args) -> Value {
    const auto* function = args[0].as<eval::Function>();
    return function && function->definition() && stores_to_element(*function->definition());
  });
  words.def("require_hints(annotations)", [](Session& session, const Bound& args) {
    require_hints(session, args);
    return Value();
  });
  words.def("remark(text)", [](Session& session, const Bound& args) {
    session.report(Severity::Remark, session.str(args[0]));
    return Value();
  });
  words.def("unknown(name)", [](Session& session, const Bound& args) -> Value {
    return eval::make<eval::Opaque>(session.to_str(args[0]), session.location());
  });
  // A container of facts about the trace itself, which hold whichever way the kernel branches.
  words.def("registry(container)", [](Session&, const Bound& args) {
    args[0].object()->birth = eval::Object::kNeverWatched;
    return args[0];
  });
  words.def("is_in_parallel()", [](Session& session, const Bound&) -> Value {
    return session.builder().innermost(BlockKind::Parallel) != 0;
  });
  words.def("storage_id(buffer)", [](Session& session, const Bound& args) -> Value {
    return to_view(session, args[0], "the reducer").storage->id;
  });
  words.def("origin(region)", [](Session& session, const Bound& args) {
    const ir::Region region = to_region(session, args[0], "this operand");
    return Value::tuple(
        {eval::make<Buffer>(region.view), Value::list(wrap_indices(session, region.origin))});
  });
  words.install(module);
}

void fill_math(Interpreter&, Module& module) {
  module.def("cdiv(a, b)", [](Interpreter& in, const Bound& args) {
    const Value sum = in.binary(BinaryOp::Add, args[0], in.binary(BinaryOp::Sub, args[1], 1));
    return in.binary(BinaryOp::FloorDiv, sum, args[1]);
  });
  module.def("next_power_of_2(x)", [](Interpreter& in, const Bound& args) {
    const Value below = in.binary(BinaryOp::Sub, in.to_int(args[0]), 1);
    return in.binary(BinaryOp::LeftShift, 1, in.call_method(below, "bit_length"));
  });
}

void fill_transform(Interpreter&, Module& module) {
  module.set("PassConfigKey", pass_config_keys());
  module.def("simplify_prim_func(func)", [](Interpreter&, const Bound& args) { return args[0]; });
}

// Such a callback edits the CUDA C of every kernel. No kernel reads it, so an exception, which only
// the readers of a failed statement get, would be lost.
Value refuse_callback(Session& session, const Bound& args) {
  session.diagnostics().error(session.location(),
                              "tirc generates no CUDA C for this callback to change; remove it, "
                              "and write the change with T.import_source and T.call_extern");
  return args[0];
}

void fill_callbacks(Interpreter&, Module& module) {
  Vocabulary words;
  words.def("register_cuda_postproc(func=None, override=True)", refuse_callback);
  words.alias("register_cuda_postproc_callback", "register_cuda_postproc");
  words.def("register_global_func(func_name, f=None, override=False)",
            [](Session& session, const Bound& args) -> Value {
              if (session.str(args[0]).starts_with("tilelang_callback_cuda_"))
                refuse_callback(session, args);
              return args[1].is_none()
                         ? decorator(session, Value(),
                                     [](Session&, const Value& function) { return function; })
                         : args[1];
            });
  words.install(module);
  module.on_missing = nullptr;  // The other callbacks are for other back ends.
}

Value typed_constant(Interpreter& in, const Value& value, const Value& dtype) {
  Session& session = Session::of(in);
  const ir::Expr number = to_expr(session, value);
  return wrap(session, dtype.is_none() ? number : convert(to_type(session, dtype), number));
}

// tvm.tir has the same arithmetic as T.
void fill_tir(Interpreter& in, Module& module) {
  Session& session = Session::of(in);
  Vocabulary words;
  define_math(session, words);
  words.def("tir.const(value, dtype=None)", [](Session& session, const Bound& args) {
    return typed_constant(session, args["value"], args["dtype"]);
  });
  for (const char* name : {"PrimExpr", "Buffer", "BufferRegion", "PrimFunc"})
    words.set(name, session.native_type(name).self());
  define_cuda_source(words);
  words.borrow("tilelang.language", "address_of call_intrin isnullptr");
  words.borrow("_tilelang_nodes", "BufferLoad FloatImm IntImm SizeVar Var");
  words.borrow("_tilelang_statements", "op");
  words.borrow("_tvmscript_nodes", "Add Div EQ GE GT LE LT Let Mod Mul NE Sub indexdiv indexmod");
  words.lack("tvm.tir.", "IndexMap");
  words.install(module);
}

// A module that shows some names of others; `*`, which must come last, is all of them.
void add_excerpt(Session& session, const std::string& path,
                 std::vector<std::pair<std::string, std::string>> names_by_module) {
  session.add_native_module(
      path, [sources = std::move(names_by_module)](Interpreter&, Module& module) {
        module.fallback = [sources](Interpreter& in, const std::string& wanted) -> MaybeValue {
          for (const auto& [source, names] : sources)
            for (const std::string& name : split_names(names))
              if (name == wanted || name == "*") return in.find_module(source)->find(in, wanted);
          return std::nullopt;
        };
      });
}

// The same names have had many homes.
void add_intrinsics(Session& session, const std::string& package) {
  for (const char* module : {"", ".utils", ".mma_layout", ".mma_macro_generator", ".layout.utils",
                             ".layout.mma_layout", ".macro.mma_macro_generator"})
    add_excerpt(session, package + module,
                {{"tilelang.layout", "make_mma_swizzle_layout"}, {"_tilelang_emitters", "*"}});
}

void add_package(Session& session, Bindings& bindings) {
  session.add_native_module("tilelang", [&bindings](Interpreter& in, Module& module) {
    Vocabulary words;
    define_decorators(bindings, words);
    for (const char* name : {"JITKernel", "cached"}) words.alias(name, "compile");
    words.set("DataType", dtype_class(Session::of(in)));
    words.set("__version__", "0.1.16");
    words.set(eval::kDialectMark, true);
    define_layout_types(words);
    words.install(module);
    module.on_missing = nullptr;  // The rest of the package tests and measures.
    fill_math(in, module);
    fill_transform(in, module);
  });
  session.add_native_module("tilelang.math", fill_math);
  session.add_native_module("tilelang.engine.callback", fill_callbacks);
  add_excerpt(session, "tilelang.engine", {{"tilelang.engine.callback", "register_cuda_postproc"}});
  session.add_native_module("tilelang.transform", fill_transform);
  session.add_native_module("tilelang.layout", [](Interpreter&, Module& module) {
    Vocabulary words;
    define_layouts(words);
    words.install(module);
  });
  for (const eval::EmbeddedModule& module : library_modules()) session.add_python_module(module);
  session.add_native_module("_tilelang_primitives", fill_primitives);
  add_excerpt(session, "tilelang.transform.pass_config", {{"tilelang", "PassConfigKey"}});
  for (const char* path : {"tilelang.tileop", "tilelang.tileop.base", "tilelang.primitives",
                           "tilelang.primitives.gemm", "tilelang.primitives.gemm.base"})
    add_excerpt(session, path, {{"tilelang.language", "GemmWarpPolicy"}});
  for (const char* path : {"tilelang.intrinsics", "tilelang.cuda.intrinsics",
                           "tilelang.language.intrinsics", "tilelang.cuda.language.intrinsics"})
    add_intrinsics(session, path);
  for (const char* part : {"swizzle", "layout", "fragment"})
    add_excerpt(session, fmt::format("tilelang.layout.{}", part), {{"tilelang.layout", "*"}});
  add_excerpt(session, "tilelang.jit", {{"tilelang", "compile jit lazy_jit"}});
  add_excerpt(session, "tilelang.autotuner.tuner", {{"tilelang.autotuner", "*"}});
  // Kernels that stand beside Triton's borrow its arithmetic.
  add_excerpt(session, "triton", {{"tilelang.math", "*"}});
  for (const std::string& part : split_names(kLanguageParts))
    add_excerpt(session, "tilelang.language." + part, {{"tilelang.language", "*"}});
  for (const std::string& part : split_names(kCudaLanguageParts))
    add_excerpt(session, "tilelang.cuda.language." + part, {{"tilelang.language", "*"}});
}

// A test's demands on the machine mean nothing to a compiler.
void fill_testing(Interpreter&, Module& module) {
  module.fallback = [](Interpreter&, const std::string& name) -> MaybeValue {
    if (!name.starts_with("requires_")) return std::nullopt;
    return eval::native(
        name + "(first=None, *more, **named)", [](Interpreter& in, const Bound& args) {
          const bool is_bare = args[0].object() && args[0].object()->is_callable();
          return decorator(Session::of(in), is_bare ? args[0] : Value(),
                           [](Session&, const Value& function) { return function; });
        });
  };
}

void add_tvm(Session& session) {
  session.add_native_module("tvm.testing", fill_testing);
  session.add_module_alias("tilelang.testing", "tvm.testing");
  for (const char* path : {"tvm", "tvm.runtime"})
    add_excerpt(session, path,
                {{"tilelang", "DataType"},
                 {"_tilelang_dtypes", "DataTypeCode"},
                 {"tilelang.engine.callback", "register_global_func"}});
  session.add_native_module("tvm.tirx", fill_tir);
  session.add_module_alias("tvm.tir", "tvm.tirx");
  for (const char* path : {"tvm.tir.expr", "tvm.tirx.expr"})
    session.add_module_alias(path, "tvm.tirx");
  for (const char* path : {"tvm.ir", "tvm.ir.expr"})
    add_excerpt(session, path, {{"tvm.tirx", "PrimExpr"}, {"_tilelang_nodes", "Range"}});
  session.add_native_module("tvm.te", [](Interpreter& in, Module& module) {
    for (const char* name : {"var", "size_var"})
      module.set(name, *in.find_module("tilelang.language")->find(in, "dynamic"));
  });
  session.add_module_alias("tilelang.tvm", "tvm");
}

}  // namespace

void add_modules(Session& session, Bindings& bindings) {
  add_package(session, bindings);
  add_function_methods(session);
  session.add_native_module("tilelang.language", fill_language);
  session.add_module_alias("tilelang.cuda.language", "tilelang.language");
  session.add_native_module("tilelang.language.dtypes", [](Interpreter& in, Module& module) {
    for (const auto& [name, dtype] : named_dtypes()) module.set(name, dtype);
    module.set("dtype", dtype_class(Session::of(in)));
  });
  for (const char* path : {"tilelang.dtypes", "tilelang.language.v2.dtypes"})
    session.add_module_alias(path, "tilelang.language.dtypes");
  add_tvm(session);
  add_device_modules(session);
  add_mma_module(session);
}

}  // namespace tirc::tilelang
