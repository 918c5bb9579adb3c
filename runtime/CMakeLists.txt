# The headers alone, for the compiler and for other implementations of the device interface.
add_library(tirc_runtime_headers INTERFACE)
target_include_directories(
  tirc_runtime_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                 $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

find_package(CUDAToolkit 12.8 REQUIRED)

# Users link this into C programs and shared libraries, so whatever the build type it is optimised,
# position independent, hidden, and free of anything that calls into the C++ library.
tirc_add_room(runtime tirc_runtime_headers CUDA::cudart_static m)
set_target_properties(tirc_runtime PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET
                                                                           hidden)
target_compile_options(tirc_runtime PRIVATE -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics
                                            -U_GLIBCXX_ASSERTIONS)
