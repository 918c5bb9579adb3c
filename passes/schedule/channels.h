// Splits a kernel's body in two: a producer that issues its fetches, and consumers that do the
// rest.
#pragma once

#include "passes/schedule/deliveries.h"
#include "passes/schedule/overlap_products.h"
#include "passes/schedule/ring.h"

namespace tirc::passes {

class Channels {
 public:
  // There is one delivery for each of `fetches`, in order.
  Channels(const Stmt& kernel, const Fetches& fetches, std::span<const Delivery> deliveries,
           const Function& function);

  // Run by all threads, and then by one.
  Stmt allocate() const;
  Stmt initialize() const;
  const Stmt& consumer() const { return consumer_; }
  Stmt producer() const;
  // One thread, unless it loads tiles itself.
  int producer_threads() const { return producer_threads_; }

 private:
  // Fetches that stand in one body and are used over the same statements share a ring.
  struct Channel {
    Ring ring;
    std::vector<const Fetch*> fetches;
    size_t first_use, last_use;
  };

  const Delivery& delivery(const Fetch& fetch) const {
    return deliveries_[&fetch - fetches_.all().data()];
  }
  std::vector<Channel> open_channels(const Stmts& stmts, bool as_one);
  bool is_read(const Fetch& fetch, bool by_async_proxy) const;
  Stmt acquire(const Channel& channel, const Location& location) const;
  Stmt behind_gate(const Stmt& stmt) const;
  bool holds_fetch(const Stmt& stmt) const;
  bool holds_gate(const Stmt& stmt) const;
  bool can_defer_waits(const Stmts& stmts) const;
  static bool can_run_ahead(std::span<const Channel> channels);
  Stmt release(const Channel& channel, const Expr& stage, const Location& location) const;
  Stmt consume_statement(const Stmt& stmt);
  // What must follow `loop`, if there is one, goes to `after_loop`.
  Stmt consume_body(const Stmt& body, const For* loop, Stmt& after_loop);
  Stmt issue(const Fetch& fetch) const;
  Stmt issue_by_tma(const Channel& channel) const;
  Stmt issue_by_threads(const Channel& channel) const;

  const Kernel& kernel_;
  const Fetches& fetches_;
  std::span<const Delivery> deliveries_;
  const Function& function_;
  const int producer_threads_;
  // Full once the producer has stopped at a gate, and empty once the consumers are through.
  std::optional<Ring> gate_;
  ProductOverlapper overlapper_;
  std::vector<Channel> channels_;
  Stmts tiles_;  // The allocations that both sides must see.
  Stmt consumer_;
};

}  // namespace tirc::passes
