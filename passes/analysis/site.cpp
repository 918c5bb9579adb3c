#include "passes/analysis/site.h"

#include <utility>

namespace tirc::passes {

void Site::rewrite(Module& module, Change change) {
  Site site;
  site.function_ = &module.host;
  site.change_ = &change;
  site.run(module.host);
}

void Site::rewrite_device_code(Module& module, Change change) {
  rewrite(module, [&](const Stmt& stmt, Site& site) {
    return site.enclosing<Kernel>() ? change(stmt, site) : Stmt();
  });
}

void Site::rewrite_kernels(Module& module, Change change) {
  rewrite(module, [&](const Stmt& stmt, Site& site) {
    return stmt.as<Kernel>() ? change(stmt, site) : Stmt();
  });
}

Stmt Site::rewrite_inside(const Stmt& stmt, Change change) {
  const Change* outer = std::exchange(change_, &change);
  Stmt result = ScopedMutator::mutate_stmt(stmt);
  change_ = outer;
  return result;
}

void Site::visit_inside(const Stmt& stmt, FunctionRef<void(const Stmt&)> action) {
  rewrite_inside(stmt, [&](const Stmt& each, Site&) {
    action(each);
    return Stmt();
  });
}

const Parameter* Site::parameter(const Storage& storage) const {
  for (const Parameter& each : function_->parameters)
    if (each.tensor == storage) return &each;
  return nullptr;
}

const Allocate& Site::allocation(const Storage& storage) const {
  const auto found = allocations_.find(storage->id);
  TIRC_CHECK(found != allocations_.end(), "'{}' is not allocated", storage->name);
  return found->second;
}

const Layout* Site::layout(const Storage& storage) const {
  const auto found = allocations_.find(storage->id);
  return found != allocations_.end() && found->second.layout ? &*found->second.layout : nullptr;
}

std::span<const Stmt> Site::device_owners() const {
  size_t depth = owners_.size();
  while (depth > 0 && !owners_[depth - 1].as<Kernel>()) --depth;
  TIRC_CHECK(depth > 0, "not inside a kernel");
  return std::span(owners_).subspan(depth);
}

bool Site::in_device_loop() const {
  for (const Stmt& owner : device_owners())
    if (is_sequential_loop(owner)) return true;
  return false;
}

int Site::first_thread() const {
  const auto* set = enclosing<ThreadSet>();
  return set ? set->first : 0;
}

int Site::thread_count() const {
  const auto* set = enclosing<ThreadSet>();
  return set ? set->count : element_count(enclosing<Kernel>()->threads);
}

Expr Site::thread_index() const { return enclosing<Kernel>()->thread_vars[0] - first_thread(); }

Stmt Site::mutate_stmt(const Stmt& stmt) {
  if (const auto* allocate = stmt.as<Allocate>()) allocations_[allocate->storage->id] = *allocate;
  if (Stmt replacement = (*change_)(stmt, *this)) return replacement;
  return ScopedMutator::mutate_stmt(stmt);
}

Stmt Site::mutate_body(const Stmt& owner, const Stmt& body) {
  owners_.push_back(owner);
  Stmt result = ScopedMutator::mutate_body(owner, body);
  owners_.pop_back();
  return result;
}

}  // namespace tirc::passes
