tirc_add_unit_tests(frontend tirc_frontend)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set_source_files_properties(syntax/parser_test.cpp PROPERTIES COMPILE_DEFINITIONS
                                                              TIRC_PYTHON_LIBRARY="${Python3_STDLIB}")
set_source_files_properties(eval/interpreter_test.cpp PROPERTIES COMPILE_DEFINITIONS
                                                                 TIRC_PYTHON="${Python3_EXECUTABLE}")
