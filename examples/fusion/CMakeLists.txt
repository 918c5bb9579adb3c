# Each example is also a case, as test/cases/README.md describes them.
add_test(NAME example.fusion
         COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/test/cases/run.py --tirc $<TARGET_FILE:tirc>
                 --timeout 300 ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(example.fusion PROPERTIES ENVIRONMENT TIRC_VERIFY=1)
