add_test(NAME rooms COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/rooms.py)
add_test(NAME links COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/links.py)
add_test(NAME type_names COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/type_names.py)
add_test(NAME passes_are_covered COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/passes.py)
add_test(NAME bench_kernels COMMAND Python3::Interpreter -B
                                    ${CMAKE_CURRENT_SOURCE_DIR}/bench_kernels.py $<TARGET_FILE:tirc>)
set_tests_properties(bench_kernels PROPERTIES ENVIRONMENT
                                              "TIRC_VERIFY=1;PYTHONPATH=${PROJECT_SOURCE_DIR}/bench")
add_test(NAME operations_page COMMAND Python3::Interpreter
                                      ${PROJECT_SOURCE_DIR}/tools/operations_page.py --check)
