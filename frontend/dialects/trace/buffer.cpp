#include "frontend/dialects/trace/buffer.h"

#include <algorithm>

#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/indices.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/tfloat32.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"
#include "ir/printer.h"

namespace tirc::trace {
namespace {

using ir::Expr;
using ir::Space;

std::string scope_name(Space space) {
  for (const auto& [name, meaning] : kTileLang.scopes)
    if (meaning == space) return std::string(name);
  TIRC_BUG("a space has no name");
}

Value from_library(Session& session, const std::string& name) {
  return session.attribute(session.find_module("_tilelang_nodes")->self(), name);
}

MaybeValue describing_attribute(Session& session, const std::string& name, const Value& dtype,
                                const ir::Exprs& shape) {
  if (name == "dtype") return dtype;
  if (name != "shape") return std::nullopt;
  Values extents = wrap_indices(session, shape);
  for (Value& extent : extents)
    if (extent.is_int()) extent = session.call(from_library(session, "Extent"), {{extent}});
  return Value::list(extents);
}

[[noreturn]] void refuse_arithmetic(Interpreter& in, ast::BinaryOp op, const ir::View& view) {
  Session::of(in).refuse(
      "`{}` works on elements, not on `{}` as a whole: index it in a T.Parallel loop",
      ast::spelling(op), view.name());
}

// Only TileLang's buffers are sure to be all of their views.
const ir::View& whole_view(Session& session, const Buffer& buffer, std::string_view what) {
  if (&session.builder(what).dialect != &kTileLang)
    session.refuse("{} is a buffer of TVMScript, which TileLang's functions do not take", what);
  return buffer.view;
}

}  // namespace

Expr Buffer::element(Session&, const ir::Exprs& indices) const {
  return ir::load(view, indices, view.type.lanes);
}

void Buffer::write(Session& session, const Expr& place, const Value& value) const {
  store(session, place, value);
}

MaybeValue Buffer::attribute(Interpreter& in, const std::string& name) {
  Session& session = Session::of(in);
  if (name == "name") return view.name();
  if (name == "data" && !declared_data.is_none()) return declared_data;
  if (name == "data") return view.offset ? self() : eval::make<Buffer>(ir::whole(view.storage));
  if (name == "elem_offset") return declared_data.is_none() ? Value(0) : declared_offset;
  if (name == "vload" || name == "vstore" || name == "offset_of" || name == "get_flattened_buffer")
    return eval::bound_method(from_library(session, name), self());
  if (name == "access_ptr")
    return eval::native(
        "access_ptr(access_mask, ptr_type='handle', content_lanes=1, offset=0, extent=None)",
        [buffer = self()](Interpreter& in, const Bound& args) -> Value {
          return point_at(Session::of(in), buffer, args["access_mask"], args["offset"]);
        });
  if (name == "strides") {
    ir::Exprs strides = ir::strides_of(view, ir::kInt64);
    if (!view.strides.empty()) strides = view.strides;
    return Value::list(wrap_indices(session, strides));
  }
  if (name == "scope") return scope_method(scope_name(view.space()));
  return describing_attribute(session, name, element_dtype(session, view), view.shape);
}

MaybeValue Buffer::item(Interpreter& in, const Value& index) {
  Session& session = Session::of(in);
  const Dialect& dialect = session.builder("a buffer").dialect;
  const Values indices = to_subscripts(session, index, view.name(), extents());
  if (MaybeValue gathered = lanewise(session, indices, [&](Values lane) {
        // A vector of indices counts from the end in each lane that is negative.
        for (size_t dim = 0; dialect.counts_from_end && dim < lane.size(); ++dim) {
          if (lanes_of(session, indices[dim]).empty()) continue;
          const Expr at = to_index(session, lane[dim], "an index");
          if (!session.builder().can_prove(ir::le(0, at)))
            lane[dim] = wrap(session, at + ir::cast(at.type(), ir::lt(at, 0)) * extents()[dim]);
        }
        return *item(in, Value::tuple(lane));
      }))
    return gathered;
  const Subscript box = read_subscript(session, dialect, indices, extents());
  if (!box.is_sliced) return wrap(session, element(session, box.origin));
  return eval::make<BufferSlice>(std::static_pointer_cast<Buffer>(shared_from_this()), box);
}

bool Buffer::set_item(Interpreter& in, const Value& index, const Value& value) {
  Session& session = Session::of(in);
  const Value place = item(in, index).value();
  if (!place.as<Scalar>() && lanes_of(session, place).empty())
    in.fail(
        "a slice that is stored to must be short, constant and of one dimension: use a loop, or "
        "TileLang's T.copy or T.fill");
  write(session, to_vector_or_scalar(session, place), value);
  return true;
}

MaybeValue Buffer::binary(Interpreter& in, ast::BinaryOp op, const Value&, bool) {
  refuse_arithmetic(in, op, view);
}

std::string Buffer::repr(Interpreter&) { return view.name(); }

BufferSlice::BufferSlice(const ir::Region& region)
    : BufferSlice(
          eval::make<Buffer>(region.view),
          {region.origin, region.extents, ir::Exprs(region.origin.size(), ir::int32(1)), true}) {}

MaybeValue BufferSlice::attribute(Interpreter& in, const std::string& name) {
  if (name == "buffer") return buffer;
  Session& session = Session::of(in);
  if (name == "region") return session.call(from_library(session, "ranges_of"), {{self()}});
  if (name == "astype")
    return in.attribute(wrap(session, to_vector_or_scalar(session, self())), name);
  return describing_attribute(session, name, element_dtype(session, buffer->view), box.extents);
}

MaybeValue BufferSlice::unary(Interpreter& in, ast::UnaryOp op) {
  return vector_unary(Session::of(in), op, self());
}

MaybeValue BufferSlice::binary(Interpreter& in, ast::BinaryOp op, const Value& other,
                               bool reflected) {
  if (lanes_of(Session::of(in), self()).empty()) refuse_arithmetic(in, op, buffer->view);
  return vector_binary(Session::of(in), op, self(), other, reflected);
}

MaybeValue BufferSlice::compare(Interpreter& in, ast::CompareOp op, const Value& other) {
  if (lanes_of(Session::of(in), self()).empty() || (!is_number(other) && !other.as<BufferSlice>()))
    return Object::compare(in, op, other);
  return vector_compare(Session::of(in), op, self(), other);
}

bool BufferSlice::truth(Interpreter& in) {
  Session& session = Session::of(in);
  if (!is_mask(session, self())) return true;
  session.refuse("a slice of `{}` is not one condition; test an element", buffer->view.name());
}

MaybeValue BufferSlice::builtin(Interpreter& in, std::string_view name, const Values& arguments) {
  if (name != "abs" && name != "min" && name != "max") return std::nullopt;
  return vector_builtin(Session::of(in), name, arguments);
}

MaybeValue TensorType::attribute(Interpreter& in, const std::string& name) {
  return describing_attribute(Session::of(in), name, wrap(type), shape);
}

MaybeValue BufferTypeMaker::call(Interpreter& in, const Arguments& arguments) {
  return in.call(make_, arguments);
}

MaybeValue BufferTypeMaker::item(Interpreter& in, const Value& index) {
  const Values keys = items_of(index);
  const bool is_shape = dialect_.sizes_may_be_text ? keys.size() != 2 || !keys[1].as_str()
                                                   : std::ranges::all_of(keys, is_number);
  return in.call(make_, {is_shape ? Values{index} : keys});
}

std::shared_ptr<Buffer> make_buffer(ir::StorageFields fields) {
  const auto storage = std::make_shared<ir::StorageFields>(std::move(fields));
  auto buffer = eval::make<Buffer>(ir::whole(storage));
  buffer->unnamed = storage;
  return buffer;
}

Value element_dtype(Session& session, const ir::View& view) {
  return holds_tfloat32(session, view) ? eval::make<DType>("t" + view.type.name())
                                       : wrap(view.type);
}

ir::Exprs to_shape(Session& session, const Value& value) {
  ir::Exprs shape;
  for (const Value& item : items_of(value)) {
    const Expr extent = to_index(session, item, "an extent");
    const auto count = ir::as_int(session.tracing ? session.tracing->simplify(extent) : extent);
    if (count && *count < 0) session.refuse("an extent cannot be negative, but one is {}", *count);
    shape.push_back(count ? ir::index_constant(*count) : extent);
  }
  return shape;
}

void check_strides(Session& session, std::string_view what, const ir::Exprs& shape,
                   const ir::Exprs& strides) {
  if (!strides.empty() && strides.size() != shape.size())
    session.refuse("{} of {} dimensions needs as many strides, not {}", what, shape.size(),
                   strides.size());
}

Value scope_method(const std::string& scope) {
  return eval::native("scope()", [scope](Interpreter&, const Bound&) -> Value { return scope; });
}

Space to_space(Session& session, const Dialect& dialect, const Value& scope) {
  const std::string& name = session.to_str(scope, "the scope");
  for (const auto& [spelling, space] : dialect.scopes)
    if (name == spelling) return space;
  session.refuse("the scope \"{}\" is not supported", name);
}

std::string describe(const ir::Exprs& extents) {
  std::vector<std::string> texts;
  for (const Expr& extent : extents) texts.push_back(ir::to_string(extent));
  return texts.empty() ? "()" : join(texts, " x ");
}

ir::Exprs without_ones(const ir::Exprs& extents) {
  ir::Exprs kept = extents;
  std::erase_if(kept, [](const Expr& extent) { return ir::is_int(extent, 1); });
  return kept;
}

bool is_mask(Session& session, const Value& value) {
  const auto* slice = value.as<BufferSlice>();
  return slice && (slice->buffer->view.type.is_bool() || &session.builder().dialect != &kTileLang);
}

const ir::Load* as_element(const Value& value) {
  const auto* scalar = value.as<Scalar>();
  return scalar ? scalar->element.as<ir::Load>() : nullptr;
}

const ir::View& to_view(Session& session, const Value& value, std::string_view what) {
  const auto* buffer = value.as<Buffer>();
  if (!buffer) session.wrong_type(value, what, "a buffer");
  session.builder(what).require_live(buffer->view.storage);
  return whole_view(session, *buffer, what);
}

ir::Region to_region(Session& session, const Value& value, std::string_view what) {
  ir::Region region;
  if (const auto* slice = value.as<BufferSlice>())
    region = {whole_view(session, *slice->buffer, what), slice->box.origin, slice->box.extents};
  else if (const ir::Load* element = as_element(value))
    region = {element->view, element->indices, ir::Exprs(element->indices.size(), ir::int32(1))};
  else if (const auto* buffer = value.as<Buffer>())
    region = ir::whole_region(whole_view(session, *buffer, what));
  else
    session.wrong_type(value, what, "a buffer, or a slice or an element of one");
  session.builder(what).require_live(region.view.storage);
  return region;
}

Expr to_address(Session& session, const Value& value, std::string_view what) {
  const ir::Region region = to_region(session, value, what);
  if (!without_ones(region.extents).empty())
    session.refuse("{} must be one element, not {}", what, describe(region.extents));
  return ir::address(region.view, region.origin);
}

}  // namespace tirc::trace
