// What reductions and scans share.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// What stands in for padding: it changes no result.
Expr identity_of(Op combine, Type type);
// Whether a shuffle reaches the thread whose number differs by this step of a binary digit.
bool within_warp(int64_t place, const Site& site);
// This thread's element `slot` of a whole fragment, or the identity where that pads `dim`.
Expr term_in_slot(const View& fragment, int64_t slot, int dim, Op combine, const Site& site);
// The value of the thread whose number differs in the bit `place`.
Expr from_partner(const Expr& value, int64_t place);

}  // namespace tirc::passes
