#include "frontend/dialects/tvmscript/buffer.h"

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/dialects/tvmscript/accumulators.h"
#include "frontend/dialects/tvmscript/stores.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"

namespace tirc::tvmscript {

using ir::Expr;
using ir::Exprs;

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

std::shared_ptr<Pointer> Tensor::pointer_to(Session& session, const Exprs& indices) const {
  if (!placement.is_none()) {
    const Exprs all = indices.empty() ? Exprs(shape.size(), ir::int32(0)) : indices;
    const Value offset = session.call_method(
        placement, "offset_of",
        {Value::list(wrap_indices(session, all)), Value::list(wrap_indices(session, shape))});
    return data->moved(to_index(session, offset, "a layout's offset") * lanes);
  }
  return data->moved(offset_of(indices) * lanes);
}

Expr Tensor::element(Session& session, const Exprs& indices) const {
  const auto start = placement.is_none() ? nullptr : pointer_to(session, indices);
  Exprs located = locate(indices), loads;
  if (!start && Script::of(session).accumulators.contains(view.storage->id))
    return accumulator_element(session, *this, located);
  for (int lane = 0; lane < lanes; ++lane) {
    if (lanes > 1) located.back() = ir::int32(lane);
    loads.push_back(start ? start->moved(ir::int32(lane))->element(session)
                          : ir::load(view, located));
  }
  return ir::make_vector(loads);
}

void Tensor::write(Session& session, const Expr& place, const Value& value) const {
  const Expr stored = to_value(session, value, "the stored value");
  for (const Expr& side : {place, stored}) refuse_fragment_elements(session, side);
  if (!store_from_owning_lane(session, place, stored)) assign(session, place, stored);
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

std::shared_ptr<Pointer> to_pointer(Session& session, const Value& value, std::string_view what) {
  if (auto* pointer = value.as<Pointer>()) return pointer->moved(ir::int32(0));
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

MaybeValue HandleType::call(Interpreter&, const Arguments& arguments) {
  auto typed = eval::make<HandleType>();
  for (const auto& [name, value] : arguments.keywords)
    if (name == "dtype" || name == "element_type") typed->dtype = value;
  if (!arguments.positional.empty()) typed->dtype = arguments.positional[0];
  if (const std::string* name = typed->dtype.as_str(); !name || name->empty() || *name == "void")
    typed->dtype = {};
  return typed;
}

const Tensor& tensor_of(Session& session, const BufferSlice& slice) {
  const auto* tensor = dynamic_cast<const Tensor*>(slice.buffer.get());
  if (!tensor) session.refuse("slice `{}` by the name that declares it", slice.buffer->view.name());
  return *tensor;
}

Expr first_element(const Value& value) {
  const auto* scalar = value.as<Scalar>();
  if (!scalar) return {};
  const Expr first = scalar->is_early_read ? scalar->element : lane_at(scalar->expr, 0);
  return first.as<ir::Load>() ? first : Expr();
}

std::shared_ptr<Pointer> address_of(Session& session, const Value& value) {
  if (const auto* slice = value.as<BufferSlice>())
    return tensor_of(session, *slice).pointer_to(session, slice->box.origin);
  if (!value.as<Scalar>()) return to_pointer(session, value, "what has an address");
  const Expr element = first_element(value);
  if (!element) session.refuse("only an element of a buffer has an address");
  return make_pointer({element.as<ir::Load>()->view, element.as<ir::Load>()->indices});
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
  if (tensor && tensor->unnamed_view) std::exchange(tensor->unnamed_view, nullptr)->name = name;
  const Pointer* pointer = tensor ? tensor->data.get() : value.as<Pointer>();
  if (pointer && pointer->memory->unnamed)
    std::exchange(pointer->memory->unnamed, nullptr)->name = name;
}

}  // namespace tirc::tvmscript
