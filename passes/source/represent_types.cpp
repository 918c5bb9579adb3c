// Rewrites the types that the hardware lacks, so that no later pass meets them.
//
// An emulated type becomes uint8 codes (ir/codes.h), two 4-bit ones to a byte with the first in its
// low half. A buffer of vectors gets one more dimension.
//
//   X: tensor(int4, [64])                    X: tensor(uint8, [32])
//   V: tensor(float32x2, [64])         ->    V: tensor(float32, [64, 2])
//   cast(int8, X[i])                         decode(X[i // 2] >> i % 2 * 4 & 15)
//
// A Copy stays one wherever it can move whole bytes or lanes, so that it can still become TMA.
#include <map>
#include "ir/codes.h"
#include "passes/analysis/addressing.h"
#include "passes/passes.h"
#include "passes/source/narrow_vectors.h"
#include "passes/source/nibble_pairs.h"
#include "passes/tiles/expand_copy.h"

namespace tirc::passes {
namespace {

bool needs_representing(Type type) { return type.is_emulated() || type.lanes > 1; }

Type value_type(Type type) { return type.is_emulated() ? kCode : type; }

Exprs with_last(Exprs items, const Expr& last) {
  items.push_back(last);
  return items;
}

bool needs_representing(const Copy& copy) {
  return needs_representing(copy.source.view.type) ||
         needs_representing(copy.destination.view.type);
}

bool is_whole_bytes(const Region& region, Analyzer& analyzer) {
  if (!is_packed(region.view)) return region.view.type.bits() == 8;
  return !region.origin.empty() && analyzer.is_multiple(region.origin.back(), 2) &&
         analyzer.is_multiple(region.extents.back(), 2);
}

// Whether the copy means the same as one between the physical views.
bool moves_physically(const Copy& copy, Analyzer& analyzer) {
  const Type from = copy.source.view.type, to = copy.destination.view.type;
  if (from.lanes != to.lanes || info(copy.op).traits.atomic) return false;
  if (!from.is_emulated() && !to.is_emulated()) return true;
  return from == to && is_whole_bytes(copy.source, analyzer) &&
         is_whole_bytes(copy.destination, analyzer);
}

// IR casts between any two types; codes are made from, and give, the working type alone.
Expr cast_code(Type from, Type to, const Expr& value) {
  const Expr number = from.is_emulated() ? decode(from, value) : value;
  return to.is_emulated() ? encode(to, cast(working_type(to), number)) : cast(to, number);
}

// Tensor cores get a copy in a type that holds every value exactly.
Stmt widen_operands(const Stmt& stmt) {
  Gemm gemm = *stmt.as<Gemm>();
  Stmts stmts;
  for (Region* operand : {&gemm.a, &gemm.b}) {
    const View& view = operand->view;
    if (!view.type.is_emulated() || gemm.op != Op::TileGemm) continue;
    const Type type = working_type(view.type).is_float() ? kBFloat16 : working_type(view.type);
    const Storage wide = make_storage(view.name() + "_widened", view.space(), type,
                                      operand->extents, stmt.location());
    stmts.push_back(stmt.with(Allocate{wide}));
    stmts.push_back(stmt.with(Copy{*operand, whole_region(whole(wide))}));
    *operand = whole_region(whole(wide));
  }
  return seq({seq(stmts), stmt.with(gemm)});
}

// A reduction or a scan works on copies in the working type.
template <class Operation>
Stmt through_working_type(const Stmt& stmt, bool reads_destination) {
  Operation operation = *stmt.as<Operation>();
  Stmts before, after;
  for (Region* region : {&operation.source, &operation.destination}) {
    const View& view = region->view;
    if (!view.type.is_emulated()) continue;
    const Storage wide = make_storage(view.name() + "_widened", Space::Fragment,
                                      working_type(view.type), region->extents, stmt.location());
    const Region copy = whole_region(whole(wide));
    const bool is_result = region == &operation.destination;
    before.push_back(stmt.with(Allocate{wide}));
    if (!is_result || reads_destination) before.push_back(stmt.with(Copy{*region, copy}));
    if (is_result) after.push_back(stmt.with(Copy{copy, *region}));
    *region = copy;
  }
  return seq({seq(before), stmt.with(operation), seq(after)});
}

// A fragment gives each 4-bit element a byte of its own, unless a view shows how they are packed.
Stmt pack_viewed_fragments(Stmt body) {
  std::map<uint64_t, Storage> viewed;
  rewrite_views(body, [&](const View& view) {
    const Type own = view.storage->type;
    if (view.space() == Space::Fragment && own.bits() == 4 && own.lanes == 1 &&
        (view.type.bits() != 4 || view.type.lanes > 1))
      viewed[view.storage->id] = view.storage;
    return view;
  });
  for (const auto& [id, storage] : viewed) {
    const Storage bytes = make_storage(storage->name, Space::Fragment, kCode,
                                       packed_bytes(whole(storage)).shape, storage->location);
    body = rewrite(replace_storage(body, storage, bytes), [&, id = id](const Stmt& stmt) {
      return stmt.as<Allocate>() && stmt.as<Allocate>()->storage->id == id
                 ? stmt.with(Allocate{bytes})
                 : stmt;
    });
  }
  return body;
}

class Representer : public ScopedMutator {
 public:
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
    if (as_int(expr) && expr.type().is_emulated())
      return cast_code(kInt32, expr.type(), int32(as_int(expr).value()));
    if (const auto* loaded = expr.as<Load>(); loaded && needs_representing(loaded->view.type))
      return read(loaded->view, mutate_exprs(loaded->indices));
    if (const auto* named = expr.as<Address>(); named && needs_representing(named->view.type))
      return address(physical(named->view), place(named->view, mutate_exprs(named->indices)));
    const auto* called = expr.as<Call>();
    if (!called || called->args.empty()) return ScopedMutator::mutate_expr(expr);
    const Type from = called->args[0].type(), to = expr.type();
    if (!from.is_emulated() && !to.is_emulated()) return ScopedMutator::mutate_expr(expr);
    const Exprs args = mutate_exprs(called->args);
    if (called->op == Op::Cast) return cast_code(from, to, args[0]);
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
    if ((stmt.as<For>() && !is_bound_loop(stmt)) || stmt.as<Parallel>())
      simpler = pair_nibble_stores(stmt, analyzer());
    if (stmt.as<Copy>()) simpler = copy_physically(stmt);
    return simpler ? mutate_stmt(simpler) : ScopedMutator::mutate_stmt(stmt);
  }

  View mutate_view(const View& view) override {
    if (needs_representing(view.type))
      refuse(fmt::format("this operation cannot take `{}`, which holds {}: copy it to another type",
                         view.name(), view.type.name()));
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
      if (view.offset && !Analyzer().is_multiple(view.offset, 2))
        refuse(fmt::format("this view of `{}` must start at an even element", view.name()));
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

  Stmt write(const Stmt& stmt, const View& view, const Exprs& indices, const Expr& value) {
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
                               const Expr& value) {
    constexpr int kPerWord = 8;
    Expr count = constant(kInt64, 1);
    for (const Expr& extent : view.shape) count = count * extent;
    if (view.space() == Space::Fragment || !view.strides.empty() || view.offset ||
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
        in_bounds(view, indices, analyzer()),
        seq({stmt.with(Let{code, binary(Op::Shl, cast(kUInt32, value), shift)}),
             perform(location_, Op::AtomicAnd, {word, binary(Op::BitOr, others, code), relaxed}),
             perform(location_, Op::AtomicOr, {word, code, relaxed})}));
  }

  Stmt allocate(const Stmt& stmt, Allocate allocation) {
    const View logical = whole(allocation.storage);
    if (!needs_representing(logical.type)) return ScopedMutator::mutate_stmt(stmt);
    allocation.storage = represent(allocation.storage);
    if (is_packed(logical) || logical.type.lanes > 1) allocation.layout.reset();
    return stmt.with(allocation);
  }

  // Of a copy that expand_copies has left.
  Stmt copy_physically(const Stmt& stmt) {
    Copy copy = *stmt.as<Copy>();
    if (!needs_representing(copy) || !moves_physically(copy, analyzer())) return {};
    for (Region* region : {&copy.source, &copy.destination}) {
      if (is_packed(region->view)) region->extents.back() = region->extents.back() / 2;
      if (region->view.type.lanes > 1) region->extents.push_back(int32(region->view.type.lanes));
      region->origin = place(region->view, region->origin);
      region->view = physical(region->view);
    }
    return stmt.with(copy);
  }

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

void represent_types(Module& module, const PassContext& /*context*/) {
  Function& function = module.host;
  for (const Parameter& parameter : function.parameters) {
    const Expr scalar = parameter.tensor ? parameter.safe_value : parameter.scalar;
    if (scalar && needs_representing(scalar.type()))
      throw CompileError(function.location,
                         fmt::format("`{}` cannot be given one {}: use a tensor, or another type",
                                     parameter.name, scalar.type().name()));
  }
  if (!has_work(function)) return;
  function.body = pack_viewed_fragments(function.body);
  pack_narrow_vectors(module);
  function.body = rewrite(function.body, [](const Stmt& stmt) {
    if (const auto* reduce = stmt.as<Reduce>())
      return through_working_type<Reduce>(stmt, !reduce->clear);
    if (stmt.as<Scan>()) return through_working_type<Scan>(stmt, false);
    return stmt.as<Gemm>() ? widen_operands(stmt) : stmt;
  });
  expand_copies(module, [](const Copy& copy, Site& site) {
    return needs_representing(copy) && !moves_physically(copy, site.analyzer());
  });
  Representer representer;
  for (Parameter& parameter : function.parameters) {
    if (!parameter.tensor) continue;
    if (parameter.tensor->type.is_emulated() && parameter.declared_type == kVoid)
      parameter.declared_type = parameter.tensor->type;
    parameter.tensor = representer.represent(parameter.tensor);
  }
  representer.run(function);
  function.body = seq({representer.checks, function.body});
}

}  // namespace tirc::passes
