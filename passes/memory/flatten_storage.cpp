// Turns each access into one offset in a one-dimensional storage. This is where views, strides,
// layouts and the versions of a ring end.
//
//   tile = allocate([8, 64], versions=2)             tile = allocate([1024])
//   view(tile, version=s)[i, j] = A[i, j]     ->     tile[s * 512 + i * 64 + j] = A[i * 64 + j]
#include "passes/analysis/fragment_access.h"
#include "passes/analysis/shared_plan.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Leaves room to add a constant to an offset without overflow.
constexpr int64_t kLargestNarrowStorage = int64_t{1} << 30;

// From the first element to just past the last.
Expr span_of(const Storage& storage) {
  Exprs last;
  for (const Expr& extent : storage->shape) last.push_back(extent - 1);
  if (!storage->strides.empty()) return logical_offset(whole(storage), last, kInt64) + 1;
  Expr count = constant(kInt64, 1);
  for (const Expr& extent : storage->shape) count = count * extent;
  return count;
}

class Flattener : public Mutator {
 public:
  Stmt mutate_stmt(const Stmt& original) override {
    if (original.as<MakeTensorMap>()) return original;
    if (const auto* allocate = original.as<Allocate>();
        allocate && allocate->storage->space != Space::Global) {
      const StorageFields& old = *allocate->storage;
      const Expr elements = cast(kInt32, allocated_bytes(*allocate) / old.type.bytes());
      const Storage flat = make_storage(old.name, old.space, old.type, {elements}, old.location);
      allocated_[old.id] = {*allocate, flat};
      return original.with(Allocate{
          .storage = flat, .alignment = allocate->alignment, .byte_offset = allocate->byte_offset});
    }
    const auto* store = original.as<Store>();
    if (!store) return Mutator::mutate_stmt(original);
    const Address place = flatten(store->view, store->indices);
    return original.with(Store{place.view, place.indices, mutate_expr(store->value)});
  }

  Expr mutate_expr(const Expr& expr) override {
    if (const auto* named = expr.as<Address>())
      return {kPointer, flatten(named->view, named->indices)};
    const auto* loaded = expr.as<Load>();
    if (!loaded) return Mutator::mutate_expr(expr);
    const Address place = flatten(loaded->view, loaded->indices);
    return {expr.type(), Load{place.view, place.indices}};
  }

 private:
  struct Allocated {
    Allocate original;
    Storage flat;
  };

  Address flatten(const View& original, const Exprs& original_indices) {
    const View view = mutate_view(original);
    const Exprs indices = mutate_exprs(original_indices);
    const int bytes = view.type.bytes(), storage_bytes = view.storage->type.bytes();
    const auto in_view_type = [&](const Expr& count) {
      return bytes == storage_bytes ? count : count * storage_bytes / bytes;
    };
    if (view.space() == Space::Global) {
      const Expr span = in_view_type(span_of(view.storage));
      const bool narrow = as_int(span).value_or(kLargestNarrowStorage) < kLargestNarrowStorage;
      return {{view.storage, view.type, {span}},
              {logical_offset(view, indices, narrow ? kInt32 : kInt64)}};
    }
    const auto& [allocate, flat] = allocated_.at(view.storage->id);
    Expr offset = logical_offset(view, indices, kInt32);
    if (allocate.layout && bytes == storage_bytes) {
      offset = cast(kInt32, allocate.layout->slot_of(storage_indices(view, indices)));
    } else if (allocate.layout) {
      const View elements{view.storage, view.storage->type, flat->shape};
      const Expr slot =
          allocate.layout->slot_of(storage_indices(elements, {offset * bytes / storage_bytes}));
      offset = (slot * storage_bytes + offset * bytes % storage_bytes) / bytes;
    }
    if (view.version)
      offset = view.version * cast(kInt32, version_bytes(allocate) / bytes) + offset;
    return {{flat, view.type, {in_view_type(flat->shape[0])}}, {offset}};
  }

  std::unordered_map<uint64_t, Allocated> allocated_;
};

}  // namespace

void flatten_storage(Module& module, const PassContext& /*context*/) {
  module.host.body = Flattener().mutate_stmt(module.host.body);
}

}  // namespace tirc::passes
