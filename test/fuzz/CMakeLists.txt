# Without TIRC_FUZZERS the targets are only compiled, so that they keep up with the code.
function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "SOURCES;LIBRARIES")
  if(TIRC_FUZZERS)
    list(TRANSFORM fuzzer_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
    add_executable(fuzz_${name} ${name}.cpp ${fuzzer_SOURCES} $<TARGET_OBJECTS:fuzz_entry>)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${fuzzer_LIBRARIES} tirc_ir tirc_warnings)
endfunction()

add_library(fuzz_entry OBJECT entry.cpp)
target_link_libraries(fuzz_entry PRIVATE tirc_ir tirc_warnings)

foreach(name python evaluator kernel printed_ir)
  add_fuzzer(${name} LIBRARIES tirc_frontend)
endforeach()
# These take a few files of their rooms, which spares building the code generator and the machine.
add_fuzzer(npy SOURCES runner/npy.cpp runner/array.cpp)
add_fuzzer(ptx SOURCES simulator/ptx/lexer.cpp simulator/ptx/numbers.cpp simulator/ptx/parser.cpp)
