# cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build && build/app 4096
# With no GPU, add -DTIRC_SIMULATOR=ON, which also makes the model small.
cmake_minimum_required(VERSION 3.21)
project(decoder CXX)

find_package(tirc REQUIRED)

set(dim 128)
if(TIRC_SIMULATOR)
  set(heads 2)
  set(kv_heads 1)
  set(mlp 320)
else() # Llama 3 8B.
  set(heads 32)
  set(kv_heads 8)
  set(mlp 14336)
endif()
math(EXPR hidden "${heads} * ${dim}")

add_library(decoder SHARED layer.cpp)
target_compile_features(decoder PUBLIC cxx_std_17)
target_compile_definitions(decoder PUBLIC MODEL_HEADS=${heads} MODEL_KV_HEADS=${kv_heads}
                                          MODEL_DIM=${dim} MODEL_MLP=${mlp})
target_link_options(decoder PRIVATE LINKER:--exclude-libs,ALL)

set(attention_sizes heads=${heads} kv_heads=${kv_heads} dim=${dim})
tirc_add_kernel(decoder SOURCE kernels/norm.py ENTRY rms_norm DEFINES hidden=${hidden})
tirc_add_kernel(decoder SOURCE kernels/linear.py ENTRY qkv_rotary
                DEFINES hidden=${hidden} ${attention_sizes})
tirc_add_kernel(decoder SOURCE kernels/attention.py DEFINES ${attention_sizes})
tirc_add_kernel(decoder SOURCE kernels/linear.py ENTRY linear_add DEFINES outputs=${hidden}
                EACH inputs=${hidden},${mlp})
tirc_add_kernel(decoder SOURCE kernels/linear.py ENTRY gated_linear
                DEFINES inputs=${hidden} outputs=${mlp})

add_executable(app app.cpp reference.cpp)
target_link_libraries(app PRIVATE decoder CUDA::cudart_static)
