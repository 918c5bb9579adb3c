#include "frontend/syntax/parser.h"
#include "frontend/tir/reader.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "test/fuzz/target.h"

void fuzz(const std::string& input) {
  using namespace tirc;
  const ir::Module module = tir::read_module(syntax::make_source("input.tir", input));
  Diagnostics messages;
  ir::verify(module, messages);
  if (!messages.has_errors()) ir::to_string(module);
}
