#include "frontend/dialects/tilelang/options.h"

#include <cctype>

#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/text_like.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "ir/wide_indices.h"

namespace tirc::tilelang {
namespace {

class Key final : public TextLike {
 public:
  using TextLike::TextLike;
  std::string type_name() const override { return "PassConfigKey"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    return name == "value" ? Value(text()) : TextLike::attribute(in, name);
  }
};

// TL_ENABLE_FAST_MATH is "tl.enable_fast_math". Keys come and go, so any of that form exists.
MaybeValue key_named(const std::string& member) {
  if (member == "TL_DISABLE_SAFE_MEMORY_ACCESS")
    return eval::make<Key>("tl.disable_safe_memory_legalize");
  if (!member.starts_with("TL_") && !member.starts_with("TIR_") && !member.starts_with("CUDA_"))
    return std::nullopt;
  std::string key = member;
  for (char& letter : key) letter = std::tolower(static_cast<unsigned char>(letter));
  key[key.find('_')] = '.';
  return eval::make<Key>(key);
}

}  // namespace

void CompileOptions::read_pass_configs(Session& session, const Value& configs) {
  if (configs.is_none()) return;
  if (!configs.as<eval::Dict>()) session.wrong_type(configs, "`pass_configs`", "a dict");
  for (const auto& [name, value] : configs.as<eval::Dict>()->entries()) {
    const std::string& key = session.to_str(name, "a key of `pass_configs`");
    if (key == "tl.enable_fast_math") fast_math |= session.truth(value);
    if (key == "tl.disable_safe_memory_legalize") no_bounds_guards = session.truth(value);
    if (key == "tl.config_index_bitwidth") wide_indices = session.to_int(value, key) > 32;
    if (key == "tl.device_compile_flags") read_flags(session, value);
  }
}

void CompileOptions::read_flags(Session& session, const Value& flags) {
  if (flags.is_none()) return;
  for (const Value& text : flags.as_str() ? Values{flags} : session.to_values(flags))
    for (const std::string& flag : split_names(session.to_str(text, "a compile flag")))
      fast_math |= flag == "--use_fast_math" || flag == "-use_fast_math";
}

void CompileOptions::include(const CompileOptions& other) {
  fast_math |= other.fast_math;
  no_bounds_guards |= other.no_bounds_guards;
  wide_indices |= other.wide_indices;
}

void CompileOptions::apply_to(ir::Function& function) const {
  function.options.fast_math |= fast_math;
  function.options.guard_bounds &= !no_bounds_guards;
  if (wide_indices) function.body = ir::with_wide_indices(function.body);
}

Value pass_config_keys() {
  auto keys = eval::make<eval::Module>("tilelang.PassConfigKey");
  keys->fallback = [](Interpreter&, const std::string& member) { return key_named(member); };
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
