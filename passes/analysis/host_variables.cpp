#include "passes/analysis/host_variables.h"

namespace tirc::passes {
namespace {

void add_stored_scalars(const Stmt& stmt, IdSet& found) {
  if (is_device_code(stmt)) return;
  const auto* store = stmt.as<Store>();
  if (store && is_scalar_variable(*store->view.storage)) found.insert(store->view.storage->id);
  for_each_body(stmt, [&](const Stmt& body) { add_stored_scalars(body, found); });
}

void drop_misused(const Stmt& stmt, bool on_device, IdSet& found) {
  for_each_own_access(stmt, [&](const Access& access) {
    if ((on_device && access.writes) || access.form != Access::Form::Element ||
        !is_whole(access.view))
      found.erase(access.view.storage->id);
  });
  for_each_body(stmt, [&](const Stmt& body) {
    drop_misused(body, on_device || is_device_code(stmt), found);
  });
}

}  // namespace

IdSet host_variables(const Stmt& body) {
  IdSet found;
  add_stored_scalars(body, found);
  if (!found.empty()) drop_misused(body, false, found);
  return found;
}

}  // namespace tirc::passes
