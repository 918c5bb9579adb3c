tirc_add_unit_tests(runtime tirc_runtime)
target_include_directories(runtime_test PRIVATE ${PROJECT_SOURCE_DIR})
