#include "codegen/device/annotations.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>

namespace tirc::codegen::device {
namespace {

// ptxas takes nothing but ASCII, even in a comment, and no escapes in a path.
std::string printable(std::string text) {
  for (char& each : text) {
    if (!llvm::isPrint(each) || each == '"' || each == '\\') each = '?';
  }
  return text;
}

}  // namespace

Annotations::Annotations(llvm::Module& module, bool names_folders)
    : module_(module), names_folders_(names_folders), builder_(module) {
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
}

std::string Annotations::file_name(const Location& location) const {
  if (!location.file) return "unknown";
  const std::string& path = location.file->path;
  return names_folders_ ? path : llvm::sys::path::filename(path).str();
}

llvm::DIFile* Annotations::file_of(const Location& location) {
  return builder_.createFile(printable(file_name(location)), "");
}

void Annotations::begin_kernel(llvm::Function& kernel, const Location& location) {
  llvm::DIFile* file = file_of(location);
  if (!unit_) {
    unit_ = builder_.createCompileUnit(llvm::dwarf::DW_LANG_Python, file, "tirc", true, "", 0, "",
                                       llvm::DICompileUnit::DebugDirectivesOnly);
  }
  kernel_ = builder_.createFunction(
      file, kernel.getName(), "", file, location.line,
      builder_.createSubroutineType(builder_.getOrCreateTypeArray({})), location.line,
      llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
  kernel.setSubprogram(kernel_);
  buffers_.clear();
}

void Annotations::name_parameter(int index, const std::string& name) {
  comments_ +=
      fmt::format("// tirc.param {} {} {}\n", kernel_->getName().str(), index, printable(name));
}

int Annotations::name_shared(int64_t offset, int64_t bytes, const std::string& name) {
  // The copies of an unrolled allocation are one buffer: LLVM may drop a store to one of them that
  // repeats the store to another.
  const auto [buffer, is_new] = buffers_.try_emplace(
      fmt::format("{} {} {}", offset, bytes, printable(name)), buffers_.size() + 1);
  if (is_new)
    comments_ += fmt::format("// tirc.shared {} {} {}\n", kernel_->getName().str(), buffer->second,
                             buffer->first);
  return buffer->second;
}

llvm::DILocation* Annotations::locate(const Location& location, int buffer) {
  llvm::DIScope* scope = kernel_;
  if (llvm::DIFile* file = file_of(location); location.file && file != kernel_->getFile()) {
    scope = builder_.createLexicalBlockFile(kernel_, file);
  }
  return llvm::DILocation::get(module_.getContext(),
                               location.file ? location.line : kernel_->getLine(), buffer, scope);
}

void Annotations::note_load(const llvm::DILocation& place) {
  loads_.insert(fmt::format("{} {}", place.getLine(), place.getColumn()));
}

void Annotations::end_module() { builder_.finalize(); }

std::string Annotations::apply(std::string_view ptx) const {
  std::string result;
  std::string place;  // The last `.loc`, if it names a buffer that nothing loads from there.
  for (llvm::StringRef line : llvm::split(llvm::StringRef(ptx).rtrim(), '\n')) {
    std::string text = line.str();
    if (line.starts_with("\t.loc\t")) {
      // For an instruction that has no location, LLVM writes line 0 and repeats the last column.
      if (const size_t unplaced = text.find(" 0 "); unplaced != std::string::npos)
        text = text.substr(0, unplaced) + " 0 0";
      place = text.ends_with(" 0") || loads_.contains(text.substr(text.find(' ') + 1)) ? "" : text;
    } else if (!place.empty() && line.starts_with("\tld.shared.")) {
      // LLVM has narrowed a load for the store that it feeds, and given it the store's location.
      text = fmt::format("{} 0\n{}\n{}", place.substr(0, place.rfind(' ')), text, place);
    }
    result += text + "\n";
  }
  return result + "\n" + comments_;
}

}  // namespace tirc::codegen::device
