// Operations, and what the table in ops.def says of each.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ir/target.h"

namespace tirc::ir {

enum class Op : uint16_t {
#define TIRC_OP(id, name, signature, traits, feature) id,
#include "ir/ops.def"
#undef TIRC_OP
};

// The threads among which an operation orders memory. Each includes those before it.
enum class SyncScope : uint8_t {
  None,
  ThreadSet,  // Threads at one point of the program, so it adds nothing to program order.
  Block,
  Cluster,
  Grid,
  System,  // Other kernels, other GPUs and the host.
};

// An operation touches no memory but its Address operands and orders nothing, unless said here.
struct OpTraits {
  bool has_effect = false;    // May not be dropped, repeated or moved.
  bool varying = false;       // Threads may get different results from equal operands.
  bool leaves = false;        // Control does not reach the next statement.
  bool atomic = false;        // Its accesses do not race with other atomic ones.
  bool mbarrier = false;      // Its address is a barrier, not data.
  bool asynchronous = false;  // Its accesses last until a wait.
  bool async_proxy = false;   // Sees ordinary writes to shared memory only after a proxy fence.
  bool opaque = false;        // May touch any memory.
  bool observable = false;    // Shows outside the kernel, so it keeps its place among its like.
  bool sees_launch = false;   // Depends on how blocks are numbered or grouped at the launch.
  bool remote = false;        // Touches the shared memory of other blocks in the cluster.
  bool by_hand = false;       // Belongs to asynchronous work that only the author's waits complete.
  // It may wait for these threads, and then see what they wrote. An atomic's operands decide.
  SyncScope acquires = SyncScope::None;
  // It may tell these threads that the accesses before it are done.
  SyncScope releases = SyncScope::None;
};

struct OpInfo {
  Op op;
  std::string_view name;
  std::string_view signature;
  OpTraits traits;
  Feature feature;

  // The signature's letter for an operand, or 0 past the last.
  char operand(size_t index) const;
  char result() const { return signature.back(); }
  bool accepts_count(size_t operands) const;
};

const OpInfo& info(Op op);
std::span<const OpInfo> all_ops();
std::optional<Op> find_op(std::string_view name);

// A TMA store, or a TMA reduce.
constexpr bool is_tma_store(Op op) { return op >= Op::TmaStore && op <= Op::TmaReduceMax; }

enum class Rounding { Nearest, Zero, Up, Down };
enum class MemoryOrder { Relaxed, Acquire, Release, AcquireRelease, SequentiallyConsistent };

}  // namespace tirc::ir
