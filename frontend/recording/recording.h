// A recording: the kernels that a running Python program asked for, as JSON. The Python package
// writes it, and docs/recordings.md gives the format.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "frontend/recording/excerpt.h"

namespace tirc::recording {

using Json = nlohmann::ordered_json;

// The member of a node that holds a path. Like "def" and "#", it cannot be a variable's name.
inline constexpr char kOnDisk[] = "on disk";

class Recording {
 public:
  // Throws CompileError unless the file is a recording of a version that this tirc reads.
  explicit Recording(const std::string& path);
  ~Recording();

  std::vector<std::string> names() const;
  // The only kernel, if `name` is empty.
  const Json& kernel(const std::string& name) const;

  // Paths in a recording start at its folder.
  std::string locate(const std::string& path) const;

  // A `def`, or a statement that is only a lambda. Where its file is still there, this is the text
  // that the file has now.
  const ast::Stmt& definition(const std::string& key);
  // What tells `kernel` from any other, wherever its files lie: its JSON, with a checksum of each
  // definition's text and no paths.
  std::string identity(const Json& kernel);

  // The recording, and the sources that were read.
  const std::vector<std::string>& files() const { return files_; }

 private:
  struct Definition {
    ParsedExcerpt parsed;
    uint32_t checksum = 0;
  };

  const Definition& load(const std::string& key);
  void replace_definitions(Json& node);

  std::vector<std::string> files_;
  std::unique_ptr<Json> document_;
  std::map<std::string, Definition> definitions_;
};

}  // namespace tirc::recording
