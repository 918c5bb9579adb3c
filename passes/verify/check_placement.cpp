// Refuses a statement that stands where it cannot run: an access to GPU memory on the host, a tile
// statement inside a parallel loop, or an allocation that its memory cannot hold.
#include "ir/printer.h"
#include "passes/analysis/accesses.h"
#include "passes/analysis/host_variables.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Per thread. Far more than any GPU holds in registers, and the bound on unrolling.
constexpr int64_t kMostFragmentSlots = 4096;
constexpr int64_t kMostLocalBytes = 512 * 1024;

std::vector<Note> notes_on_host_access(const Stmt& stmt, const View& view, const Site& site) {
  std::vector<Note> notes;
  for (const auto* link = view.declaration.get(); link; link = link->parent.get())
    notes.push_back({link->location, fmt::format("'{}' is a view of '{}'", link->name,
                                                 link->parent ? link->parent->name : view.name())});
  const char* role = site.parameter(view.storage) ? "a parameter" : "allocated here";
  notes.push_back(
      {view.storage->location, fmt::format("'{}' is {}, in the GPU's memory", view.name(), role)});
  // Only TileLang has bounds guards and tile statements.
  const bool has_tiles = site.function().options.guard_bounds || is_collective(stmt);
  notes.push_back({{},
                   has_tiles ? "did you forget `with T.Kernel(...)`?"
                             : "did you forget a thread binding? Bind a loop around it with "
                               "T.thread_binding, or pass --auto-bind"});
  return notes;
}

std::vector<Note> notes_on_users(const Storage& storage, const Site& site) {
  std::vector<Note> notes;
  visit(site.function().body, [&](const Stmt& stmt) {
    if (stmt.as<Kernel>() && touches(stmt, storage))
      notes.push_back({stmt.location(), "this kernel uses it"});
  });
  if (!notes.empty())
    notes.push_back(
        {{}, "only global memory lasts from the host to a kernel, or from one kernel to the next"});
  return notes;
}

void check_host_statement(const Stmt& stmt, const Site& site, const IdSet& variables,
                          Diagnostics& diagnostics) {
  bool refused = false;
  for_each_own_access(stmt, [&](const Access& access) {
    const View& view = access.view;
    if (variables.contains(view.storage->id)) return;
    refused = true;
    diagnostics.report({Severity::Error, stmt.location(),
                        fmt::format("'{}' is accessed outside a GPU kernel",
                                    view.declaration ? view.declaration->name : view.name()),
                        notes_on_host_access(stmt, view, site)});
  });
  const auto* allocate = stmt.as<Allocate>();
  if (allocate && allocate->storage->space != Space::Global &&
      !variables.contains(allocate->storage->id))
    diagnostics.report(
        {Severity::Error, stmt.location(),
         fmt::format("'{}' can only be allocated inside a GPU kernel", allocate->storage->name),
         notes_on_users(allocate->storage, site)});
  else if (stmt.as<Parallel>() && !refused)
    diagnostics.error(stmt.location(), "a parallel loop can only stand inside a GPU kernel");
}

std::string allocation_problem(const StorageFields& storage, const Site& site) {
  if (storage.space == Space::Global)
    return "is global, so it must be allocated outside the kernel";
  if (site.enclosing<Parallel>() && storage.space != Space::Local)
    return "is used by all threads, so it cannot be allocated inside a parallel loop";
  double elements = 1;
  for (const Expr& extent : storage.shape) {
    elements *= static_cast<double>(as_int(extent).value_or(1));
    if (as_int(extent).value_or(1) < 1) return "has an extent below 1";
    if (as_int(extent)) continue;
    if (storage.space != Space::Shared)
      return fmt::format("is in registers, so its extent '{}' must be known while compiling",
                         to_string(extent));
    if (!is_pure(extent) || !is_independent(extent, defined_vars(site.kernel()), {}))
      return fmt::format("has the extent '{}', which must be known before the kernel starts",
                         to_string(extent));
  }
  const bool too_large =
      storage.space == Space::Fragment
          ? elements > static_cast<double>(kMostFragmentSlots * site.thread_count())
          : elements * storage.type.bytes() >
                (storage.space == Space::Local ? kMostLocalBytes : 1e12);
  return too_large ? fmt::format("is too large for its memory: {:.0f} elements", elements) : "";
}

}  // namespace

void check_placement(Module& module, const PassContext& context) {
  const IdSet variables = host_variables(module.host.body);
  Site::rewrite(module, [&](const Stmt& stmt, Site& site) {
    if (!site.enclosing<Kernel>()) {
      check_host_statement(stmt, site, variables, context.diagnostics);
    } else if (stmt.as<Kernel>()) {
      context.diagnostics.error(stmt.location(), "a kernel cannot be launched inside another");
    } else if (site.enclosing<Parallel>() &&
               (is_collective(stmt) || as_call(stmt, Op::SyncThreads))) {
      context.diagnostics.error(
          stmt.location(),
          "all threads take part in this statement, so it cannot stand inside a parallel loop");
    } else if (const auto* allocate = stmt.as<Allocate>()) {
      const std::string problem = allocation_problem(*allocate->storage, site);
      if (!problem.empty())
        context.diagnostics.error(stmt.location(),
                                  fmt::format("'{}' {}", allocate->storage->name, problem));
    } else if (stmt.as<Parallel>() && can_leave(stmt.as<Parallel>()->body)) {
      context.diagnostics.error(stmt.location(),
                                "a parallel loop cannot be left by break, continue or return");
    }
    return Stmt();
  });
}

}  // namespace tirc::passes
