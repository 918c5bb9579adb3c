#include "frontend/dialects/tilelang/options.h"

#include <algorithm>
#include <cctype>

#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/text_like.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "ir/wide_indices.h"

namespace tirc::tilelang {
namespace {

class Key final : public TextLike {
 public:
  Key(std::string member, std::string key) : TextLike(std::move(key)), member_(std::move(member)) {}
  std::string type_name() const override { return "PassConfigKey"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    if (name == "name") return member_;
    return name == "value" ? Value(text()) : TextLike::attribute(in, name);
  }

 private:
  std::string member_;
};

// An enumeration, which costs less to make here than in Python.
class Keys final : public eval::Object {
 public:
  void add(const std::string& member, const std::string& key) {
    members_[member] = eval::make<Key>(member, key);
  }

  std::string type_name() const override { return "tilelang.PassConfigKey"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    if (members_.contains(name)) return members_.at(name);
    if (name != "__members__") return std::nullopt;
    auto all = eval::make<eval::Dict>();
    for (const auto& [member, key] : members_) all->set(in, member, key);
    return all;
  }
  Value missing_attribute(Interpreter& in, const std::string& name) override {
    std::vector<std::string> names;
    for (const auto& entry : members_) names.push_back(entry.first);
    in.raise("AttributeError",
             fmt::format("PassConfigKey has no `{}`{}", name, suggestion(name, names)));
  }
  MaybeValue item(Interpreter& in, const Value& index) override {
    return in.item(in.attribute(self(), "__members__"), index);
  }
  MaybeValue iterate(Interpreter& in) override {
    return in.iterate(in.call_method(in.attribute(self(), "__members__"), "values"));
  }
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override {
    for (const auto& entry : members_)
      if (arguments.positional.size() == 1 && in.equals(entry.second, arguments.positional[0]))
        return entry.second;
    in.raise("ValueError", "PassConfigKey has no member with this value");
  }

 private:
  std::map<std::string, Value> members_;
};

constexpr std::string_view kMeaningfulKeys =
    "tl.config_index_bitwidth tl.device_compile_flags tl.disable_fast_math "
    "tl.disable_safe_memory_legalize tl.disable_thread_storage_sync tl.enable_fast_math "
    "tirx.add_lower_pass";

// Of every release since 0.1.6. Each steers TileLang's own optimisations, checks or logs.
constexpr std::string_view kHintKeys =
    "arith.z3_rlimit cuda.kernels_output_dir tirx.RemoveNoOp tirx.Simplify tirx.UnrollLoop "
    "tirx.disable_assert tirx.disable_cse_tir tirx.disable_storage_rewrite tirx.disable_vectorize "
    "tirx.enable_debug tirx.enable_equiv_terms_in_cse_tir tirx.merge_static_smem tirx.noalias "
    "tirx.use_async_copy tl.Simplify tl.ast_print_enable tl.cpu_parallel tl.cpu_parallel_min_trip "
    "tl.cuda_compiler tl.debug_merge_shared_memory_allocations tl.disable_buffer_init_check "
    "tl.disable_data_race_check tl.disable_dynamic_tail_split tl.disable_loop_unswitching "
    "tl.disable_out_of_bound_warning tl.disable_prelower_semantic_check "
    "tl.disable_shared_memory_reuse tl.disable_shuffle_elect "
    "tl.disable_tma_lower tl.disable_vectorize_256 tl.disable_warp_specialized tl.disable_wgmma "
    "tl.dump_ir_path tl.dynamic_alignment tl.emit_line_directives "
    "tl.enable_aggressive_shared_memory_merge tl.enable_async_copy tl.enable_auto_schedule "
    "tl.enable_auto_warp_specialization tl.enable_dump_ir tl.enable_fp32x2_reduction "
    "tl.enable_lower_ldgstg tl.enable_lower_ldgstg_predicated tl.enable_ptxas_verbose_output "
    "tl.enable_reducer_plan_verbose tl.enable_vectorize_planner_verbose tl.force_let_inline "
    "tl.if_stmt_binding_inline_replayable_binds tl.layout_cost_model "
    "tl.layout_visualization_enable tl.layout_visualization_formats "
    "tl.loop_unswitching_allow_non_trivial_else tl.pass_profile tl.pass_profile_threshold_ms "
    "tl.ptxas_register_usage_level tl.reducer_force_baseline tl.storage_rewrite_detect_inplace";

// The members of PassConfigKey that are not their key in capitals.
constexpr std::pair<const char*, const char*> kIrregularMembers[] = {
    {"TIR_DISABLE_CSE", "tirx.disable_cse_tir"},
    {"TIR_ENABLE_EQUIV_TERMS_IN_CSE", "tir.enable_equiv_terms_in_cse_tir"},
    {"TL_DISABLE_SAFE_MEMORY_ACCESS", "tl.disable_safe_memory_legalize"},
    {"TL_DUMP_IR_DIR", "tl.dump_ir_path"},
    {"TL_SIMPLIFY_ENABLE_LET_INLINE", "enable_simplify_let_inline"},
};

// Those of the dict that "tl.Simplify" takes.
constexpr std::string_view kSimplifierKeys =
    "apply_constraints_to_boolean_branches convert_boolean_to_and_of_ors "
    "propagate_knowns_to_prove_conditional propagate_knowns_to_simplify_expressions "
    "transitively_prove_inequalities";

std::vector<std::string> known_keys() {
  return split_names(fmt::format("{} {}", kMeaningfulKeys, kHintKeys));
}

// TL_ENABLE_FAST_MATH, of "tl.enable_fast_math".
std::string member_name(std::string key) {
  if (key.starts_with("tirx.")) key.erase(3, 1);
  for (char& letter : key)
    letter = letter == '.' ? '_' : std::toupper(static_cast<unsigned char>(letter));
  return key;
}

}  // namespace

void CompileOptions::read_pass_configs(Session& session, const Value& configs) {
  if (configs.is_none()) return;
  if (!configs.as<eval::Dict>()) session.wrong_type(configs, "`pass_configs`", "a dict");
  const std::vector<std::string> known = known_keys();
  for (const auto& [name, value] : configs.as<eval::Dict>()->entries()) {
    std::string key = session.to_str(name, "a key of `pass_configs`");
    if (key.starts_with("tir.")) key.insert(3, "x");
    if (std::ranges::find(known, key) == known.end())
      session.refuse("`pass_configs` has no key \"{}\"{}", *name.as_str(), suggestion(key, known));
    if (value.is_none()) continue;
    if (key == "tl.enable_fast_math") fast_math = session.truth(value);
    if (key == "tl.disable_fast_math" && !fast_math) fast_math = !session.truth(value);
    if (key == "tl.disable_safe_memory_legalize") guard_bounds = !session.truth(value);
    if (key == "tl.disable_thread_storage_sync") block_wide_sync = session.truth(value);
    if (key == "tl.config_index_bitwidth") wide_indices = session.to_int(value, key) > 32;
    if (key == "tirx.add_lower_pass" && session.truth(value))
      session.refuse("tirc cannot run passes over TVM's IR; write their effect into the kernel");
  }
  // A flag overrules a key.
  if (const MaybeValue flags = configs.as<eval::Dict>()->find(session, "tl.device_compile_flags"))
    read_flags(session, *flags);
}

void CompileOptions::include(const CompileOptions& outer) {
  for (const auto setting :
       {&CompileOptions::fast_math, &CompileOptions::guard_bounds, &CompileOptions::flush_denormals,
        &CompileOptions::fuse_multiply_add, &CompileOptions::block_wide_sync})
    if (outer.*setting) this->*setting = outer.*setting;
  precise_division |= outer.precise_division;
  wide_indices |= outer.wide_indices;
  std::ranges::copy(outer.preprocessor_flags, std::back_inserter(preprocessor_flags));
  headers += outer.headers;
}

void CompileOptions::apply_to(ir::Function& function) const {
  ir::FunctionOptions& options = function.options;
  options.guard_bounds = guard_bounds.value_or(options.guard_bounds);
  options.block_wide_sync = block_wide_sync.value_or(options.block_wide_sync);
  options.fuse_multiply_add = fuse_multiply_add.value_or(options.fuse_multiply_add);
  options.fast_math = fast_math.value_or(options.fast_math);
  options.flush_denormals = flush_denormals.value_or(options.flush_denormals);
  // Fast math is all or nothing, and the precise functions are within its bounds.
  if (options.fast_math && (precise_division || flush_denormals == false)) {
    options.fast_math = false;
    options.flush_denormals = flush_denormals.value_or(true);
  }
  if (wide_indices) function.body = ir::with_wide_indices(function.body);
  std::ranges::copy(preprocessor_flags, std::back_inserter(options.cuda_flags));
  if (headers.empty()) return;
  options.cuda_source.insert(0, headers);
  keep_launches_seen(function);
}

Value pass_config_keys() {
  auto keys = eval::make<Keys>();
  for (const std::string& key : known_keys()) keys->add(member_name(key), key);
  for (const std::string& key : split_names(kSimplifierKeys))
    keys->add("TL_SIMPLIFY_" + member_name(key), key);
  for (const auto& [member, key] : kIrregularMembers) keys->add(member, key);
  return keys;
}

void define_options(Vocabulary& words) {
  for (const auto& [signature, read] :
       {std::pair("T.annotate_pass_configs(configs)", &CompileOptions::read_pass_configs),
        {"T.annotate_compile_flags(flags)", &CompileOptions::read_flags}})
    words.def(signature, [read = read](Session& session, const Bound& args) {
      CompileOptions options;
      (options.*read)(session, args[0]);
      session.builder("this annotation").finishers.emplace_back([options](ir::Function& function) {
        options.apply_to(function);
      });
      return Value();
    });
}

}  // namespace tirc::tilelang
