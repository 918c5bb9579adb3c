file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# Every .py, .tir or .test file below this folder that has a RUN line.
find_program(TIRC_FILECHECK FileCheck HINTS ${LLVM_DIR}/../../../bin /usr/lib/llvm-22/bin REQUIRED)
cmake_path(GET TIRC_FILECHECK PARENT_PATH llvm_tools)
find_program(TIRC_LIT NAMES lit llvm-lit lit-22 NAMES_PER_DIR HINTS ${llvm_tools} REQUIRED)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${TIRC_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR})
