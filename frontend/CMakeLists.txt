tirc_add_room(frontend tirc_ir)

find_package(Boost REQUIRED)
find_package(nlohmann_json REQUIRED)
target_link_libraries(tirc_frontend PRIVATE Boost::headers nlohmann_json::nlohmann_json)

# The archive, so that the programs need no further shared library.
find_library(TIRC_UTF8PROC NAMES libutf8proc.a utf8proc REQUIRED)
target_link_libraries(tirc_frontend PRIVATE ${TIRC_UTF8PROC})

include(${PROJECT_SOURCE_DIR}/cmake/EmbedPython.cmake)
tirc_embed_python(tirc_frontend tirc::eval::library_modules eval/library)
tirc_embed_python(tirc_frontend tirc::tvmscript::library_modules dialects/tvmscript/library)
tirc_embed_python(tirc_frontend tirc::tilelang::library_modules dialects/tilelang/library)
