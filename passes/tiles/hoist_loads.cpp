// Issues loads in batches, ahead of the stores between them. ptxas cannot tell one tensor or shared
// buffer from another, so it would wait for each load before it issued the next:
//
//   Y[t] = X[t] * 2                       ahead = X[t + 128]
//   Y[t + 128] = X[t + 128] * 2    ->     Y[t] = X[t] * 2
//                                         Y[t + 128] = ahead * 2
//
// A batch starts at a statement that loads, and ends at a fence, or when it holds as many bytes as
// the kernel can spare registers for.
#include <algorithm>

#include "passes/tiles/straight_line.h"

namespace tirc::passes {
namespace {

// Bounds the work for each load, and how long its value waits in a register.
constexpr size_t kLongestBatch = 512;

class LoadHoister {
 public:
  LoadHoister(Site& site, int lookahead) : site_(site), lookahead_(lookahead) {}

  void add(Stmt stmt) {
    if (is_fence(stmt)) {
      end_batch();
      done_.push_back(stmt);
      return;
    }
    if (batch_.size() > kLongestBatch || is_full_for(stmt)) end_batch();
    const Stmt original = stmt;
    bool loads = false;
    stmt = map_loads(original, [&](const Expr& loaded, const Expr& guard) {
      loads = true;
      return hoist(load_or_zero(guard, loaded), loaded.as<Load>()->view, original);
    });
    if (batch_.empty() && !loads) return done_.push_back(stmt);
    batch_.push_back(stmt);
    if (const auto* let = stmt.as<Let>()) defined_.insert(let->var.id());
    for (const Slice& write : writes_of(stmt)) {
      written_.push_back(write);
      if (write.base && write.is_in_memory()) stored_to_.insert(write.view.space());
    }
  }

  Stmt finish() {
    end_batch();
    return seq(done_);
  }

 private:
  // Counts the statement's loads against the batch. Even a byte takes a register.
  bool is_full_for(const Stmt& stmt) {
    int bytes = 0;
    map_loads(stmt, [&](const Expr& loaded, const Expr&) {
      bytes += std::max(loaded.type().bytes(), 4);
      return Expr();
    });
    const bool is_full = bytes > 0 && bytes_ + bytes > lookahead_;
    bytes_ = (is_full || batch_.empty() ? 0 : bytes_) + bytes;
    return is_full;
  }

  Expr hoist(const Expr& value, const View& view, const Stmt& owner) {
    // Past other statements, ptxas moves a load by itself, as far as a shared one needs.
    const bool is_held_up =
        view.space() == Space::Global ? !stored_to_.empty() : stored_to_.contains(Space::Shared);
    if (!is_held_up || uses_any(value, defined_) || may_overlap(reads_of(value), written_, site_))
      return {};
    const Var ahead(view.name() + "_ahead", value.type());
    done_.push_back(owner.with(Let{ahead, value}));
    return ahead;
  }

  void end_batch() {
    done_.insert(done_.end(), batch_.begin(), batch_.end());
    batch_.clear();
    defined_.clear();
    written_.clear();
    stored_to_.clear();
  }

  Site& site_;
  const int lookahead_;
  Stmts done_;  // Ends with the loads that were taken out of `batch_`.
  Stmts batch_;
  int bytes_ = 0;
  IdSet defined_;
  Slices written_;
  std::set<Space> stored_to_;
};

}  // namespace

void hoist_loads(Module& module, const PassContext& /*context*/) {
  rewrite_bodies<LoadHoister>(module);
}

}  // namespace tirc::passes
