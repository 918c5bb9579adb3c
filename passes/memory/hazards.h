// Which accesses to memory need a barrier between them.
#pragma once

#include <map>

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// Indices of a kernel's accesses: those to shared memory, and those to a written tensor that some
// Parallel loop touches. The compiler picks that loop's threads, so it must order them.
using AccessSet = std::set<int>;

class Hazards {
 public:
  // The kernel's shared memory is planned.
  Hazards(const Stmt& kernel, Site& site);

  AccessSet own_accesses(const Stmt& stmt) const;
  AccessSet all_accesses(const Stmt& stmt) const;
  AccessSet read_by_async_proxy(const AccessSet& accesses) const;
  // Those of the author's cp.async copies, and the reads of their TMA stores.
  AccessSet completed_by(const Stmt& wait) const;

  // Whether one thread's later access could observe or disturb another's earlier one.
  bool conflict(const AccessSet& earlier, const AccessSet& later) const;
  // A shared storage in which one of these seems to read what another thread writes; else null.
  Storage exchanged(const AccessSet& accesses) const;
  // Whether the async proxy may use bytes that one of these wrote in the ordinary way.
  bool need_proxy_fence(const AccessSet& accesses) const;
  // The same, where the one who starts that use is outside the writer's thread set.
  bool need_fence_for_others(const AccessSet& accesses) const;

 private:
  struct MemoryAccess {
    uint64_t storage;
    bool writes;
    OpTraits traits;
    // The one thread that touches each element, where that is known.
    std::optional<std::map<int64_t, int>> threads;
    std::optional<int> only_thread;
    Expr element;                   // An Address.
    std::optional<Op> combination;  // Of an atomic whose result is dropped.
    bool is_global = false;
    // These two are set only for an access to global memory.
    const Parallel* loop = nullptr;
    bool slides = false;
    ThreadRange thread_set;
    Interval thread_range;
    bool is_tma_store = false;
  };
  struct Placement {
    int64_t begin, end;
    bool self_ordered;
  };

  void record(const Stmt& stmt, const Access& access, Site& site);
  bool overlap(uint64_t a, uint64_t b) const;
  bool conflict(const MemoryAccess& a, const MemoryAccess& b) const;

  Var thread_;
  std::vector<MemoryAccess> accesses_;
  std::unordered_map<const void*, AccessSet> by_statement_;
  std::map<uint64_t, Placement> placements_;
};

}  // namespace tirc::passes
