add_test(NAME gemm.shapes
         COMMAND Python3::Interpreter check_shapes.py --tirc $<TARGET_FILE:tirc>
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(gemm.shapes PROPERTIES ENVIRONMENT TIRC_VERIFY=1)
