#pragma once

#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// Replaces those functions of `module` that differ from TileLang's.
void adapt_arithmetic(Generation generation, Session& session, eval::Module& module);

}  // namespace tirc::tvmscript
