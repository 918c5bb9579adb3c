if(NOT TIRC_PYTHON)
  return()
endif()

foreach(name running shipping torch comparison)
  add_test(NAME python.${name} COMMAND Python3::Interpreter -B ${name}_test.py
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python.${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
                                                 SKIP_RETURN_CODE 77)
endforeach()
