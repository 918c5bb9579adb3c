foreach(kind tilelang loops tvmscript arithmetic)
  add_test(NAME generator.${kind}
           COMMAND Python3::Interpreter -B generate.py 0:50 --kind ${kind} --once --batch --tirc
                   $<TARGET_FILE:tirc>
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(generator.${kind} PROPERTIES ENVIRONMENT TIRC_VERIFY=1)
endforeach()
