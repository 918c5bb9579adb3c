file(GLOB sources CONFIGURE_DEPENDS *.cpp ptx/*.cpp machine/*.cpp checks/*.cpp instructions/*.cpp)
add_library(tirc_simulator STATIC ${sources})
target_link_libraries(tirc_simulator PUBLIC tirc_runtime_headers PRIVATE fmt::fmt tirc_warnings)
# Optimised in every build, because most tests run on it. Each operation must round by itself.
target_compile_options(tirc_simulator PRIVATE -O2 -U_GLIBCXX_ASSERTIONS -ffp-contract=off)
set_target_properties(tirc_simulator PROPERTIES POSITION_INDEPENDENT_CODE ON)

# A program that links this runs its kernels in the simulator instead of on the GPU.
add_library(tirc_simulated_device OBJECT drop_in/default_device.cpp)
target_link_libraries(tirc_simulated_device PUBLIC tirc_simulator PRIVATE tirc_warnings)
target_link_libraries(tirc_simulated_device INTERFACE $<TARGET_OBJECTS:tirc_simulated_device>)
add_library(tirc::simulated_device ALIAS tirc_simulated_device)
