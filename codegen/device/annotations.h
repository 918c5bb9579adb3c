// What the PTX says about its source: line information, and comments that name buffers.
//
// The column of a `.loc` is the id of the shared buffer that the instruction accesses, or 0. LLVM
// gives column 0 to an instruction that it merges from two that disagree.
#pragma once

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/IRBuilder.h>

#include <map>
#include <set>
#include <string>

#include "ir/diagnostic.h"

namespace tirc::codegen::device {

class Annotations {
 public:
  Annotations(llvm::Module& module, bool names_folders);

  // What the code calls the file of `location`.
  std::string file_name(const Location& location) const;
  void begin_kernel(llvm::Function& kernel, const Location& location);
  void name_parameter(int index, const std::string& name);
  // Gives the buffer's id.
  int name_shared(int64_t offset, int64_t bytes, const std::string& name);
  llvm::DILocation* locate(const Location& location, int buffer = 0);
  void note_load(const llvm::DILocation& place);
  void end_module();

  // Completes the PTX that LLVM made of the module.
  std::string apply(std::string_view ptx) const;

 private:
  llvm::DIFile* file_of(const Location& location);

  llvm::Module& module_;
  bool names_folders_;
  llvm::DIBuilder builder_;
  llvm::DICompileUnit* unit_ = nullptr;
  llvm::DISubprogram* kernel_ = nullptr;
  std::map<std::string, int> buffers_;  // The kernel's ids, by offset, size and name.
  std::string comments_;
  std::set<std::string> loads_;  // The line and column of each load from a shared buffer.
};

}  // namespace tirc::codegen::device
