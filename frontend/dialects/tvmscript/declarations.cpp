// The ways in which a buffer comes to be: as a parameter, an allocation, a view or a window.
#include <algorithm>
#include <bit>

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/offsets.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/buffer.h"
#include "frontend/dialects/tvmscript/types.h"
#include "ir/builder.h"
#include "ir/printer.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Space;

constexpr int64_t kWidestAlignment = 1024;  // That of a block's shared memory.

Exprs to_sizes(Session& session, const Value& written) {
  if (written.is_none()) return {};
  Values sizes = items_of(written);
  for (Value& size : sizes)
    if (size.as_str()) size = Script::of(session).quoted(*size.as_str());
  return to_shape(session, Value::list(sizes));
}

// Replaces a layout by the strides and the offset that say the same, where there are any.
Descriptor with_plain_layout(Session& session, Descriptor type) {
  if (type.layout.is_none()) return type;
  if (!type.strides.is_none() && session.truth(type.strides))
    session.refuse("a buffer cannot have both strides and a layout");
  type.shape = Value::list(wrap_indices(session, to_sizes(session, type.shape)));
  const Value plain = session.call_method(type.layout, "as_strides", {type.shape});
  if (plain.is_none()) return type;
  type.layout = {};
  type.strides = items_of(plain)[0];
  if (const Value offset = items_of(plain)[1]; offset.as_int() != 0)
    type.elem_offset = type.elem_offset.is_none()
                           ? offset
                           : session.binary(ast::BinaryOp::Add, type.elem_offset, offset);
  return type;
}

// Has all but `data` and `view`.
std::shared_ptr<Tensor> make_tensor(Session& session, const Descriptor& type) {
  auto tensor = eval::make<Tensor>();
  tensor->shape = to_sizes(session, type.shape);
  tensor->strides = to_sizes(session, type.strides);
  check_strides(session, "a buffer", tensor->shape, tensor->strides);
  const ir::Type element = to_vector_type(session, type.dtype);
  if (element.lanes > 1 && element.bytes() > session.target.limits.max_vector_bytes)
    session.report(
        Severity::Error,
        fmt::format("a vector has {} bytes, and max_vector_bytes is {} on {}", element.bytes(),
                    session.target.limits.max_vector_bytes, session.target.name));
  tensor->lanes = element.lanes;
  tensor->view = {nullptr, element.element(), tensor->shape, tensor->strides};
  if (element.lanes > 1) {
    tensor->view.shape.push_back(ir::int32(element.lanes));
    for (Expr& stride : tensor->view.strides) stride = stride * element.lanes;
    if (!tensor->strides.empty()) tensor->view.strides.push_back(ir::int32(1));
  }
  tensor->origin.assign(tensor->view.shape.size(), ir::int32(0));
  tensor->elem_offset = ir::int32(0);
  if (!type.elem_offset.is_none())
    tensor->elem_offset = to_index(session, type.elem_offset, "`elem_offset`");
  else if (!type.byte_offset.is_none())
    tensor->elem_offset =
        to_index(session, type.byte_offset, "`byte_offset`") * 8 / (element.bits() * element.lanes);
  return tensor;
}

std::shared_ptr<Pointer> make_memory(ir::StorageFields fields, const std::string& scope) {
  const auto storage = std::make_shared<ir::StorageFields>(std::move(fields));
  const auto pointer = make_pointer({ir::whole(storage)});
  *pointer->memory = {scope, storage};
  return pointer->at_offset(ir::int32(0));
}

// Gives a declared size its value, or checks that it has it.
void match_size(Session& session, const Expr& declared, const Expr& actual, std::string_view what) {
  Script& script = Script::of(session);
  if (script.is_free(declared))
    return script.match(ir::Var(declared), ir::cast(declared.type(), actual));
  if (ir::as_int(script.simplify(declared - actual)).value_or(0) != 0)
    session.refuse("{} is declared as {}, but is {}", what, ir::to_string(declared),
                   ir::to_string(actual));
}

// The elements that a strided view covers, its padding included.
Expr extent_of(Script& script, const ir::View& view) {
  Expr span = ir::int32(1);
  for (size_t dim = 0; dim < view.shape.size(); ++dim)
    span = span + (view.shape[dim] - 1) * view.strides[dim];
  const Expr rows = view.shape[0] * view.strides[0];
  return script.simplify(script.can_prove(ir::le(span, rows)) ? rows : ir::maximum(span, rows));
}

Value declare_view(Session& session, const Value& data, const Descriptor& written);

Value allocate(Session& session, const Descriptor& written, bool may_shrink) {
  Script& script = Script::of(session, "an allocation");
  Descriptor type = with_plain_layout(session, written);
  if (!written.layout.is_none() && !(type.layout.is_none() && type.elem_offset.is_none())) {
    const Descriptor flat = {.shape = session.call_method(written.layout, "span"),
                             .dtype = type.dtype,
                             .scope = type.scope,
                             .alignment = type.alignment};
    return declare_view(session, allocate(session, flat, false), type);
  }
  auto tensor = make_tensor(session, type);
  ir::View& view = tensor->view;
  // The launch gives the size of a pool that has none.
  if (type.scope == "shared.dyn" && script.dynamic_shared_bytes &&
      ir::as_ints(view.shape) == ir::Shape{0})
    view.shape = tensor->shape = {script.dynamic_shared_bytes * 8 / view.type.bits()};
  if (!ir::is_int(tensor->elem_offset, 0)) session.refuse("an allocation cannot have an offset");
  const bool is_dense = view.strides.empty();
  tensor->data = make_memory({"buffer",
                              to_space(session, kTvmScript, type.scope),
                              view.type,
                              is_dense ? view.shape : Exprs{extent_of(script, view)},
                              {},
                              session.location()},
                             type.scope);
  Memory& memory = *tensor->data->memory;
  view.storage = tensor->data->target.view.storage;
  // Two 4-bit elements share a byte, which a box could split.
  memory.is_compactable = may_shrink && is_dense && view.type.bits() >= 8;
  if (type.scope == "m16n8k8.matrixC")
    script.accumulators.insert(view.storage->id);
  else if (view.space() == Space::Warp && type.scope != "warp")
    script.fragments.insert(view.storage->id);
  ir::Allocate allocation{.storage = view.storage, .compactable = memory.is_compactable};
  if (view.space() == Space::Shared && type.alignment > allocation.alignment)
    allocation.alignment = std::bit_ceil<uint64_t>(std::min(type.alignment, kWidestAlignment));
  script.allocate(allocation);
  return tensor;
}

void name_view(Session& session, Tensor& tensor) {
  auto& declaration = tensor.data->target.view.declaration;
  tensor.unnamed_view = std::make_shared<ir::ViewDeclaration>(
      ir::ViewDeclaration{"buffer", session.location(), declaration});
  declaration = tensor.view.declaration = tensor.unnamed_view;
}

Value declare_view(Session& session, const Value& data, const Descriptor& written) {
  const Descriptor type = with_plain_layout(session, written);
  Script& script = Script::of(session, "a view");
  auto* handle = data.as<Handle>();
  const bool is_plain = type.elem_offset.is_none() && type.byte_offset.is_none();
  if (handle && !handle->data && is_plain) return declare_parameter(session, *handle, type);
  auto tensor = make_tensor(session, type);
  tensor->data = to_pointer(session, data, "`data`")->as_type(tensor->view.type)->frozen(session);
  if (script.in_kernel()) tensor->elem_offset = script.snapshot(tensor->elem_offset, "offset");
  tensor->view =
      tensor->pointer_to(session, {})->view(session, tensor->view.shape, tensor->view.strides);
  if (!type.layout.is_none()) {
    tensor->data = tensor->pointer_to(session, {});
    tensor->placement = type.layout;
  }
  name_view(session, *tensor);
  return tensor;
}

Value declare_window(Session& session, const Tensor& parent, const Exprs& origin,
                     const Exprs& extents, const Descriptor& type) {
  Script& script = Script::of(session);
  if (!parent.placement.is_none() || !type.layout.is_none())
    session.refuse("T.match_buffer of a region takes strides, and no layout; use `sub[...]`");
  auto window = make_tensor(session, type);
  if (type.shape.is_none())
    window->shape = extents;
  else if (window->view.type != parent.view.type || window->lanes != parent.lanes)
    session.refuse("`{}` holds {}, not {}", parent.view.name(),
                   parent.view.type.with_lanes(parent.lanes).name(),
                   window->view.type.with_lanes(window->lanes).name());
  if (window->shape.size() > extents.size())
    session.refuse("a region of {} dimensions cannot match a buffer of {}", extents.size(),
                   window->shape.size());
  const size_t first = extents.size() - window->shape.size();
  for (size_t dim = 0; dim < extents.size(); ++dim)
    match_size(session, dim < first ? ir::int32(1) : window->shape[dim - first], extents[dim],
               "an extent");
  window->shape.assign(extents.begin() + first, extents.end());
  window->lanes = parent.lanes;
  window->view = parent.view;
  window->origin = parent.locate(origin);
  window->data = parent.data->moved(ir::int32(0));

  Exprs strides = parent.all_strides();
  Expr offset = parent.offset_of(origin);
  const bool may_move = parent.data->memory->is_compactable && ir::is_whole(parent.view) &&
                        parent.lanes == 1 && !script.blocks.empty();
  if (may_move) {
    // Strides and offsets are known only once the storage has been compacted.
    const size_t rank = window->origin.size(), lead = rank - extents.size();
    Exprs box(lead, ir::int32(1));
    box.insert(box.end(), extents.begin(), extents.end());
    script.blocks.back()->node.windows.push_back({parent.view, window->origin, box});
    window->data->anchor = ir::Address{parent.view, window->origin};
    offset = compacted_offset({parent.view, window->origin});
    for (size_t dim = 0; dim < strides.size(); ++dim) {
      Exprs next = window->origin;
      next[lead + dim] = next[lead + dim] + 1;
      strides[dim] = compacted_offset({parent.view, next}) - offset;
    }
  }
  strides.erase(strides.begin(), strides.begin() + first);
  for (size_t dim = 0; dim < window->strides.size(); ++dim)
    match_size(session, window->strides[dim], strides[dim], "a stride");
  if (!type.elem_offset.is_none()) match_size(session, window->elem_offset, offset, "the offset");
  window->strides = strides;
  window->elem_offset = offset;
  name_view(session, *window);
  return window;
}

std::shared_ptr<BufferType> read_type(Session& session, const Bound& args) {
  const Value& layout = args["layout"];
  const bool is_default = layout.is_none() || (layout.as_str() && *layout.as_str() == "default");
  if (!is_default && !session.find_attribute(layout, "as_strides"))
    session.wrong_type(layout, "`layout`", "a TileLayout or a ComposeLayout");
  if (!args["allocated_addr"].is_none()) session.refuse("`allocated_addr` is not supported");
  auto type = eval::make<BufferType>();
  type->broadcasts =
      args["buffer_type"].as_str() && args["buffer_type"].as_str()->starts_with("auto");
  type->shape = args["shape"];
  type->dtype = args["dtype"];
  type->layout = is_default ? Value() : layout;
  type->strides = args["strides"];
  type->elem_offset = args["elem_offset"];
  type->byte_offset = args["byte_offset"];
  type->scope = session.to_str(args["scope"], "`scope`");
  type->alignment = to_constant(
      session, args[args.given("data_alignment") ? "data_alignment" : "align"], "`align`");
  // The package tvm_tirx has the scope earlier among the arguments.
  for (const char* place : {"data", "strides"})
    if (args[place].as_str()) type->scope = *args[place].as_str();
  if (type->strides.as_str()) type->strides = {};
  check_hints(session, args["annotations"]);
  return type;
}

std::string signature(std::string_view name, std::string_view leading,
                      std::string_view scope = "global") {
  return fmt::format(
      "T.{}({}, dtype='float32', data=None, strides=None, elem_offset=None, scope='{}', align=0, "
      "offset_factor=0, buffer_type='', axis_separators=None, *, byte_offset=None, layout=None, "
      "allocated_addr=None, annotations=None, data_alignment=None)",
      name, leading, scope);
}

// A buffer on `data=`, or else on new memory.
Vocabulary::Body declarer(bool (*may_shrink)(const Script&)) {
  return [may_shrink](Session& session, const Bound& args) {
    const auto type = read_type(session, args);
    if (!args["data"].is_none()) return declare_view(session, args["data"], *type);
    return allocate(session, *type, may_shrink(Script::of(session, "an allocation")));
  };
}

Value allocate_pointer(Session& session, const Bound& args) {
  check_hints(session, args["annotations"]);
  Descriptor type;
  type.shape = args["extents"];
  type.dtype = args["dtype"];
  type.scope = session.to_str(args["scope"], "`scope`");
  return allocate(session, type, false).as<Tensor>()->data;
}

// With `ty_args` the first argument is a pointer; without, all are those of `older`.
void define_by_type(Vocabulary& words, std::string_view name, const Vocabulary::Body& older) {
  const Value by_shape = eval::native(
      signature(name, "shape"),
      [older](Interpreter& in, const Bound& args) { return older(Session::of(in), args); });
  words.def(fmt::format(
                "T.{}(data=None, *rest, ty_args=None, attrs=None, annotations=None, **more)", name),
            [by_shape](Session& session, const Bound& args) {
              if (!args.given("ty_args")) return session.call(by_shape, args.arguments());
              const Values types = items_of(args["ty_args"]);
              if (types.size() != 1 || !types[0].as<BufferType>())
                session.wrong_type(args["ty_args"], "`ty_args`",
                                   "a list of one T.Tensor(shape, dtype)");
              if (!args.rest().empty() || session.truth(args["more"]))
                session.refuse("with `ty_args`, the T.Tensor says all about the buffer");
              for (const char* hints : {"attrs", "annotations"}) check_hints(session, args[hints]);
              const Descriptor& type = *types[0].as<BufferType>();
              return args["data"].is_none() ? allocate(session, type, false)
                                            : declare_view(session, args["data"], type);
            });
}

}  // namespace

std::shared_ptr<Tensor> declare_parameter(Session& session, Handle& handle,
                                          const Descriptor& written) {
  Script& script = Script::of(session);
  Descriptor type = with_plain_layout(session, written);
  if (to_space(session, kTvmScript, type.scope) != Space::Global)
    session.refuse("a parameter must be in global memory");
  if (const Value layout = std::exchange(type.layout, {}); !layout.is_none()) {
    // The caller passes a contiguous tensor, whose elements the layout puts in another order.
    const Value dense = declare_parameter(session, handle, type);
    const Expr count = count_elements(dense.as<Tensor>()->shape);
    if (!script.can_prove(
            ir::le(to_index(session, session.call_method(layout, "span"), "the span"), count)))
      session.refuse(
          "a parameter's layout must be strides, or stay within as many elements as its shape has");
    return std::static_pointer_cast<Tensor>(
        declare_view(session, dense, written).object()->shared_from_this());
  }
  auto tensor = make_tensor(session, type);
  // The caller's pointer is to the first element.
  match_size(session, std::exchange(tensor->elem_offset, ir::int32(0)), ir::int32(0),
             "a parameter's offset");
  ir::View& view = tensor->view;
  handle.data = tensor->data = make_memory(
      {handle.name, Space::Global, view.type, view.shape, view.strides, handle.location}, "global");
  view.storage = tensor->data->target.view.storage;
  script.add_parameter({.name = handle.name, .tensor = view.storage});
  if (type.broadcasts && tensor->lanes == 1) {
    tensor->strides = tensor->all_strides();
    for (size_t dim = 0; dim < tensor->shape.size(); ++dim) {
      Expr& stride = tensor->strides[dim];
      stride = ir::select(ir::eq(tensor->shape[dim], 1), ir::constant(stride.type(), 0), stride);
    }
    view.strides = tensor->strides;
  }
  return tensor;
}

Value match_buffer(Session& session, const Value& source, const Descriptor& type) {
  if (const auto* slice = source.as<BufferSlice>())
    return declare_window(session, tensor_of(session, *slice), slice->box.origin,
                          slice->box.extents, type);
  if (const auto* tensor = source.as<Tensor>())
    return declare_window(session, *tensor, Exprs(tensor->shape.size(), ir::int32(0)),
                          tensor->shape, type);
  if (const ir::Load* element = as_element(source)) {
    Tensor whole;
    whole.data = address_of(
        session,
        wrap(session, ir::load(element->view, Exprs(element->indices.size(), ir::int32(0)))));
    whole.view = element->view;
    whole.shape = whole.view.shape;
    whole.strides = whole.view.strides;
    whole.elem_offset = ir::int32(0);
    whole.origin.assign(whole.shape.size(), ir::int32(0));
    return declare_window(session, whole, element->indices, Exprs(whole.shape.size(), ir::int32(1)),
                          type);
  }
  if (type.shape.is_none()) session.refuse("T.match_buffer needs the shape of a parameter");
  if (auto* handle = source.as<Handle>(); handle && !handle->data)
    return declare_parameter(session, *handle, type);
  Value view = declare_view(session, source, type);
  for (const Exprs* sizes : {&view.as<Tensor>()->shape, &view.as<Tensor>()->strides})
    for (const Expr& size : *sizes)
      if (Script::of(session).is_free(size))
        session.refuse("a pointer does not tell the size `{}`; pass it as a parameter",
                       ir::to_string(size));
  return view;
}

Value allocate_local(Session& session, const Value& shape, const Value& dtype) {
  Descriptor type;
  type.shape = shape;
  type.dtype = dtype;
  type.scope = "local";
  return allocate(session, type, false);
}

void define_buffers(Generation generation, Vocabulary& words) {
  const Value make_type =
      eval::native(signature("Buffer", "shape"), [](Interpreter& in, const Bound& args) -> Value {
        Session& session = Session::of(in);
        auto type = read_type(session, args);
        return args["data"].is_none() || args["data"].as_str()
                   ? type
                   : declare_view(session, args["data"], *type);
      });
  for (const char* name : {"Buffer", "Tensor", "buffer", "buffer_decl"})
    words.set(name, eval::make<BufferTypeMaker>(kTvmScript, "T.Buffer", make_type));
  for (const char* name : {"handle", "Ptr", "ptr", "buffer_var"})
    words.set(name, eval::make<HandleType>());
  words.def(signature("match_buffer", "param, shape=None"),
            [](Session& session, const Bound& args) {
              Script::of(session, "T.match_buffer");
              if (!args["data"].is_none()) session.refuse("T.match_buffer cannot take `data`");
              return match_buffer(session, args["param"], *read_type(session, args));
            });

  // A block's buffer has the shape of the whole computation; a statement's is as large as it says.
  const auto always = +[](const Script&) { return true; },
             never = +[](const Script&) { return false; };
  const auto unless_statement =
      +[](const Script& script) { return !script.in_kernel() || !script.blocks.empty(); };
  words.def(signature("sblock_alloc_buffer", "shape"), declarer(always));
  words.def(signature("alloc_buffer", "shape"),
            declarer(generation == Generation::Classic ? always : unless_statement));
  words.def(signature("decl_buffer", "shape"), declarer(never));
  words.def(signature("alloc_shared", "shape", "shared"), declarer(never));
  words.def(signature("alloc_local", "shape", "local"), declarer(never));
  words.alias("smem", "alloc_shared");
  define_by_type(words, "alloc_tensor", declarer(unless_statement));
  define_by_type(words, "decl_tensor", declarer(never));
  words.def("T.allocate(extents, dtype, scope='global', condition=None, annotations=None)",
            allocate_pointer);
  words.def("T.address_of(obj)", [](Session& session, const Bound& args) -> Value {
    return address_of(session, args["obj"]);
  });
}

}  // namespace tirc::tvmscript
