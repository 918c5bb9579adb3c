file(GLOB sources CONFIGURE_DEPENDS *.cpp ptx/*.cpp machine/*.cpp checks/*.cpp instructions/*.cpp)
add_library(tirc_simulator STATIC ${sources})
target_link_libraries(tirc_simulator PUBLIC tirc_runtime_headers PRIVATE fmt::fmt tirc_warnings)
# Optimised in every build, because most tests run on it. Each operation must round by itself.
target_compile_options(tirc_simulator PRIVATE -O2 -U_GLIBCXX_ASSERTIONS -ffp-contract=off)
set_target_properties(tirc_simulator PROPERTIES POSITION_INDEPENDENT_CODE ON)

# A program that links this runs its kernels in the simulator instead of on the GPU.
# It is an object file, which wins over the runtime's own default wherever it is on the link line.
add_library(tirc_drop_in OBJECT drop_in/default_device.cpp)
target_link_libraries(tirc_drop_in PRIVATE tirc_simulator tirc_warnings)
add_library(tirc_simulated_device INTERFACE)
target_sources(tirc_simulated_device INTERFACE $<TARGET_OBJECTS:tirc_drop_in>)
target_link_libraries(tirc_simulated_device INTERFACE tirc_simulator)
add_library(tirc::simulated_device ALIAS tirc_simulated_device)
