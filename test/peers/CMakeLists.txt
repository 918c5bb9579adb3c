add_test(NAME tilelang_names COMMAND Python3::Interpreter -B
                                     ${CMAKE_CURRENT_SOURCE_DIR}/tilelang_names.py $<TARGET_FILE:tirc>)
set_tests_properties(tilelang_names PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME tvm_names COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/tvm_names.py
                                $<TARGET_FILE:tirc>)
set_tests_properties(tvm_names PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME tilelang_blackwell
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/tilelang_blackwell.py
                 $<TARGET_FILE:simulator_bridge>)
set_tests_properties(tilelang_blackwell PROPERTIES SKIP_RETURN_CODE 77)
