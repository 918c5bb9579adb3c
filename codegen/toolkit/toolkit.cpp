#include "codegen/toolkit/toolkit.h"

#include <cstdlib>
#include <utility>

#include "codegen/toolkit/process.h"
#include "ir/diagnostic.h"

namespace tirc::toolkit {
namespace {

constexpr std::pair<long, long> kOldestVersion = {12, 8};

std::string advice() {
  return fmt::format(
      "install CUDA Toolkit {}.{} or later, and name its folder with --cuda-path or CUDA_HOME",
      kOldestVersion.first, kOldestVersion.second);
}

bool holds_toolkit(const std::string& folder) {
  return !folder.empty() && is_file(folder + "/bin/ptxas");
}

std::string own_prefix() { return folder_of(folder_of(real_path("/proc/self/exe"))); }

std::string toolkit_on_path() {
  const std::string ptxas = find_program("ptxas");
  return ptxas.empty() ? "" : folder_of(folder_of(real_path(ptxas)));
}

}  // namespace

Toolkit Toolkit::find(const std::string& folder) {
  if (!folder.empty()) {
    if (!holds_toolkit(folder))
      fail(fmt::format("'{}' is not a CUDA Toolkit: it has no bin/ptxas; {}", folder, advice()));
    return Toolkit(real_path(folder));
  }
  // In a Python environment, NVIDIA's packages were installed for tirc.
  if (const std::string packages = folder_of(own_prefix()) + "/nvidia/cu13";
      is_file(own_prefix() + "/__init__.py") && holds_toolkit(packages))
    return Toolkit(real_path(packages));
  const char* variable = std::getenv("CUDA_HOME");
  const std::string home = variable ? variable : "";
  // The usual place would be a surprise to one who has named another.
  for (const std::string& candidate : {home, own_prefix() + "/lib/cuda", toolkit_on_path(),
                                       std::string(home.empty() ? "/usr/local/cuda" : "")})
    if (holds_toolkit(candidate)) return Toolkit(real_path(candidate));
  fail(fmt::format("cannot find the CUDA Toolkit's ptxas in {} or on PATH; {}",
                   home.empty() ? "/usr/local/cuda" : "CUDA_HOME, '" + home + "',", advice()));
}

std::string Toolkit::file(std::string_view name,
                          std::initializer_list<std::string_view> folders) const {
  for (std::string_view folder : folders) {
    std::string path = fmt::format("{}/{}/{}", root_, folder, name);
    if (is_file(path)) return path;
  }
  check_version();
  fail(fmt::format("the CUDA Toolkit in '{}' has no {}/{}; {}", root_, *folders.begin(), name,
                   advice()));
}

std::string Toolkit::program(std::string_view name) const { return file(name, {"bin"}); }

std::string Toolkit::libdevice() const {
  return file("libdevice.10.bc", {"nvvm/libdevice", "lib/nvidia-cuda-toolkit/libdevice"});
}

std::string Toolkit::static_cudart() const {
  return file("libcudart_static.a",
              {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"});
}

void Toolkit::check_version() const {
  constexpr std::string_view kMark = "release ";
  const std::string text = run_program({root_ + "/bin/ptxas", "--version"}, {}).output;
  const size_t mark = text.find(kMark);
  if (mark == std::string::npos) return;
  char* end = nullptr;
  const long major = std::strtol(text.c_str() + mark + kMark.size(), &end, 10);
  const long minor = *end == '.' ? std::strtol(end + 1, nullptr, 10) : 0;
  if (std::pair(major, minor) < kOldestVersion)
    fail(fmt::format("the CUDA Toolkit in '{}' is version {}.{}, which is too old; {}", root_,
                     major, minor, advice()));
}

std::string own_file(std::string_view name) {
  std::string path = fmt::format("{}/{}", own_prefix(), name);
  if (!is_file(path))
    fail(fmt::format("cannot find '{}'; keep tirc's lib folder beside its bin folder", path));
  return path;
}

}  // namespace tirc::toolkit
