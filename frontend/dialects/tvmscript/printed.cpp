#include "frontend/dialects/tvmscript/printed.h"

namespace tirc::tvmscript {

std::shared_ptr<const SourceFile> with_printed_imports(std::shared_ptr<const SourceFile> file) {
  if (file->text.find("# from tvm") == std::string::npos) return file;
  SourceFile result{file->path};
  bool is_heading = true, imports_script = false;
  for (std::string_view rest = file->text; !rest.empty();) {
    std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    for (const char* start : {"from tvm", "import tvm", "from tilelang", "import tilelang"})
      if (line.starts_with(start)) return file;
    is_heading = is_heading && (line[0] == '#' || line[0] == '\n');
    if (is_heading && line.starts_with("# from ") && line.find(" import ") != std::string::npos) {
      line.remove_prefix(2);
      imports_script = imports_script || line.starts_with("from tvm");
    }
    result.text += line;
  }
  return imports_script ? std::make_shared<const SourceFile>(std::move(result)) : file;
}

}  // namespace tirc::tvmscript
