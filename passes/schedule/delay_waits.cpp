#include "passes/schedule/delay_waits.h"

#include <algorithm>
#include <array>
#include <deque>

#include "passes/analysis/effects.h"
#include "passes/analysis/scheduling.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

bool is_wgmma(const Stmt& stmt) { return stmt.as<Gemm>() && stmt.as<Gemm>()->op == Op::TileWgmma; }

bool is_awaited_at_once(const Stmts& stmts, size_t position) {
  const Call* wait =
      position + 1 < stmts.size() ? as_call(stmts[position + 1], Op::WgmmaWait) : nullptr;
  return wait && is_int(wait->args[0], 0);
}

// An arrival at a ring's mbarrier.
bool releases(const Stmt& stmt) {
  const auto arrives = [](const OpInfo& row) {
    return row.traits.mbarrier && row.traits.releases != SyncScope::None;
  };
  const auto waits = [](const OpInfo& row) { return row.traits.acquires != SyncScope::None; };
  return !stmt.as<For>() && !touches(stmt, Space::Fragment) && calls(stmt, arrives) &&
         !calls(stmt, waits);
}

// A write to shared memory may reuse an operand's bytes, and other effects may tell another thread
// that they are free.
bool is_quiet(const Stmt& stmt, const Function& function) {
  if (effects_of(stmt, function).releases != SyncScope::None) return false;
  const bool acts = contains(stmt, [](const Stmt& each) {
    if (each.as<Evaluate>())
      return !as_call(each, Op::MbarrierWait) && !as_call(each, Op::FenceProxyAsync);
    return each.as<While>() || each.as<ThreadSet>() ||
           (is_collective(each) && !each.as<Parallel>());
  });
  return !acts && !any_access(stmt, [](const Access& access) {
    return access.writes && !access.traits.mbarrier && access.view.space() == Space::Shared;
  });
}

// In a loop, a ring's tile keeps its bytes to itself, and only its release lets anyone write it.
bool reads_only_rings(const Gemm& gemm) {
  return std::ranges::all_of(std::array{&gemm.a, &gemm.b}, [](const Region* operand) {
    return operand->view.space() == Space::Fragment || operand->view.version;
  });
}

// Whether no GEMM at all may be in flight across this.
bool drains(const Stmt& stmt, const Function& function) {
  const Effects effects = effects_of(stmt, function);
  return can_leave(stmt) || effects.opaque || effects.observable || effects.polls ||
         effects.releases > SyncScope::ThreadSet || contains(stmt, [](const Stmt& each) {
           return each.as<Gemm>() || as_call(each, Op::WgmmaWait) || each.as<While>() ||
                  each.as<ThreadSet>();
         });
}

// Instructions of one shape may follow each other into the same registers, unless ptxas sees that
// the later drops the sums: it then uses the registers in between.
bool continues(const Gemm& earlier, const Gemm& later) {
  return !is_int(later.clear, 1) && earlier.c.view.storage == later.c.view.storage &&
         earlier.a.view.type == later.a.view.type;
}

class WaitDelayer {
 public:
  WaitDelayer(const Function& function, bool has_rings_in_loop)
      : function_(function), has_rings_in_loop_(has_rings_in_loop) {}

  Stmt run(const Stmts& stmts) {
    for (size_t position = 0; position < stmts.size(); ++position) {
      const Stmt& stmt = stmts[position];
      if (is_wgmma(stmt)) {
        start(stmt);
        ++position;
      } else if (!flying_.empty() && belongs_to_release(stmts, position)) {
        flying_.back().held.push_back(stmt);
      } else {
        const bool quiet = flying_.empty() || is_quiet(stmt, function_);
        await([&](const Product& product) {
          const bool is_safe =
              quiet || (has_rings_in_loop_ && reads_only_rings(*product.stmt.as<Gemm>()) &&
                        !drains(stmt, function_));
          return !is_safe || depends(stmt, product.stmt) || follows(stmt, product);
        });
        result_.push_back(stmt);
      }
    }
    await([](const Product&) { return true; });
    return seq(result_);
  }

 private:
  struct Product {
    Stmt stmt;
    Stmts held;  // What must not happen before it has ended.
  };

  bool depends(const Stmt& a, const Stmt& b) const {
    return conflicts(effects_of(a, function_), effects_of(b, function_), function_);
  }

  bool follows(const Stmt& stmt, const Product& product) const {
    return depends(stmt, seq(product.held));
  }

  static bool leads_to_release(const Stmts& stmts, size_t position) {
    if (as_call(stmts[position], Op::SyncWarp) && position + 1 < stmts.size()) ++position;
    return releases(stmts[position]);
  }

  bool belongs_to_release(const Stmts& stmts, size_t position) const {
    const Stmt& stmt = stmts[position];
    if (as_call(stmt, Op::SyncWarp) || as_call(stmt, Op::FenceProxyAsync))
      return position + 1 < stmts.size() && leads_to_release(stmts, position + 1);
    const bool moves_cursor =
        !stmt.as<Let>() && is_quiet(stmt, function_) && follows(stmt, flying_.back()) &&
        !any_access(stmt, [](const Access& access) { return access.view.space() != Space::Local; });
    return moves_cursor || releases(stmt);
  }

  void start(const Stmt& stmt) {
    await([&](const Product& product) {
      return follows(stmt, product) || (depends(stmt, product.stmt) &&
                                        !continues(*product.stmt.as<Gemm>(), *stmt.as<Gemm>()));
    });
    result_.push_back(stmt);
    flying_.push_back({stmt});
  }

  // Products end in order, so this waits for all up to the last that is `needed`.
  void await(FunctionRef<bool(const Product&)> needed) {
    const auto rest = std::find_if(flying_.rbegin(), flying_.rend(), needed).base();
    if (rest == flying_.begin()) return;
    Exprs operands = {int32(flying_.end() - rest)};
    Stmts held;
    for (auto product = flying_.begin(); product != rest; ++product) {
      const Region& sums = product->stmt.as<Gemm>()->c;
      if (std::none_of(product + 1, flying_.end(), [&](const Product& later) {
            return touches(later.stmt, sums.view.storage);
          }))
        operands.push_back(address(sums.view, sums.origin));
      held.push_back(seq(product->held));
    }
    result_.push_back(perform(std::prev(rest)->stmt.location(), Op::WgmmaWait, operands));
    result_.push_back(seq(held));
    flying_.erase(flying_.begin(), rest);
  }

  const Function& function_;
  const bool has_rings_in_loop_;
  std::deque<Product> flying_;
  Stmts result_;
};

Stmt delay_in(const Stmt& body, const Function& function, bool has_rings, bool in_loop) {
  if (!calls(body, Op::TileWgmma)) return body;
  Stmts stmts = statements(body);
  for (size_t position = 0; position < stmts.size(); ++position)
    if (is_wgmma(stmts[position]) && !is_awaited_at_once(stmts, position)) return body;
  for (Stmt& stmt : stmts)
    stmt = map_bodies(stmt, [&](const Stmt& inner) {
      return delay_in(inner, function, has_rings, in_loop || is_sequential_loop(stmt));
    });
  return WaitDelayer(function, has_rings && in_loop && !getenv("TIRC_NO_FLY")).run(stmts);
}

}  // namespace

Stmt with_delayed_waits(const Stmt& consumer, const Function& function) {
  return delay_in(consumer, function, true, false);
}

void delay_waits(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (is_scheduled_by_hand(kernel)) return kernel;
    return map_bodies(
        kernel, [&](const Stmt& body) { return delay_in(body, site.function(), false, false); });
  });
}

}  // namespace tirc::passes
