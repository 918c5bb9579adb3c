# The headers alone, for the compiler and for other implementations of the device interface.
add_library(tirc_runtime_headers INTERFACE)
target_include_directories(
  tirc_runtime_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                 $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

tirc_add_room(runtime tirc_runtime_headers CUDA::cudart_static m)
_tirc_configure_runtime(tirc_runtime)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # tirc links this archive into the libraries that it makes, which have no sanitizer's runtime.
  target_compile_options(tirc_runtime PRIVATE -fno-sanitize=all)
endif()
