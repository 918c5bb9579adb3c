// Whether a kernel can tell how a buffer is laid out.
//
// Elements, views and tile statements all go by logical indices, so they see no layout. A pointer
// does, as soon as it reaches past its own element. And the body of a T.Parallel loop, whose
// iterations follow the fragments in it, sees a fragment's layout if it knows its own thread.
#pragma once

#include "ir/stmt.h"

namespace tirc::tilelang {

// Where `keeps_pieces`, the author's layout and tirc's both keep each 16 bytes of a row together,
// which is all that cp.async and ldmatrix rely on.
bool is_layout_observed(const ir::Stmt& body, const ir::Storage& storage, bool keeps_pieces);

}  // namespace tirc::tilelang
