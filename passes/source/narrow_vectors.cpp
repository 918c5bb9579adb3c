//   X: tensor(float4_e2m1fnx2, [64])         X: tensor(uint8, [64])
//   extract_lane(X[i], 1)               ->   reinterpret(float4_e2m1fn, cast(uint4, X[i] >> 4))
#include "passes/source/narrow_vectors.h"

#include <algorithm>
#include <unordered_map>

#include "ir/codes.h"
#include "ir/visitor.h"
#include "passes/tiles/expand_copy.h"

namespace tirc::passes {
namespace {

constexpr Type kNibble{Scalar::UInt4};

bool is_narrow_vector(Type type) { return type.is_emulated() && type.lanes > 1; }
Type as_bytes(Type type) { return is_narrow_vector(type) ? kCode.with_lanes(type.bytes()) : type; }

Expr lane_of(const Expr& vector, int lane) {
  return vector.type().lanes == 1 ? vector : extract_lane(vector, lane);
}

Expr unpack(Type type, const Expr& bytes, int lane) {
  if (type.bits() == 8) return reinterpret(type.element(), lane_of(bytes, lane));
  const Expr shifted = binary(Op::Shr, lane_of(bytes, lane / 2), constant(kCode, lane % 2 * 4LL));
  return reinterpret(type.element(), cast(kNibble, shifted));
}

Expr pack(const Exprs& lanes) {
  const auto nibble = [&](size_t lane) { return cast(kCode, reinterpret(kNibble, lanes[lane])); };
  Exprs bytes;
  if (lanes[0].type().bits() == 8)
    for (const Expr& lane : lanes) bytes.push_back(reinterpret(kCode, lane));
  else
    for (size_t lane = 0; lane < lanes.size(); lane += 2)
      bytes.push_back(
          binary(Op::BitOr, nibble(lane), binary(Op::Shl, nibble(lane + 1), constant(kCode, 4))));
  return make_vector(bytes);
}

class Packer : public Mutator {
 public:
  Storage pack_storage(const Storage& storage) {
    if (!is_narrow_vector(storage->type)) return storage;
    return storages_[storage->id] = std::make_shared<StorageFields>(
               StorageFields{storage->name, storage->space, as_bytes(storage->type), storage->shape,
                             storage->strides, storage->location});
  }

  Expr mutate_expr(const Expr& expr) override {
    const Type to = expr.type();
    if (const auto* variable = expr.as<Variable>(); variable && is_narrow_vector(to))
      return vars_.at(variable->id);
    if (const auto* loaded = expr.as<Load>(); loaded && is_narrow_vector(to))
      return load(mutate_view(loaded->view), mutate_exprs(loaded->indices), to.bytes());
    const auto* called = expr.as<Call>();
    if (!called || called->args.empty()) return Mutator::mutate_expr(expr);
    const Type from = called->args[0].type();
    if (!is_narrow_vector(from) && !is_narrow_vector(to)) return Mutator::mutate_expr(expr);
    const Exprs args = mutate_exprs(called->args);
    switch (called->op) {
      case Op::MakeVector:
        return pack(args);
      case Op::ExtractLane:
        return unpack(from, args[0], static_cast<int>(as_int(args[1]).value_or(0)));
      case Op::Reinterpret:
        return reinterpret(as_bytes(to), args[0]);
      case Op::Cast:
        return cast_lanes(from, to, args[0]);
      case Op::IfThenElse:
      case Op::Select:
        return call(as_bytes(to), called->op, args);
      default:
        throw CompileError(location_, fmt::format("this operation cannot take {}: cast it first",
                                                  (is_narrow_vector(to) ? to : from).name()));
    }
  }

  Stmt mutate_stmt(const Stmt& stmt) override {
    location_ = stmt.location();
    if (const auto* let = stmt.as<Let>(); let && is_narrow_vector(let->var.type())) {
      const Expr value = mutate_expr(let->value);
      return stmt.with(Let{vars_[let->var.id()] = Var(let->var.name(), value.type()), value});
    }
    if (const auto* given = stmt.as<Allocate>(); given && is_narrow_vector(given->storage->type)) {
      Allocate allocation = *given;
      allocation.storage = pack_storage(given->storage);
      return stmt.with(allocation);
    }
    Stmt packed = Mutator::mutate_stmt(stmt);
    // These would take the bytes for numbers.
    if ((stmt.as<Gemm>() || stmt.as<Reduce>() || stmt.as<Scan>()) && !packed.same_as(stmt))
      rewrite_views(stmt, [&](const View& view) {
        if (!is_narrow_vector(view.type)) return view;
        throw CompileError(
            location_, fmt::format("this operation cannot take `{}`, which holds {}: view it as {}",
                                   view.name(), view.type.name(), view.type.element().name()));
      });
    return packed;
  }

  View mutate_view(const View& original) override {
    View view = Mutator::mutate_view(original);
    view.type = as_bytes(view.type);
    if (storages_.contains(view.storage->id)) view.storage = storages_.at(view.storage->id);
    return view;
  }

 private:
  static Expr cast_lanes(Type from, Type to, const Expr& vector) {
    Exprs lanes;
    for (int lane = 0; lane < to.lanes; ++lane)
      lanes.push_back(cast(to.element(), is_narrow_vector(from) ? unpack(from, vector, lane)
                                                                : lane_of(vector, lane)));
    return is_narrow_vector(to) ? pack(lanes) : make_vector(lanes);
  }

  Location location_;
  std::unordered_map<uint64_t, Storage> storages_;
  std::unordered_map<uint64_t, Var> vars_;
};

}  // namespace

void pack_narrow_vectors(Module& module) {
  Function& function = module.host;
  const auto converts = [](const Copy& copy) {
    const Type from = copy.source.view.type, to = copy.destination.view.type;
    return (is_narrow_vector(from) || is_narrow_vector(to)) &&
           (from != to || info(copy.op).traits.atomic);
  };
  if (contains(function.body,
               [&](const Stmt& stmt) { return stmt.as<Copy>() && converts(*stmt.as<Copy>()); }))
    expand_copies(module, [&](const Copy& copy, Site&) { return converts(copy); });
  Packer packer;
  for (Parameter& parameter : function.parameters) {
    if (!parameter.tensor || !is_narrow_vector(parameter.tensor->type)) continue;
    if (parameter.declared_type == kVoid)
      parameter.declared_type = parameter.tensor->type.element();
    parameter.tensor = packer.pack_storage(parameter.tensor);
  }
  function.body = packer.mutate_stmt(function.body);
}

}  // namespace tirc::passes
