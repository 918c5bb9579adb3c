#include <cstddef>
#include <cstdint>

#include "ir/diagnostic.h"
#include "test/fuzz/target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    fuzz({data, data + size});
  } catch (const tirc::CompileError& refusal) {
    tirc::render(refusal.diagnostic);
  }
  return 0;
}
