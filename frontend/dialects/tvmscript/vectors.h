// Vector values. One of n lanes is a scalar expression in a variable that stands for "the lane, of
// n", so every scalar function works on it. Storing it makes a vectorized loop over that variable.
#pragma once

#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// The variable for `count` lanes; 0 for one.
ir::Expr lane_of(Session& session, int64_t count);
int count_lanes(Session& session, const ir::Expr& value);
// The value in one lane.
ir::Expr at_lane(Session& session, const ir::Expr& value, const ir::Expr& lane);
ir::Expr broadcast(Session& session, const ir::Expr& value, int count);

// Casts `value` and stores it where the Load `element` reads.
void assign(Session& session, const ir::Expr& element, const ir::Expr& value);
// A Load of new registers for each lane.
ir::Expr make_variable(Session& session, const std::string& name, ir::Type type, int lanes);
// What `value` is now.
ir::Expr hold(Session& session, const std::string& name, const ir::Expr& value);

// From a dtype such as "float16x4", or a scalar one.
ir::Type to_vector_type(Session& session, const Value& dtype);

}  // namespace tirc::tvmscript
