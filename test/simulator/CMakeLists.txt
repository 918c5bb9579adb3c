add_library(simulator_bridge MODULE bridge.cpp)
set_target_properties(simulator_bridge PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(simulator_bridge PRIVATE tirc_simulator tirc_warnings)

function(add_simulator_test name)
  add_test(NAME simulator.${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py ${ARGN})
  set_tests_properties(
    simulator.${name} PROPERTIES ENVIRONMENT TIRC_SIMULATOR_BRIDGE=$<TARGET_FILE:simulator_bridge>)
endfunction()

add_simulator_test(checks)
add_simulator_test(conformance)
