// Which memory a statement reads and writes, from its fields and the operation table.
#pragma once

#include <set>

#include "passes/analysis/site.h"

namespace tirc::passes {

struct Access {
  enum class Form { Element, Address, Region };

  const View& view;
  const Exprs& indices;  // A region's origin.
  Form form = Form::Element;
  bool reads = false;
  bool writes = false;
  OpTraits traits;  // Of the operation that makes it.
  int lanes = 1;
};

using AccessAction = FunctionRef<void(const Access&)>;

void for_each_access(const Expr& expr, AccessAction action);
// Leaves out the statement's bodies.
void for_each_own_access(const Stmt& stmt, AccessAction action);
void for_each_access(const Stmt& stmt, AccessAction action);
bool any_access(const Stmt& stmt, FunctionRef<bool(const Access&)> predicate);

bool touches(const Stmt& stmt, const Storage& storage);
bool touches(const Stmt& stmt, Space space);
int count_accesses(const Stmt& stmt, const Storage& storage);

// Of storages or variables.
using IdSet = std::set<uint64_t>;
// Those that `stmt` may write, under their own name or another. Defined with the effects.
IdSet written_storages(const Stmt& stmt, const Function& function);
IdSet defined_vars(const Stmt& stmt);
bool uses_any(const Expr& expr, const IdSet& vars);
// Whether `expr` has no effect, uses none of `vars` and loads from none of `storages`.
bool is_independent(const Expr& expr, const IdSet& vars, const IdSet& storages);

// Whether this is a tile operation on a local array, which each thread does whole.
bool is_thread_local(const Stmt& stmt);
// Whether the threads of a set execute this together: a Parallel loop or another tile operation.
bool is_collective(const Stmt& stmt);
// Whether control can leave `body` early: by returning, or by a break or continue of a loop around
// it.
bool can_leave(const Stmt& body);

}  // namespace tirc::passes
