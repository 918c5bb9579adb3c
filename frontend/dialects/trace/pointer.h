// Pointers to the elements of buffers, for the operations that take them.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

struct Pointer final : eval::Object {
  std::string type_name() const override { return "pointer"; }
  bool is_runtime_value() const override { return true; }

  ir::Expr address() const { return {ir::kPointer, target}; }

  ir::Address target;
  bool may_write = true;
};

// To the first element of a buffer, a slice or an element, and then `offset` elements further.
// `access` is "r", "w" or "rw", or the same as the bits 1 and 2.
std::shared_ptr<Pointer> point_at(Session& session, const Value& place, const Value& access = "rw",
                                  const Value& offset = 0);
// The address as an int64, after which any tensor may be reached under another name.
ir::Expr expose_address(Session& session, const Pointer& pointer);

}  // namespace tirc::trace
