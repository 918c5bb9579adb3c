#include "frontend/dialects/tvmscript/printed.h"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "frontend/syntax/parser.h"

namespace tirc::tvmscript {
namespace {

constexpr std::string_view kMetadata = "metadata = tvm.ir.load_json(\"\"\"", kQuotes = "\"\"\"";

// Empties the metadata's string but for its line ends, as the file comes in.
class MetadataFilter {
 public:
  void operator()(std::string& bytes) {
    if (is_done_) return;
    if (kept_ == 0) {
      const size_t start = bytes.find(kMetadata);
      // The printer puts it first, so it starts in the first piece.
      is_done_ = start == std::string::npos || (start > 0 && bytes[start - 1] != '\n');
      if (is_done_) return;
      kept_ = start + kMetadata.size();
    }
    size_t end = bytes.find(kQuotes, kept_);
    is_done_ = end != std::string::npos;
    // The closing quotes may straddle two pieces.
    if (!is_done_) end = std::max(kept_, bytes.size() - kQuotes.size());
    const size_t lines = std::count(&bytes[kept_], &bytes[end], '\n');
    bytes.replace(kept_, end - kept_, lines, '\n');
    kept_ += lines;
  }

 private:
  size_t kept_ = 0;
  bool is_done_ = false;
};

std::shared_ptr<const SourceFile> with_printed_imports(std::shared_ptr<const SourceFile> file) {
  if (file->text.find("# from tvm") == std::string::npos) return file;
  SourceFile result{file->path};
  bool is_heading = true, imports_script = false;
  for (std::string_view rest = file->text; !rest.empty();) {
    std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    for (const char* start : {"from tvm", "import tvm", "from tilelang", "import tilelang"})
      if (line.starts_with(start)) return file;
    is_heading = is_heading && (line[0] == '#' || line[0] == '\n' || line.starts_with(kMetadata) ||
                                line.starts_with(kQuotes) || line.starts_with("from __future__"));
    if (is_heading && line.starts_with("# from ") && line.find(" import ") != std::string::npos) {
      line.remove_prefix(2);
      imports_script = imports_script || line.starts_with("from tvm");
    }
    // Nothing imports `tvm` for it.
    if (line.starts_with(kMetadata)) result.text += "import tvm; ";
    result.text += line;
  }
  return imports_script ? std::make_shared<const SourceFile>(std::move(result)) : file;
}

}  // namespace

std::shared_ptr<const SourceFile> read_printed(const std::string& path) {
  namespace fs = std::filesystem;
  const auto read = [&] {
    return with_printed_imports(syntax::read_source(path, MetadataFilter()));
  };
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error || size < syntax::kLargeSourceBytes) return read();
  // Each function of a model, for each architecture, asks for the same file.
  static std::mutex mutex;
  static std::shared_ptr<const SourceFile> last;
  static std::pair<uintmax_t, fs::file_time_type> last_version;
  const std::pair version(size, fs::last_write_time(path, error));
  const std::scoped_lock lock(mutex);
  if (!last || last->path != path || last_version != version) last = read();
  last_version = version;
  return last;
}

}  // namespace tirc::tvmscript
