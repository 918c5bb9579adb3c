if(NOT TIRC_INSTALL)
  return()
endif()

add_library(simulated_driver SHARED simulated_driver.cpp)
target_link_libraries(simulated_driver PRIVATE tirc_simulator CUDA::toolkit tirc_warnings)

# The tests use a tree that was installed and then moved to a path with a space.
get_property(cuda_root GLOBAL PROPERTY TIRC_CUDA_ROOT)
set(environment
    "TIRC_TEST_BUILD=${PROJECT_BINARY_DIR}" "TIRC_TEST_DRIVER=$<TARGET_FILE:simulated_driver>"
    "CUDA_HOME=${cuda_root}" "CC=${CMAKE_C_COMPILER}" "CXX=${CMAKE_CXX_COMPILER}")
set(names cmake make examples packages docs)
if(TIRC_PYTHON)
  list(APPEND names wheel)
  list(APPEND environment "TIRC_TEST_GLIBC=${TIRC_GLIBC}")
endif()
foreach(name ${names})
  add_test(NAME package.${name} COMMAND Python3::Interpreter -B ${name}_test.py
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(package.${name} PROPERTIES ENVIRONMENT "${environment}" RESOURCE_LOCK install)
endforeach()
