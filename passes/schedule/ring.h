// A ring of shared-memory stages between a producer and the consuming warps.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Each stage has two mbarriers: `full` completes when its bytes have arrived, `empty` when every
// consuming warp has released it. Each side keeps its own place in the ring, and moves on once for
// each time that it passes the fetch, so any control flow that both sides share keeps them in step.
class Ring {
 public:
  Ring(const std::string& name, int depth, Location location);

  int depth() const { return depth_; }
  // The cluster's blocks fill each other's stages, so each is free only once all have released it.
  void share_with(int blocks) { blocks_ = blocks; }

  Stmt allocate() const;
  // By one thread, before either side starts.
  Stmt initialize(int consumer_warps) const;

  Expr stage() const;
  Stmt advance() const;

  // Each fill of a stage ends with this many more arrivals of the producer's threads.
  void expect_arrivals(int count) { arrivals_ += count; }
  Stmt wait_until_empty() const;
  // By the producer, at its end. A block must outlast the arrivals that its partner sends it.
  Stmt wait_for_partner() const;
  // An arrival that announces the bytes that TMA will bring.
  Stmt expect_bytes(int64_t bytes) const;
  Expr full_barrier() const;

  Stmt wait_until_full() const;
  Expr empty_barrier() const { return address(empty_, {stage()}); }
  // By each consuming warp.
  Stmt release(const Expr& stage, const Expr& lane) const;
  Expr previous_stage() const;

 private:
  Expr phase() const;

  int depth_;
  int blocks_ = 1;
  int arrivals_ = 0;
  Location location_;
  View full_, empty_, cursor_;
};

}  // namespace tirc::passes
