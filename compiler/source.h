// From the input file to a build's module and its C name.
#pragma once

#include "compiler/build.h"
#include "frontend/space.h"

namespace tirc::compiler {

// Where the tile parameters come from. By default, from the source's defaults, or else its first
// @autotune configuration.
struct Choice {
  frontend::Configuration bindings;     // They override those of the configuration file.
  std::optional<size_t> configuration;  // Of those that @autotune lists.
};

// False after an error, and where the file offers several entries in place of a module.
bool load_source(const Options& options, const Choice& choice, Build& build);

frontend::Request make_request(const Options& options, const Target& target);
frontend::Request make_request(const Options& options, const Build& build);

// "block_m=128 stages=3".
std::string describe(const frontend::Configuration& bindings);
// `loaded` is what it gave.
std::string describe(const Choice& choice, const Build& loaded);
bool binds(const std::vector<frontend::Binding>& bindings, const std::string& name);

}  // namespace tirc::compiler
