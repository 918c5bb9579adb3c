add_executable(runtime_test runtime_test.cpp overlap_test.cpp small_tensor_maps_test.cpp)
target_link_libraries(runtime_test PRIVATE tirc_runtime GTest::gtest_main tirc_warnings)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # The archive has no sanitizer, so the test compiles the runtime again.
  target_sources(runtime_test PRIVATE $<TARGET_PROPERTY:tirc_runtime,SOURCES>)
endif()
add_test(NAME runtime COMMAND runtime_test)
set_tests_properties(runtime PROPERTIES LABELS unit)
add_dependencies(tirc_unit_tests runtime_test)

# The same with ThreadSanitizer, unless the build has a sanitizer already or the compiler lacks it.
include(CheckLinkerFlag)
check_linker_flag(CXX -fsanitize=thread TIRC_HAS_THREAD_SANITIZER)
if(TIRC_HAS_THREAD_SANITIZER AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_executable(runtime_race_test runtime_test.cpp $<TARGET_PROPERTY:tirc_runtime,SOURCES>)
  target_compile_options(runtime_race_test PRIVATE -O0 -fsanitize=thread)
  target_link_options(runtime_race_test PRIVATE -fsanitize=thread)
  target_link_libraries(runtime_race_test PRIVATE tirc_runtime_headers CUDA::cudart_static
                                                  GTest::gtest_main)
  add_test(NAME runtime.races COMMAND runtime_race_test --gtest_filter=*Thread*:*Racing*)
endif()

tirc_add_library(runtime_on_gpu_kernels SHARED SOURCE Inputs/square.py)
add_executable(runtime_on_gpu on_gpu.cpp)
target_link_libraries(runtime_on_gpu PRIVATE CUDA::cudart_static tirc_warnings)
add_dependencies(runtime_on_gpu runtime_on_gpu_kernels)
add_test(NAME runtime.on_gpu COMMAND runtime_on_gpu $<TARGET_FILE:runtime_on_gpu_kernels>)
set_tests_properties(runtime.on_gpu PROPERTIES SKIP_RETURN_CODE 77)
