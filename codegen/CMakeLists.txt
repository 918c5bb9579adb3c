find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(nlohmann_json REQUIRED)

# Static components: a program starts in a quarter of the time that the shared library takes to load.
llvm_map_components_to_libnames(
  llvm_libraries
  NVPTXCodeGen NVPTXDesc NVPTXInfo X86CodeGen X86Desc X86Info
  AArch64CodeGen AArch64Desc AArch64Info
  BitReader Linker InstCombine ScalarOpts TransformUtils ipo)

tirc_add_room(codegen tirc_ir tirc_runtime_headers)
target_include_directories(tirc_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(tirc_codegen PRIVATE ${llvm_libraries} nlohmann_json::nlohmann_json)
target_link_options(tirc_codegen INTERFACE LINKER:--gc-sections LINKER:--as-needed)
