find_package(LLVM REQUIRED CONFIG)

# LLVM's software floating point is the reference for conversions.
tirc_add_unit_tests(codegen_device tirc_codegen tirc_frontend tirc_simulator LLVMSupport)
target_include_directories(codegen_device_test SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
