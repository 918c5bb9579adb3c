find_package(nlohmann_json REQUIRED)
tirc_add_room(runner tirc_compiler tirc_simulator tirc_runtime_headers CUDA::cudart_static
              ${CMAKE_DL_LIBS})
target_link_libraries(tirc_runner PRIVATE nlohmann_json::nlohmann_json)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
set_source_files_properties(small_floats.cpp PROPERTIES COMPILE_OPTIONS "-O2;-isystem;${LLVM_INCLUDE_DIRS}")
target_link_libraries(tirc_runner PRIVATE LLVMSupport)
# It goes through every element of tensors that hold many millions.
set_source_files_properties(elements.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(small_floats.cpp elements.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
