// Runs other programs, never through a shell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/toolkit/files.h"

namespace tirc::toolkit {

struct Outcome {
  int status = 0;
  std::string output;  // Standard output and standard error together.
};

// Runs `command`, whose first word is an absolute path, with `folder` as its working and temporary
// folder. Tools are given plain file names there, so no random path reaches what they write.
// Throws CompileError if the program cannot start or is killed from outside.
Outcome run_program(const std::vector<std::string>& command, const TemporaryFolder& folder);

// The absolute path of `name` on PATH, or empty.
std::string find_program(std::string_view name);

}  // namespace tirc::toolkit
