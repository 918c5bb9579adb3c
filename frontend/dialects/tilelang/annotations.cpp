// Statements that say something about a buffer or the kernel, and emit nothing.
#include "frontend/dialects/tilelang/blocks.h"
#include "frontend/dialects/tilelang/layouts.h"
#include "frontend/dialects/tilelang/names.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/objects.h"

namespace tirc::tilelang {
namespace {

std::vector<std::pair<Value, Value>> entries_of(Session& session, const Value& mapping) {
  const auto* dict = mapping.as<eval::Dict>();
  if (!dict) session.wrong_type(mapping, "the annotation", "a dict");
  return dict->entries();
}

ir::Parameter& parameter_of(Session& session, const Value& buffer) {
  const ir::View& view = to_view(session, buffer, "what is annotated");
  for (ir::Parameter& parameter : session.builder().function.parameters)
    if (parameter.tensor == view.storage) return parameter;
  session.refuse("this annotation is for tensor parameters, and `{}` is not one", view.name());
}

Value use_swizzle(Session& session, const Bound& args) {
  std::optional<ir::Kernel>& kernel = session.builder("T.use_swizzle").kernel;
  if (!kernel || !session.truth(args["enable"])) return {};
  const std::string& order = session.to_str(args["order"], "`order`");
  if (order != "row" && !order.starts_with("col"))
    session.refuse("`order` must be \"row\" or \"column\", not \"{}\"", order);
  const int64_t panel = to_constant(session, args["panel_size"], "`panel_size`");
  if (panel < 0 || panel > INT32_MAX) session.refuse("`panel_size` cannot be {}", panel);
  kernel->options.raster_panel = order == "row" ? panel : -panel;
  return {};
}

Value set_function_attributes(Session& session, const Bound& args) {
  for (const auto& [key, value] : entries_of(session, args[0])) {
    const std::string& name = session.to_str(key, "an attribute's name");
    if (name.ends_with(".noalias")) {
      if (!session.truth(value)) session.builder("T.func_attr").allow_overlaps();
    } else if (name != "global_symbol" && !name.ends_with(".is_scheduled")) {
      session.refuse("the function attribute \"{}\" is not supported", name);
    }
  }
  return {};
}

}  // namespace

void define_annotations(Vocabulary& words) {
  define_layout_types(words);
  words.def("T.annotate_layout(layout_map)", [](Session& session, const Bound& args) {
    for (const auto& [buffer, layout] : entries_of(session, args[0]))
      annotate_layout(session, to_view(session, buffer, "what is annotated"), layout);
    return Value();
  });
  define_blocks(words);
  // Despite its name, it says that these may overlap others.
  words.def("T.annotate_restrict_buffers(*buffers)", [](Session& session, const Bound& args) {
    for (const Value& buffer : args.rest()) parameter_of(session, buffer).may_alias = true;
    return Value();
  });
  words.def("T.annotate_min_blocks_per_sm(n)", [](Session& session, const Bound& args) {
    const int64_t count = to_constant(session, args[0], "the number of blocks");
    if (count < 1 || count > INT16_MAX) session.refuse("an SM cannot hold {} blocks", count);
    session.kernel_builder("T.annotate_min_blocks_per_sm").kernel->options.min_blocks_per_sm =
        count;
    return Value();
  });
  words.def("T.use_swizzle(panel_size, order='row', enable=True)", use_swizzle);
  words.def("T.func_attr(attrs)", set_function_attributes);
  for (const char* hint :
       {"T.annotate_l2_hit_ratio(l2_hit_ratio_map)", "T.annotate_host_mapped_buffers(*buffers)",
        "T.annotate_producer_reg_dealloc(reg_count=24)",
        "T.annotate_consumer_reg_alloc(reg_count=240)", "T.no_set_max_nreg()",
        "T.disable_warp_group_reg_alloc()"})
    words.def(hint, [](Session&, const Bound&) { return Value(); });
}

}  // namespace tirc::tilelang
