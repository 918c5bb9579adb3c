// Where the CUDA Toolkit and tirc's own libraries are. Whatever is missing throws CompileError.
#pragma once

#include <string>
#include <string_view>

namespace tirc::toolkit {

class Toolkit {
 public:
  // The one at `folder` if that is not empty. Otherwise the first that has ptxas among CUDA_HOME,
  // the link lib/cuda that a build folder may have, PATH and /usr/local/cuda.
  static Toolkit find(const std::string& folder);

  const std::string& root() const { return root_; }
  std::string program(std::string_view name) const;
  std::string libdevice() const;
  std::string static_cudart() const;

  // Throws if it is too old. This costs a process, so it is asked only once a tool has failed.
  void check_version() const;

 private:
  explicit Toolkit(std::string root) : root_(std::move(root)) {}
  std::string file(std::string_view name, std::initializer_list<std::string_view> folders) const;

  std::string root_;
};

// A file of tirc's own, such as "lib/libtirc_runtime.a", found from the running program.
std::string own_file(std::string_view name);

}  // namespace tirc::toolkit
