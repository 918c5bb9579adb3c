file(GLOB sources CONFIGURE_DEPENDS *.cpp ptx/*.cpp machine/*.cpp checks/*.cpp instructions/*.cpp)
add_library(tirc_simulator STATIC ${sources})
target_link_libraries(tirc_simulator PUBLIC tirc_runtime_headers PRIVATE fmt::fmt tirc_warnings)
# Optimised in every build, because most tests run on it. Each operation must round by itself.
target_compile_options(tirc_simulator PRIVATE -O2 -U_GLIBCXX_ASSERTIONS -ffp-contract=off)
set_target_properties(tirc_simulator PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Makes the simulator a program's default device; cmake/PublicTargets.cmake packages it.
add_library(tirc_drop_in OBJECT drop_in/default_device.cpp)
target_link_libraries(tirc_drop_in PRIVATE tirc_simulator tirc_warnings)
set_target_properties(tirc_drop_in PROPERTIES POSITION_INDEPENDENT_CODE ON)
