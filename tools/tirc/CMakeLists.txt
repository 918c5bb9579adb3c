find_package(CLI11 REQUIRED)

add_executable(tirc main.cpp command_line.cpp static_fmt.cpp)
target_compile_definitions(tirc PRIVATE TIRC_VERSION="${PROJECT_VERSION}")
target_link_libraries(tirc PRIVATE tirc_runner CLI11::CLI11 tirc_warnings)

# Every library that is loaded, and every address that is relocated, adds to the start-up time.
target_link_options(tirc PRIVATE -static-libstdc++ -static-libgcc -no-pie)
# LLVM asks for the shared forms of these; the archives, coming first, leave those unneeded.
foreach(library z zstd)
  find_library(TIRC_STATIC_${library} lib${library}.a)
  if(TIRC_STATIC_${library})
    target_link_options(tirc PRIVATE ${TIRC_STATIC_${library}})
  endif()
endforeach()

# tirc links `shared` libraries against lib/libtirc_runtime.a.
add_dependencies(tirc tirc_runtime)
