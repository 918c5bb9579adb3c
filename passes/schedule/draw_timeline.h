// A picture in text of one trip through a planned loop, for --report.
#pragma once

#include "passes/schedule/predict_plan.h"

namespace tirc::passes {

// A row for the tensor cores, one for the threads, and one for the stage that each ring lends them.
// Empty for a loop whose threads only issue GEMMs.
std::vector<std::string> draw_timeline(const StepGraph& graph, const Plan& plan);

}  // namespace tirc::passes
