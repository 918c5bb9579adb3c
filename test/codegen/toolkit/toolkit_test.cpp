#include <gtest/gtest.h>

#include "codegen/toolkit/binaries.h"

namespace tirc::toolkit {
namespace {

constexpr char kLog[] = R"(ptxas info    : 0 bytes gmem
ptxas info    : (C7510) Potential Performance Loss: wgmma.mma_async instructions are serialized due to wgmma pipeline crossing function boundary at a function call in the function 'second'
ptxas info    : (C7508) Potential Performance Loss: 'setmaxnreg' ignored to maintain minimum register requirements.
ptxas info    : (C7519) warpgroup.arrive is injected in around line 9 by compiler to allow use of registers in GMMA in function 'first'
ptxas info    : Compiling entry function 'first' for 'sm_90a'
ptxas info    : Function properties for first
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 168 registers, used 2 barriers, 1024 bytes smem
ptxas info    : Compiling entry function 'second' for 'sm_90a'
ptxas info    : Function properties for second
    64 bytes stack frame, 56 bytes spill stores, 72 bytes spill loads
ptxas info    : Used 255 registers, used 0 barriers, 64 bytes cumulative stack size
)";

TEST(PtxasLog, KeepsEachKernelsResources) {
  const PtxasLog log = parse_ptxas_log(kLog);
  ASSERT_EQ(log.resources.size(), 2);
  EXPECT_EQ(log.resources.at("first").registers, 168);
  EXPECT_EQ(log.resources.at("first").barriers, 2);
  EXPECT_EQ(log.resources.at("first").static_shared_bytes, 1024);
  EXPECT_EQ(log.resources.at("second").stack_bytes, 64);
  EXPECT_EQ(log.resources.at("second").spill_load_bytes, 72);
}

TEST(PtxasLog, FindsLostPerformance) {
  const std::tuple<Severity, const char*, const char*> wanted[] = {
      {Severity::Warning, "second", "one at a time"},
      {Severity::Warning, "", "are ignored"},
      {Severity::Remark, "first", "fence"},
      {Severity::Warning, "second", "spills 56 bytes"},
  };
  const PtxasLog log = parse_ptxas_log(kLog);
  ASSERT_EQ(log.findings.size(), std::size(wanted));
  for (size_t index = 0; index < log.findings.size(); ++index) {
    const auto& [severity, symbol, text] = wanted[index];
    EXPECT_EQ(log.findings[index].severity, severity);
    EXPECT_EQ(log.findings[index].symbol, symbol);
    EXPECT_NE(log.findings[index].message.find(text), std::string::npos) << text;
  }
}

std::string ptx_for(const Target& target, std::string_view body) {
  return fmt::format(".version 8.0\n.target {}\n.address_size 64\n.visible .entry k() {{\n{}\n}}\n",
                     target.name, body);
}

TEST(Ptxas, RealOutputIsUnderstood) {
  const Target target = find_target("sm_90a").value();
  const Assembly assembly = assemble(
      Toolkit::find(""), ptx_for(target, "setmaxnreg.inc.sync.aligned.u32 232;"), target, false);
  EXPECT_TRUE(assembly.cubin.starts_with("\177ELF"));
  EXPECT_GT(assembly.log.resources.at("k").registers, 0);
  ASSERT_EQ(assembly.log.findings.size(), 1);
  EXPECT_NE(assembly.log.findings[0].message.find("are ignored"), std::string::npos);
}

TEST(Ptxas, RefusedPtxIsACompilerBug) {
  const Target target = find_target("sm_80").value();
  EXPECT_THROW(assemble(Toolkit::find(""), ptx_for(target, "nonsense;"), target, false),
               InternalError);
}

TEST(Fatbin, HoldsEveryPortablePtx) {
  const Toolkit toolkit = Toolkit::find("");
  const Target targets[] = {find_target("sm_80").value(), find_target("sm_86").value(),
                            find_target("sm_90a").value()};
  std::string ptx[3], cubins[3];
  for (int i = 0; i < 3; ++i) {
    ptx[i] = ptx_for(targets[i], "ret;");
    cubins[i] = assemble(toolkit, ptx[i], targets[i], false).cubin;
  }
  // An image's PTX is in the fatbin exactly when a change to it changes the fatbin.
  const auto fatbin_changing = [&](int changed) {
    std::vector<Image> images;
    for (int i = 0; i < 3; ++i) images.push_back({&targets[i], ptx[i], cubins[i]});
    const std::string other = changed < 0 ? "" : ptx_for(targets[changed], "exit;");
    if (changed >= 0) images[changed].ptx = other;
    return make_fatbin(toolkit, images);
  };
  const std::string plain = fatbin_changing(-1);
  EXPECT_FALSE(fatbin_changing(0) == plain);
  EXPECT_FALSE(fatbin_changing(1) == plain);
  EXPECT_TRUE(fatbin_changing(2) == plain);
}

}  // namespace
}  // namespace tirc::toolkit
