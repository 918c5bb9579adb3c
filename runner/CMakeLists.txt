tirc_add_room(runner tirc_compiler tirc_simulator tirc_runtime_headers CUDA::cudart_static
              ${CMAKE_DL_LIBS})
