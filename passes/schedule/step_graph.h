// The statements of one body, and what keeps them in order.
//
// Two steps that conflict keep their order within an iteration, and in a loop the later must also
// precede the earlier one of the next iteration. So one symmetric relation holds the dependences of
// distance 0 and of distance 1, and those of greater distances follow.
#pragma once

#include "passes/analysis/effects.h"
#include "passes/schedule/feed.h"
#include "passes/schedule/step_cost.h"

namespace tirc::passes {

// What all bodies of a kernel have in common.
struct KernelFacts {
  const Function& function;
  Allocations allocations;
  std::span<const Feed> feeds;
  IdSet consumer_prefetches;  // The tiles that pipeline-loops may yet prefetch.
};

// A set of StepGraph::values.
using Values = uint64_t;

struct Step {
  enum class Kind {
    Wgmma,       // Runs on after it is issued, until a wait.
    Work,        // A tile statement, or a run of scalar ones.
    Definition,  // An allocation, or a variable that can be computed again.
    Fixed,       // Synchronises or leaves: nothing moves past it, and no GEMM is in flight.
  };

  Stmt stmt;
  Kind kind = Kind::Work;
  Effects effects;
  StepCost cost;
  // It will need a barrier, which keeps the warpgroups in step.
  bool synchronizes = false;
  // It chooses between loops over fragments, which ends a basic block for ptxas.
  bool branches = false;
  Values reads = 0, writes = 0;
  bool is_load = false;  // It only loads, so just those that use its values wait for it.
  bool is_move = false;  // It only gives a fragment another name.
};

struct RingUse {
  const Feed* feed;
  std::vector<int> readers;
  // The readers, and the steps that may overwrite what the stage is loaded from.
  std::vector<int> waiters;
};

class StepGraph {
 public:
  // `stmts` have a wait after each wgmma. `live_after` is wanted once they have run.
  StepGraph(const Stmts& stmts, const IdSet& live_after, const KernelFacts& facts);

  int size() const { return static_cast<int>(steps.size()); }
  bool conflict(int a, int b) const { return relations_[a * size() + b] >= Relation::Follows; }
  // Whether `step` may start only once the GEMM, if that is in flight, has ended.
  bool awaits(int step, int gemm) const {
    const Relation relation = relations_[gemm * size() + step];
    return relation == Relation::Awaits || relation == Relation::Refills;
  }
  bool has(Step::Kind kind) const;

  std::vector<Step> steps;
  std::vector<RingUse> rings;
  // Each pair defines and uses a variable, which does not outlast a trip.
  std::vector<std::pair<int, int>> bindings;
  // The registers of each storage that the steps touch, and of all that only outlive them.
  std::vector<int> values;
  int other_registers = 0;
  Values live_at_end = 0;

 private:
  enum class Relation : uint8_t {
    None,
    // The step computes what a move hands to the GEMM as its next operand. ptxas gives the two one
    // set of registers, and serialises every GEMM if they are written in flight.
    Refills,
    Follows,  // It only keeps its order.
    Awaits,
  };

  void add_steps(const Stmts& stmts, const KernelFacts& facts);
  void relate(const KernelFacts& facts);
  void find_refills(int gemm);
  void follow_result(int gemm);
  void find_values(const IdSet& live_after, const KernelFacts& facts);

  std::vector<Relation> relations_;
};

// The feed whose wait this is, or null.
const Feed* awaited_feed(const Stmt& stmt, std::span<const Feed> feeds);
// Whether its order with other threads, or with the world, matters to a statement.
bool is_ordered(const Stmt& stmt, const Function& function);
IdSet used_vars(const Stmt& stmt);

}  // namespace tirc::passes
