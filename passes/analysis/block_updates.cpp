#include "passes/analysis/block_updates.h"

#include "passes/analysis/effects.h"

namespace tirc::passes {

bool updates_common_element(const Stmt& stmt, const Uniformity& uniformity,
                            const Function& function) {
  const auto* store = stmt.as<Store>();
  if (!store || (store->view.space() != Space::Shared && store->view.space() != Space::Global))
    return false;
  return uniformity.is_uniform(address(store->view, store->indices)) &&
         any_access(stmt, [&](const Access& access) {
           return access.reads && may_alias(access.view.storage, store->view.storage, function);
         });
}

}  // namespace tirc::passes
