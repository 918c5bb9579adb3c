#include "simulator/ptx/syntax.h"
#include "test/fuzz/target.h"

void fuzz(const std::string& input) {
  try {
    tirc::simulator::parse_ptx(input);
  } catch (const tirc::simulator::PtxError&) {
    return;
  }
}
