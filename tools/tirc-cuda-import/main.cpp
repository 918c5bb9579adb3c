// Compiles CUDA source to LLVM bitcode for tirc; the arguments are those of Clang's driver, and the
// result is imported.bc in the current folder.
//
// Each error or note is one line of standard output, with tabs between its fields: "error" or
// "note", the file, the line, the column, the message, and the text of that line.
#include <clang/Basic/SourceManager.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <llvm-c/Target.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace {

class RecordWriter final : public clang::DiagnosticConsumer {
 public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    if (level != clang::DiagnosticsEngine::Note && level < clang::DiagnosticsEngine::Error) return;
    llvm::SmallString<0> message;
    diagnostic.FormatDiagnostic(message);
    llvm::outs() << (level == clang::DiagnosticsEngine::Note ? "note" : "error");
    if (!diagnostic.hasSourceManager() || diagnostic.getLocation().isInvalid()) {
      llvm::outs() << "\t\t0\t0\t" << message << "\t\n";
      return;
    }
    const clang::SourceManager& sources = diagnostic.getSourceManager();
    const clang::SourceLocation location = sources.getFileLoc(diagnostic.getLocation());
    const clang::PresumedLoc place = sources.getPresumedLoc(location);
    const auto [file, offset] = sources.getDecomposedLoc(location);
    const llvm::StringRef line = sources.getBufferData(file).substr(offset + 1 - place.getColumn());
    llvm::outs() << '\t' << place.getFilename() << '\t' << place.getLine() << '\t'
                 << place.getColumn() << '\t' << message << '\t' << line.split('\n').first << '\n';
  }
};

}  // namespace

int main(int argc, char** argv) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();

  // The machine need have no C++ headers: tirc brings its own (CopyHeaders.cmake).
  const std::string program = llvm::sys::fs::getMainExecutable(argv[0], nullptr);
  const std::string headers =
      (llvm::sys::path::parent_path(llvm::sys::path::parent_path(program)) + "/lib/tirc/").str();
  const std::string clang = headers + "clang", cpp = headers + "c++", c = headers + "libc";
  std::vector<const char*> arguments = {
      program.c_str(),      "--driver-mode=g++", "-nostdlibinc", "-resource-dir", clang.c_str(),
      "-idirafter",         cpp.c_str(),         "-idirafter",   c.c_str(),       "-idirafter",
      "/usr/local/include", "-idirafter",        "/usr/include"};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  RecordWriter writer;
  clang::DiagnosticOptions diagnostic_options;
  clang::CreateInvocationOptions options;
  options.VFS = llvm::vfs::getRealFileSystem();
  options.Diags =
      clang::CompilerInstance::createDiagnostics(*options.VFS, diagnostic_options, &writer, false);
  std::shared_ptr<clang::CompilerInvocation> invocation =
      clang::createInvocation(arguments, options);
  if (!invocation || options.Diags->hasErrorOccurred()) return 1;

  // The backend's pointer widths must agree with those that the driver chose.
  std::vector<const char*> backend_options = {argv[0]};
  for (const std::string& option : invocation->getFrontendOpts().LLVMArgs)
    backend_options.push_back(option.c_str());
  llvm::cl::ParseCommandLineOptions(backend_options.size(), backend_options.data());

  invocation->getFrontendOpts().OutputFile = "imported.bc";
  invocation->getDiagnosticOpts().ShowCarets = false;
  clang::CompilerInstance compiler(invocation);
  compiler.createVirtualFileSystem(options.VFS, &writer);
  compiler.createDiagnostics(&writer, false);
  clang::EmitBCAction action;
  return compiler.ExecuteAction(action) ? 0 : 1;
}
