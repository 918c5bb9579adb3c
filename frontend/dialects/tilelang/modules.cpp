#include "frontend/dialects/tilelang/modules.h"

#include "frontend/dialects/tilelang/device.h"
#include "frontend/dialects/tilelang/factory.h"
#include "frontend/dialects/tilelang/options.h"
#include "frontend/dialects/tilelang/rules.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/functions.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/class.h"
#include "frontend/eval/module.h"

namespace tirc::tilelang {
namespace {

using ast::BinaryOp;
using eval::Module;

// TileLang has these, and tirc does not.
constexpr std::string_view kUnsupported =
    "Broadcast CUDASourceCodeKernel Fragment Layout Persistent PersistentTileScheduler Ramp "
    "Shuffle WSID WSPipeline WSRole WSSchedule WSScope WSSync __ffs __fns __ldg abs2 activemask "
    "add2 address_of all_of all_sync alloc_descriptor alloc_reducer alloc_wgmma_desc "
    "annotate_ws_schedule any_of any_sync attr ballot ballot_sync c2d_im2col call_extern "
    "call_intrin call_pure_extern comm_reducer copy_cluster create_tma_descriptor dp4a "
    "extract_lane fast_rcp finalize_reducer fma2 gemm_sp gemm_sp_v2 ieee_frsqrt im2col "
    "import_source ldg128 ldg256 ldg32 ldg64 lds128 lds32 lds64 make_tensor make_tensor_from_addr "
    "match_all_sync match_any_sync match_buffer max2 min2 mma_gemm_blockscaled mul2 ptr "
    "ptx_ldmatrix ptx_mma reducer_init reducer_update rng_init rng_rand rng_rand_float stg128 "
    "stg256 stg32 stg64 sts128 sts32 sts64 sub2 sync_global sync_grid syncthreads_and "
    "syncthreads_count syncthreads_or tcgen05_cp_warpx4 tcgen05_gemm_blockscaled "
    "tcgen05_sf_warp_transpose tma_gather4 tma_load tma_scatter4 transpose tvm_access_ptr "
    "tvm_storage_sync tvm_thread_allreduce tvm_warp_shuffle ws_op";

Value index_to_coordinates(Session& session, const Bound& args) {
  Values coordinates = session.to_values(args["shape"]);
  Value rest = args["index"];
  for (size_t dim = coordinates.size(); dim-- > 0;) {
    const Value extent = coordinates[dim];
    coordinates[dim] = session.binary(BinaryOp::Mod, rest, extent);
    rest = session.binary(BinaryOp::FloorDiv, rest, extent);
  }
  return Value::list(coordinates);
}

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
  words.def("T.index_to_coordinates(index, shape)", index_to_coordinates);
  words.def("T.meta_var(value)", [](Session&, const Bound& args) { return args[0]; });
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
  words.lack("tvm.tir.", "Var IndexMap call_extern call_intrin call_pure_extern address_of");
  words.install(module);
}

// A module that shows some names of others.
void add_excerpt(Session& session, const std::string& path,
                 std::vector<std::pair<std::string, std::string>> names_by_module) {
  session.add_native_module(
      path, [sources = std::move(names_by_module)](Interpreter&, Module& module) {
        module.fallback = [sources](Interpreter& in, const std::string& wanted) -> MaybeValue {
          for (const auto& [source, names] : sources)
            for (const std::string& name : split_names(names))
              if (name == wanted) return in.find_module(source)->find(in, name);
          return std::nullopt;
        };
      });
}

void add_package(Session& session, Bindings& bindings) {
  session.add_native_module("tilelang", [&bindings](Interpreter& in, Module& module) {
    Vocabulary words;
    define_decorators(bindings, words);
    words.set("DataType", dtype_class(Session::of(in)));
    words.set("__version__", "0.1.13");
    words.lack("tilelang.", "Layout Fragment");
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
  add_excerpt(session, "tilelang.autotuner", {{"tilelang", "autotune"}});
  add_excerpt(session, "tilelang.transform.pass_config", {{"tilelang", "PassConfigKey"}});
  for (const char* path : {"tilelang.tileop.base", "tilelang.primitives.gemm.base"})
    add_excerpt(session, path, {{"tilelang.language", "GemmWarpPolicy"}});
  for (const char* path :
       {"tilelang.intrinsics", "tilelang.cuda.intrinsics", "tilelang.intrinsics.mma_layout",
        "tilelang.cuda.intrinsics.layout.mma_layout"})
    add_excerpt(session, path, {{"tilelang.layout", "make_mma_swizzle_layout"}});
}

void add_tvm(Session& session) {
  add_excerpt(session, "tvm", {{"tilelang", "DataType"}});
  session.add_native_module("tvm.tirx", fill_tir);
  session.add_module_alias("tvm.tir", "tvm.tirx");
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
  add_tvm(session);
  add_device_modules(session);
}

}  // namespace tirc::tilelang
