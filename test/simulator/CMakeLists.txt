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
add_simulator_test(removal $<TARGET_FILE:tirc>)

add_custom_command(
  OUTPUT reverse.o reverse.h
  COMMAND tirc ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/reverse.py -o reverse.o
  DEPENDS tirc Inputs/reverse.py
  VERBATIM)
add_executable(drop_in_test drop_in_test.cpp reverse.o)
target_include_directories(drop_in_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(drop_in_test PRIVATE tirc_runtime tirc::simulated_device GTest::gtest_main
                                           tirc_warnings)
add_test(NAME simulator.drop_in COMMAND drop_in_test)
