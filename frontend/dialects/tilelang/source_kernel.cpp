// T.CUDASourceCodeKernel: a `__global__` function becomes a device function, which every thread of
// an ordinary kernel calls.
#include <algorithm>
#include <filesystem>

#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/module.h"
#include "frontend/syntax/parser.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using namespace trace;

// tirc launches a block with one dimension. A macro is not expanded within itself.
constexpr std::string_view kOpening = R"(#pragma push_macro("__global__")
#pragma push_macro("__launch_bounds__")
#define __global__ __device__
#define __launch_bounds__(...)
#define blockDim (uint3{{{0}, {1}, {2}}})
#define threadIdx (uint3{{threadIdx.x % {0}, threadIdx.x / {0} % {1}, threadIdx.x / {0} / {1}}}))";
constexpr const char* kClosing = R"(#undef blockDim
#undef threadIdx
#pragma pop_macro("__launch_bounds__")
#pragma pop_macro("__global__"))";

void import_text_or_file(Session& session, const std::string& given) {
  if (given.find("__global__") != std::string::npos) return import_source(session, given);
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(given, ignored))
    session.refuse("this is neither a file nor the text of a `__global__` function");
  session.builder().function.options.cuda_source +=
      fmt::format("#line 1 \"{}\"\n{}\n", given, syntax::read_source(given)->text);
}

// The function's tensors by name, and then their dynamic sizes by name.
Values arguments_of(Session& session) {
  std::map<std::string, Value> tensors, sizes;
  for (const ir::Parameter& parameter : session.builder().function.parameters) {
    if (!parameter.tensor) continue;
    tensors[parameter.tensor->name] = eval::make<Buffer>(ir::whole(parameter.tensor));
    for (const ir::Exprs* list : {&parameter.tensor->shape, &parameter.tensor->strides})
      for (const ir::Expr& size : *list)
        if (size.as<ir::Variable>()) sizes.try_emplace(ir::Var(size).name(), wrap(session, size));
  }
  Values arguments;
  for (const auto* group : {&tensors, &sizes})
    for (const auto& entry : *group) arguments.push_back(entry.second);
  return arguments;
}

Value launch_source(Session& session, const Bound& args) {
  Builder& builder = session.builder("T.CUDASourceCodeKernel");
  ir::Shape threads;
  for (const Value& extent : items_of(args["threads"].is_none() ? 128 : args["threads"]))
    threads.push_back(to_constant(session, extent, "`threads`"));
  if (threads.size() > 3 || std::ranges::any_of(threads, [](int64_t count) { return count < 1; }))
    session.refuse("`threads` takes one to three positive extents");
  threads.resize(3, 1);

  std::string& source = builder.function.options.cuda_source;
  source += fmt::format(kOpening, threads[0], threads[1], threads[2]) + "\n";
  import_source(session, args["prelude"]);
  import_text_or_file(session, session.str(args["source_code_or_path"]));
  source += fmt::format("{}\n", kClosing);

  const Value language = session.find_module("tilelang.language")->self();
  const Value kernel = session.call(
      session.attribute(language, "Kernel"),
      {args.rest(),
       {{"threads", ir::element_count(threads)}, {"cluster_dims", args["cluster_dims"]}}});
  Values call = {"void", args["entry_name"]};
  std::ranges::copy(arguments_of(session), std::back_inserter(call));
  kernel.object()->enter(session);
  session.call_method(language, "call_extern", call);
  kernel.object()->exit(session, {});
  return {};
}

}  // namespace

void define_source_kernel(Vocabulary& words) {
  words.def(
      "T.CUDASourceCodeKernel(*blocks, threads=None, source_code_or_path, "
      "entry_name='main_kernel', cluster_dims=None, prelude=None)",
      launch_source);
}

}  // namespace tirc::tilelang
