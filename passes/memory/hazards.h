// Which accesses to memory need a barrier, or a proxy fence, between them.
//
// Between threads, the compiler orders all of shared memory. In global memory it orders what it
// chose the threads for: the accesses of Parallel loops, and stores that are the whole set's.
#pragma once

#include <map>

#include "passes/analysis/uniformity.h"
#include "passes/memory/ownership.h"

namespace tirc::passes {

// Some of a kernel's accesses. A group has one storage, direction and rule for an element's thread,
// so that a conflict can be ruled out for all of it at once.
class AccessSet {
 public:
  struct Item {
    int group;
    int index;

    auto operator<=>(const Item&) const = default;
  };

  bool operator==(const AccessSet&) const = default;
  bool empty() const { return items_.empty(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }
  void insert(Item item);
  void merge(const AccessSet& other);

 private:
  std::vector<Item> items_;  // Sorted.
};

// How sure a conflict must be to count.
enum class Evidence {
  Possible,
  // Leaves out two atomics, and two writes to elements that only data decides: a scatter.
  Plausible,
  // One thread is seen to read the very element that another writes.
  Exchange,
};

// An ordinary access to bytes that the async proxy uses too.
struct ProxyHazard {
  ThreadRange threads;
  // Whether the thread that starts that use may wait for a signal instead of a barrier.
  bool is_signalled;

  auto operator<=>(const ProxyHazard&) const = default;
};

class Hazards {
 public:
  // The kernel's shared memory is planned.
  Hazards(const Stmt& kernel, const Uniformity& uniformity, Site& site);

  AccessSet own_accesses(const Stmt& stmt) const;
  AccessSet all_accesses(const Stmt& stmt) const;
  AccessSet read_by_async_proxy(const AccessSet& accesses) const;
  // Those of the author's cp.async copies, and the reads of their TMA stores, that a wait inside
  // `stmt` may complete.
  AccessSet completed_in(const Stmt& stmt) const;
  AccessSet without_async_copies(const AccessSet& accesses) const;
  bool has_authors_async_copies() const { return !async_copies_.empty(); }

  // Whether one thread's later access could observe or disturb another's earlier one.
  bool conflict(const AccessSet& earlier, const AccessSet& later,
                Evidence evidence = Evidence::Possible) const;
  std::set<ProxyHazard> proxy_hazards(const AccessSet& accesses) const;
  bool writes_by_async_proxy(const AccessSet& accesses) const;

 private:
  struct MemoryAccess {
    Storage storage;
    bool writes;
    OpTraits traits;
    Expr element;                   // An Address.
    std::optional<Op> combination;  // Of an atomic whose result is dropped.
    bool stores_constant = false;
    std::optional<ThreadFootprint> footprint;
    std::optional<int> only_thread;
    int rule = 0;  // The number of its OwnerRule, from 1.
    ThreadRange thread_set;
    ThreadRange threads;
    int time = 0;
    int last_time = 0;  // When the outermost loop around it ends.
    // These three are set only for an access to global memory.
    int loop = 0;  // The number of its Parallel loop, from 1.
    bool slides = false;
    bool is_common_store = false;  // The same in all threads, to a tensor that the kernel reads.

    bool is_global() const { return storage->space == Space::Global; }
  };
  struct Placement {
    int64_t begin, end;
    bool self_ordered;
  };
  class Recorder;

  bool overlap(const Storage& a, const Storage& b) const;
  bool groups_conflict(const MemoryAccess& a, const MemoryAccess& b) const;
  bool conflict(const MemoryAccess& a, const MemoryAccess& b, Evidence evidence) const;
  static bool conflict_in_tensor(const MemoryAccess& a, const MemoryAccess& b);
  bool needs_fence(const MemoryAccess& ordinary, const MemoryAccess& async) const;

  const Function& function_;
  std::vector<MemoryAccess> accesses_;
  std::unordered_map<const void*, AccessSet> by_statement_;
  std::map<uint64_t, Placement> placements_;
  AccessSet by_async_proxy_, async_copies_, tma_stores_;
};

}  // namespace tirc::passes
