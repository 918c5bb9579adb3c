# tirc_embed_python(TARGET FUNCTION FOLDER): compiles every .py file below FOLDER into TARGET, as
#   std::vector<tirc::eval::EmbeddedModule> FUNCTION();
# FUNCTION is a qualified name. FOLDER/a/b.py is the module a.b, and FOLDER/a/__init__.py is a.
function(tirc_embed_python target function folder)
  cmake_path(ABSOLUTE_PATH folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.py)
  string(MAKE_C_IDENTIFIER ${function} stem)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DFOLDER=${folder} -DOUTPUT=${output} -P
            ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding the Python modules of ${function}"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  string(REGEX MATCH "^(.*)::([^:]+)$" _ ${FUNCTION})
  set(code "#include \"frontend/eval/interpreter.h\"\nnamespace ${CMAKE_MATCH_1} {\n")
  string(APPEND code "std::vector<tirc::eval::EmbeddedModule> ${CMAKE_MATCH_2}() {\nreturn {\n")
  file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*.py)
  foreach(file ${files})
    file(READ ${FOLDER}/${file} source)
    string(REGEX REPLACE "(/__init__)?\\.py$" "" name ${file})
    string(REPLACE "/" "." name ${name})
    set(is_package false)
    if(file MATCHES "/__init__\\.py$")
      set(is_package true)
    endif()
    string(APPEND code "{\"${name}\", R\"python(${source})python\", ${is_package}},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${code}};\n}\n}\n")
endif()
