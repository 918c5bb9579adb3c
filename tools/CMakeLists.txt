add_subdirectory(tirc-opt)
