// The tcgen05 GEMMs that tirc emits have 128 rows and a 32-bit accumulator. One of 64 rows gets an
// A and an accumulator of 128, whose lower half nothing uses; a float16 accumulator becomes
// float32.
#include <map>

#include "ir/builder.h"
#include "ir/visitor.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

using namespace ir;

constexpr int kRows = 128;

bool is_whole_matrix(const Region& region) {
  return is_whole(region.view) && region.extents.size() == 2 &&
         equal(region.extents, region.view.shape);
}

class Padder {
 public:
  void find(const Stmt& stmt) {
    const auto* gemm = stmt.as<Gemm>();
    if (!gemm || gemm->c.view.space() != Space::Tensor || !is_whole_matrix(gemm->c)) return;
    const bool is_short = is_int(gemm->c.extents[0], kRows / 2) && is_whole_matrix(gemm->a) &&
                          gemm->a.view.space() == Space::Shared;
    const Type type = gemm->c.view.type == kFloat16 ? kFloat32 : gemm->c.view.type;
    if (is_short) enlarge(gemm->a.view, gemm->a.view.type, gemm->transpose_a, kRows);
    if (is_short || type != gemm->c.view.type)
      enlarge(gemm->c.view, type, 0, is_short ? kRows : as_int(gemm->c.extents[0]).value());
  }

  Stmt apply(const Stmt& body) const {
    if (larger_.empty()) return body;
    const Stmt changed = rewrite(body, [&](const Stmt& stmt) { return change(stmt); });
    return rewrite_views(changed, [&](const View& view) { return enlarged(view); });
  }

 private:
  void enlarge(const View& view, Type type, int dim, int64_t extent) {
    Exprs shape = view.shape;
    shape[dim] = int32(extent);
    larger_[view.storage->id] =
        make_storage(view.name(), view.space(), type, shape, view.storage->location);
  }

  bool is_enlarged(const View& view) const { return larger_.contains(view.storage->id); }
  View enlarged(const View& view) const {
    return is_enlarged(view) ? whole(larger_.at(view.storage->id)) : view;
  }

  Stmt change(const Stmt& stmt) const {
    if (const auto* allocation = stmt.as<Allocate>();
        allocation && larger_.contains(allocation->storage->id))
      return stmt.with(Allocate{larger_.at(allocation->storage->id)});
    if (const auto* product = stmt.as<Gemm>(); product && is_enlarged(product->c.view)) {
      Gemm gemm = *product;
      gemm.c = whole_region(enlarged(gemm.c.view));
      if (is_enlarged(gemm.a.view)) gemm.a = whole_region(enlarged(gemm.a.view));
      return stmt.with(gemm);
    }
    const auto* copy = stmt.as<Copy>();
    if (copy && copy->source.view.space() == Space::Tensor && is_enlarged(copy->source.view) &&
        is_int(copy->source.extents[0], kRows / 2))
      return copy_upper_half(stmt, *copy);
    rewrite_views(map_bodies(stmt, [](const Stmt&) { return seq({}); }), [&](const View& view) {
      if (is_enlarged(view) && !is_whole(view))
        throw CompileError(stmt.location(), fmt::format("`{}` is padded for a GEMM into tensor "
                                                        "memory, and can have no view",
                                                        view.name()));
      return view;
    });
    return stmt;
  }

  // All the lanes are read, and those that hold padding go no further.
  static Stmt copy_upper_half(const Stmt& stmt, const Copy& copy) {
    Region lanes = copy.source;
    lanes.extents[0] = int32(kRows);
    const Region held = whole_region(whole(make_storage(
        lanes.view.name(), Space::Fragment, lanes.view.type, lanes.extents, stmt.location())));
    return seq({stmt.with(Allocate{held.view.storage}), stmt.with(Copy{lanes, held}),
                stmt.with(Copy{{held.view, held.origin, copy.source.extents}, copy.destination})});
  }

  std::map<uint64_t, Storage> larger_;
};

}  // namespace

void pad_tensor_tiles(Module& module, const PassContext& /*context*/) {
  Padder padder;
  visit(module.host.body, [&](const Stmt& stmt) { padder.find(stmt); });
  module.host.body = padder.apply(module.host.body);
}

}  // namespace tirc::passes
