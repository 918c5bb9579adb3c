# add_gemm_program(NAME M N K LIBRARY): NAME.cpp, linked with gemm.py compiled for that size.
function(add_gemm_program name m n k library)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${folder}/gemm.o ${folder}/gemm.h
    COMMAND tirc gemm.py -D M=${m} -D N=${n} -D K=${k} -o ${folder}/gemm.o
    DEPENDS tirc gemm.py
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  add_executable(${name} ${name}.cpp problem.cpp ${folder}/gemm.o)
  target_include_directories(${name} SYSTEM PRIVATE ${folder})
  target_compile_definitions(${name} PRIVATE GEMM_M=${m} GEMM_N=${n} GEMM_K=${k})
  # The float64 reference takes minutes without optimisation.
  target_compile_options(${name} PRIVATE -O2)
  target_link_libraries(${name} PRIVATE tirc_runtime ${library} tirc_warnings)
  add_test(NAME example.${name} COMMAND ${name})
endfunction()

add_gemm_program(gemm_on_gpu 4096 4096 4096 CUDA::cudart_static)
add_gemm_program(gemm_in_simulator 256 512 256 tirc_simulator)
set_tests_properties(example.gemm_on_gpu PROPERTIES SKIP_RETURN_CODE 77)
