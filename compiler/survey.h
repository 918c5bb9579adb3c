// What the frontend and the cost model say of one configuration, for a small part of the time that
// compiling it takes.
#pragma once

#include <map>

#include "compiler/source.h"
#include "passes/grid/prediction.h"

namespace tirc::compiler {

// Values of an entry's integer parameters, by name.
using SizeValues = std::map<std::string, int64_t>;

struct Survey {
  std::string description;  // Of the configuration.
  std::string refusal;      // Why it does not compile; empty if it has got this far.
  std::vector<ir::Parameter> parameters;
  std::string interface;  // As interface_of gives it.
  passes::Prediction prediction;
};

// `build` has been through no stage.
Survey survey(Options options, const Choice& choice, Build build);

// Whether a caller could take `other` for `first`: it has the same C signature, leaves out no part
// of a tensor, as tiles do that are counted with `//` and do not divide it, and takes no new
// liberty.
bool can_stand_in(const Survey& other, const Survey& first);

// In picoseconds. Null where the model has no opinion, or needs a size that is not given.
std::optional<int64_t> time_at(const Survey& survey, const SizeValues& sizes);

}  // namespace tirc::compiler
