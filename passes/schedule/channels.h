// Splits a kernel's body in two: a producer that issues its fetches, and consumers that do the
// rest.
#pragma once

#include "passes/analysis/fetches.h"
#include "passes/schedule/overlap_products.h"
#include "passes/schedule/ring.h"

namespace tirc::passes {

// How a fetch is carried out.
struct Delivery {
  int depth = 1;
  // Where both blocks of a cluster want the same tile: this block's half, which it sends to both.
  std::optional<Copy> half;
};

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
  bool can_defer_waits(const Stmts& stmts) const;
  static bool can_run_ahead(std::span<const Channel> channels);
  Stmt release(const Channel& channel, const Expr& stage, const Location& location) const;
  Stmt consume_statement(const Stmt& stmt);
  // What must follow `loop`, if there is one, goes to `after_loop`.
  Stmt consume_body(const Stmt& body, const For* loop, Stmt& after_loop);
  Stmt issue(const Fetch& fetch) const;

  const Kernel& kernel_;
  const Fetches& fetches_;
  std::span<const Delivery> deliveries_;
  const Function& function_;
  ProductOverlapper overlapper_;
  std::vector<Channel> channels_;
  Stmts tiles_;  // The fetched storages' allocations, which both sides must see.
  Stmt consumer_;
};

}  // namespace tirc::passes
