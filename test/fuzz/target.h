// Each fuzz target defines `fuzz`. Input may be refused; any other exception or a crash is a bug.
#pragma once

#include <string>

void fuzz(const std::string& input);
