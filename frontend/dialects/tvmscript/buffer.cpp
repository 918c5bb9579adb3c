#include "frontend/dialects/tvmscript/buffer.h"

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/indices.h"
#include "frontend/dialects/trace/offsets.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/accumulators.h"
#include "frontend/dialects/tvmscript/vectors.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;
using ir::Exprs;

Subscript subscript_of(Session& session, const Tensor& tensor, const Value& index) {
  const Values items = to_subscripts(session, index, tensor.view.name(), tensor.shape);
  return read_subscript(session, kTvmScript, items, tensor.shape);
}

Expr element_at(Session& session, const Tensor& tensor, const Subscript& subscript) {
  Exprs indices = subscript.origin;
  for (size_t dim = 0; dim < indices.size(); ++dim) {
    const int64_t count = ir::as_int(subscript.extents[dim]).value_or(0);
    if (count == 1) continue;
    if (dim + 1 < indices.size() || tensor.lanes > 1 || count < 1 || count > kTvmScript.most_lanes)
      return {};
    indices[dim] = indices[dim] + lane_of(session, count) * subscript.steps[dim];
  }
  if (!tensor.placement.is_none())
    return tensor.pointer_to(session, indices)
        ->moved(lane_of(session, tensor.lanes))
        ->element(session);
  indices = tensor.locate(indices);
  if (Script* script = dynamic_cast<Script*>(session.tracing);
      script && script->accumulators.contains(tensor.view.storage->id))
    return accumulator_element(session, tensor, indices);
  if (tensor.lanes > 1) {
    for (const Expr& index : indices)
      if (count_lanes(session, index) > 1)
        session.refuse("the elements of `{}` are vectors, so an index cannot be one",
                       tensor.view.name());
    indices.back() = lane_of(session, tensor.lanes);
  }
  return ir::load(tensor.view, indices);
}

// A number of elements of one type, in those of another.
Expr recounted(const Expr& count, ir::Type from, ir::Type to) {
  return from.bits() >= to.bits() ? count * (from.bits() / to.bits())
                                  : count / (to.bits() / from.bits());
}

}  // namespace

std::shared_ptr<FlatPointer> FlatPointer::moved(const Expr& elements) const {
  auto result = eval::make<FlatPointer>();
  result->memory = memory;
  result->type = type;
  result->offset = offset + elements;
  result->anchor = anchor;
  result->origin = origin;
  return result;
}

std::shared_ptr<FlatPointer> FlatPointer::as_type(ir::Type other) const {
  auto result = moved(ir::int32(0));
  result->type = other;
  if (other.bits() == type.bits()) return result;
  result->offset = recounted(offset, type, other);
  result->anchor.reset();
  return result;
}

ir::View FlatPointer::view(Session& session, Exprs shape, Exprs strides) const {
  Script& script = Script::of(session, "a pointer");
  script.require_live(memory->storage);
  script.pinned.insert(memory->storage->id);
  const Expr start = script.simplify(offset);
  return {memory->storage,
          type,
          std::move(shape),
          std::move(strides),
          ir::is_int(start, 0) ? Expr() : start,
          {},
          origin};
}

Expr FlatPointer::element(Session& session, int lanes) const {
  if (anchor) {
    ir::View window = anchor->view;
    window.type = type;
    window.offset = offset - compacted_offset(*anchor);
    return ir::load(window, anchor->indices, lanes);
  }
  const Expr count = count_elements(memory->storage->shape);
  ir::View flat = view(session, {recounted(count, memory->storage->type, type)});
  flat.offset = {};
  return ir::load(flat, {offset}, lanes);
}

MaybeValue FlatPointer::attribute(Interpreter&, const std::string& name) {
  if (name == "dtype") return wrap(type);
  if (name == "scope") return scope_method(memory->scope);
  if (name == "matrix_shape") return memory->matrix_shape;
  return std::nullopt;
}

bool FlatPointer::set_attribute(Interpreter&, const std::string& name, const Value& value) {
  if (name == "matrix_shape") memory->matrix_shape = value;
  return name == "matrix_shape";
}

MaybeValue FlatPointer::item(Interpreter& in, const Value& index) {
  Session& session = Session::of(in);
  return wrap(session, moved(to_index(session, index, "an offset"))->element(session));
}

bool FlatPointer::set_item(Interpreter& in, const Value& index, const Value& value) {
  Session& session = Session::of(in);
  assign(session, item(in, index).value().as<Scalar>()->expr, to_expr(session, value));
  return true;
}

MaybeValue FlatPointer::binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool) {
  if (op != ast::BinaryOp::Add) return std::nullopt;
  return moved(to_index(Session::of(in), other, "an offset"));
}

Exprs Tensor::locate(const Exprs& indices) const {
  Exprs located = origin;
  const size_t first = origin.size() - indices.size() - (lanes > 1);
  for (size_t dim = 0; dim < indices.size(); ++dim)
    located[first + dim] = origin[first + dim] + indices[dim];
  return located;
}

Exprs Tensor::all_strides() const {
  if (!strides.empty()) return strides;
  Exprs dense(shape.size(), ir::int32(1));
  for (size_t dim = shape.size(); dim-- > 1;) dense[dim - 1] = dense[dim] * shape[dim];
  return dense;
}

Expr Tensor::offset_of(const Exprs& indices) const {
  Expr offset = elem_offset;
  const Exprs steps = all_strides();
  for (size_t dim = 0; dim < indices.size(); ++dim) offset = offset + indices[dim] * steps[dim];
  return offset;
}

std::shared_ptr<FlatPointer> Tensor::pointer_to(Session& session, const Exprs& indices) const {
  if (!placement.is_none()) {
    const Exprs all = indices.empty() ? Exprs(shape.size(), ir::int32(0)) : indices;
    const Value offset = session.call_method(
        placement, "offset_of",
        {Value::list(wrap_indices(session, all)), Value::list(wrap_indices(session, shape))});
    return data->moved(to_index(session, offset, "a layout's offset") * lanes);
  }
  return data->moved(offset_of(indices) * lanes);
}

Expr Tensor::element(Session& session, const Value& index) const {
  return element_at(session, *this, subscript_of(session, *this, index));
}

MaybeValue Tensor::attribute(Interpreter& in, const std::string& name) {
  Session& session = Session::of(in);
  if (name == "data") return data;
  if (name == "name") return view.declaration ? view.declaration->name : view.name();
  if (name == "dtype") return wrap(view.type.with_lanes(lanes));
  if (name == "shape") return Value::list(wrap_indices(session, shape));
  if (name == "placement") return placement;
  if ((name == "strides" || name == "elem_offset") && !placement.is_none())
    session.refuse("the layout of `{}` has no strides", view.name());
  if (name == "strides") return Value::list(wrap_indices(session, all_strides()));
  if (name == "elem_offset") return wrap_index(session, elem_offset);
  if (name == "scope") return scope_method(data->memory->scope);
  if (name == "ty") return self();
  const MaybeValue method = in.find_module("_tvmscript_buffers")->exported(in, name);
  if (!method) return std::nullopt;
  const bool is_property = name == "layout" || name == "sub";
  return is_property ? in.call(*method, {{self()}}) : eval::bound_method(*method, self());
}

MaybeValue Tensor::item(Interpreter& in, const Value& index) {
  Session& session = Session::of(in);
  const Subscript subscript = subscript_of(session, *this, index);
  const Expr loaded = element_at(session, *this, subscript);
  if (!subscript.is_sliced) return wrap(session, loaded);
  auto region = eval::make<Region>();
  region->tensor = std::static_pointer_cast<Tensor>(shared_from_this());
  region->origin = subscript.origin;
  region->extents = subscript.extents;
  if (loaded) region->vector = wrap(session, loaded);
  return region;
}

bool Tensor::set_item(Interpreter& in, const Value& index, const Value& value) {
  Session& session = Session::of(in);
  const Expr place = element(session, index);
  if (!place) in.fail("only the last dimension of a store can be a slice, of a constant length");
  const Expr stored = to_expr(session, value, "the stored value");
  for (const Expr& side : {place, stored}) refuse_fragment_elements(session, side);
  if (!store_from_owning_lane(session, place, stored)) assign(session, place, stored);
  return true;
}

MaybeValue Region::attribute(Interpreter& in, const std::string& name) {
  if (name == "buffer") return tensor;
  return vector.is_none() ? std::nullopt : in.find_attribute(vector, name);
}

MaybeValue Region::unary(Interpreter& in, ast::UnaryOp op) {
  return vector.is_none() ? std::nullopt : vector.object()->unary(in, op);
}

MaybeValue Region::binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) {
  return vector.is_none() ? std::nullopt : vector.object()->binary(in, op, other, reflected);
}

MaybeValue Region::compare(Interpreter& in, ast::CompareOp op, const Value& other) {
  return vector.is_none() ? std::nullopt : vector.object()->compare(in, op, other);
}

std::shared_ptr<FlatPointer> to_pointer(Session& session, const Value& value,
                                        std::string_view what) {
  if (auto* pointer = value.as<FlatPointer>()) return pointer->moved(ir::int32(0));
  if (const auto* tensor = value.as<Tensor>()) return tensor->pointer_to(session, {});
  auto* handle = value.as<Handle>();
  if (!handle) session.wrong_type(value, what, "a pointer, such as a buffer's `data`");
  if (!handle->data)
    declare_parameter(
        session, *handle,
        {.shape = wrap(session, session.make_size(handle->name + "_length", ir::kInt64)),
         .dtype = handle->dtype.is_none() ? Value("uint8") : handle->dtype});
  return handle->data;
}

std::shared_ptr<FlatPointer> frozen(Session& session, const FlatPointer& pointer) {
  Script& script = Script::of(session, "a pointer");
  auto result = pointer.moved(ir::int32(0));
  if (script.in_kernel() && !pointer.anchor)
    result->offset = script.snapshot(pointer.offset, "offset");
  return result;
}

MaybeValue HandleType::call(Interpreter&, const Arguments& arguments) {
  auto typed = eval::make<HandleType>();
  for (const auto& [name, value] : arguments.keywords)
    if (name == "dtype" || name == "element_type") typed->dtype = value;
  if (!arguments.positional.empty()) typed->dtype = arguments.positional[0];
  if (const std::string* name = typed->dtype.as_str(); !name || name->empty() || *name == "void")
    typed->dtype = {};
  return typed;
}

std::shared_ptr<FlatPointer> address_of(Session& session, const Value& value) {
  if (const auto* region = value.as<Region>())
    return region->tensor->pointer_to(session, region->origin);
  if (!value.as<Scalar>()) return to_pointer(session, value, "what has an address");
  const auto* element = value.as<Scalar>()->place();
  if (!element) session.refuse("only an element of a buffer has an address");
  const ir::View& view = element->view;
  auto pointer = eval::make<FlatPointer>();
  pointer->memory =
      std::make_shared<Memory>(Memory{std::const_pointer_cast<ir::StorageFields>(view.storage),
                                      view.space() == ir::Space::Global   ? "global"
                                      : view.space() == ir::Space::Shared ? "shared"
                                      : view.space() == ir::Space::Warp   ? "warp"
                                                                          : "local",
                                      true});
  pointer->type = view.type;
  pointer->offset = at_lane(session, flat_offset({view, element->indices}), ir::int32(0));
  pointer->origin = view.declaration;
  return pointer;
}

void refuse_fragment_elements(Session& session, const Expr& value) {
  const std::set<uint64_t>& fragments = Script::of(session).fragments;
  if (fragments.empty()) return;
  ir::visit(value, [&](const Expr& part) {
    const auto* load = part.as<ir::Load>();
    if (load && fragments.contains(load->view.storage->id))
      session.refuse(
          "`{}` is a wmma fragment, whose elements only the tensor-core intrinsics can reach; "
          "tensorize this statement",
          load->view.name());
  });
}

void adopt_name(const Value& value, const std::string& name) {
  auto* tensor = value.as<Tensor>();
  if (tensor && tensor->unnamed) std::exchange(tensor->unnamed, nullptr)->name = name;
  const FlatPointer* pointer = tensor ? tensor->data.get() : value.as<FlatPointer>();
  if (pointer && !std::exchange(pointer->memory->is_named, true))
    pointer->memory->storage->name = name;
}

}  // namespace tirc::tvmscript
