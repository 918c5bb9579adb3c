// Scans a fragment where it lies, whatever its layout.
//
// The digits that count along the scanned dimension are taken from the least significant up. Each
// joins neighbouring runs of a line into longer ones: a slot digit in registers, a thread digit by
// shuffles or through shared memory. The totals of the longer runs are scanned in turn, and what
// precedes each run comes back down. With two elements in each of two threads:
//
//   elements         [1 2] [3 4]
//   totals             3     7          in registers
//   what precedes      0     3          by one shuffle
//   results          [1 3] [6 10]
#include <algorithm>
#include <map>

#include "passes/analysis/thread_layouts.h"
#include "passes/tiles/combining.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

struct Level {
  Digit digit;
  int64_t place = 0;  // In the thread's number; 0 for a slot digit.
};

// By the coordinates of a run's first element, as the first thread has them.
using Runs = std::map<Shape, Expr>;

class ScanLowerer {
 public:
  ScanLowerer(const Stmt& stmt, Site& site)
      : stmt_(stmt),
        scan_(*stmt.as<Scan>()),
        view_(scan_.source.view),
        layout_(*site.layout(view_.storage)),
        site_(site) {}

  Stmt run() {
    find_levels();
    Runs elements;
    for (int64_t slot = 0; slot < layout_.slots(); ++slot)
      elements[layout_.coordinates(0, slot)] =
          named(term_in_slot(view_, slot, scan_.dim, scan_.combine, site_));
    for (const auto& [element, before] : preceding(elements, 0))
      stmts_.push_back(
          stmt_.with(Store{view_, index_constants(element), combined(before, elements[element])}));
    return seq(stmts_);
  }

 private:
  void find_levels() {
    int64_t place = 1;
    for (Digit digit : layout_.thread) {
      for (; digit.dim == scan_.dim && digit.extent % 2 == 0 && within_warp(place, site_);
           digit.extent /= 2, digit.stride *= 2, place *= 2)
        levels_.push_back({{2, digit.dim, digit.stride}, place});
      if (digit.dim == scan_.dim && digit.extent > 1) levels_.push_back({digit, place});
      place *= digit.extent;
    }
    for (const Digit& digit : layout_.slot)
      if (digit.dim == scan_.dim && digit.extent > 1) levels_.push_back({digit});
    std::ranges::sort(levels_, {}, [](const Level& level) { return level.digit.stride; });
  }

  Expr named(const Expr& value) {
    Var var("scanned", value.type());
    stmts_.push_back(stmt_.with(Let{var, value}));
    return var;
  }

  // Null stands for the identity.
  Expr combined(const Expr& a, const Expr& b) {
    return a && b ? named(call(scan_.combine, {a, b})) : a ? a : b;
  }

  // For each run, the combination of all that comes before it in its line.
  Runs preceding(const Runs& totals, size_t depth) {
    Runs before, joined;
    if (depth == levels_.size()) {
      for (const auto& [start, total] : totals) before[start] = {};
      return before;
    }
    const Level& level = levels_[depth];
    if (level.place == 0)
      join_slots(level.digit, totals, before, joined);
    else
      join_threads(level, totals, before, joined);
    const Runs outer = preceding(joined, depth + 1);
    for (auto& [start, value] : before)
      value = combined(outer.at(start_of(start, level.digit)), value);
    return before;
  }

  Shape start_of(Shape element, const Digit& digit) const {
    element[scan_.dim] -= element[scan_.dim] % (digit.stride * digit.extent);
    return element;
  }

  void join_slots(const Digit& digit, const Runs& totals, Runs& before, Runs& joined) {
    std::vector<std::pair<Shape, Expr>> ordered(totals.begin(), totals.end());
    if (scan_.reverse) std::ranges::reverse(ordered);
    for (const auto& [start, total] : ordered) {
      Expr& so_far = joined[start_of(start, digit)];
      before[start] = so_far;
      so_far = combined(so_far, total);
    }
  }

  void join_threads(const Level& level, const Runs& totals, Runs& before, Runs& joined) {
    const int64_t count = level.digit.extent;
    const Expr own = site_.thread_index() / level.place % count;
    const Expr identity = identity_of(scan_.combine, view_.type);
    if (count == 2 && within_warp(level.place, site_)) {
      for (const auto& [start, total] : totals) {
        const Expr other = named(from_partner(total, level.place));
        before[start] = named(select(eq(own, scan_.reverse ? 0 : 1), other, identity));
        joined[start] = combined(total, other);
      }
      return;
    }
    const View exchange = publish(totals);
    int64_t row = 0;
    for (const auto& [start, total] : totals) {
      Expr so_far, found = identity;
      for (int64_t step = 0; step < count; ++step) {
        const int64_t part = scan_.reverse ? count - 1 - step : step;
        if (so_far) found = named(select(eq(own, part), so_far, found));
        const Expr thread = site_.thread_index() + (part - own) * level.place;
        so_far = combined(so_far, named(load(exchange, {int32(row), thread})));
      }
      before[start] = found;
      joined[start] = so_far;
      ++row;
    }
  }

  // A row for each run, and a column for each thread.
  View publish(const Runs& totals) {
    View exchange =
        allocate_temporary(stmts_, view_.name() + "_parts", Space::Shared, view_.type,
                           {std::ssize(totals), site_.thread_count()}, stmt_.location());
    Stmts stores;
    for (const auto& [start, total] : totals)
      stores.push_back(
          stmt_.with(Store{exchange, {int32(std::ssize(stores)), site_.thread_index()}, total}));
    stmts_.push_back(
        for_each_piece(site_, 1, stmt_.location(), [&](const Expr&) { return seq(stores); }));
    return exchange;
  }

  const Stmt& stmt_;
  const Scan& scan_;
  const View& view_;
  const Layout layout_;
  Site& site_;
  std::vector<Level> levels_;
  Stmts stmts_;
};

}  // namespace

void lower_scans(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) {
    return stmt.as<Scan>() ? ScanLowerer(stmt, site).run() : Stmt();
  });
}

}  // namespace tirc::passes
