#pragma once

#include "ir/diagnostic.h"

namespace tirc::tvmscript {

// TVM prints a script's imports as comments. Makes them real, unless the file imports TVM itself.
std::shared_ptr<const SourceFile> with_printed_imports(std::shared_ptr<const SourceFile> file);

}  // namespace tirc::tvmscript
