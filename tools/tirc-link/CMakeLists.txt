add_executable(tirc-link main.cpp)
tirc_link_llvm_statically(tirc-link ARCHIVES lldELF lldCommon COMPONENTS LTO DTLTO DebugInfoDWARF Option)

add_library(tirc_library_start STATIC library_start.c)
target_link_libraries(tirc_library_start PRIVATE tirc_warnings)
target_compile_options(tirc_library_start PRIVATE -fno-sanitize=all)
set_target_properties(tirc_library_start PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_dependencies(tirc tirc-link tirc_library_start)
