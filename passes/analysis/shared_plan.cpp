#include "passes/analysis/shared_plan.h"

#include <algorithm>
#include <limits>

#include "passes/analysis/accesses.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/uniformity.h"

namespace tirc::passes {
namespace {

constexpr int kForever = std::numeric_limits<int>::max();

// For small temporaries in the loops of a kernel with wgmma.
constexpr int64_t kSpareBytes = 1024;

struct Lifetime {
  Allocate allocate;
  size_t depth = 0;  // Of loops around the allocation.
  int first = kForever;
  int last = -1;
  int64_t offset = 0;
  int64_t bytes = 0;

  void cover(int from, int to) {
    first = std::min(first, from);
    last = std::max(last, to);
  }
};

// Whether work that is asynchronous, or that of another thread set, may last until this ends.
bool may_wait(const Stmt& stmt) {
  return contains_a<ThreadSet>(stmt) || calls(stmt, [](const OpInfo& row) {
           return row.traits.by_hand || row.traits.opaque ||
                  (row.traits.mbarrier && row.traits.acquires != SyncScope::None);
         });
}

// The author's asynchronous write, which holds its bytes until a wait shows that it has landed.
struct Transfer {
  uint64_t storage;
  Expr barrier;                     // The Address of its mbarrier; null for cp.async.
  std::vector<const void*> bodies;  // Those around it.
  bool is_awaited = false;
};

// The mbarrier on which the statement's asynchronous write completes, or null.
Expr completion_barrier(const Stmt& stmt) {
  if (stmt.as<Copy>()) return stmt.as<Copy>()->barrier;
  const Call* called = stmt.as<Evaluate>() ? stmt.as<Evaluate>()->value.as<Call>() : nullptr;
  for (size_t index = 0; called && index < called->args.size(); ++index)
    if (info(called->op).operand(index) == 'm') return called->args[index];
  return {};
}

// Numbers the statements in order, and finds the span in which each storage is in use.
class LifetimeFinder {
 public:
  explicit LifetimeFinder(const Stmt& kernel) : kernel_(kernel), uniformity_(kernel) {}

  std::map<uint64_t, Lifetime> find() {
    waits_by_hand_ = calls(kernel_, [](const OpInfo& row) {
      return row.traits.by_hand && row.op != Op::CpAsyncArrive;
    });
    for (const Stmt& stmt : statements(kernel_.as<Kernel>()->body)) {
      walk(stmt, false);
      if (may_wait(stmt)) settled_ = clock_;
    }
    // Another role, or a later iteration, waits for an mbarrier. A cp.async may never be awaited.
    for (const Transfer& transfer : transfers_) {
      if (transfer.barrier ? !transfer.is_awaited : calls(kernel_, Op::CpAsyncArrive))
        unsettled_.insert(transfer.storage);
      else if (!transfer.is_awaited)
        lifetimes_[transfer.storage].cover(clock_, kForever);
    }
    for (const uint64_t id : unsettled_) lifetimes_[id].cover(settled_, settled_);
    return std::move(lifetimes_);
  }

 private:
  void walk(const Stmt& stmt, bool divergent) {
    // Time stands still where threads part, since no barrier there can separate two lifetimes.
    const int start = divergent ? clock_ : ++clock_;
    divergent = divergent || uniformity_.diverges(stmt);
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->storage->space == Space::Shared) {
      Lifetime& lifetime = lifetimes_[allocate->storage->id];
      lifetime.allocate = *allocate;
      lifetime.depth = repeated_.size();
    }
    const bool repeats = is_sequential_loop(stmt) || stmt.as<Parallel>();
    if (repeats) repeated_.emplace_back();
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.space() != Space::Shared) return;
      record(access, stmt.as<Gemm>() != nullptr);
      record_own_moment(stmt, access);
    });
    land_transfers(stmt);
    follow_gemms(stmt);
    if (stmt.as<ThreadSet>()) sets_.push_back(stmt.identity());
    for_each_body(stmt, [&](const Stmt& body) {
      if (!stmt.as<Seq>()) bodies_.push_back(body.identity());
      walk(body, divergent);
      if (!stmt.as<Seq>()) bodies_.pop_back();
    });
    if (stmt.as<ThreadSet>()) sets_.pop_back();
    if (!repeats) return;
    for (const uint64_t id : repeated_.back()) lifetimes_[id].cover(start, clock_);
    repeated_.pop_back();
  }

  // For an access that does not happen where it stands.
  void record_own_moment(const Stmt& stmt, const Access& access) {
    const uint64_t id = access.view.storage->id;
    Lifetime& lifetime = lifetimes_[id];
    // Other blocks make the same read of this block's copy, at a time of their own.
    if (access.traits.remote && !access.writes) lifetime.cover(clock_, kForever);
    if (lifetime.allocate.self_ordered || access.traits.mbarrier) return;
    // Foreign code may start work that only a later call of it ends, and may reach other blocks.
    if (access.traits.opaque) unsettled_.insert(id);
    const bool is_remote = access.traits.remote ||
                           (stmt.as<Copy>() && stmt.as<Copy>()->multicast) ||
                           (access.traits.opaque && kernel_.as<Kernel>()->options.cluster > 1);
    if (is_remote)
      lifetime.cover(0, kForever);
    else if (access.writes && access.traits.asynchronous)
      transfers_.push_back({id, completion_barrier(stmt), bodies_});
  }

  // A wgmma reads its operands until a wait leaves none in flight.
  void follow_gemms(const Stmt& stmt) {
    for (const uint64_t id : operands_in_flight_) lifetimes_[id].cover(clock_, clock_);
    const Call* wait = as_call(stmt, Op::WgmmaWait);
    if (wait && is_int(wait->args[0], 0)) operands_in_flight_.clear();
    const auto* gemm = stmt.as<Gemm>();
    if (!gemm || gemm->op != Op::TileWgmma || waits_by_hand_) return;
    for (const Region* operand : {&gemm->a, &gemm->b})
      if (operand->view.space() == Space::Shared)
        operands_in_flight_.insert(operand->view.storage->id);
  }

  // Any wait may be the one for a transfer. It surely is if no way leads past it.
  void land_transfers(const Stmt& stmt) {
    const Call *copies = as_call(stmt, Op::CpAsyncWait), *phase = as_call(stmt, Op::MbarrierWait);
    if (!copies && !phase) return;
    const auto storage_of = [](const Expr& barrier) { return barrier.as<Address>()->view.storage; };
    for (Transfer& transfer : transfers_) {
      if (transfer.barrier ? !phase || storage_of(phase->args[0]) != storage_of(transfer.barrier)
                           : !copies)
        continue;
      transfer.is_awaited = true;
      Lifetime& lifetime = lifetimes_[transfer.storage];
      lifetime.cover(clock_, clock_);
      if (lifetime.depth < repeated_.size()) repeated_[lifetime.depth].insert(transfer.storage);
    }
    std::erase_if(transfers_, [&](const Transfer& transfer) {
      const bool is_passed = std::ranges::mismatch(bodies_, transfer.bodies).in1 == bodies_.end();
      return is_passed && (transfer.barrier ? phase && equal(phase->args[0], transfer.barrier)
                                            : copies && is_int(copies->args[0], 0));
    });
  }

  void record(const Access& access, bool by_gemm) {
    const uint64_t id = access.view.storage->id;
    Lifetime& lifetime = lifetimes_[id];
    const bool by_tma = access.traits.async_proxy && !by_gemm && lifetime.allocate.self_ordered;
    // A producer fills its ring from the start, and only with what the consumers will wait for.
    const bool by_producer = lifetime.allocate.self_ordered && !access.traits.mbarrier &&
                             !sets_.empty() && reusing_set_ && sets_[0] != reusing_set_;
    if ((by_tma || by_producer) && access.writes) return lifetime.cover(0, 0);
    // Only the author knows which of their waits ends an asynchronous read that they started.
    const bool by_hand =
        access.traits.async_proxy && !access.writes && (by_gemm ? waits_by_hand_ : !sets_.empty());
    lifetime.cover(clock_, by_tma || (by_hand && !by_gemm) ? kForever : clock_);
    if (by_hand) unsettled_.insert(id);
    // Sharing its bytes within the loop would cost each iteration a barrier, in which the tensor
    // cores stand idle.
    if (!repeated_.empty() && is_worth_own_bytes(lifetime.allocate)) repeated_.back().insert(id);
    // A value may be carried round any loop that the allocation stands outside of.
    if (lifetime.depth < repeated_.size()) repeated_[lifetime.depth].insert(id);
    if (access.traits.mbarrier) return lifetime.cover(0, kForever);
    if (!in_other_set()) return;
    lifetime.cover(0, 0);
    unsettled_.insert(id);
  }

  bool is_worth_own_bytes(const Allocate& allocate) {
    const int64_t bytes = as_int(allocated_bytes(allocate)).value_or(kSpareBytes + 1);
    if (!allocate.self_ordered && spent_bytes_ + bytes <= kSpareBytes && has_wgmma_ &&
        with_own_bytes_.insert(allocate.storage->id).second)
      spent_bytes_ += bytes;
    return with_own_bytes_.contains(allocate.storage->id);
  }

  // Barriers order the reuse of bytes only within one thread set: the first that uses shared
  // memory.
  bool in_other_set() {
    if (sets_.empty()) return false;
    if (!reusing_set_) reusing_set_ = sets_[0];
    return sets_[0] != reusing_set_;
  }

  const Stmt& kernel_;
  const Uniformity uniformity_;
  std::map<uint64_t, Lifetime> lifetimes_;
  std::vector<IdSet> repeated_;
  std::vector<const void*> sets_;
  std::vector<const void*> bodies_;
  std::vector<Transfer> transfers_;
  IdSet operands_in_flight_;
  const bool has_wgmma_ = calls(kernel_, Op::TileWgmma);
  IdSet with_own_bytes_;
  int64_t spent_bytes_ = 0;
  const void* reusing_set_ = nullptr;
  bool waits_by_hand_ = false;
  IdSet
      unsettled_;  // In use until `settled_`, when the last wait and the last thread set are over.
  int settled_ = 0;
  int clock_ = 0;
};

int64_t round_up(int64_t value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

int64_t lowest_free_offset(const Lifetime& wanted, const std::vector<const Lifetime*>& placed,
                           bool reuse) {
  int64_t offset = 0;
  for (bool moved = true; moved;) {
    moved = false;
    for (const Lifetime* other : placed) {
      const bool together = !reuse || (wanted.first <= other->last && other->first <= wanted.last);
      if (!together || offset >= other->offset + other->bytes ||
          other->offset >= offset + wanted.bytes)
        continue;
      offset = round_up(other->offset + other->bytes, wanted.allocate.alignment);
      moved = true;
    }
  }
  return offset;
}

}  // namespace

Expr version_bytes(const Allocate& allocate) {
  Expr bytes = constant(kInt64, allocate.storage->type.bytes());
  if (allocate.layout)
    bytes = bytes * allocate.layout->slots();
  else
    for (const Expr& extent : allocate.storage->shape) bytes = bytes * extent;
  return allocate.versions == 1 ? bytes : ceildiv(bytes, allocate.alignment) * allocate.alignment;
}

Expr allocated_bytes(const Allocate& allocate) {
  return version_bytes(allocate) * allocate.versions;
}

SharedPlan plan_shared(const Stmt& kernel, bool reuse) {
  std::map<uint64_t, Lifetime> lifetimes = LifetimeFinder(kernel).find();
  std::vector<Lifetime*> fixed, dynamic;
  for (auto& [id, lifetime] : lifetimes) {
    const std::optional<int64_t> bytes = as_int(allocated_bytes(lifetime.allocate));
    lifetime.bytes = bytes.value_or(0);
    // A storage that is declared counts against the limit even if nothing uses it.
    if (lifetime.last < 0) lifetime.cover(0, kForever);
    (bytes ? fixed : dynamic).push_back(&lifetime);
  }
  std::sort(fixed.begin(), fixed.end(), [](const Lifetime* a, const Lifetime* b) {
    return std::tuple(a->bytes, a->allocate.alignment, b->allocate.storage->id) >
           std::tuple(b->bytes, b->allocate.alignment, a->allocate.storage->id);
  });

  SharedPlan plan;
  std::vector<const Lifetime*> placed;
  for (Lifetime* each : fixed) {
    each->offset = lowest_free_offset(*each, placed, reuse);
    placed.push_back(each);
    plan.offsets[each->allocate.storage->id] = index_constant(each->offset);
    plan.static_bytes = std::max(plan.static_bytes, each->offset + each->bytes);
  }
  Expr end = constant(kInt64, plan.static_bytes);
  for (const Lifetime* each : dynamic) {
    const Expr offset = ceildiv(end, each->allocate.alignment) * each->allocate.alignment;
    plan.offsets[each->allocate.storage->id] = cast(kInt32, offset);
    end = offset + allocated_bytes(each->allocate);
  }
  return plan;
}

}  // namespace tirc::passes
