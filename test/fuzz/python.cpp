#include "frontend/syntax/parser.h"
#include "test/fuzz/target.h"

void fuzz(const std::string& input) {
  tirc::syntax::parse_module(tirc::syntax::make_source("input.py", input));
}
