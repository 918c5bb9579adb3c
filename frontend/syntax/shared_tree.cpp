#include <mutex>

#include "frontend/syntax/parser.h"

namespace tirc::syntax {

std::shared_ptr<const ast::Module> shared_tree(const std::shared_ptr<const SourceFile>& file) {
  const auto parse = [&] { return std::make_shared<const ast::Module>(parse_module(file)); };
  if (file->text.size() < kLargeSourceBytes) return parse();
  static std::mutex mutex;
  // Never freed: that would only delay the program's end.
  static auto& last = *new std::shared_ptr<const ast::Module>();
  const std::scoped_lock lock(mutex);
  if (!last || last->file != file) last = parse();
  return last;
}

}  // namespace tirc::syntax
