// Follows the bytes that are written on every path. A store whose index uses loop variables stays
// pending until those loops have ended, and is then evaluated at each of their iterations:
//
//   for i in range(8):
//       a[i] = x[i]       # pending: a[i]
//       y[i] = a[i]       # safe, as the same index is pending
//   z[0] = a[n]           # safe, as the loop has written a[0] to a[7]
#include "passes/analysis/first_values.h"

#include <algorithm>

#include "ir/arith/evaluator.h"
#include "passes/analysis/accesses.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostIterations = 1 << 16;

struct PendingStore {
  Expr offset;  // In bytes.
  int64_t bytes = 0;
  std::vector<Var> vars;  // Of the loops around it that have ended.
  Shape extents;

  bool operator==(const PendingStore& other) const {
    return equal(offset, other.offset) && bytes == other.bytes && extents == other.extents &&
           std::ranges::equal(vars, other.vars, {}, &Var::id, &Var::id);
  }
};

struct Written {
  std::vector<bool> bytes;
  std::vector<PendingStore> pending;

  bool has(int64_t begin, int64_t end) const {
    return begin >= 0 && end <= std::ssize(bytes) &&
           std::find(bytes.begin() + begin, bytes.begin() + end, false) == bytes.begin() + end;
  }
  bool is_complete() const { return has(0, std::ssize(bytes)); }

  void add(const PendingStore& store) {
    const std::optional<Evaluator> offset = Evaluator::prepare(store.offset, store.vars);
    if (!offset) return pending.push_back(store);
    Shape point(store.vars.size());
    for (int64_t left = element_count(store.extents); left > 0; --left) {
      const int64_t begin = (*offset)(point);
      if (begin >= 0 && begin + store.bytes <= std::ssize(bytes))
        std::fill_n(bytes.begin() + begin, store.bytes, true);
      for (size_t dim = 0; dim < point.size() && ++point[dim] == store.extents[dim]; ++dim)
        point[dim] = 0;
    }
  }

  void intersect(const Written& other) {
    for (size_t at = 0; at < bytes.size(); ++at) bytes[at] = bytes[at] && other.bytes[at];
    std::erase_if(pending, [&](const PendingStore& store) {
      return std::ranges::find(other.pending, store) == other.pending.end();
    });
  }
};

Expr byte_offset(const View& view, const Exprs& indices) {
  return logical_offset(view, indices, kInt64) * view.type.bytes();
}

// The region that a tile statement writes without reading it, or null.
const Region* overwritten_region(const Stmt& stmt) {
  if (const auto* copy = stmt.as<Copy>())
    return info(copy->op).traits.atomic ? nullptr : &copy->destination;
  if (const auto* gemm = stmt.as<Gemm>()) return is_int(gemm->clear, 1) ? &gemm->c : nullptr;
  if (const auto* reduce = stmt.as<Reduce>()) return reduce->clear ? &reduce->destination : nullptr;
  return stmt.as<Scan>() ? &stmt.as<Scan>()->destination : nullptr;
}

class Search {
 public:
  explicit Search(const Storage& storage) : storage_(storage) {}

  // Returns false at a read that may find a byte unwritten.
  bool walk(const Stmt& stmt, Written& written) const {
    if (stmt.as<Seq>())
      return std::ranges::all_of(stmt.as<Seq>()->stmts,
                                 [&](const Stmt& each) { return walk(each, written); });
    if (!touches(stmt, storage_) || written.is_complete()) return true;
    if (!reads_are_safe(stmt, written)) return false;
    add_own_writes(stmt, written);
    if (const auto* branch = stmt.as<If>(); branch && branch->else_body) {
      Written otherwise = written;
      if (!walk(branch->then_body, written) || !walk(branch->else_body, otherwise)) return false;
      written.intersect(otherwise);
      forget_variables_of(stmt, written);
      return true;
    }
    if (const auto* loop = stmt.as<For>())
      return walk_loop({loop->var}, {loop->extent}, loop->body, written);
    // A thread's own array sees only that thread's share of a parallel loop.
    if (const auto* loop = stmt.as<Parallel>(); loop && storage_->space != Space::Local)
      return walk_loop(loop->vars, loop->extents, loop->body, written);
    bool safe = true;
    for_each_body(stmt, [&](const Stmt& body) {
      Written inside = written;
      safe = safe && walk(body, inside);
    });
    return safe;
  }

 private:
  bool reads_are_safe(const Stmt& stmt, const Written& written) const {
    const Region* overwritten = overwritten_region(stmt);
    bool safe = true;
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.storage != storage_ || !access.reads) return;
      if (overwritten && &access.view == &overwritten->view) return;
      safe = safe && access.form == Access::Form::Element && is_written(access, written);
    });
    return safe;
  }

  static bool is_written(const Access& read, const Written& written) {
    const Expr offset = byte_offset(read.view, read.indices);
    const int64_t bytes = int64_t{read.lanes} * read.view.type.bytes();
    if (const std::optional<int64_t> begin = as_int(offset))
      return written.has(*begin, *begin + bytes);
    return std::ranges::any_of(written.pending, [&](const PendingStore& store) {
      return store.vars.empty() && store.bytes >= bytes && equal(store.offset, offset);
    });
  }

  void add_own_writes(const Stmt& stmt, Written& written) const {
    if (const auto* store = stmt.as<Store>(); store && store->view.storage == storage_) {
      const Expr offset = byte_offset(store->view, store->indices);
      if (is_pure(offset)) written.add({offset, store->value.type().bytes()});
    }
    const Region* region = overwritten_region(stmt);
    if (region && region->view.storage == storage_ && is_whole(region->view) &&
        equal(region->extents, storage_->shape) &&
        std::ranges::all_of(region->origin, has_zero_bits))
      written.bytes.assign(written.bytes.size(), true);
  }

  bool walk_loop(const std::vector<Var>& vars, const Exprs& extents, const Stmt& body,
                 Written& written) const {
    Written inside = written;
    if (!walk(body, inside)) return false;
    const std::optional<Shape> counts = as_ints(extents);
    const auto is_countable = [](int64_t count) { return count > 0 && count <= kMostIterations; };
    if (!counts || !std::ranges::all_of(*counts, is_countable) || can_leave(body)) return true;
    forget_variables_of(body, inside);
    written = {std::move(inside.bytes)};
    for (PendingStore& store : inside.pending) {
      for (size_t dim = 0; dim < vars.size(); ++dim) {
        if (!uses(store.offset, vars[dim])) continue;
        store.vars.push_back(vars[dim]);
        store.extents.push_back((*counts)[dim]);
      }
      if (element_count(store.extents) <= kMostIterations) written.add(store);
    }
    return true;
  }

  // A later statement may bind the same variable to another value.
  static void forget_variables_of(const Stmt& scope, Written& written) {
    if (written.pending.empty()) return;
    const IdSet ended = defined_vars(scope);
    std::erase_if(written.pending, [&](const PendingStore& store) {
      IdSet unknown = ended;
      for (const Var& var : store.vars) unknown.erase(var.id());
      return uses_any(store.offset, unknown);
    });
  }

  const Storage& storage_;
};

}  // namespace

bool is_written_first(const Stmt& body, const Storage& storage) {
  const std::optional<Shape> shape = as_ints(storage->shape);
  if (!shape) return false;
  Written written{std::vector<bool>(element_count(*shape) * storage->type.bytes())};
  return Search(storage).walk(body, written);
}

}  // namespace tirc::passes
