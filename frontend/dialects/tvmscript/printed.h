// Files that TVM's printer wrote.
#pragma once

#include <memory>
#include <string>

#include "ir/diagnostic.h"

namespace tirc::tvmscript {

// Reads any Python file. In a printed one, the imports that stand as comments count, and the
// metadata, which may hold a model's weights and means nothing to a kernel, is left out. Every line
// keeps its number.
std::shared_ptr<const SourceFile> read_printed(const std::string& path);

}  // namespace tirc::tvmscript
