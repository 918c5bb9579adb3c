# The installed tree and its packages. No installed file names the prefix, so the tree can move.
# The folders are fixed, since tirc finds its runtime at ../lib.

include(CMakePackageConfigHelpers)

set(staged ${PROJECT_BINARY_DIR}/package)
list(JOIN simulator_libraries " " simulator_flags)
foreach(file tircConfig.cmake tirc.pc tirc-simulator.pc tirc.mk)
  configure_file(cmake/package/${file}.in ${staged}/${file} @ONLY)
endforeach()
# Any host will do: for another one, the package compiles the runtime's source.
write_basic_package_version_file(${staged}/tircConfigVersion.cmake COMPATIBILITY SameMajorVersion
                                 ARCH_INDEPENDENT)

install(TARGETS tirc tirc-cuda-import tirc-link tirc_runtime tirc_library_start
        RUNTIME DESTINATION bin ARCHIVE DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/tirc DESTINATION lib)
install(FILES ${simulated_device} DESTINATION lib)
install(DIRECTORY runtime/include/ DESTINATION include)
install(FILES ${staged}/tircConfig.cmake ${staged}/tircConfigVersion.cmake
              cmake/package/TircKernels.cmake DESTINATION lib/cmake/tirc)
install(FILES ${staged}/tirc.pc ${staged}/tirc-simulator.pc DESTINATION lib/pkgconfig)
install(FILES ${staged}/tirc.mk DESTINATION share/tirc)
install(DIRECTORY runtime DESTINATION share/tirc
        FILES_MATCHING PATTERN *.h PATTERN *.cpp PATTERN include EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/tirc)
install(DIRECTORY examples/cmake examples/make examples/driver_api examples/decoder examples/python
        DESTINATION share/doc/tirc/examples PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE)
# These two are built only as part of tirc, and gemm.py is a link.
install(DIRECTORY examples/gemm examples/fusion DESTINATION share/doc/tirc/examples
        PATTERN CMakeLists.txt EXCLUDE PATTERN gemm.py EXCLUDE)
file(REAL_PATH examples/gemm/gemm.py gemm_source)
install(FILES ${gemm_source} DESTINATION share/doc/tirc/examples/gemm)
install(FILES LICENSE DESTINATION share/doc/tirc)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The tirc project")
set(CPACK_PACKAGE_VENDOR "The tirc project")
set(CPACK_PACKAGE_DESCRIPTION
    "Compiles kernel files into objects that C and C++ programs link, with no Python.\nCompiling needs CUDA Toolkit 12.8 or later; running needs only the NVIDIA driver.")
set(CPACK_PACKAGE_FILE_NAME tirc-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE glibc ERROR_QUIET)
if(TIRC_GLIBC)
  file(GLOB glibc RELATIVE ${TIRC_GLIBC}/lib64 ${TIRC_GLIBC}/lib64/libc-*.so)
endif()
string(REGEX MATCH "[0-9]+\\.[0-9]+" glibc "${glibc}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc})")
if(-lfmt IN_LIST simulator_libraries)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libfmt${fmt_VERSION_MAJOR}")
endif()
include(CPack)
