add_test(NAME generator.tilelang
         COMMAND Python3::Interpreter -B generate.py 0:60 --once --tirc $<TARGET_FILE:tirc>
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(generator.tilelang PROPERTIES ENVIRONMENT TIRC_VERIFY=1)
