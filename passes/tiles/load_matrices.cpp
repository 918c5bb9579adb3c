// A fragment that feeds a GEMM is laid out for the tensor cores: four threads share 16 bytes of a
// row, and eight such rows make a matrix. Filling it from a shared tile takes a load for each
// register, or for each element if the tile is transposed. ldmatrix loads four matrices at once:
//
//   for i, j in parallel(64, 64):            words = ldmatrix(address(S[this lane's row]), ...)
//       x[i, j] = S[j, i] * w[j]      ->     S_matrices[this thread's first 8 slots] = words; ...
//                                            for i, j in parallel(64, 64):
//                                                x[i, j] = S_matrices[i, j] * w[j]
#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/thread_layouts.h"
#include "passes/analysis/uniformity.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int kRows = 8, kThreadsInRow = 4, kRegisterBytes = 4, kMostMatrices = 4;

// Whether each register of a warp is a matrix, with `run` elements in each thread.
bool holds_matrices(const Layout& layout, int run) {
  if (layout.thread.size() < 2 || layout.slot.empty()) return false;
  for (int dim = 0; dim < std::ssize(layout.shape); ++dim)
    if (layout.padded_extent(dim) != layout.shape[dim]) return false;
  const Digit &along = layout.thread[0], &across = layout.thread[1];
  return along.extent == kThreadsInRow && along.stride == run &&
         layout.slot[0] == Digit{run, along.dim, 1} && across.dim != Digit::kReplica &&
         across.dim != along.dim && across.stride == 1 && across.extent % kRows == 0 &&
         layout.slots() / run % kMostMatrices == 0;
}

class MatrixLoader {
 public:
  MatrixLoader(const Stmt& stmt, const Uniformity& uniformity, Site& site)
      : stmt_(stmt),
        loop_(*stmt.as<Parallel>()),
        layout_(*loop_.layout),
        uniformity_(uniformity),
        site_(site) {}

  Stmt run() {
    const Analyzer::Scope scope(site_.analyzer());
    for (size_t dim = 0; dim < loop_.vars.size(); ++dim)
      site_.analyzer().bind_range(loop_.vars[dim], loop_.extents[dim]);
    Store store = *loop_.body.as<Store>();
    store.value = replace_loads(store.value);
    if (before_.empty()) return stmt_;
    Parallel loop = loop_;
    loop.body = loop_.body.with(store);
    return seq({seq(before_), stmt_.with(loop)});
  }

 private:
  // Only those that every iteration makes.
  Expr replace_loads(const Expr& expr) {
    if (const auto* loaded = expr.as<Load>()) {
      const Expr replaced = expr.type().lanes == 1 ? load_ahead(*loaded) : Expr();
      return replaced ? replaced : expr;
    }
    const auto* called = expr.as<Call>();
    if (!called || called->op == Op::IfThenElse || called->op == Op::And || called->op == Op::Or)
      return expr;
    Exprs args = called->args;
    for (Expr& arg : args) arg = replace_loads(arg);
    return call(expr.type(), called->op, args);
  }

  // Whether `dim` runs along the tile's rows, in aligned pieces of 16 bytes.
  bool runs_along_rows(const Load& source, int dim) const {
    const Var& var = loop_.vars[dim];
    const int length = kWidestAccessBytes / source.view.type.bytes();
    return uses(source.indices.back(), var) &&
           has_unit_stride(source.view, source.indices, var, site_.analyzer()) &&
           access_width(source.view, substitute(source.indices, {{var.id(), var * length}}), length,
                        site_) == length;
  }

  // Each iteration reads its own element, which no thread's number decides.
  bool is_whole_tile(const Load& source) const {
    const Expr element = address(source.view, source.indices);
    const auto names = [&](const Digit& digit) { return uses(element, loop_.vars[digit.dim]); };
    Substitution first;
    for (const Var& var : loop_.vars) first[var.id()] = constant(var.type(), 0);
    const auto is_common = [&](const Expr& index) {
      return is_pure(index) && uniformity_.is_uniform(substitute(index, first));
    };
    return std::ranges::all_of(layout_.slot, names) && names(layout_.thread[1]) &&
           std::ranges::all_of(source.indices, is_common);
  }

  // Null where ldmatrix cannot make the load.
  Expr load_ahead(const Load& source) {
    const Type type = source.view.type;
    if (source.view.space() != Space::Shared || type.bytes() > 2 || type.is_bool()) return {};
    const int run = kRegisterBytes / type.bytes();
    if (!holds_matrices(layout_, run) || !is_whole_tile(source)) return {};
    const bool transposed = !runs_along_rows(source, layout_.thread[0].dim);
    if (transposed && (run != 2 || !runs_along_rows(source, layout_.thread[1].dim))) return {};
    // ptxas can delay plain loads of whole registers until a wider fragment has room.
    if (!transposed && loop_.body.as<Store>()->view.type.bytes() > type.bytes()) return {};

    const Storage matrices = make_storage(source.view.name() + "_matrices", Space::Fragment, type,
                                          loop_.extents, stmt_.location());
    before_.push_back(stmt_.with(Allocate{matrices, layout_}));
    const int slots = kMostMatrices * run;
    for (int64_t first = 0; first < layout_.slots(); first += slots) {
      const Var words("matrices", kUInt32.with_lanes(kMostMatrices));
      const Expr row = address(source.view, row_of_lane(source, first, run, transposed));
      before_.push_back(
          stmt_.with(Let{words, call(words.type(), Op::LoadMatrix, {row, int32(transposed)})}));
      for (int slot = 0; slot < slots; ++slot) {
        const Expr word = reinterpret(type.with_lanes(run), extract_lane(words, slot / run));
        before_.push_back(stmt_.with(Store{whole(matrices), slot_indices(layout_, first + slot),
                                           extract_lane(word, slot % run)}));
      }
    }
    return load(whole(matrices), Exprs(loop_.vars.begin(), loop_.vars.end()));
  }

  // Lane 8m + r names row r of matrix m, by the thread and slot that get the row's first element.
  Exprs row_of_lane(const Load& source, int64_t first_slot, int run, bool transposed) const {
    const Expr thread = site_.thread_index(), row = thread % kRows;
    const Expr warp = thread / kWarpSize * kWarpSize;
    const Expr slot = thread / kRows % kMostMatrices * run + first_slot;
    const Exprs element = transposed ? layout_.coordinates(warp + row / 2, slot + row % 2)
                                     : layout_.coordinates(warp + row * kThreadsInRow, slot);
    Substitution values;
    for (size_t dim = 0; dim < loop_.vars.size(); ++dim)
      values[loop_.vars[dim].id()] = element[dim];
    return substitute(source.indices, values);
  }

  const Stmt& stmt_;
  const Parallel& loop_;
  const Layout& layout_;
  const Uniformity& uniformity_;
  Site& site_;
  Stmts before_;
};

// All the loads come first, so they must replace registers, not add to those that are live.
bool fills_fragment(const Parallel& loop) {
  const auto* store = loop.body.as<Store>();
  return store && store->view.space() == Space::Fragment && !has_effect(store->value) &&
         count_accesses(loop.body, store->view.storage) == 1;
}

}  // namespace

void load_matrices(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (!contains_a<Gemm>(kernel)) return kernel;
    const Uniformity uniformity(kernel);
    return site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) -> Stmt {
      const auto* loop = stmt.as<Parallel>();
      if (!loop) return {};
      const auto diverges = [&](const Stmt& owner) {
        return (owner.as<If>() || is_sequential_loop(owner)) && uniformity.diverges(owner);
      };
      const bool by_whole_warps = site.first_thread() % kWarpSize == 0 &&
                                  site.thread_count() % kWarpSize == 0 && loop->layout &&
                                  loop->layout->threads() == site.thread_count() &&
                                  std::ranges::none_of(site.device_owners(), diverges);
      return by_whole_warps && fills_fragment(*loop) ? MatrixLoader(stmt, uniformity, site).run()
                                                     : stmt;
    });
  });
}

}  // namespace tirc::passes
