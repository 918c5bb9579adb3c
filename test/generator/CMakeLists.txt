add_executable(tirc-batch batch.cpp "$<FILTER:$<TARGET_OBJECTS:tirc>,EXCLUDE,/main\\.cpp>")
target_link_libraries(tirc-batch PRIVATE tirc_runner tirc_static_fmt tirc_warnings)
target_link_options(tirc-batch PRIVATE $<TARGET_PROPERTY:tirc,LINK_OPTIONS>)
add_dependencies(tirc-batch tirc)

foreach(kind tilelang loops tvmscript arithmetic)
  add_test(NAME generator.${kind}
           COMMAND Python3::Interpreter -B generate.py 0:50 --kind ${kind} --once --tirc
                   $<TARGET_FILE:tirc-batch>
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(generator.${kind} PROPERTIES ENVIRONMENT TIRC_VERIFY=1)
endforeach()
