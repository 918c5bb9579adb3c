find_package(CLI11 REQUIRED)
add_executable(tirc-opt main.cpp)
target_link_libraries(tirc-opt PRIVATE tirc_frontend tirc_passes CLI11::CLI11 tirc_warnings)
