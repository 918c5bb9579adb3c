// A kernel's accesses to global memory, each with all that is known where it stands. Two of them
// can then be compared, which a walk that knows only the current statement cannot do.
#pragma once

#include <map>
#include <memory>

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// One body of one statement.
struct Nest {
  Stmt owner;
  int id = 0;  // Of the owner, at this place in the kernel.
  int branch = 0;
  Expr control;           // The condition of an If, or the extent of a For.
  std::vector<Var> vars;  // What tells its iterations apart. A While is given a variable too.
};

// A point in a kernel. Its expressions name no Let, and each loop has variables of its own.
struct Point {
  int order = 0;  // In the text.
  Stmt stmt;
  std::vector<Nest> nests;           // Outermost first, starting with the kernel.
  std::map<uint64_t, Expr> extents;  // Of the variables in scope; null where there is no bound.
  std::vector<Var> vars;
  Exprs conditions;

  // Knows the ranges and the conditions.
  Analyzer& analyzer() const;
  bool is_inside(const Nest& nest) const;

  mutable std::shared_ptr<Analyzer> cached_analyzer;
};

struct TensorAccess : Point {
  View view;
  Exprs indices;  // A region, or a vector's lanes, adds variables that range over it.
  bool writes = false;
  bool is_understood = true;  // Otherwise it may reach any element.
  Storage lands_in;           // The shared tile that a read fills, if it does.
};

class TensorAccesses {
 public:
  // By threads, a Parallel loop's variables are spelled as its layout gives them to each thread.
  enum class Form { ByIterations, ByThreads };

  TensorAccesses(const Stmt& kernel, const Function& function, Form form);

  // The variables that the value of a load of on-chip memory is computed from.
  std::vector<Var> sources_of(const Load& load) const;

  Var thread;
  std::map<uint64_t, std::vector<TensorAccess>> by_tensor;  // By storage.
  std::multimap<uint64_t, Point> tile_reads;                // By the shared storage.
  std::vector<Point> effects;                               // The Evaluate statements.
  IdSet self_ordered;                                       // Of the shared storages.

 private:
  class Collector;

  std::map<uint64_t, Exprs> inputs_;  // What was stored in each storage of integers, and when.
};

// Whether `middle` runs between the other two whenever both do.
bool runs_between(const Point& middle, const Point& first, const Point& last);

}  // namespace tirc::passes
