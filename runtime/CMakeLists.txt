# The headers alone, for the compiler and for other implementations of the device interface.
add_library(tirc_runtime_headers INTERFACE)
target_include_directories(
  tirc_runtime_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                 $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
