# cmake -DCLANG=PROGRAM -DTO=FOLDER -P: copies the standard headers of C and C++ to TO/libc and
# TO/c++, and Clang's own for CUDA to TO/clang/include.
cmake_minimum_required(VERSION 3.25)

file(REMOVE_RECURSE ${TO})
file(WRITE ${TO}/all.cpp "#include <bits/stdc++.h>\n")
foreach(name assert ctype float inttypes limits math memory stdalign stdbool stdint stdio stdlib string time)
  file(APPEND ${TO}/all.cpp "#include <${name}.h>\n")
endforeach()
execute_process(COMMAND ${CLANG} -std=c++20 -O2 -M -v ${TO}/all.cpp OUTPUT_VARIABLE rule
                ERROR_VARIABLE log COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CLANG} -print-resource-dir OUTPUT_VARIABLE resources
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE ${TO}/all.cpp)

string(REGEX REPLACE ".*search starts here:|End of search list.*" "" log "${log}")
string(REGEX MATCHALL "/[^ \n]+" folders "${log}")
string(REGEX MATCHALL "/[^ \n]+" files "${rule}")
foreach(folder ${folders})
  set(part libc)
  if(folder MATCHES "c\\+\\+")
    set(part c++)
  elseif(folder STREQUAL "${resources}/include")
    set(part clang/include)
  endif()
  foreach(file ${files})
    cmake_path(IS_PREFIX folder ${file} is_inside)
    if(is_inside AND EXISTS ${file})
      cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${folder} OUTPUT_VARIABLE name)
      configure_file(${file} ${TO}/${part}/${name} COPYONLY)
      list(REMOVE_ITEM files ${file})
      list(APPEND copied ${part}/${name})
    endif()
  endforeach()
endforeach()

file(GLOB own ${resources}/include/__clang_cuda* ${resources}/include/__std*
     ${resources}/include/std*.h ${resources}/include/cuda_wrappers)
file(COPY ${own} DESTINATION ${TO}/clang/include)
list(JOIN copied "\n" copied)
file(WRITE ${TO}/headers.txt "${copied}\n")
