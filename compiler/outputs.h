// Writes results so that a failure leaves the old files as they were.
#pragma once

#include <string>
#include <vector>

namespace tirc::compiler {

struct OutputFile {
  std::string path;  // "-" is standard output.
  std::string bytes;
  bool executable = false;
};

// Whether `path` is standard output, a pipe or a device: written in place, with nothing beside it.
bool is_stream(const std::string& path);

// Writes every file beside its place, and only then moves them in. Refuses to replace one of
// `inputs`. Throws CompileError.
void write_outputs(const std::vector<OutputFile>& files,
                   const std::vector<std::string>& inputs = {});

// A rule for Make or Ninja. With `phony_inputs`, Make survives the removal of any but the first.
std::string dependency_rule(const std::string& target, const std::vector<std::string>& inputs,
                            bool phony_inputs);

}  // namespace tirc::compiler
