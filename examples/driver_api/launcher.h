// Launches a tirc fatbin from its manifest, with the CUDA driver API alone. It knows integer and
// pointer arguments, and throws std::runtime_error for anything else.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

// Throws unless `result` is success.
void check(CUresult result);

class Launcher {
 public:
  // By name: each tensor's address, and each size and scalar.
  using Values = std::map<std::string, int64_t>;

  // Loads the fatbin into the current context.
  Launcher(const std::string& fatbin, const std::string& manifest);
  ~Launcher();

  void launch(const Values& arguments, CUstream stream) const;

 private:
  CUmodule module_ = nullptr;
  std::unique_ptr<nlohmann::json> plan_;
};
