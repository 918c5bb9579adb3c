#include "passes/schedule/first_fetches.h"

#include <algorithm>
#include <map>

#include "passes/analysis/accesses.h"

namespace tirc::passes {
namespace {

// TMA takes as long over a prefetch as over a load, and the wait may be short.
constexpr int64_t kMostBytes = 48 * 1024;

// Runs the kernel's first iterations on paper.
class Prefetcher {
 public:
  explicit Prefetcher(const Stmt& kernel) : unknown_(defined_vars(kernel.as<Kernel>()->body)) {
    unknown_.insert(kernel.as<Kernel>()->thread_vars[0].id());
  }

  Stmts prefetches;

  void walk(const Stmt& stmt) {
    if (bytes_ >= kMostBytes) return;
    if (const auto* let = stmt.as<Let>()) {
      values_[let->var.id()] = substitute(let->value, values_);
    } else if (const auto* map = stmt.as<MakeTensorMap>()) {
      maps_[map->var.id()] = stmt;
    } else if (const auto* loop = stmt.as<For>()) {
      walk_loop(*loop);
    } else if (const Call* load = as_call(stmt, Op::TmaLoad)) {
      add(stmt, load->args[1], Exprs(load->args.begin() + 3, load->args.end()));
    } else if (const Call* shared = as_call(stmt, Op::TmaLoadMulticast)) {
      add(stmt, shared->args[1], Exprs(shared->args.begin() + 4, shared->args.end()));
    } else if (!stmt.as<While>()) {
      for_each_body(stmt, [&](const Stmt& body) { walk(body); });
    }
  }

 private:
  // Until an iteration adds nothing, or there is enough.
  void walk_loop(const For& loop) {
    const bool is_innermost = !contains_a<For>(loop.body);
    const int64_t trips = is_innermost ? as_int(loop.extent).value_or(INT32_MAX) : 1;
    for (int64_t trip = 0, before = -1; trip < trips && before < bytes_; ++trip) {
      before = bytes_;
      values_[loop.var.id()] = constant(loop.var.type(), trip);
      walk(loop.body);
    }
  }

  void add(const Stmt& load, const Expr& map_var, Exprs coordinates) {
    coordinates = substitute(coordinates, values_);
    const auto found = maps_.find(Var(map_var).id());
    if (found == maps_.end() || !std::ranges::all_of(coordinates, [&](const Expr& each) {
          return is_pure(each) && !uses_any(each, unknown_);
        }))
      return;
    const Stmt map = refresh_definitions(found->second);
    const MakeTensorMap& fields = *map.as<MakeTensorMap>();
    if (!fields.windows.empty()) return;  // The prefetch takes only tiled maps.
    bytes_ += element_count(fields.box) * fields.view.type.bytes();
    coordinates.insert(coordinates.begin(), fields.var);
    prefetches.push_back(seq({map, perform(load.location(), Op::TmaPrefetch, coordinates)}));
  }

  IdSet unknown_;
  Substitution values_;
  std::map<uint64_t, Stmt> maps_;
  int64_t bytes_ = 0;
};

}  // namespace

Stmt prefetch_first_fetches(const Stmt& kernel) {
  Prefetcher prefetcher(kernel);
  prefetcher.walk(kernel.as<Kernel>()->body);
  if (prefetcher.prefetches.empty()) return {};
  return when(eq(kernel.as<Kernel>()->thread_vars[0], 0), seq(prefetcher.prefetches));
}

}  // namespace tirc::passes
