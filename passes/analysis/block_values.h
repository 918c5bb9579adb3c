// Which values may differ between blocks that differ only along some axes of the grid.
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

class BlockValues {
 public:
  // The blocks differ in the variables `axes` and in their rank in a cluster.
  BlockValues(const Stmt& body, IdSet axes);

  bool may_differ(const Expr& expr) const;
  // Leaves out the statement's bodies.
  bool may_differ(const Stmt& stmt) const;

 private:
  void spread(const Stmt& stmt, bool differs);

  IdSet vars_, storages_;
};

}  // namespace tirc::passes
