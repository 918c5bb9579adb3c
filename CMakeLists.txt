cmake_minimum_required(VERSION 3.25)
project(tirc VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(CUDAToolkit 12.8 REQUIRED)
find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
include(cmake/Rooms.cmake)
enable_testing()

add_subdirectory(ir)
add_subdirectory(frontend)
add_subdirectory(passes)
add_subdirectory(runtime)
add_subdirectory(codegen)
add_subdirectory(compiler)
add_subdirectory(simulator)
add_subdirectory(runner)
add_subdirectory(tools)
add_subdirectory(examples)
add_subdirectory(bench)
add_subdirectory(test)

# Where tirc looks for ptxas when neither --cuda-path nor CUDA_HOME says.
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_root)
set_property(SOURCE codegen/toolkit/toolkit.cpp TARGET_DIRECTORY tirc_codegen
             PROPERTY COMPILE_DEFINITIONS TIRC_BUILD_CUDA_ROOT="${cuda_root}")
