// Kernels that serve Relax: those of a model, and those that a factory hands over, returning
// Relax's result in their place.
#pragma once

#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// `hand_over(function)`, for the stand-in of Relax's operators in library/.
void define_handover(Vocabulary& words);

// The function that was handed to Relax so far. `name` chooses among several,
// unless it is empty. Nothing if there is none.
MaybeValue handed_kernel(Session& session, const std::string& entry, const std::string& name);

// The functions of the file's IRModules that only Relax could call, whether or not they are
// private: their module has a Relax function, and none of its other functions calls them.
std::set<std::string> kernels_for_relax(const ast::Body& file);

}  // namespace tirc::tvmscript
