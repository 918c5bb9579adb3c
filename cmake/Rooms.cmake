# How the project's own libraries and unit tests are declared.

add_library(tirc_warnings INTERFACE)
target_compile_options(tirc_warnings INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                                               -Wno-sign-compare)

# tirc_add_room(NAME LIBRARY...): the library tirc_NAME, from every source below this folder.
function(tirc_add_room name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(tirc_${name} STATIC ${sources})
  target_include_directories(tirc_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(tirc_${name} PUBLIC ${ARGN} PRIVATE tirc_warnings)
  if(TIRC_PRECOMPILE AND NOT name STREQUAL runtime) # Which uses no C++ library.
    target_precompile_headers(
      tirc_${name} PRIVATE <algorithm> <cmath> <functional> <map> <memory> <optional> <ranges> <set>
      <span> <string> <unordered_map> <unordered_set> <variant> <vector> <fmt/format.h>)
  endif()
endfunction()

# The programs that tools/sanitize runs; their tests have the label "unit".
add_custom_target(tirc_unit_tests)

# tirc_add_unit_tests(NAME LIBRARY...): the program NAME_test, from every source below this folder.
function(tirc_add_unit_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gtest_main tirc_warnings)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS unit)
  add_dependencies(tirc_unit_tests ${name}_test)
endfunction()
