tirc_add_unit_tests(codegen_host tirc_codegen tirc_runtime_headers ${CMAKE_DL_LIBS})
add_dependencies(codegen_host_test tirc_runtime)
target_compile_definitions(
  codegen_host_test
  PRIVATE TIRC_C_COMPILER="${CMAKE_C_COMPILER}" TIRC_RUNTIME="$<TARGET_FILE:tirc_runtime>"
          TIRC_CUDART="$<TARGET_FILE:CUDA::cudart_static>"
          TIRC_OUTPUT_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
