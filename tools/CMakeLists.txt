add_subdirectory(tirc)
add_subdirectory(tirc-opt)
