# cmake -B build && cmake --build build && build/app build/matmul.fatbin build/matmul.json
cmake_minimum_required(VERSION 3.21)
project(driver_api_app CXX)

find_package(tirc REQUIRED)
find_package(nlohmann_json REQUIRED)

add_custom_command(
  OUTPUT matmul.fatbin matmul.json
  COMMAND tirc::tirc ${CMAKE_CURRENT_SOURCE_DIR}/matmul.py -o matmul.fatbin
  DEPENDS tirc::tirc matmul.py
  VERBATIM)
add_custom_target(kernels ALL DEPENDS matmul.fatbin)

# Nothing of tirc is linked, and no cudart.
add_executable(app app.cpp launcher.cpp)
target_compile_features(app PRIVATE cxx_std_17)
target_link_libraries(app PRIVATE CUDA::cuda_driver nlohmann_json::nlohmann_json)
