# The package, laid out in python/tirc of the build folder as it is in the wheel.

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${CMAKE_CURRENT_BINARY_DIR}/tirc)

add_library(tirc_python MODULE launcher.cpp)
target_compile_definitions(tirc_python PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(tirc_python PRIVATE Python3::Module tirc_runtime tirc_simulator
                                          tirc_static_fmt tirc_self_contained tirc_warnings)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__launcher; local: *; };")
target_link_options(tirc_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set_target_properties(
  tirc_python PROPERTIES OUTPUT_NAME _launcher PREFIX "" SUFFIX .abi3.so
                         LIBRARY_OUTPUT_DIRECTORY ${package} CXX_VISIBILITY_PRESET hidden)

file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS tirc/*)
foreach(source ${sources} ${PROJECT_BINARY_DIR}/bin)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

install(TARGETS tirc_python DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
