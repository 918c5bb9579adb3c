// Walks a function while knowing where each statement stands: its facts, threads and storages.
#pragma once

#include <unordered_map>

#include "ir/arith/scoped_mutator.h"
#include "ir/builder.h"
#include "passes/passes.h"

namespace tirc::passes {

using namespace ir;

struct ThreadRange {
  int first;
  int end;

  auto operator<=>(const ThreadRange&) const = default;
  bool overlaps(ThreadRange other) const { return first < other.end && other.first < end; }
  bool covers(ThreadRange other) const { return first <= other.first && other.end <= end; }
};

class Site : public ScopedMutator {
 public:
  // Sees each statement before its children. Returns a replacement, or null to go on into them.
  using Change = FunctionRef<Stmt(const Stmt&, Site&)>;

  // Rewrites the host function of `module`.
  static void rewrite(Module& module, Change change);
  // The same, but `change` sees only the statements inside kernels.
  static void rewrite_device_code(Module& module, Change change);
  // The same, but `change` sees only the Kernel statements.
  static void rewrite_kernels(Module& module, Change change);

  // From within a change: walk the children of the current statement with another.
  Stmt rewrite_inside(const Stmt& stmt, Change change);
  void visit_inside(const Stmt& stmt, FunctionRef<void(const Stmt&)> action);

  using ScopedMutator::analyzer;
  const Function& function() const { return *function_; }
  // Null for a storage that is no parameter.
  const Parameter* parameter(const Storage& storage) const;
  // Of a storage that is no parameter.
  const Allocate& allocation(const Storage& storage) const;
  // Null where the storage is row-major.
  const Layout* layout(const Storage& storage) const;

  // The Kernel around the current statement, and those between the two, outermost first. No Seqs.
  const Stmt& kernel() const { return *(device_owners().data() - 1); }
  std::span<const Stmt> device_owners() const;
  // The innermost statement of this kind around the current one, or null.
  template <class T>
  const T* enclosing() const {
    for (size_t depth = owners_.size(); depth-- > 0;)
      if (const T* owner = owners_[depth].as<T>()) return owner;
    return nullptr;
  }
  bool in_device_loop() const;

  // The current thread set, once find-thread-sets has run. The index counts from its first thread.
  int first_thread() const;
  int thread_count() const;
  ThreadRange thread_set() const { return {first_thread(), first_thread() + thread_count()}; }
  Expr thread_index() const;

  Stmt mutate_stmt(const Stmt& stmt) override;
  Expr mutate_expr(const Expr& expr) override { return expr; }
  View mutate_view(const View& view) override { return view; }

 protected:
  Stmt mutate_body(const Stmt& owner, const Stmt& body) override;

 private:
  const Function* function_ = nullptr;
  const Change* change_ = nullptr;
  Stmts owners_;
  std::unordered_map<uint64_t, Allocate> allocations_;
};

}  // namespace tirc::passes
