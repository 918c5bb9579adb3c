#include "frontend/dialects/tvmscript/modules.h"

#include "frontend/dialects/trace/control_flow.h"
#include "frontend/dialects/trace/functions.h"
#include "frontend/dialects/tvmscript/signature.h"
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
  words.install(module);
  module.def("T.if_then_else(cond, t, f, *, dtype=None)",
             [choose = *module.find(session, "if_then_else")](Interpreter& in, const Bound& args) {
               for (const int arm : {1, 2}) check_lazy(Session::of(in), args[arm]);
               return in.call(choose, args.arguments());
             });
  const char* ties = generation == Generation::Classic ? "ties-away-from-zero" : "ties-to-even";
  module.def("T.round(x, *, dtype=None)",
             [ties, round = *module.find(session, "round")](Interpreter& in, const Bound& args) {
               return in.call(round, {{args[0], ties}});
             });
  module.fallback = [](Interpreter& in, const std::string& name) {
    return in.find_module("_tvmscript_intrinsics")->exported(in, name);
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
