# tirc_self_contained: what the shipped programs link, so that they need only the C library.
#
# With TIRC_GLIBC, that is an older C library than the machine's. Only linking is affected: the few
# functions that the old one lacks are in tools/old_glibc.c.

set(TIRC_GLIBC "$ENV{TIRC_GLIBC}" CACHE PATH "The root of an older glibc, which the programs then run on")

add_library(tirc_self_contained INTERFACE)
target_link_options(tirc_self_contained INTERFACE -static-libstdc++ -static-libgcc LINKER:--as-needed)
# LLVM asks for the shared forms of these; the archives, coming first, leave those unneeded.
foreach(library z zstd)
  find_library(TIRC_STATIC_${library} lib${library}.a)
  if(TIRC_STATIC_${library})
    target_link_options(tirc_self_contained INTERFACE ${TIRC_STATIC_${library}})
  endif()
endforeach()

if(TIRC_GLIBC)
  target_sources(tirc_self_contained INTERFACE ${PROJECT_SOURCE_DIR}/tools/old_glibc.c)
  # The compiler's own libraries stay those of the machine.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-libgcc-file-name OUTPUT_VARIABLE libgcc)
  cmake_path(GET libgcc PARENT_PATH gcc)
  target_link_options(tirc_self_contained INTERFACE --sysroot=${TIRC_GLIBC} --gcc-install-dir=${gcc}
                      -B${TIRC_GLIBC}/usr/lib64 -L${TIRC_GLIBC}/usr/lib64
                      LINKER:--allow-shlib-undefined) # For the unneeded libraries above.
  target_link_libraries(tirc_self_contained INTERFACE dl m pthread rt)
endif()
