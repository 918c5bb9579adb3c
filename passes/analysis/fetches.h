// The dependence analysis behind pipelining and warp specialisation: which copies can run ahead.
#pragma once

#include <map>

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// A copy that fills a whole shared storage from memory that its scope never writes. All other uses
// of the storage follow it in the same body, and neither its operands nor the control flow that
// leads to it depend on anything that the scope computes in memory, scalar variables aside. So it
// can be issued early, into another version of the storage.
struct Fetch {
  Stmt copy;  // A Copy, or a Parallel loop that gathers.
  Storage storage;
  Stmts owners;  // The loops and branches between the scope and the copy, outermost first.

  int64_t bytes() const;
  // What the innermost pipelined loop around it asks for; 0 outside any.
  int stages() const;
};

// Whether `stmt` is a plain copy that overwrites all of a storage of constant shape, and reads none
// of it.
bool fills_tile(const Stmt& stmt);
bool fills_shared_tile(const Stmt& stmt);
class Fetches {
 public:
  // `scope` is part of `kernel`.
  Fetches(const Stmt& scope, const Stmt& kernel, const Function& function);

  const std::vector<Fetch>& all() const { return fetches_; }
  void keep_if(FunctionRef<bool(const Fetch&)> predicate);
  // Null if `stmt` is not one of them.
  const Fetch* find(const Stmt& stmt) const;
  // The control flow and bindings of `stmt` that lead to fetches, each replaced by `issue` of it.
  Stmt slice(const Stmt& stmt, FunctionRef<Stmt(const Fetch&)> issue) const;

 private:
  void search(const Stmt& body, Stmts& owners);
  bool is_predictable(const Stmt& stmt) const;
  bool is_repeatable(const Stmt& stmt) const;
  // Null unless the statement at `position` is a fetch.
  Storage fetched_tile(const Stmts& body, size_t position) const;

  Stmt kernel_;
  const Function& function_;
  IdSet written_;
  IdSet unpredictable_vars_;
  IdSet self_ordered_;
  IdSet repeatable_;  // Scalar variables whose values a slice can compute for itself.
  std::map<uint64_t, int> reached_stores_;
  std::vector<Fetch> fetches_;
};

// `stmt`, with its views of each storage in `versions` (by id) on that version.
Stmt with_versions(const Stmt& stmt, const std::map<uint64_t, Expr>& versions);

}  // namespace tirc::passes
