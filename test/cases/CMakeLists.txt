add_executable(tirc-batch batch.cpp "$<FILTER:$<TARGET_OBJECTS:tirc>,EXCLUDE,/(main\\.cpp|old_glibc)>")
target_link_libraries(tirc-batch PRIVATE tirc_runner tirc_static_fmt tirc_self_contained tirc_warnings)
target_link_options(tirc-batch PRIVATE -no-pie LINKER:--gc-sections)
add_dependencies(tirc-batch tirc)

foreach(folder tile hard faults regressions core manual tvmscript threads schedule grid meaning real)
  foreach(level O3 O0)
    add_test(NAME cases.${folder}.${level}
             COMMAND Python3::Interpreter run.py --tirc $<TARGET_FILE:tirc> --options=-${level}
                     --timeout 300 ${folder}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(cases.${folder}.${level} PROPERTIES ENVIRONMENT TIRC_VERIFY=1)
  endforeach()
endforeach()
