# What applications link, as a build tree offers it. package/tircConfig.cmake.in is its installed twin.

add_library(tirc_public_runtime INTERFACE)
target_include_directories(tirc_public_runtime INTERFACE ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(tirc_public_runtime INTERFACE $<LINK_ONLY:tirc_runtime>)
add_library(tirc::runtime ALIAS tirc_public_runtime)

# The simulator as one object with one global symbol, so that neither its names nor its copy of fmt
# can clash with the application's. An object wins over the runtime's weak default device.
set(simulated_device ${PROJECT_BINARY_DIR}/lib/tirc_simulated_device.o)
set(parts $<TARGET_OBJECTS:tirc_drop_in> $<TARGET_OBJECTS:tirc_static_fmt>)
add_custom_command(
  OUTPUT ${simulated_device}
  COMMAND ${CMAKE_LINKER} -r --force-group-allocation --strip-debug ${parts}
          $<TARGET_FILE:tirc_simulator> -o ${simulated_device}.whole
  # The second exists only under AddressSanitizer. It is a common symbol, which cannot be local.
  COMMAND ${CMAKE_OBJCOPY} --keep-global-symbol=tirc_default_device
          --keep-global-symbol=___asan_globals_registered ${simulated_device}.whole ${simulated_device}
  DEPENDS ${parts} tirc_drop_in tirc_static_fmt tirc_simulator
  BYPRODUCTS ${simulated_device}.whole
  COMMENT "Packaging the simulator"
  VERBATIM)
add_custom_target(tirc_simulated_device_object ALL DEPENDS ${simulated_device})

set(simulator_libraries -lstdc++ -lm)
if(NOT fmt_VERSION MATCHES "^9\\.") # See tools/tirc/static_fmt.cpp.
  list(APPEND simulator_libraries -lfmt)
endif()
add_library(tirc_simulated_device INTERFACE)
add_dependencies(tirc_simulated_device tirc_simulated_device_object)
target_link_libraries(tirc_simulated_device INTERFACE ${simulated_device} ${simulator_libraries})
target_compile_definitions(tirc_simulated_device INTERFACE TIRC_SIMULATOR=1)
add_library(tirc::simulated_device ALIAS tirc_simulated_device)

# The tirc of a build folder also finds a toolkit that is not on PATH, by way of this link.
get_property(cuda_root GLOBAL PROPERTY TIRC_CUDA_ROOT)
find_program(ptxas_on_path ptxas NO_CACHE NO_CMAKE_PATH NO_CMAKE_SYSTEM_PATH)
file(REMOVE ${PROJECT_BINARY_DIR}/lib/cuda)
if(NOT ptxas_on_path STREQUAL "${cuda_root}/bin/ptxas")
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  file(CREATE_LINK ${cuda_root} ${PROJECT_BINARY_DIR}/lib/cuda SYMBOLIC)
endif()
