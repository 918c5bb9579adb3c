#include <sys/mman.h>
#include <unistd.h>

#include "frontend/frontend.h"
#include "ir/verifier.h"
#include "test/fuzz/target.h"

// Whatever the dialects accept must be valid IR.
void fuzz(const std::string& input) {
  using namespace tirc;
  static const int file = memfd_create("input.py", 0);
  TIRC_CHECK(ftruncate(file, 0) == 0 && pwrite(file, input.data(), input.size(), 0) == input.size(),
             "cannot write the input");
  Diagnostics messages;
  const frontend::Result result = frontend::load(
      {.path = fmt::format("/dev/fd/{}", file), .target = find_target("sm_90a").value()}, messages);
  if (!result.module) return;
  ir::verify(*result.module, messages);
  TIRC_CHECK(!messages.has_errors(), "{}", render(messages.all().back()));
}
