#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"
#include "frontend/syntax/parser.h"
#include "test/fuzz/target.h"

// Runs the file's main(), under limits low enough for an endless loop to end soon.
void fuzz(const std::string& input) {
  tirc::eval::Interpreter in({.limits = {.steps = 30'000, .items = 1 << 14, .integer_bits = 4096}});
  tirc::eval::Module& module = in.load(tirc::syntax::make_source("no_siblings/input.py", input));
  if (const tirc::eval::MaybeValue main = module.find(in, "main")) in.call(*main);
}
