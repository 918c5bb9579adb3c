"""Small kernels for each family of instructions, on which the simulator must agree with a GPU."""
