# A program of its own, since most kernels never need Clang and tirc would start more slowly with it.
add_executable(tirc-cuda-import main.cpp)
set(archives
    CodeGen Frontend Driver Options Parse Sema Serialization APINotes Analysis AnalysisLifetimeSafety
    ASTMatchers Edit AST Lex Basic Support)
list(TRANSFORM archives PREPEND clang)
tirc_link_llvm_statically(
  tirc-cuda-import
  ARCHIVES ${archives}
  COMPONENTS NVPTXCodeGen NVPTXDesc NVPTXInfo Coverage FrontendDriver FrontendHLSL FrontendOpenMP LTO
             Option Passes WindowsDriver)

# The headers that Clang reads for CUDA source, so that tirc needs no C++ compiler's.
set(headers ${PROJECT_BINARY_DIR}/lib/tirc)
add_custom_command(
  OUTPUT ${headers}/headers.txt
  COMMAND ${CMAKE_COMMAND} -DCLANG=${LLVM_TOOLS_BINARY_DIR}/clang -DTO=${headers}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/CopyHeaders.cmake
  DEPENDS CopyHeaders.cmake
  COMMENT "Copying the headers for CUDA source"
  VERBATIM)
add_custom_target(tirc_cuda_headers DEPENDS ${headers}/headers.txt)
add_dependencies(tirc-cuda-import tirc_cuda_headers)
add_dependencies(tirc tirc-cuda-import)
