#include "frontend/dialects/tilelang/modules.h"

#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/device.h"
#include "frontend/dialects/tilelang/factory.h"
#include "frontend/dialects/tilelang/options.h"
#include "frontend/dialects/tilelang/rules.h"
#include "frontend/dialects/tilelang/survey.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/functions.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/class.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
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
    {"_tilelang_indices", "align_up index_to_coordinates"},
    {"_tilelang_random", "rng_init rng_rand rng_rand_float"},
    {"_tilelang_reducers",
     "alloc_reducer attr comm_reducer finalize_reducer reducer_init reducer_update syncthreads_and "
     "syncthreads_count syncthreads_or tvm_thread_allreduce"},
    {"_tilelang_roles",
     "WSID WSOpRef WSPipeline WSRole WSSchedule WSScope WSSync annotate_ws_schedule ws_op"},
    {"_tilelang_schedulers", "BaseTileScheduler PersistentTileScheduler inline meta_class"},
    {"_tilelang_statements",
     "Add Assert Div EQ FloatImm GE GT IntImm KernelLaunchFrame LE LT Mod Mul NE Sub break_loop "
     "broadcast call_intrin continue_loop create_list_of_mbarrier decl_buffer fma fmul "
     "get_mbarrier get_tvm_dtype launch_thread "
     "nextafter prefetch_l1 prefetch_l2 ramp"},
    {"_tilelang_threads",
     "__ffs __fns __ldg abs2 add2 dp4a fma2 ieee_frsqrt ldexp ldg32 ldg64 ldg128 ldg256 lds32 "
     "lds64 lds128 max2 min2 mul2 stg32 stg64 stg128 stg256 sts32 sts64 sts128 sub2 "
     "tvm_storage_sync tvm_warp_activemask tvm_warp_shuffle tvm_warp_shuffle_down "
     "tvm_warp_shuffle_up"},
    {"_tilelang_tiles",
     "all_of any_of c2d_im2col gemm_sp gemm_sp_v2 im2col tcgen05_sf_warp_transpose transpose"},
};

// TileLang has these, and tirc does not.
constexpr std::string_view kUnsupported =
    "CUDASourceCodeKernel SparseTensorCoreIntrinEmitter TCGEN05TensorCoreIntrinEmitter "
    "WGMMATensorCoreIntrinEmitter While alloc_descriptor alloc_tcgen05_instr_desc "
    "alloc_tcgen05_smem_desc alloc_wgmma_desc bind call_packed create_barriers "
    "create_tma_descriptor env_thread handle_add_byte_offset initialize_tcgen05_descriptor "
    "initialize_wgmma_descriptor isnullptr let mma_gemm_blockscaled ptx_cp_async_bulk "
    "ptx_init_barrier_thread_count ptx_mma_block_scale ptx_mma_sp ptx_tcgen05_mma_ss "
    "ptx_tcgen05_mma_ts ptx_wait_barrier ptx_wgmma_rs ptx_wgmma_ss sblock tcgen05_gemm_sp "
    "tma_gather4 tma_gather4_bytes tma_load tma_scatter4 tvm_access_ptr wgmma_gemm_sp";

void fill_language(Interpreter& in, Module& module) {
  Session& session = Session::of(in);
  Vocabulary words;
  words.lack("T.", kUnsupported);
  define_math(session, words);
  define_explicit_branches(words);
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
  words.def("dp4a(a, b, sum)", [](Session& session, const Bound& args) {
    return wrap(session, ir::call(ir::Op::Dp4a, {convert(session, ir::kInt32, args[0]),
                                                 convert(session, ir::kInt32, args[1]),
                                                 convert(session, ir::kInt32, args[2])}));
  });
  words.def("stores_to_element(value)", [](Session&, const Bound& args) -> Value {
    const auto* function = args[0].as<eval::Function>();
    return function && function->definition() && stores_to_element(*function->definition());
  });
  words.def("remark(text)", [](Session& session, const Bound& args) {
    session.report(Severity::Remark, session.str(args[0]));
    return Value();
  });
  words.def("unknown(name)", [](Session& session, const Bound& args) -> Value {
    return eval::make<eval::Opaque>(session.to_str(args[0]), session.location());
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
  for (const char* signature :
       {"tir.const(value, dtype=None)", "tir.IntImm(dtype, value)", "tir.FloatImm(dtype, value)"})
    words.def(signature, [](Session& session, const Bound& args) {
      return typed_constant(session, args["value"], args["dtype"]);
    });
  for (const char* name : {"PrimExpr", "Buffer", "BufferRegion", "PrimFunc"})
    words.set(name, session.native_type(name).self());
  define_cuda_source(words);
  words.borrow("tilelang.language", "address_of call_intrin");
  words.borrow("_tilelang_statements", "op");
  words.borrow("_tvmscript_nodes",
               "Add Div EQ GE GT LE LT Let Mod Mul NE SizeVar Sub Var indexdiv indexmod");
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
    words.set("DataType", dtype_class(Session::of(in)));
    words.set("__version__", "0.1.13");
    define_layout_types(words);
    words.install(module);
    module.on_missing = nullptr;  // The rest of the package tests and measures.
    fill_math(in, module);
    fill_transform(in, module);
  });
  session.add_native_module("tilelang.math", fill_math);
  session.add_native_module("tilelang.transform", fill_transform);
  session.add_native_module("tilelang.layout", [](Interpreter&, Module& module) {
    Vocabulary words;
    define_layouts(words);
    words.install(module);
  });
  for (const eval::EmbeddedModule& module : library_modules()) session.add_python_module(module);
  session.add_native_module("_tilelang_primitives", fill_primitives);
  add_excerpt(session, "tilelang.transform.pass_config", {{"tilelang", "PassConfigKey"}});
  for (const char* path : {"tilelang.tileop.base", "tilelang.primitives.gemm.base"})
    add_excerpt(session, path, {{"tilelang.language", "GemmWarpPolicy"}});
  for (const char* path : {"tilelang.intrinsics", "tilelang.cuda.intrinsics",
                           "tilelang.language.intrinsics", "tilelang.cuda.language.intrinsics"})
    add_intrinsics(session, path);
  add_excerpt(session, "tilelang.layout.swizzle", {{"tilelang.layout", "*"}});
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
  add_excerpt(session, "tvm", {{"tilelang", "DataType"}});
  session.add_native_module("tvm.tirx", fill_tir);
  session.add_module_alias("tvm.tir", "tvm.tirx");
  session.add_native_module("tvm.te", [](Interpreter& in, Module& module) {
    for (const char* name : {"var", "size_var"})
      module.set(name, *in.find_module("tilelang.language")->find(in, "dynamic"));
  });
  session.add_module_alias("tilelang.tvm", "tvm");
}

}  // namespace

void add_modules(Session& session, Bindings& bindings) {
  add_package(session, bindings);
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
}

}  // namespace tirc::tilelang
