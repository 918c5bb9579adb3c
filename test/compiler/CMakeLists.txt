tirc_add_unit_tests(compiler tirc_compiler CUDA::toolkit)
