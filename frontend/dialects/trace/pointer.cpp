#include "frontend/dialects/trace/pointer.h"

#include <numeric>

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/offsets.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "ir/builder.h"

namespace tirc::trace {
namespace {

bool allows_writing(Session& session, const Value& access) {
  constexpr int kWriteBit = 2;
  if (const auto bits = access.as_int()) return (*bits & kWriteBit) != 0;
  const std::string& letters = session.to_str(access, "the kind of access");
  if (letters != "r" && letters != "w" && letters != "rw")
    session.refuse(R"(the kind of access is "r", "w" or "rw", not "{}")", letters);
  return letters != "r";
}

int bits_of(ir::Type type) { return type.bits() * type.lanes; }

// A number of elements of one type, in those of another.
ir::Expr recounted(const ir::Expr& count, ir::Type from, ir::Type to) {
  const int unit = std::gcd(bits_of(from), bits_of(to));
  return count * (bits_of(from) / unit) / (bits_of(to) / unit);
}

// The whole storage of `view` as one row of `type`.
ir::View flattened(const ir::View& view, ir::Type type) {
  const ir::Storage& storage = view.storage;
  return {.storage = storage,
          .type = type,
          .shape = {recounted(count_elements(storage->shape), storage->type, type)},
          .declaration = view.declaration};
}

bool counts_elements(Interpreter& in) {
  return Session::of(in).builder("a pointer").dialect.pointers_are_flat;
}

}  // namespace

ir::Expr Pointer::offset() const {
  const ir::View& view = target.view;
  const bool is_flat = view.shape.size() == 1 && view.strides.empty() && !view.offset;
  return is_flat ? target.indices[0] : flat_offset(target);
}

std::shared_ptr<Pointer> Pointer::at_offset(const ir::Expr& elements) const {
  auto result = eval::make<Pointer>();
  result->target = {flattened(target.view, type()), {elements}};
  result->may_write = may_write;
  result->anchor = anchor;
  result->memory = memory;
  return result;
}

std::shared_ptr<Pointer> Pointer::moved(const ir::Expr& elements) const {
  return at_offset(offset() + elements);
}

std::shared_ptr<Pointer> Pointer::as_type(ir::Type other) const {
  auto result = at_offset(recounted(offset(), type(), other));
  result->target.view = flattened(target.view, other);
  if (bits_of(other) != bits_of(type())) result->anchor.reset();
  return result;
}

std::shared_ptr<Pointer> Pointer::frozen(Session& session) const {
  Builder& builder = session.builder("a pointer");
  return at_offset(builder.has_locals() && !anchor ? builder.snapshot(offset(), "offset")
                                                   : offset());
}

ir::View Pointer::view(Session& session, ir::Exprs shape, ir::Exprs strides) const {
  Builder& builder = session.builder("a pointer");
  ir::View window = flattened(target.view, type());
  builder.require_live(window.storage);
  builder.pinned.insert(window.storage->id);
  window.shape = std::move(shape);
  window.strides = std::move(strides);
  if (const ir::Expr start = builder.simplify(offset()); !ir::is_int(start, 0))
    window.offset = start;
  return window;
}

ir::Expr Pointer::element(Session& session, int lanes) const {
  if (anchor) {
    ir::View window = anchor->view;
    window.type = type();
    window.offset = offset() - compacted_offset(*anchor);
    return ir::load(window, anchor->indices, lanes);
  }
  const ir::Exprs whole = flattened(target.view, type()).shape;
  return ir::load(at_offset(ir::int32(0))->view(session, whole), {offset()}, lanes);
}

MaybeValue Pointer::attribute(Interpreter&, const std::string& name) {
  if (name == "dtype") return wrap(type());
  if (name == "scope") return scope_method(memory->scope);
  if (name == "matrix_shape") return memory->matrix_shape;
  return std::nullopt;
}

bool Pointer::set_attribute(Interpreter&, const std::string& name, const Value& value) {
  if (name != "matrix_shape") return false;
  memory->matrix_shape = value;
  return true;
}

MaybeValue Pointer::item(Interpreter& in, const Value& index) {
  if (!counts_elements(in)) return std::nullopt;
  Session& session = Session::of(in);
  return map_lanes(session, Values{index}, [&](const Values& lane) {
    return wrap(session, moved(to_index(session, lane[0], "an offset"))->element(session));
  });
}

bool Pointer::set_item(Interpreter& in, const Value& index, const Value& value) {
  const MaybeValue place = item(in, index);
  if (place) Session::of(in).builder().assign(place->as<Scalar>()->expr, value);
  return place.has_value();
}

MaybeValue Pointer::binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool) {
  if (op != ast::BinaryOp::Add || !counts_elements(in)) return std::nullopt;
  return moved(to_index(Session::of(in), other, "an offset"));
}

std::shared_ptr<Pointer> make_pointer(ir::Address target) {
  const ir::Space space = target.view.space();
  auto pointer = eval::make<Pointer>();
  pointer->target = std::move(target);
  pointer->memory = std::make_shared<Memory>(Memory{space == ir::Space::Global   ? "global"
                                                    : space == ir::Space::Shared ? "shared"
                                                    : space == ir::Space::Warp   ? "warp"
                                                                                 : "local"});
  return pointer;
}

std::shared_ptr<Pointer> as_pointer(Session& session, const Value& value) {
  auto* pointer = value.as<Pointer>();
  if (!pointer) return nullptr;
  if (!counts_elements(session))
    return std::static_pointer_cast<Pointer>(pointer->shared_from_this());
  const ir::Expr element = pointer->element(session);
  return make_pointer({element.as<ir::Load>()->view, element.as<ir::Load>()->indices});
}

std::shared_ptr<Pointer> point_at(Session& session, const Value& place, const Value& access,
                                  const Value& offset) {
  Builder& builder = session.kernel_builder("a pointer");
  ir::Region region = to_region(session, place, "what is pointed at");
  if (region.view.space() == ir::Space::Fragment || region.view.space() == ir::Space::Tensor)
    session.refuse("`{}` is spread over threads and has no address: use T.alloc_local",
                   region.view.name());
  if (offset.as_int() != 0) {
    if (region.origin.size() != 1 && !region.view.strides.empty())
      session.refuse("an offset needs a buffer without strides: index `{}` instead",
                     region.view.name());
    // It counts elements in row-major order, and carries from one dimension into the next.
    ir::Expr carried = to_index(session, offset, "the offset");
    for (size_t dim = region.origin.size(); dim-- > 0;) {
      const ir::Expr sum = region.origin[dim] + carried;
      region.origin[dim] = dim == 0 ? sum : sum % region.view.shape[dim];
      carried = sum / region.view.shape[dim];
    }
  }
  auto pointer = make_pointer({region.view});
  for (const ir::Expr& index : region.origin)
    pointer->target.indices.push_back(builder.snapshot(index, "index"));
  pointer->may_write = allows_writing(session, access);
  return pointer;
}

ir::Expr expose_address(Session& session, const Pointer& pointer) {
  if (pointer.target.view.space() != ir::Space::Global)
    session.refuse("only an address in global memory can become a number, and `{}` is not there",
                   pointer.target.view.name());
  Builder& builder = session.kernel_builder("an address");
  builder.allow_overlaps();
  return builder.let("address", ir::reinterpret(ir::kInt64, pointer.address()));
}

}  // namespace tirc::trace
