find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
tirc_add_room(compiler tirc_frontend tirc_passes tirc_codegen Threads::Threads)
target_link_libraries(tirc_compiler PRIVATE nlohmann_json::nlohmann_json)
