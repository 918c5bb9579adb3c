#include "frontend/dialects/tilelang/call_annotations.h"

#include <algorithm>

#include "frontend/eval/objects.h"

namespace tirc::tilelang {
namespace {

// Each picks among instructions or schedules that give the same result. Those that leave a wait to
// the author lose nothing if the work is complete at once.
constexpr std::string_view kHints =
    "batch coalesced_width disable_tma enable_fadd2 eviction_policy force_cp_async is_wgmma k_pack "
    "no_implicit_async_commit_wait num_stages parallel_async_without_async_commit_wait "
    "parallel_prefer_async pragma_auto_unroll_max_step pragma_unroll pragma_unroll_explicit "
    "pragma_unroll_factor pragma_vectorize prefer_instruction software_pipeline_async_stages "
    "software_pipeline_order software_pipeline_stage tl.ws_op_id tl_pipeline_group "
    "tl_pipeline_order tl_pipeline_stage use_tma";

}  // namespace

CallAnnotations::CallAnnotations(Session& session, const Bound& args, std::string_view honoured) {
  Value given = args["annotations"];
  for (const Value& argument : args.arguments().positional)
    if (argument.as<eval::Dict>()) given = argument;
  if (given.is_none()) return;
  if (!given.as<eval::Dict>()) session.wrong_type(given, "`annotations`", "a dict");
  const std::vector<std::string> known = split_names(fmt::format("{} {}", honoured, kHints));
  for (const auto& [name, value] : given.as<eval::Dict>()->entries()) {
    const std::string& key = session.to_str(name, "an annotation's name");
    if (std::ranges::find(known, key) == known.end()) {
      const std::string nearest = suggestion(key, known);
      session.refuse("this call takes no annotation \"{}\"{}", key,
                     nearest.empty() ? "; leave it out" : nearest);
    }
    values_[key] = value;
  }
}

}  // namespace tirc::tilelang
