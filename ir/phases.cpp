#include "ir/phases.h"

#include "ir/text/fields.h"
#include "ir/visitor.h"

namespace tirc::ir {
namespace {

// Offers each thing that a statement holds, with the first phase that lacks it.
using Offer = FunctionRef<void(bool is_held, Phase gone, std::string_view what)>;

void offer_storage(const StorageFields& storage, Offer offer) {
  offer(storage.type.is_emulated(), Phase::Blocks, "an emulated type");
  offer(storage.type.lanes > 1, Phase::Blocks, "a buffer of vectors");
  offer(storage.space == Space::Warp, Phase::Tiles, "a warp's storage");
  offer(storage.space == Space::Fragment, Phase::Threads, "a fragment");
}

void offer_expr(const Expr& expr, Offer offer) {
  offer(expr.type().is_emulated(), Phase::Blocks, "an emulated type");
  const auto* called = expr.as<Call>();
  if (!called) return;
  const Op op = called->op;
  offer(op == Op::DeclareReducer || op == Op::DeclareLayout, Phase::Blocks, info(op).name);
  offer(op == Op::ReductionStart || op == Op::OffsetOf, Phase::Loops, info(op).name);
  offer(op == Op::ShuffleElect, Phase::Tiles, info(op).name);
}

void offer_copy(const Copy& copy, Offer offer) {
  const auto goes = [&](Space from, Space to) {
    return copy.source.view.space() == from && copy.destination.view.space() == to;
  };
  offer(!goes(Space::Global, Space::Shared) && !goes(Space::Shared, Space::Global), Phase::Expanded,
        "a copy that is not between global and shared memory");
  offer(true, Phase::Gemms, "a copy");
}

void offer_kernel(const Stmt& stmt, Offer offer) {
  offer(stmt.as<Kernel>()->threads.size() > 1, Phase::Tiles, "a block of several dimensions");
  bool is_flat = true;
  rewrite_views(stmt, [&](const View& view) {
    is_flat &= view.shape.size() == 1 && view.strides.empty() && !view.offset && !view.version;
    return view;
  });
  // A tensor map describes its tensor to the host.
  offer(!is_flat && !contains_a<MakeTensorMap>(stmt), Phase::Flat, "a view that is not flat");
  offer(true, Phase::Split, "a kernel");
}

void offer_stmt(const Stmt& stmt, Offer offer) {
  for_each_expr(stmt, [&](const Expr& root) {
    visit(root, [&](const Expr& expr) { offer_expr(expr, offer); });
  });
  if (const auto* allocate = stmt.as<Allocate>()) {
    offer_storage(*allocate->storage, offer);
    offer(allocate->storage->space == Space::Fragment && !allocate->layout, Phase::LaidOut,
          "a fragment without a layout");
  }
  if (const auto* loop = stmt.as<For>()) {
    offer(loop->loop_kind > ForKind::VirtualThread, Phase::Kernels, "a bound loop");
    offer(loop->loop_kind == ForKind::VirtualThread, Phase::Tiles, "a virtual thread");
  }
  if (const auto* loop = stmt.as<Parallel>()) {
    offer(contains_a<Parallel>(loop->body), Phase::Blocks, "a nest of parallel loops");
    offer(true, Phase::Threads, "a parallel loop");
  }
  if (stmt.as<Copy>()) offer_copy(*stmt.as<Copy>(), offer);
  if (stmt.as<Kernel>()) offer_kernel(stmt, offer);
  offer(stmt.as<Block>(), Phase::Loops, "a block");
  offer(stmt.as<AllReduce>(), Phase::Tiles, "an all-reduce");
  offer(stmt.as<Scan>(), Phase::Gemms, "a scan");
  offer(stmt.as<Reduce>(), Phase::Gemms, "a reduction");
  offer(stmt.as<Gemm>(), Phase::Threads, "a gemm");
  offer(stmt.as<ThreadSet>(), Phase::Threads, "a thread set");
}

}  // namespace

std::string_view name_of(Phase phase) {
  return text::names_of(phase).at(static_cast<size_t>(phase));
}

void check_phase(const Function& function, Phase phase, Diagnostics& diagnostics) {
  if (phase == Phase::Source) return;
  Location location = function.location;
  bool is_reported = false;
  const auto check = [&](bool is_held, Phase gone, std::string_view what) {
    if (!is_held || phase < gone || is_reported) return;
    is_reported = true;
    diagnostics.error(location, fmt::format("invalid IR: the phase '{}' has no place for {}",
                                            name_of(phase), what));
  };
  for (const Parameter& parameter : function.parameters)
    if (parameter.tensor) offer_storage(*parameter.tensor, check);
  visit(function.body, [&](const Stmt& stmt) {
    if (stmt.location().file) location = stmt.location();
    offer_stmt(stmt, check);
  });
}

}  // namespace tirc::ir
