// Splits a kernel's body in two: a producer that issues its fetches, and consumers that do the
// rest.
#pragma once

#include "passes/schedule/deliveries.h"
#include "passes/schedule/feed.h"

namespace tirc::passes {

class Channels {
 public:
  // There is one delivery for each of `fetches`, in order.
  Channels(const Stmt& kernel, const Fetches& fetches, std::span<const Delivery> deliveries);

  // Run by all threads, and then by one.
  Stmt allocate() const;
  Stmt initialize() const;
  // For schedule_gemms to complete.
  const Stmt& consumer() const { return consumer_; }
  std::vector<Feed> feeds() const;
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
  bool only_multiplies(const Stmts& stmts) const;
  std::vector<Channel> open_channels(const Stmts& stmts);
  bool is_read(const Fetch& fetch, bool by_async_proxy) const;
  Stmt behind_gate(const Stmt& stmt) const;
  bool holds_fetch(const Stmt& stmt) const;
  bool holds_gate(const Stmt& stmt) const;
  Stmt consume_statement(const Stmt& stmt);
  Stmt consume_body(const Stmt& body);
  Stmt in_first_thread(const Stmt& body) const;
  Stmt issue(const Fetch& fetch) const;
  Stmt issue_by_tma(const Channel& channel, Stmts& lookups) const;
  Stmt issue_by_threads(const Channel& channel) const;

  const Kernel& kernel_;
  const Fetches& fetches_;
  std::span<const Delivery> deliveries_;
  const int producer_threads_;
  // Full once the producer has stopped at a gate, and empty once the consumers are through.
  std::optional<Ring> gate_;
  std::vector<Channel> channels_;
  Stmts tiles_;  // The allocations that both sides must see.
  Stmt consumer_;
};

}  // namespace tirc::passes
