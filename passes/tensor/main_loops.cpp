#include "passes/tensor/main_loops.h"

#include <algorithm>

#include "passes/analysis/tile_fills.h"

namespace tirc::passes {
namespace {

bool only_fetches_and_multiplies(const Stmt& stmt) {
  if (loaded_shared_tile(stmt)) return true;
  if (const auto* gemm = stmt.as<Gemm>())
    return gemm->a.view.space() == Space::Shared && is_pure(gemm->clear);
  if (const auto* allocate = stmt.as<Allocate>()) return allocate->storage->space == Space::Shared;
  bool plain = stmt.as<Seq>() || stmt.as<For>() || stmt.as<If>() || stmt.as<Let>();
  for_each_expr(stmt, [&](const Expr& expr) { plain = plain && !has_effect(expr); });
  for_each_own_access(
      stmt, [&](const Access& access) { plain = plain && access.view.space() != Space::Fragment; });
  for_each_body(stmt,
                [&](const Stmt& body) { plain = plain && only_fetches_and_multiplies(body); });
  return plain || as_call(stmt, Op::Assume) || as_call(stmt, Op::Break) ||
         as_call(stmt, Op::Continue);
}

bool is_main_loop(const Stmt& stmt) {
  return (stmt.as<For>() || stmt.as<If>()) && contains_a<Gemm>(stmt) && !can_leave(stmt) &&
         only_fetches_and_multiplies(stmt);
}

// The fragment that `stmt` leaves all zero; else null.
Storage zeroed_fragment(const Stmt& stmt) {
  const auto* allocate = stmt.as<Allocate>();
  return allocate && allocate->storage->space == Space::Fragment ? allocate->storage
                                                                 : cleared_fragment(stmt);
}

// Whether the first thing that a loop does with `sums` is to drop them.
bool starts_afresh(const Stmt& stmt, const Storage& sums) {
  const auto* loop = stmt.as<For>();
  if (!loop || can_leave(loop->body) || as_int(loop->extent).value_or(0) < 1) return false;
  for (const Stmt& each : statements(loop->body)) {
    if (!touches(each, sums)) continue;
    const Substitution first = {{loop->var.id(), constant(loop->var.type(), 0)}};
    return each.as<Gemm>() && Analyzer().can_prove(substitute(each.as<Gemm>()->clear, first));
  }
  return false;
}

class Finder {
 public:
  Finder(MainLoops& found, const Function& function) : found_(found), function_(function) {}

  // `zeros` are the fragments that hold nothing else.
  Stmt mark(const Stmt& body, IdSet zeros, bool repeats) {
    const Stmts stmts = statements(body);
    Stmts result;
    for (auto next = stmts.begin(); next != stmts.end();) {
      const auto end = std::find_if_not(next, stmts.end(), is_main_loop);
      const bool is_main = end != next;
      Stmt stmt = is_main ? add(Stmts(next, end), zeros, repeats) : *next;
      next = is_main ? end : next + 1;
      const IdSet before = zeros;
      for (const uint64_t id : written_storages(stmt, function_)) zeros.erase(id);
      if (const Storage zeroed = zeroed_fragment(stmt)) zeros.insert(zeroed->id);
      if (stmt.as<Gemm>()) refuse(stmt, "its loop does more than load tiles and multiply them");
      if (!is_main && contains_a<Gemm>(stmt)) {
        const bool is_loop = is_sequential_loop(stmt);
        stmt = map_bodies(stmt, [&](const Stmt& inner) {
          return mark(inner, is_loop ? zeros : before, repeats || is_loop);
        });
      }
      result.push_back(stmt);
    }
    return seq(result);
  }

 private:
  Stmt add(const Stmts& parts, const IdSet& zeros, bool repeats) {
    MainLoop loop = {Var("once", kInt32), {}, repeats};
    visit(seq(parts), [&](const Stmt& stmt) {
      if (!stmt.as<Gemm>()) return;
      const Storage& sums = stmt.as<Gemm>()->c.view.storage;
      loop.sums[sums->id] = sums;
      if (!zeros.contains(sums->id) && !starts_afresh(parts[0], sums))
        refuse(stmt, fmt::format("'{}' does not start at zero", sums->name));
    });
    found_.loops.push_back(loop);
    return parts[0].with(For{loop.marker, int32(1), seq(parts)});
  }

  void refuse(const Stmt& gemm, const std::string& obstacle) {
    if (!found_.obstacle.empty()) return;
    found_.obstacle = obstacle;
    found_.location = gemm.location();
  }

  MainLoops& found_;
  const Function& function_;
};

}  // namespace

const MainLoop* MainLoops::find(const Stmt& stmt) const {
  const auto found = std::ranges::find_if(loops, [&](const MainLoop& loop) {
    return stmt.as<For>() && stmt.as<For>()->var.same_as(loop.marker);
  });
  return found == loops.end() ? nullptr : &*found;
}

MainLoops find_main_loops(const Stmt& kernel, const Function& function) {
  MainLoops found;
  Finder finder(found, function);
  found.kernel = map_bodies(kernel, [&](const Stmt& body) { return finder.mark(body, {}, false); });
  return found;
}

}  // namespace tirc::passes
