find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
set_property(TARGET LLVMExtensions PROPERTY INTERFACE_LINK_LIBRARIES LLVMSupport) # See no_polly.cpp.

# tirc_link_llvm_statically(TARGET ARCHIVES NAME... COMPONENTS NAME...): a helper of tirc that needs
# no Clang or LLVM where it is installed. ARCHIVES are Clang's or LLD's, whose own CMake targets
# would bring the shared LLVM.
function(tirc_link_llvm_statically target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ARCHIVES;COMPONENTS")
  list(TRANSFORM arg_ARCHIVES REPLACE ".+" "${LLVM_LIBRARY_DIR}/lib\\0.a")
  list(JOIN arg_ARCHIVES "," archives)
  llvm_map_components_to_libnames(components ${arg_COMPONENTS})
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tools/no_polly.cpp)
  target_include_directories(${target} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE "$<LINK_GROUP:RESCAN,${archives}>" ${components}
                                          tirc_self_contained tirc_warnings)
  target_link_options(${target} PRIVATE -no-pie -s LINKER:--gc-sections)
endfunction()

add_subdirectory(tirc)
add_subdirectory(tirc-cuda-import)
add_subdirectory(tirc-link)
if(TIRC_BUILD_TESTS)
  add_subdirectory(tirc-opt)
endif()
