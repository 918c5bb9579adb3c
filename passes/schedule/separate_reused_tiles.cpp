// A tile can have stages only if all its uses follow one fetch. Where code only reuses the name, or
// changes the tile in place, the fetch gets a tile of its own:
//
//   for k in pipelined(n):                  for k in pipelined(n):
//       copy(K[k], tile)            ->          copy(K[k], fetched)
//       tile[i, j] *= 2                         tile[i, j] = fetched[i, j] * 2
//       gemm(q, tile, s)                        gemm(q, tile, s)
#include <utility>

#include "passes/analysis/fetches.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/tile_fills.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// A tile's value lasts from a copy that fills it to the next such copy in the same body, or to the
// end of that body. If every access to the tile lies in such a span, and no span within another,
// then no value passes from one span to the next, and each can have its own storage.
class TileSeparator {
 public:
  explicit TileSeparator(Stmt allocation)
      : allocation_(std::move(allocation)), tile_(allocation_.as<Allocate>()->storage) {}

  Stmt run(const Stmt& kernel) {
    Stmt result = separate(kernel, 0);
    if (stray_ || spans_ < 2 || !separated_) return kernel;
    const bool still_used = touches(result, tile_);
    return rewrite(result, [&](const Stmt& stmt) {
      return stmt.same_as(allocation_) && !still_used ? seq({}) : stmt;
    });
  }

 private:
  bool fills(const Stmt& stmt) const { return filled_shared_tile(stmt) == tile_; }

  Stmt separate(const Stmt& body, int stages) {
    Stmts stmts = statements(body);
    Storage current;
    for (Stmt& stmt : stmts) {
      if (fills(stmt)) {
        ++spans_;
        current = tile_;
        if (stages > 0 && loaded_shared_tile(stmt)) {
          // Allocated here, it needs no more memory than the old tile unless it is fetched ahead.
          const Stmt fresh = fresh_tile();
          current = fresh.as<Allocate>()->storage;
          stmt = seq({fresh, stmt});
        }
      } else if (current && current != tile_ && stages > 1 && stmt.as<Parallel>() &&
                 overwritten_tile(*stmt.as<Parallel>()) == tile_ &&
                 !any_access(stmt, [](const Access& access) {
                   return access.form != Access::Form::Element;
                 })) {
        // A change in place: it reads the fetched tile, and writes one that has no stages.
        ++spans_;
        stmt = read_from(stmt, std::exchange(current, tile_));
        continue;
      } else if (current) {
        stray_ = stray_ || contains(stmt, [&](const Stmt& each) { return fills(each); });
      } else {
        for_each_own_access(
            stmt, [&](const Access& access) { stray_ = stray_ || access.view.storage == tile_; });
        const int inside = std::max(stages, requested_stages(stmt));
        stmt = map_bodies(stmt, [&](const Stmt& inner) { return separate(inner, inside); });
        continue;
      }
      stmt = replace_storage(stmt, tile_, current);
    }
    return seq(stmts);
  }

  Stmt read_from(const Stmt& stmt, const Storage& source) const {
    return rewrite_exprs(stmt, [&](const Expr& expr) {
      if (!expr.as<Load>() || expr.as<Load>()->view.storage != tile_) return expr;
      Load moved = *expr.as<Load>();
      moved.view.storage = source;
      return Expr(expr.type(), moved);
    });
  }

  Stmt fresh_tile() {
    Allocate allocate = *allocation_.as<Allocate>();
    allocate.storage =
        make_storage(tile_->name, tile_->space, tile_->type, tile_->shape, tile_->location);
    separated_ = true;
    return allocation_.with(allocate);
  }

  const Stmt allocation_;
  const Storage tile_;
  bool separated_ = false;
  int spans_ = 0;
  bool stray_ = false;
};

}  // namespace

void separate_reused_tiles(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site&) {
    Stmt result = kernel;
    if (has_own_roles(kernel)) return result;
    visit(kernel, [&](const Stmt& stmt) {
      if (stmt.as<Allocate>() && stmt.as<Allocate>()->storage->space == Space::Shared)
        result = TileSeparator(stmt).run(result);
    });
    return result;
  });
}

}  // namespace tirc::passes
