// The dependence analysis behind pipelining and warp specialisation: which loads can run ahead.
//
// A fetch fills a whole shared tile from global memory. All other uses of the tile read it, and
// follow in the same body, so it can be issued early into another version of the tile. Whoever
// issues it runs a slice of the program: the control flow and the scalars that lead to fetches.
//
//   program                                  slice
//   n = Lengths[b]                           n = Lengths[b]
//   for k in range(n):                       for k in range(n):
//       if Pages[k] < 0: break                   if Pages[k] < 0: break
//       copy(K[Pages[k]], tile)                  copy(K[Pages[k]], tile)
//       gemm(q, tile, scores)
//
// The slice may read only what cannot change while it is ahead. A producer warp can also be held at
// a gate: it stands still while the consumers run a statement that changes what it reads, such as
// the poll of a flag or the store of a tile's number. No statement of a pipelined loop may need one
// for that reason, since the producer would then never be ahead.
#pragma once

#include <map>

#include "passes/analysis/effects.h"

namespace tirc::passes {

struct Fetch {
  Stmt fill;  // See loaded_shared_tile.
  Storage storage;
  Stmts owners;  // The loops and branches between the scope and the fill, outermost first.

  int64_t bytes() const;
  // What the innermost pipelined loop around it asks for; 0 outside any.
  int stages() const;
};

// The stages that a loop asks for; 0 for any other statement.
int requested_stages(const Stmt& stmt);

class Fetches {
 public:
  // `scope` is part of `kernel`.
  Fetches(const Stmt& scope, const Stmt& kernel, const Function& function, bool has_gates = false);

  const std::vector<Fetch>& all() const { return fetches_; }
  void keep_if(FunctionRef<bool(const Fetch&)> predicate);
  // Null if `stmt` is not one of them.
  const Fetch* find(const Stmt& stmt) const;
  // Why a statement of the scope that loads a tile is no fetch.
  std::string obstacle(const Stmt& fill) const;
  // Whether a later statement of the fetch's body needs the tile, or its source to have been read.
  bool must_land_before(const Fetch& fetch, const Stmt& stmt) const;

  // The slice of `stmt`, with `issue` of each fetch and `gate` for each gated statement.
  Stmt slice(const Stmt& stmt, FunctionRef<Stmt(const Fetch&)> issue, const Stmt& gate = {}) const;
  bool is_gated(const Stmt& stmt) const { return gated_.contains(stmt.identity()); }
  bool has_gates() const { return !gated_.empty(); }
  // Whether the slice reads this storage, which consumers write behind a gate.
  bool is_shared_table(const Storage& storage) const;

 private:
  using StmtSet = std::set<const void*>;

  void find_changing_storages();
  void settle();
  bool search(const Stmt& body, Stmts& owners);
  bool enter(const Stmt& stmt, Stmts& owners);
  bool is_predictable(const Stmt& stmt) const;
  bool is_repeatable(const Stmt& stmt) const;
  bool is_in_slice(const Stmt& stmt) const;
  std::string find_obstacle(const Stmts& body, size_t position, const Storage& tile) const;
  std::string check_uses(const Stmts& body, size_t position, const Storage& tile) const;
  void place_gates();
  Stmt without_repeated_waits(const Stmt& stmt) const;

  Stmt scope_, kernel_;
  const Function& function_;
  bool may_gate_;
  // The slice itself waits for the kernel before, which any thread may do any number of times.
  bool repeats_waits_ = true;
  IdSet changing_;
  IdSet unpredictable_vars_;
  IdSet self_ordered_;
  IdSet repeatable_;  // Scalar variables whose values a slice can compute for itself.

  // What a search finds.
  struct Reached {
    std::map<uint64_t, int> stores;
    int waits = 0;
    StmtSet entered;
  } reached_;
  std::vector<Fetch> fetches_;
  std::map<const void*, std::string> obstacles_;

  StmtSet gated_;
  StorageSet read_by_slice_;
};

// `stmt`, with its views of each storage in `versions` (by id) on that version.
Stmt with_versions(const Stmt& stmt, const std::map<uint64_t, Expr>& versions);

}  // namespace tirc::passes
