find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_path(TIRC_CLANG_INCLUDE_DIR clang/CodeGen/CodeGenAction.h HINTS ${LLVM_INCLUDE_DIRS} REQUIRED)
find_library(TIRC_CLANG_LIBRARY NAMES clang-cpp libclang-cpp.so.22.1 HINTS ${LLVM_LIBRARY_DIR} REQUIRED)

# It links the shared libraries: the static ones would add 100 MB that most kernels never use.
add_executable(tirc-cuda-import main.cpp)
target_include_directories(tirc-cuda-import SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS}
                                                           ${TIRC_CLANG_INCLUDE_DIR})
target_compile_definitions(tirc-cuda-import PRIVATE TIRC_CLANG_PATH="${LLVM_TOOLS_BINARY_DIR}/clang")
target_link_libraries(tirc-cuda-import PRIVATE ${TIRC_CLANG_LIBRARY} LLVM tirc_warnings)
set_target_properties(tirc-cuda-import PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(tirc tirc-cuda-import)
