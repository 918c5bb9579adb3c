#include <algorithm>
#include <map>

#include "passes/blocks/footprint.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

struct Compacted {
  View view;
  Exprs origin;
};

void pad_strides(View& view, const std::vector<Shape>& alignments) {
  Expr stride = int32(1);
  view.strides.resize(view.shape.size());
  for (int dim = static_cast<int>(view.shape.size()); dim-- > 0;) {
    for (const Shape& wanted : alignments)
      if (wanted.size() == 3 && wanted[0] == dim && wanted[1] > 0)
        stride = stride + (wanted[2] - stride) % wanted[1];
    view.strides[dim] = stride;
    stride = stride * view.shape[dim];
  }
  const StorageFields& old = *view.storage;
  view.storage = make_storage(old.name, old.space, old.type, {stride}, old.location);
}

Compacted compact(const Allocate& allocate, const std::vector<Span>& box) {
  const StorageFields& old = *allocate.storage;
  Exprs shape = old.shape, origin(shape.size(), int32(0));
  for (size_t dim = 0; dim < box.size(); ++dim) {
    Span span = box[dim];
    const int64_t declared = as_int(shape[dim]).value_or(INT64_MAX);
    if (is_int(span.base, 0)) {
      span.min = std::max<int64_t>(span.min, 0);
      span.max = std::clamp(span.max, span.min, std::max(declared - 1, span.min));
    }
    if (!span.base || span.max - span.min + 1 >= declared) continue;
    origin[dim] = span.base + span.min;
    shape[dim] = int32(span.max - span.min + 1);
  }
  View view = whole(make_storage(old.name, old.space, old.type, shape, old.location));
  if (!allocate.stride_alignments.empty()) pad_strides(view, allocate.stride_alignments);
  return {view, origin};
}

// Moves accesses to the compacted storages, and then knows every offset_of.
class Rebaser : public Mutator {
 public:
  explicit Rebaser(const std::map<uint64_t, Compacted>& compacted) : compacted_(compacted) {}

  Expr mutate_expr(const Expr& original) override {
    Expr expr = Mutator::mutate_expr(original);
    if (const auto* loaded = expr.as<Load>()) return {expr.type(), rebased(*loaded)};
    if (const auto* named = expr.as<Address>()) return {expr.type(), rebased(*named)};
    const Call* query = as_call(expr, Op::OffsetOf);
    const auto* place = query ? query->args[0].as<Address>() : nullptr;
    return place ? logical_offset(place->view, place->indices, kInt32) : expr;
  }

  Stmt mutate_stmt(const Stmt& original) override {
    Stmt stmt = Mutator::mutate_stmt(original);
    if (original.as<Store>()) return stmt.with(rebased(*stmt.as<Store>()));
    if (original.as<Block>()) {
      Block block = *stmt.as<Block>();
      block.windows.clear();
      return stmt.with(block);
    }
    const auto* allocate = original.as<Allocate>();
    if (!allocate || !allocate->compactable) return stmt;
    const auto found = compacted_.find(allocate->storage->id);
    return stmt.with(Allocate{
        .storage = found == compacted_.end() ? allocate->storage : found->second.view.storage,
        .alignment = allocate->alignment});
  }

 private:
  template <class Element>
  Element rebased(Element element) const {
    const auto found = compacted_.find(element.view.storage->id);
    if (found == compacted_.end()) return element;
    const auto& [view, origin] = found->second;
    element.view = {view.storage, element.view.type, view.shape, view.strides, element.view.offset};
    for (size_t dim = 0; dim < origin.size(); ++dim)
      element.indices[dim] = element.indices[dim] - origin[dim];
    return element;
  }

  const std::map<uint64_t, Compacted>& compacted_;
};

bool is_compactable(const Stmt& stmt) {
  return stmt.as<Allocate>() && stmt.as<Allocate>()->compactable;
}

}  // namespace

void compact_buffers(Module& module, const PassContext& /*context*/) {
  if (!contains(module.host.body,
                [](const Stmt& stmt) { return is_compactable(stmt) || stmt.as<Block>(); }))
    return;
  std::map<uint64_t, Compacted> compacted;
  Site::rewrite_device_code(module, [&](const Stmt& body, Site& site) {
    if (!body.as<Seq>()) return Stmt();
    for (const Stmt& stmt : body.as<Seq>()->stmts) {
      if (!is_compactable(stmt)) continue;
      const Allocate& allocate = *stmt.as<Allocate>();
      compacted[allocate.storage->id] =
          compact(allocate, footprint(body, allocate.storage, site).all);
    }
    return Stmt();
  });
  module.host.body = Rebaser(compacted).mutate_stmt(module.host.body);
  simplify(module.host);
}

}  // namespace tirc::passes
