find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(tirc_static_fmt OBJECT static_fmt.cpp)
target_link_libraries(tirc_static_fmt PRIVATE fmt::fmt tirc_warnings)
# Clang would otherwise keep one of the two symbols of a destructor, and other files need the other.
target_compile_options(tirc_static_fmt PRIVATE -fno-inline
                       "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -mno-constructor-aliases>")
set_target_properties(tirc_static_fmt PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_executable(tirc main.cpp command_line.cpp flags.cpp messages.cpp)
add_executable(tirc::tirc ALIAS tirc)
target_compile_definitions(tirc PRIVATE TIRC_VERSION="${PROJECT_VERSION}")
target_link_libraries(tirc PRIVATE tirc_runner tirc_static_fmt CLI11::CLI11
                                   nlohmann_json::nlohmann_json tirc_warnings)

# Every library that is loaded, and every address that is relocated, adds to the start-up time.
target_link_libraries(tirc PRIVATE tirc_self_contained)
target_link_options(tirc PRIVATE -no-pie LINKER:--gc-sections)

# tirc links `shared` libraries against lib/libtirc_runtime.a.
add_dependencies(tirc tirc_runtime)
