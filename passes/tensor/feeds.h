// Which tcgen05 GEMMs a warp of their own can run ahead of the author's threads, and who reads each
// tile that TMA fetches.
//
// A GEMM can run ahead if both its operands are fetched, and the warp can tell when it is due. It
// need not know what the accumulator held before: the author's threads add that.
#pragma once

#include "passes/analysis/fetches.h"
#include "passes/analysis/im2col.h"

namespace tirc::passes {

// The statements of a body, by their positions, over which a role needs a tile.
struct Use {
  size_t first = SIZE_MAX;
  size_t last = 0;

  explicit operator bool() const { return first != SIZE_MAX; }
  bool operator==(const Use&) const = default;
};

// Fetches of one body that are needed together.
struct TensorFeed {
  std::vector<const Fetch*> fetches;
  Use by_gemms;
  Use by_threads;
  bool is_loaded_by_threads = false;  // And not only read by GEMMs that they issue.
  bool feeds_one_gemm = false;        // The threads only multiply a fragment by it.
};

class Feeds {
 public:
  Feeds(const Stmt& kernel, Site& site);

  const Stmt& kernel() const { return kernel_; }
  const Fetches& fetches() const { return fetches_; }
  const std::vector<TensorFeed>& all() const { return feeds_; }
  // Those whose GEMMs all run ahead.
  const StorageSet& accumulators() const { return accumulators_; }
  bool runs_ahead(const Stmt& stmt) const;
  // Why each of the other GEMMs does not.
  const std::vector<std::pair<Location, std::string>>& obstacles() const { return obstacles_; }
  // Null unless the fetch gathers windows.
  const Im2colPlan* windows(const Fetch& fetch) const;
  // Whether every tile that was fetched before `stmt` must have landed when it starts.
  bool needs_loads_done(const Stmt& stmt) const;

 private:
  void find_gemms(const Stmt& stmt, bool is_foreseen, Stmts& gemms);
  std::string find_obstacle(const Stmt& stmt, bool is_foreseen) const;
  bool is_known(const Stmt& stmt) const;
  TensorFeed find_uses(const Stmts& body, size_t position) const;
  void add_feeds(const Stmts& body);

  const Stmt kernel_;
  const Function& function_;
  Fetches fetches_;
  std::map<const void*, Im2colPlan> windows_;  // By fill.
  std::map<uint64_t, std::string> unfetched_;  // By tile: the reason.
  IdSet unknown_;                              // The variables that only the author's threads have.
  IdSet held_back_;                            // Accumulators.
  StorageSet accumulators_;
  std::vector<std::pair<Location, std::string>> obstacles_;
  std::vector<TensorFeed> feeds_;
};

}  // namespace tirc::passes
