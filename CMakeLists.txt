cmake_minimum_required(VERSION 3.25)
project(
  tirc
  VERSION 0.1.0
  DESCRIPTION "Ahead-of-time compiler for TileLang and TVMScript GPU kernels"
  LANGUAGES C CXX)

option(TIRC_BUILD_TESTS "Build tirc's tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TIRC_INSTALL "Give tirc install rules and packages" ${PROJECT_IS_TOP_LEVEL})
option(TIRC_PYTHON "Build the Python package" ${TIRC_BUILD_TESTS})
option(TIRC_PRECOMPILE "Precompile the standard headers; fast, but it hides a missing #include" OFF)
option(TIRC_FUZZERS "Link the libFuzzer targets; the sanitize preset has the flags that they need" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options($<$<CONFIG:>:-O2>) # With no build type, tirc would be several times slower.
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(cmake/package/TircKernels.cmake)
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON) # A parent project gets CUDA::, as from find_package(tirc).
_tirc_find_toolkit(problem)
unset(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL)
if(problem)
  message(FATAL_ERROR "${problem}")
endif()
find_package(fmt REQUIRED)
include(cmake/Rooms.cmake)
include(cmake/SelfContained.cmake)

add_subdirectory(ir)
add_subdirectory(frontend)
add_subdirectory(passes)
add_subdirectory(runtime)
add_subdirectory(codegen)
add_subdirectory(compiler)
add_subdirectory(simulator)
add_subdirectory(runner)
add_subdirectory(tools)
if(TIRC_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/PublicTargets.cmake)
if(TIRC_INSTALL)
  include(cmake/Install.cmake)
endif()

if(TIRC_BUILD_TESTS)
  find_package(GTest REQUIRED)
  find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(test)
endif()
