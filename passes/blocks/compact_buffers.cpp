// A block's buffer is declared with the shape of the whole computation. This shrinks it to the box
// that is touched where it stands: by all threads for shared memory, by one for local.
//
//   for k in range(64):                          for k in range(64):
//       S = allocate([1024], space="shared")  ->     S = allocate([16], space="shared")
//       S[k * 16 + tx] = A[k * 16 + tx]              S[tx] = A[k * 16 + tx]
//
// Only then are strides and offsets known, so this also replaces each offset_of by its value.
#include <algorithm>
#include <array>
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

// A local buffer is each thread's own, however large its shape. Looks, among the reads that every
// thread makes, for one whose distance from what the thread writes grows with its number.
void refuse_other_threads_elements(const Stmt& scope, const Storage& storage,
                                   const std::vector<Span>& written, Site& site) {
  const std::vector<Var>& threads = site.enclosing<Kernel>()->thread_vars;
  const auto strays = [&](const Expr& index, const Span& own) {
    const auto is_in = [&](const Expr& expr) {
      return std::ranges::any_of(threads, [&](const Var& var) { return uses(expr, var); });
    };
    if (!own.base || !is_in(own.base) || !is_pure(index)) return false;
    const Expr distance = site.analyzer().simplify(cast(kInt64, index) - own.base);
    if (!is_in(distance)) return false;
    // A witness: the first or the last thread, in the first iteration of every loop.
    return std::ranges::any_of(std::array{false, true}, [&](bool last) {
      Substitution at;
      visit(scope, [&](const Stmt& stmt) {
        if (const auto* loop = stmt.as<For>()) at[loop->var.id()] = constant(loop->var.type(), 0);
      });
      for (size_t axis = 0; axis < threads.size(); ++axis)
        at[threads[axis].id()] = int32(last ? site.enclosing<Kernel>()->threads[axis] - 1 : 0);
      const int64_t found =
          as_int(site.analyzer().simplify(substitute(distance, at))).value_or(own.min);
      return found < own.min || found > own.max;
    });
  };
  const auto is_guard = [](const Expr& expr) { return as_call(expr, Op::IfThenElse) != nullptr; };
  site.rewrite_inside(scope, [&](const Stmt& stmt, Site&) {
    if (!touches(stmt, storage) || stmt.as<If>() || stmt.as<While>() ||
        (stmt.as<For>() && !as_int(stmt.as<For>()->extent)))
      return stmt;
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.storage != storage || access.writes || access.view.offset) return;
      for (size_t dim = 0; dim < written.size(); ++dim)
        if (strays(access.indices[dim], written[dim]) && !contains_expr(stmt, is_guard))
          throw CompileError(stmt.location(),
                             fmt::format("this reads an element of '{}' that only another thread "
                                         "writes; give it the scope \"shared\"",
                                         storage->name));
    });
    return Stmt();
  });
}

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
      const auto [all, written] = footprint(body, allocate.storage, site);
      const auto is_same = [](const Span& a, const Span& b) {
        return a.base && a.min == b.min && a.max == b.max;
      };
      if (allocate.storage->space == Space::Local && !std::ranges::equal(all, written, is_same))
        refuse_other_threads_elements(body, allocate.storage, written, site);
      compacted[allocate.storage->id] = compact(allocate, all);
    }
    return Stmt();
  });
  module.host.body = Rebaser(compacted).mutate_stmt(module.host.body);
  simplify(module.host);
}

}  // namespace tirc::passes
