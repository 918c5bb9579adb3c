# add_bench_kernel(FILE ENTRY OPTION...): ENTRY.o and ENTRY.h.
function(add_bench_kernel file entry)
  add_custom_command(
    OUTPUT ${entry}.o ${entry}.h
    COMMAND tirc ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${file} --entry ${entry} ${ARGN} -o ${entry}.o
    DEPENDS tirc kernels/${file}
    VERBATIM)
endfunction()

add_bench_kernel(streaming.py add -DN=2048)
add_bench_kernel(gemm.py gemm "-DM=T.dynamic('m')" -DN=256 -DK=64)

add_executable(host_cost host_cost.cpp add.o gemm.o)
target_include_directories(host_cost SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(host_cost PRIVATE -O2)
target_link_options(host_cost PRIVATE LINKER:--wrap=cudaLaunchKernelExC)
target_link_libraries(host_cost PRIVATE tirc_runtime tirc_warnings)
