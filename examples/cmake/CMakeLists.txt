# cmake -B build && cmake --build build && build/app
# With no GPU, add -DTIRC_SIMULATOR=ON to the first command.
cmake_minimum_required(VERSION 3.21)
project(softmax_app C)

find_package(tirc REQUIRED)
tirc_add_library(
  kernels
  SOURCE softmax.py
  DEFINES "rows=T.dynamic('rows')"
  EACH columns=128,1000
  CONFIG tuning.json)

add_executable(app app.c)
target_link_libraries(app PRIVATE kernels CUDA::cudart_static)
