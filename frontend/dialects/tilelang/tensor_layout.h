#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::tilelang {

struct IndexMap;

// Whether the places that `map` gives lie within the buffer.
ir::Expr layout_fits(trace::Session& session, const ir::View& buffer, const IndexMap& map);
// The statement that has every access to `buffer` go where `map` puts the element.
ir::Stmt declare_layout(trace::Session& session, const ir::View& buffer, const IndexMap& map);

// Has the whole function find each element of a global tensor where `layout`, an IndexMap, puts it.
void lay_out_tensor(trace::Session& session, const ir::View& tensor, const eval::Value& layout);

}  // namespace tirc::tilelang
