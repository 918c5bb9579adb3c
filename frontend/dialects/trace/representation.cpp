#include "frontend/dialects/trace/representation.h"

#include "frontend/dialects/trace/codes.h"
#include "frontend/dialects/trace/element_copy.h"
#include "frontend/dialects/trace/nibble_pairs.h"
#include "ir/arith/scoped_mutator.h"
#include "ir/builder.h"

namespace tirc::trace {
namespace {

using namespace ir;

bool needs_representing(Type type) { return type.is_emulated() || type.lanes > 1; }

Type value_type(Type type) { return type.is_emulated() ? kCode : type; }

Exprs with_last(Exprs items, const Expr& last) {
  items.push_back(last);
  return items;
}

class Representer : public ScopedMutator {
 public:
  explicit Representer(const Function& function) : function_(function) {}

  Stmt checks;  // For the host.

  Storage represent(const Storage& storage) {
    if (!needs_representing(storage->type)) return storage;
    location_ = storage->location;
    const View view = physical(whole(storage));
    if (is_packed(whole(storage)))
      for (const Expr& count : with_last(outer_strides(whole(storage)), storage->shape.back()))
        if (!analyzer().is_multiple(count, 2)) require_even(count, *storage);
    return storages_[storage->id] = std::make_shared<StorageFields>(
               StorageFields{storage->name, storage->space, view.type, view.shape, view.strides,
                             storage->location});
  }

  Expr mutate_expr(const Expr& expr) override {
    if (const auto* variable = expr.as<Variable>(); variable && expr.type().is_emulated())
      return codes_.at(variable->id);
    if (const auto* loaded = expr.as<Load>(); loaded && needs_representing(loaded->view.type))
      return read(loaded->view, mutate_exprs(loaded->indices));
    if (const auto* named = expr.as<Address>(); named && needs_representing(named->view.type))
      return address(physical(named->view), place(named->view, mutate_exprs(named->indices)));
    const auto* called = expr.as<Call>();
    if (!called || called->args.empty()) return ScopedMutator::mutate_expr(expr);
    const Type from = called->args[0].type(), to = expr.type();
    if (!from.is_emulated() && !to.is_emulated()) return ScopedMutator::mutate_expr(expr);
    const Exprs args = mutate_exprs(called->args);
    if (called->op == Op::Cast)
      return to.is_emulated() ? encode(to, args[0]) : decode(from, args[0]);
    if (called->op == Op::Reinterpret) return reinterpret(value_type(to), args[0]);
    if (info(called->op).traits.atomic)
      refuse(fmt::format("there are no atomics on {}", to.name()));
    return call(value_type(to), called->op, args);
  }

  Stmt mutate_stmt(const Stmt& stmt) override {
    location_ = stmt.location();
    if (const auto* allocation = stmt.as<Allocate>()) return allocate(stmt, *allocation);
    if (const auto* let = stmt.as<Let>(); let && let->var.type().is_emulated())
      return stmt.with(
          Let{codes_[let->var.id()] = Var(let->var.name(), kCode), mutate_expr(let->value)});
    if (const auto* store = stmt.as<Store>(); store && needs_representing(store->view.type))
      return write(stmt, store->view, mutate_exprs(store->indices), mutate_expr(store->value));
    Stmt simpler;
    if (stmt.as<For>() || stmt.as<Parallel>()) simpler = pair_nibble_stores(stmt, analyzer());
    if (stmt.as<Copy>()) simpler = simplify_copy(stmt);
    if (stmt.as<Gemm>()) simpler = widen_operands(stmt);
    return simpler ? mutate_stmt(simpler) : ScopedMutator::mutate_stmt(stmt);
  }

  View mutate_view(const View& view) override {
    if (needs_representing(view.type))
      refuse(fmt::format("this operation cannot take `{}`, which holds {}: copy it to another type",
                         view.name(), view.type.name()));
    if (view.space() == Space::Fragment && view.storage->type.bits() == 4)
      refuse(fmt::format("the fragment `{}` of {} cannot be viewed as another type", view.name(),
                         view.storage->type.name()));
    return on_new_storage(Mutator::mutate_view(view));
  }

 private:
  [[noreturn]] void refuse(const std::string& message) const {
    throw CompileError(location_, message);
  }

  static Exprs outer_strides(const View& view) {
    return view.strides.empty() ? Exprs() : Exprs(view.strides.begin(), view.strides.end() - 1);
  }

  void require_even(const Expr& count, const StorageFields& storage) {
    const std::string message =
        fmt::format("each row of `{}` must be whole bytes, of two {} elements", storage.name,
                    storage.type.name());
    if (as_int(count) || storage.space != Space::Global) refuse(message);
    checks = seq({checks, Stmt(Assert{eq(count % 2, 0), message}, location_)});
  }

  View on_new_storage(View view) const {
    if (storages_.contains(view.storage->id)) view.storage = storages_.at(view.storage->id);
    return view;
  }

  View physical(View view) const {
    if (is_packed(view)) {
      if (view.shape.empty() || as_int(view.shape.back()).value_or(0) % 2 != 0 ||
          (!view.strides.empty() && !is_int(view.strides.back(), 1)))
        refuse(
            fmt::format("the last dimension of `{}` must be even and contiguous, since two {} "
                        "elements share a byte",
                        view.name(), view.type.name()));
      return on_new_storage(packed_bytes(view));
    }
    if (view.type.lanes > 1) {
      for (Expr& stride : view.strides) stride = stride * view.type.lanes;
      if (!view.strides.empty()) view.strides.push_back(int32(1));
      view.shape.push_back(int32(view.type.lanes));
    }
    view.type = value_type(view.type.element());
    return on_new_storage(view);
  }

  // In the physical view: an element's first lane, or the byte that holds it.
  static Exprs place(const View& view, Exprs indices) {
    if (is_packed(view)) indices.back() = indices.back() / 2;
    return view.type.lanes > 1 ? with_last(indices, int32(0)) : indices;
  }

  static Expr nibble_shift(const Exprs& indices) { return cast(kCode, indices.back() % 2 * 4); }

  Expr read(const View& view, const Exprs& indices) const {
    const View stored = physical(view);
    if (view.type.lanes > 1) {
      Exprs lanes;
      for (int lane = 0; lane < view.type.lanes; ++lane)
        lanes.push_back(load(stored, with_last(indices, int32(lane))));
      return make_vector(lanes);
    }
    Expr byte = load(stored, place(view, indices));
    if (!is_packed(view)) return byte;
    return binary(Op::BitAnd, binary(Op::Shr, byte, nibble_shift(indices)), constant(kCode, 0xf));
  }

  Stmt write(const Stmt& stmt, const View& view, const Exprs& indices, const Expr& value) const {
    const View stored = physical(view);
    if (view.type.lanes > 1) {
      const Var vector("vector", value.type());
      Stmts stmts = {stmt.with(Let{vector, value})};
      for (int lane = 0; lane < view.type.lanes; ++lane)
        stmts.push_back(
            stmt.with(Store{stored, with_last(indices, int32(lane)), extract_lane(vector, lane)}));
      return seq(stmts);
    }
    if (!is_packed(view)) return stmt.with(Store{stored, indices, value});
    if (view.space() != Space::Local) return write_nibble_atomically(stmt, view, indices, value);
    const Expr shift = nibble_shift(indices);
    const Expr other = binary(Op::BitAnd, load(stored, place(view, indices)),
                              binary(Op::Shr, constant(kCode, 0xf0), shift));
    return stmt.with(Store{stored, place(view, indices),
                           binary(Op::BitOr, other, binary(Op::Shl, value, shift))});
  }

  // Another thread may be writing the other half of the byte.
  Stmt write_nibble_atomically(const Stmt& stmt, const View& view, const Exprs& indices,
                               const Expr& value) const {
    constexpr int kPerWord = 8;
    Expr count = constant(kInt64, 1);
    for (const Expr& extent : view.shape) count = count * extent;
    if (view.space() == Space::Fragment || !view.strides.empty() ||
        !Analyzer().is_multiple(count, kPerWord))
      refuse(
          fmt::format("two elements of `{}` share a byte; store them from neighbouring "
                      "iterations of one loop, starting at an even index",
                      view.name()));
    const Expr offset = logical_offset(view, indices, kInt64);
    const Expr word =
        address(on_new_storage({view.storage, kUInt32, {count / kPerWord}}), {offset / kPerWord});
    const Expr shift = cast(kUInt32, offset % kPerWord * 4);
    const Expr relaxed = int32(static_cast<int>(MemoryOrder::Relaxed));
    const Var code("code", kUInt32);
    const Expr others = call(Op::BitNot, {binary(Op::Shl, constant(kUInt32, 0xf), shift)});
    return when(
        contains_element(view, indices),
        seq({stmt.with(Let{code, binary(Op::Shl, cast(kUInt32, value), shift)}),
             perform(location_, Op::AtomicAnd, {word, binary(Op::BitOr, others, code), relaxed}),
             perform(location_, Op::AtomicOr, {word, code, relaxed})}));
  }

  Stmt allocate(const Stmt& stmt, Allocate allocation) {
    const View logical = whole(allocation.storage);
    if (!needs_representing(logical.type)) return ScopedMutator::mutate_stmt(stmt);
    allocation.storage = represent(allocation.storage);
    if (is_packed(logical) || logical.type.lanes > 1) allocation.layout.reset();
    if (!is_packed(logical) || logical.space() != Space::Local) return stmt.with(allocation);
    // A store keeps half of a byte, which must not be undefined.
    const Var index("i", kInt32);
    const Expr bytes = int32(element_count(*as_ints(allocation.storage->shape)));
    const Store zero{{allocation.storage, kCode, {bytes}}, {index}, constant(kCode, 0)};
    return seq({stmt.with(allocation), stmt.with(For{index, bytes, stmt.with(zero)})});
  }

  // The same elements as a region of bytes, if they are whole ones.
  std::optional<Region> as_bytes(Region region) {
    if (!is_packed(region.view)) {
      if (region.view.type.bits() != 8 || region.view.type.lanes > 1) return std::nullopt;
      region.view.type = kCode;
      return region;
    }
    for (Expr* count : {&region.origin.back(), &region.extents.back()}) {
      if (!analyzer().is_multiple(*count, 2)) return std::nullopt;
      *count = *count / 2;
    }
    region.view = packed_bytes(region.view);
    return region;
  }

  Stmt simplify_copy(const Stmt& stmt) {
    Copy copy = *stmt.as<Copy>();
    const Type from = copy.source.view.type, to = copy.destination.view.type;
    if (!needs_representing(from) && !needs_representing(to)) return {};
    if (from.lanes != to.lanes)
      refuse(fmt::format("{} cannot be copied to {}", from.name(), to.name()));
    const auto source = as_bytes(copy.source), destination = as_bytes(copy.destination);
    if (from != to || !source || !destination || info(copy.op).traits.atomic)
      return is_synchronous_copy(stmt) ? copy_by_elements(stmt, function_) : Stmt();
    copy.source = *source;
    copy.destination = *destination;
    return stmt.with(copy);
  }

  // Tensor cores get a copy in a type that holds every value exactly.
  Stmt widen_operands(const Stmt& stmt) const {
    Gemm gemm = *stmt.as<Gemm>();
    Stmts stmts;
    for (Region* operand : {&gemm.a, &gemm.b}) {
      const View& view = operand->view;
      if (!view.type.is_emulated() || gemm.op != Op::TileGemm) continue;
      const Type type = working_type(view.type).is_float() ? kBFloat16 : working_type(view.type);
      const Storage wide =
          make_storage(view.name() + "_widened", view.space(), type, operand->extents, location_);
      stmts.push_back(stmt.with(Allocate{wide}));
      stmts.push_back(stmt.with(Copy{*operand, whole_region(whole(wide))}));
      *operand = whole_region(whole(wide));
    }
    return stmts.empty() ? Stmt() : seq({seq(stmts), stmt.with(gemm)});
  }

  const Function& function_;
  Location location_;
  std::unordered_map<uint64_t, Storage> storages_;
  std::unordered_map<uint64_t, Var> codes_;
};

bool has_work(const Function& function) {
  for (const Parameter& parameter : function.parameters)
    if (parameter.tensor && needs_representing(parameter.tensor->type)) return true;
  bool found = contains(function.body, [](const Stmt& stmt) {
    return stmt.as<Allocate>() && needs_representing(stmt.as<Allocate>()->storage->type);
  });
  rewrite_views(function.body, [&](const View& view) {
    found |= needs_representing(view.type);
    return view;
  });
  return found ||
         contains_expr(function.body, [](const Expr& expr) { return expr.type().is_emulated(); });
}

}  // namespace

void represent_types(Function& function) {
  for (const Parameter& parameter : function.parameters) {
    const Expr scalar = parameter.tensor ? parameter.safe_value : parameter.scalar;
    if (scalar && needs_representing(scalar.type()))
      throw CompileError(function.location,
                         fmt::format("`{}` cannot be given one {}: use a tensor, or another type",
                                     parameter.name, scalar.type().name()));
  }
  if (!has_work(function)) return;
  Representer representer(function);
  for (Parameter& parameter : function.parameters)
    if (parameter.tensor) parameter.tensor = representer.represent(parameter.tensor);
  representer.run(function);
  function.body = seq({representer.checks, function.body});
}

}  // namespace tirc::trace
