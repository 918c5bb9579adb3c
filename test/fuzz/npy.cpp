#include "runner/npy.h"

#include "test/fuzz/target.h"

void fuzz(const std::string& input) {
  tirc::runner::format_npy(tirc::runner::parse_npy(input, "input"));
}
