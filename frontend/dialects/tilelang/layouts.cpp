#include "frontend/dialects/tilelang/layouts.h"

#include "frontend/dialects/tilelang/empty_tiles.h"
#include "frontend/dialects/tilelang/names.h"
#include "frontend/dialects/tilelang/observed_layouts.h"
#include "frontend/dialects/tilelang/tensor_layout.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/module.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

// Fitted to a buffer only when it is annotated.
struct SharedLayout final : eval::Object {
  SharedLayout(int bytes, bool standard) : widest_row_bytes(bytes), is_standard(standard) {}
  std::string type_name() const override { return "Layout"; }

  // The pattern is then that of another shape.
  MaybeValue attribute(Interpreter&, const std::string& name) override {
    if (name != "reshape" && name != "repeat" && name != "expand") return std::nullopt;
    return eval::native(name + "(*sizes, **named)",
                        [bytes = widest_row_bytes](Interpreter&, const Bound&) -> Value {
                          return eval::make<SharedLayout>(bytes, false);
                        });
  }

  const int widest_row_bytes;  // Of the swizzle; 0 for row-major.
  const bool is_standard;      // Otherwise TileLang means a pattern that only resembles tirc's.
};

std::shared_ptr<LayoutObject> map_over(const ir::Exprs& shape) {
  auto map = eval::make<LayoutObject>();
  map->shape = shape;
  for (const ir::Expr& extent : shape)
    map->vars.emplace_back(fmt::format("i{}", map->vars.size()), extent.type());
  map->replica = ir::Var("replica", ir::kInt32);
  return map;
}

int64_t to_replicas(Session& session, const Value& value) {
  const int64_t count = to_constant(session, value, "the number of replicas");
  if (count < 1 || count > UINT16_MAX) session.refuse("an element cannot have {} replicas", count);
  return count;
}

// Calls an author's function on the map's variables.
Value call_on(Session& session, const Value& function, const IndexMap& map) {
  ir::Exprs arguments(map.vars.begin(), map.vars.end());
  if (map.replicas > 1) arguments.push_back(map.replica);
  return session.call(function, {wrap_indices(session, arguments)});
}

Value make_layout(Session& session, const Value& shape, const Value& function) {
  auto map = map_over(to_shape(session, shape));
  const Value result = call_on(session, function, *map);
  for (const Value& index : items_of(result))
    map->indices.push_back(to_index(session, index, "what a layout's function gives"));
  if (map->indices.empty()) session.refuse("a layout's function must give at least one index");
  return map;
}

// The order of a thread's registers counts only for CUDA C: see fragment_shares.h.
Value make_fragment(Session& session, const Bound& args) {
  auto map = map_over(to_shape(session, args["shape"]));
  map->replicas = to_replicas(session, args["replicate"]);
  Value thread, index;
  if (args["forward_fn"].is_none()) {
    thread = call_on(session, args["forward_thread_fn"], *map);
    if (!args["forward_index_fn"].is_none())
      index = session.call(args["forward_index_fn"],
                           {wrap_indices(session, {map->vars.begin(), map->vars.end()})});
  } else {
    const Value both = call_on(session, args["forward_fn"], *map);
    thread = session.item(both, 0);
    index = session.item(both, -1);
  }
  map->thread = to_index(session, thread, "a fragment's thread");
  for (const Value& part : index.is_none() ? Values() : items_of(index))
    map->indices.push_back(to_index(session, part, "a fragment's index"));
  if (ir::any_uses(map->indices, map->replica)) map->indices.clear();
  return map;
}

Value make_replicated(Session& session, const Bound& args) {
  auto map = map_over(to_region(session, args[0], "what the layout is for").extents);
  map->replicas = to_replicas(session, args[1]);
  map->thread = map->replica;
  return map;
}

const IndexMap& to_map(Session& session, const Value& value, const ir::Exprs& shape,
                       bool over_threads) {
  const auto* map = value.as<LayoutObject>();
  if (!map || static_cast<bool>(map->thread) != over_threads)
    session.wrong_type(value, "this layout", over_threads ? "a T.Fragment" : "a T.Layout");
  bool fits = map->shape.size() == shape.size();
  for (size_t dim = 0; fits && dim < shape.size(); ++dim)
    fits = session.builder().can_prove(ir::eq(map->shape[dim], shape[dim]));
  if (!fits)
    session.refuse("a layout of {} cannot serve for {}", describe(map->shape), describe(shape));
  return *map;
}

ir::Layout fit_swizzle(Session& session, const ir::View& view, const SharedLayout& layout) {
  if (view.space() != ir::Space::Shared)
    session.refuse("this layout is for shared memory, and `{}` is not there", view.name());
  const auto shape = ir::as_ints(view.shape);
  if (!shape)
    session.refuse("a layout needs a constant shape, but `{}` is {}", view.name(),
                   describe(view.shape));
  const int row_bytes = std::min(layout.widest_row_bytes, ir::widest_swizzle(*shape, view.type));
  return row_bytes ? ir::swizzled_layout(*shape, view.type, row_bytes)
                   : ir::row_major_layout(*shape);
}

// Lets tirc's layout stand for the author's, provided that the kernel cannot tell. If it can,
// `declaration`, where there is one, sends every access to the author's place.
void replace_unless_observed(Session& session, const ir::View& view, std::string_view reason,
                             bool keeps_pieces, const ir::Stmt& declaration = {}) {
  const std::string message = fmt::format(
      "the kernel can observe this layout of `{}`, but {}; use make_swizzled_layout, or formulas "
      "of "
      "`//` and `%` on the whole buffer",
      view.name(), reason);
  session.builder().finishers.emplace_back([=, at = session.location()](ir::Function& function) {
    if (!is_layout_observed(function.body, view.storage, keeps_pieces)) return;
    if (!declaration) throw CompileError(at, message);
    function.body = ir::rewrite(function.body, [&](const ir::Stmt& stmt) {
      const auto* allocation = stmt.as<ir::Allocate>();
      return allocation && allocation->storage == view.storage ? ir::seq({stmt, declaration})
                                                               : stmt;
    });
  });
  session.report(Severity::Remark,
                 fmt::format("{}, so tirc chooses the layout unless it can be observed", reason));
}

Value make_shared_layout(Session& session, const Bound& args, int row_bytes,
                         std::string_view name) {
  // Up to 0.1.8 some took the rows, the columns and the bits of an element.
  const Values& given = args.arguments().positional;
  if (!given.empty() && is_number(given[0]) && !as_element(given[0]))
    return eval::make<SharedLayout>(row_bytes, true);
  const ir::View view = to_region(session, args[0], "what the layout is for").view;
  const bool has_whole_groups =
      view.shape.size() < 2 || ir::as_int(view.shape[view.shape.size() - 2]).value_or(0) % 8 == 0;
  const bool is_unswizzled = name == "make_swizzled_layout" && view.type.bits() == 8 &&
                             !session.truth(args["k_major"]) && session.truth(args["allow_pad"]);
  return eval::make<SharedLayout>(
      row_bytes, row_bytes == 0 || (has_whole_groups && view.type.bits() < 64 && !is_unswizzled &&
                                    name != "make_volta_swizzled_layout"));
}

ir::Expr thread_count(Session& session, const IndexMap& map) {
  IndexMap threads = map;
  threads.shape.push_back(ir::index_constant(map.replicas));
  threads.vars.push_back(map.replica);
  threads.indices = {map.thread};
  return mapped_shape(session, threads)[0];
}

// Copies of a fragment side by side, held by the same threads or by further ones.
Value repeat(Session& session, const IndexMap& map, const Bound& args) {
  const ir::Exprs counts = to_shape(session, args["repeats"]);
  if (counts.size() != map.shape.size())
    session.refuse("`repeats` needs one count for each dimension");
  auto tiled = eval::make<LayoutObject>(map);
  tiled->indices.clear();
  ir::Substitution within;
  ir::Expr copy = ir::int32(0);
  for (size_t step = 0; step < counts.size(); ++step) {
    const size_t dim = session.truth(args["lower_dim_first"]) ? step : counts.size() - 1 - step;
    tiled->shape[dim] = map.shape[dim] * counts[dim];
    within[map.vars[dim].id()] = map.vars[dim] % map.shape[dim];
    copy = copy * counts[dim] + map.vars[dim] / map.shape[dim];
  }
  tiled->thread = ir::substitute(map.thread, within);
  if (session.truth(args["repeat_on_thread"]))
    tiled->thread = tiled->thread + copy * thread_count(session, map);
  return tiled;
}

Value replicate(Session& session, const IndexMap& map, const Bound& args) {
  auto wider = eval::make<LayoutObject>(map);
  wider->replicas *= to_replicas(session, args[0]);
  wider->thread = ir::substitute(map.thread, {{map.replica.id(), map.replica % map.replicas}}) +
                  map.replica / map.replicas * thread_count(session, map);
  return wider;
}

Value map_element(Session& session, IndexMap map, const ir::Exprs& formulas, const Value& element) {
  ir::Exprs indices;
  for (const Value& index : session.to_values(element))
    indices.push_back(to_index(session, index, "an index"));
  if (indices.size() != map.vars.size())
    session.refuse("this layout takes {} indices, not {}", map.vars.size(), indices.size());
  map.indices = ir::substitute(formulas, {{map.replica.id(), ir::int32(0)}});
  return Value::list(wrap_indices(session, map.apply(indices)));
}

}  // namespace

MaybeValue LayoutObject::attribute(Interpreter& in, const std::string& name) {
  if (name == "thread" && thread) return wrap_index(Session::of(in), thread);
  if (name == "index" && !thread) return Value::list(wrap_indices(Session::of(in), indices));
  const auto method = [&](std::string_view parameters,
                          Value (*body)(Session&, const IndexMap&, const Bound&)) {
    return eval::native(fmt::format("{}({})", name, parameters),
                        [body, map = self()](Interpreter& in, const Bound& args) {
                          return body(Session::of(in), *map.as<LayoutObject>(), args);
                        });
  };
  if (name == "get_input_shape")
    return method("", [](Session& session, const IndexMap& map, const Bound&) {
      return Value::list(wrap_indices(session, map.shape));
    });
  if (!thread && name == "get_output_shape")
    return method("", [](Session& session, const IndexMap& map, const Bound&) {
      return Value::list(wrap_indices(session, mapped_shape(session, map)));
    });
  if (name == (thread ? "map_forward_thread" : "map_forward_index"))
    return method("indices", [](Session& session, const IndexMap& map, const Bound& args) {
      return map_element(session, map, map.thread ? ir::Exprs{map.thread} : map.indices, args[0]);
    });
  if (name == "get_forward_vars")
    return method("", [](Session& session, const IndexMap& map, const Bound&) {
      return Value::list(wrap_indices(session, {map.vars.begin(), map.vars.end()}));
    });
  if (!thread) {
    const MaybeValue function =
        name.starts_with('_')
            ? std::nullopt
            : in.find_attribute(
                  in.attribute(in.find_module("_tilelang_layouts")->self(), "LayoutMethods"), name);
    return function ? MaybeValue(eval::bound_method(*function, self())) : std::nullopt;
  }
  if (name == "get_thread_size")
    return method("", [](Session& session, const IndexMap& map, const Bound&) {
      return wrap_index(session, thread_count(session, map));
    });
  if (name == "repeat")
    return method("repeats, repeat_on_thread=False, lower_dim_first=True", repeat);
  return name == "replicate" ? MaybeValue(method("replicate", replicate)) : std::nullopt;
}

void annotate_layout(Session& session, const ir::View& view, const Value& layout) {
  constexpr std::string_view kOnView = "a view shares its buffer's layout";
  if (has_no_element(view.shape)) return;
  if (view.space() == ir::Space::Local) {
    // Each thread has the whole array, whatever a T.Fragment says.
    if (!layout.as<LayoutObject>() || !layout.as<LayoutObject>()->thread)
      replace_unless_observed(session, view, "a local array is always row-major", false);
    return;
  }
  if (const auto* swizzle = layout.as<SharedLayout>()) {
    const ir::Layout digits = fit_swizzle(session, view, *swizzle);
    if (!ir::is_whole(view)) return replace_unless_observed(session, view, kOnView, true);
    if (!swizzle->is_standard)
      replace_unless_observed(session, view, "tirc has no such swizzle for this shape and type",
                              true);
    session.builder().layouts[view.storage->id] = digits;
    return;
  }
  const bool is_function =
      layout.object() && layout.object()->is_callable() && !layout.as<LayoutObject>();
  const Value given =
      is_function ? make_layout(session, Value::list(wrap_indices(session, view.shape)), layout)
                  : layout;
  const IndexMap& map = to_map(session, given, view.shape, view.space() == ir::Space::Fragment);
  if (view.space() == ir::Space::Global) {
    require_distinct_places(session, map);
    return lay_out_tensor(session, view, given);
  }
  const std::optional<ir::Layout> digits = as_digits(session, map, view.type);
  if (digits && ir::is_whole(view)) {
    session.builder().layouts[view.storage->id] = *digits;
    if (map.thread) session.builder().tensor_layouts[view.storage->id] = given;
    return;
  }
  if (!map.thread) require_distinct_places(session, map);
  const bool is_movable = view.space() == ir::Space::Shared && ir::is_whole(view) &&
                          ir::is_int(layout_fits(session, view, map), 1);
  replace_unless_observed(session, view,
                          digits ? kOnView : "these formulas have no mixed-radix form",
                          !map.thread && keeps_pieces(session, map, view.type),
                          is_movable ? declare_layout(session, view, map) : ir::Stmt());
}

std::optional<ir::Layout> to_loop_layout(Session& session, const Value& layout,
                                         const ir::Exprs& extents) {
  if (layout.is_none()) return std::nullopt;
  auto digits = as_digits(session, to_map(session, layout, extents, true), ir::kVoid);
  if (!digits) session.refuse("`loop_layout=` needs a constant shape and a mixed-radix form");
  return digits;
}

void define_layout_types(Vocabulary& words) {
  words.def("T.Layout(shape, forward_fn)", [](Session& session, const Bound& args) {
    return make_layout(session, args[0], args[1]);
  });
  words.def(
      "T.Fragment(shape, forward_fn=None, forward_thread_fn=None, replicate=1, "
      "forward_index_fn=None)",
      make_fragment);
}

void define_layouts(Vocabulary& words) {
  define_layout_types(words);
  for (const auto& [signature, row_bytes] :
       {std::pair("make_swizzled_layout(buffer, k_major=True, allow_pad=True)", 128),
        {"make_mma_swizzle_layout(shared_buf, is_smooth=False)", 128},
        {"make_wgmma_swizzled_layout(buffer, continuity=None, k_major=True)", 128},
        {"make_tcgen05mma_swizzled_layout(buffer, continuity=None, k_major=True)", 128},
        {"make_volta_swizzled_layout(buffer, is_a=True, k_inner=True)", 128},
        {"make_full_bank_swizzled_layout(buffer, *sizes)", 128},
        {"make_half_bank_swizzled_layout(buffer, *sizes)", 64},
        {"make_quarter_bank_swizzled_layout(buffer, *sizes)", 32},
        {"make_linear_layout(buffer_or_load_or_region, *sizes)", 0}})
    words.def(signature, [bytes = row_bytes, text = std::string_view(signature)](
                             Session& session, const Bound& args) {
      return make_shared_layout(session, args, bytes, text.substr(0, text.find('(')));
    });
  words.def("make_fully_replicated_layout_fragment(buffer, threads)", make_replicated);
  for (const bool transposed : {false, true})
    words.def(transposed ? "make_gemm_fragment_8x8_transposed()" : "make_gemm_fragment_8x8()",
              [transposed](Session&, const Bound&) -> Value {
                auto map = map_over({ir::int32(8), ir::int32(8)});
                map->thread = map->vars[transposed] * 4 + map->vars[!transposed] / 2;
                return map;
              });
  words.lack("tilelang.layout.", "make_cutlass_metadata_layout");
}

}  // namespace tirc::tilelang
