// Pointers, and the tensors that are made from addresses.
#include <algorithm>

#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/views.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/offsets.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;

constexpr int64_t kAllOfMemory = int64_t{1} << 56;  // Elements.
constexpr int kPieceBytes = 16;

struct PointerParameter final : eval::Object {
  std::string type_name() const override { return "T.ptr"; }
  bool is_runtime_value() const override { return true; }

  ir::Var address;
  bool is_read = false;  // As an address, so it has to stay one.
  ir::Storage tensor;    // What the parameter became instead.
};

bool is_known_to_caller(Session& session, const ir::View& view) {
  const auto is_known = [&](const Expr& size) {
    return session.builder().is_known_to_caller(size);
  };
  return std::ranges::all_of(view.shape, is_known) && std::ranges::all_of(view.strides, is_known);
}

// The stub can then check it, and TMA can read it.
Value become_tensor(Session& session, PointerParameter& pointer, const ir::View& view) {
  Builder& builder = session.builder();
  const std::string& name = pointer.address.name();
  pointer.tensor = std::make_shared<ir::StorageFields>(ir::StorageFields{
      name, ir::Space::Global, view.type, view.shape, view.strides, session.location()});
  std::erase_if(builder.function.parameters,
                [&](const ir::Parameter& each) { return each.scalar.same_as(pointer.address); });
  builder.add_parameter({.name = name, .tensor = pointer.tensor, .declared_type = ir::kPointer});
  return eval::make<Buffer>(ir::whole(pointer.tensor));
}

Expr bytes_spanned(const ir::View& view) { return elements_spanned(view) * view.type.bytes(); }

Value view_again(Session& session, const ir::Storage& tensor, ir::View view) {
  Builder& builder = session.builder();
  view.storage = tensor;
  if (!builder.can_prove(ir::le(bytes_spanned(view), bytes_spanned(ir::whole(tensor)))))
    session.refuse("`{}` is already a tensor of {}, and this one may be larger", tensor->name,
                   describe(tensor->shape));
  if (!builder.is_live(tensor)) builder.define(tensor);
  return eval::make<Buffer>(std::move(view));
}

// Rows of whole 16-byte pieces are worth moving as such, so the tensor must start on one.
int required_alignment(Builder& builder, const ir::View& view) {
  const bool has_pieces =
      view.strides.empty() && !view.shape.empty() &&
      builder.can_prove(ir::eq(view.shape.back() * view.type.bytes() % kPieceBytes, 0));
  return has_pieces ? kPieceBytes : view.type.bytes();
}

Value view_memory(Session& session, const Expr& given, ir::View view) {
  Builder& builder = session.builder();
  if (view.type.bytes() == 0)
    session.refuse("a tensor of {} cannot lie at a computed address; make it of bytes",
                   view.type.name());
  const Expr address = builder.snapshot(given, "address");
  const int alignment = required_alignment(builder, view);
  builder.emit(ir::Assert{ir::eq(address % alignment, 0),
                          builder.kernel ? "" : "a pointer is not aligned for its tensor"});
  for (ir::Exprs* sizes : {&view.shape, &view.strides})
    for (Expr& size : *sizes) size = builder.snapshot(size, "size");
  view.offset = address / alignment * (alignment / view.type.bytes());

  const auto memory = make_buffer({"memory",
                                   ir::Space::Global,
                                   view.type,
                                   {ir::index_constant(kAllOfMemory)},
                                   {},
                                   session.location()});
  view.storage = memory->view.storage;
  builder.define(view.storage);
  const ir::Stmt allocation(ir::Allocate{.storage = view.storage, .byte_offset = ir::int32(0)},
                            session.location());
  builder.finishers.emplace_back([allocation](ir::Function& function) {
    function.body = ir::seq({allocation, function.body});
  });
  auto tensor = eval::make<Buffer>(std::move(view));
  tensor->unnamed = memory->unnamed;
  return tensor;
}

Expr to_address_number(Session& session, const Value& value) {
  if (const auto pointer = as_pointer(session, value)) return expose_address(session, *pointer);
  if (value.as<Buffer>()) return expose_address(session, *point_at(session, value));
  if (const Expr bare = as_bare_address(session, value)) return ir::reinterpret(ir::kInt64, bare);
  const Expr number = to_expr(session, value, "the address");
  if (!number.type().is_integer() || number.type().bits() != 64)
    session.refuse("an address is a pointer or a 64-bit integer, not {}", number.type().name());
  return ir::cast(ir::kInt64, number);
}

Value make_tensor(Session& session, const Bound& args) {
  session.builder("T.make_tensor");
  const auto pointer = as_pointer(session, args[0]);
  const bool is_on_chip = pointer && pointer->target.view.space() != ir::Space::Global;
  if (!is_on_chip &&
      to_space(session, kTileLang, args[args.given("storage_scope") ? "storage_scope" : "scope"]) !=
          ir::Space::Global)
    session.refuse("only a tensor in global memory can be made from an address");
  ir::View view{nullptr, to_type(session, args["dtype"]), to_shape(session, args["shape"])};
  if (!args["strides"].is_none()) view.strides = to_shape(session, args["strides"]);
  check_strides(session, "a tensor", view.shape, view.strides);
  if (is_on_chip) {
    if (session.builder().layouts.contains(pointer->target.view.storage->id))
      session.refuse("`{}` has a layout, so no tensor can lie at its address; use T.view",
                     pointer->target.view.name());
    return view_from(session, pointer->target, std::move(view));
  }
  if (auto* parameter = args[0].as<PointerParameter>()) {
    if (parameter->tensor) return view_again(session, parameter->tensor, std::move(view));
    if (!parameter->is_read && is_known_to_caller(session, view))
      return become_tensor(session, *parameter, view);
    session.kernel_builder("a tensor whose shape the caller cannot know");
  }
  return view_memory(session, to_address_number(session, args[0]), std::move(view));
}

Value add_bytes(Session& session, const Bound& args) {
  const Expr count = to_index(session, args[1], "the offset");
  const Value start = args[0].as<Buffer>() ? point_at(session, args[0]) : args[0];
  const auto pointer = as_pointer(session, start);
  if (!pointer || pointer->target.view.space() == ir::Space::Global)
    return wrap(session, to_address_number(session, start) + count);
  const ir::View& from = pointer->target.view;
  if (from.type.bytes() == 0 || from.storage->type.bytes() == 0)
    session.refuse("`{}` holds parts of bytes; view it as uint8 first", from.name());
  return pointer->as_type({ir::Scalar::UInt8})->moved(count)->frozen(session);
}

Value access_pointer(Session& session, const Bound& args) {
  auto pointer = point_at(session, args["base"], args["access_type"], args["offset"]);
  ir::Exprs& indices = pointer->target.indices;
  const int64_t ignored = to_constant(session, args["ignore_last_ndim"], "`ignore_last_ndim`");
  std::fill_n(indices.rbegin(), std::clamp<int64_t>(ignored, 0, std::ssize(indices)), ir::int32(0));
  return pointer;
}

}  // namespace

Value declare_pointer(Session& session, const std::string& name) {
  auto pointer = eval::make<PointerParameter>();
  pointer->address = ir::Var(name, ir::kPointer);
  session.builder().add_parameter({.name = name, .scalar = pointer->address});
  return pointer;
}

Expr as_bare_address(Session& session, const Value& value) {
  auto* pointer = value.as<PointerParameter>();
  if (!pointer) return {};
  if (pointer->tensor)
    session.refuse("`{}` has become a tensor: use T.address_of on its first element",
                   pointer->address.name());
  pointer->is_read = true;
  return pointer->address;
}

void define_pointers(Vocabulary& words) {
  words.set("ptr", eval::make<DType>("handle"));
  words.def(
      "T.access_ptr(base, access_type='r', *extents, offset=0, extent=None, ignore_last_ndim=0)",
      access_pointer);
  words.def("T.handle_add_byte_offset(handle, offset)", add_bytes);
  words.def("T.isnullptr(x, span=None)", [](Session& session, const Bound& args) {
    return wrap(session, ir::eq(to_address_number(session, args[0]), 0));
  });
  words.def("T.address_of(buffer_load)", [](Session& session, const Bound& args) -> Value {
    return point_at(session, args[0]);
  });
  for (const char* head : {"make_tensor(ptr", "make_tensor_from_addr(addr"})
    words.def(
        fmt::format(
            "T.{}, shape, dtype='float32', strides=None, scope='global', align=0, offset_factor=0, "
            "storage_scope='global')",
            head),
        make_tensor);
}

}  // namespace tirc::tilelang
