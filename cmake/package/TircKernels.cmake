# The CMake functions of tirc; docs/build-integration.md is their manual. Names that begin with an
# underscore are private.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

option(TIRC_SIMULATOR "Run every tirc kernel in the simulator instead of on a GPU" OFF)

# Finds the CUDA Toolkit where the tirc program would. Sets `problem` to a message, or to nothing.
macro(_tirc_find_toolkit problem)
  if(NOT DEFINED CUDAToolkit_ROOT AND NOT DEFINED ENV{CUDAToolkit_ROOT}
     AND EXISTS "$ENV{CUDA_HOME}/bin/ptxas" AND DEFINED ENV{CUDA_HOME})
    set(CUDAToolkit_ROOT "$ENV{CUDA_HOME}")
  endif()
  set(${problem} "")
  if(NOT CMAKE_C_COMPILER_LOADED AND NOT CMAKE_CXX_COMPILER_LOADED)
    enable_language(C)
  endif()
  # Debian 12's CMake fails on a toolkit with no nvToolsExt if the project requires version 3.25.
  set(_tirc_minimum ${CMAKE_MINIMUM_REQUIRED_VERSION})
  set(CMAKE_MINIMUM_REQUIRED_VERSION 3.21)
  find_package(CUDAToolkit QUIET)
  set(CMAKE_MINIMUM_REQUIRED_VERSION ${_tirc_minimum})
  unset(_tirc_minimum)
  if(NOT CUDAToolkit_FOUND)
    set(${problem} "tirc cannot find the CUDA Toolkit.")
  elseif(CUDAToolkit_VERSION VERSION_LESS 12.8)
    set(${problem} "The CUDA Toolkit in ${CUDAToolkit_BIN_DIR} is ${CUDAToolkit_VERSION}, which is too old.")
  endif()
  if(${problem})
    string(APPEND ${problem} " Install CUDA Toolkit 12.8 or later, and name its folder with"
           " -DCUDAToolkit_ROOT=DIR or CUDA_HOME.")
  else()
    get_filename_component(_tirc_cuda_root "${CUDAToolkit_BIN_DIR}" DIRECTORY)
    set_property(GLOBAL PROPERTY TIRC_CUDA_ROOT "${_tirc_cuda_root}")
    unset(_tirc_cuda_root)
  endif()
endmacro()

# Users link the runtime into C programs and shared libraries, so whatever the build type it is
# optimised, position independent, hidden, and free of anything that calls into the C++ library.
function(_tirc_configure_runtime target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 POSITION_INDEPENDENT_CODE ON
                                             CXX_VISIBILITY_PRESET hidden)
  target_compile_options(${target} PRIVATE -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics
                                           -U_GLIBCXX_ASSERTIONS)
endfunction()

# The numbers that one item of CMAKE_CUDA_ARCHITECTURES stands for.
function(_tirc_expand_architecture item result)
  string(REGEX REPLACE "^sm_|f?-(real|virtual)$|f$" "" numbers "${item}")
  if(item STREQUAL "all")
    set(numbers 75 80 86 87 89 90 100 120)
  elseif(item STREQUAL "all-major")
    set(numbers 75 80 90 100 120)
  elseif(item STREQUAL "native")
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE answer RESULT_VARIABLE failed ERROR_QUIET)
    if(failed)
      message(FATAL_ERROR "tirc: the architecture is 'native', but nvidia-smi finds no GPU.")
    endif()
    string(REPLACE "." "" answer "${answer}")
    string(REGEX MATCHALL "[0-9]+" numbers "${answer}")
  endif()
  set(${result} ${numbers} PARENT_SCOPE)
endfunction()

# The flag for ARCHS, or else for the project's architectures; nothing leaves tirc its default.
function(_tirc_architecture_flag archs result)
  set(items ${archs})
  if(NOT archs AND CMAKE_CUDA_ARCHITECTURES)
    set(items ${CMAKE_CUDA_ARCHITECTURES})
  endif()
  set(names)
  foreach(item IN LISTS items)
    _tirc_expand_architecture(${item} numbers)
    foreach(number IN LISTS numbers)
      if(NOT archs AND number LESS 75)
        message(WARNING "tirc leaves out sm_${number} of CMAKE_CUDA_ARCHITECTURES: its oldest is sm_75.")
      else()
        list(APPEND names sm_${number})
      endif()
    endforeach()
  endforeach()
  list(JOIN names "," names)
  if(names)
    set(${result} --arch ${names} PARENT_SCOPE)
  endif()
endfunction()

# Compiles the kernels of one file into TARGET, which this folder made.
function(tirc_add_kernel target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SIMULATOR" "SOURCE;NAME;CONFIG"
                        "ENTRY;DEFINES;EACH;ARCHS;INCLUDE_DIRECTORIES;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tirc: unexpected arguments for ${target}: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  foreach(keyword SOURCE NAME CONFIG)
    set(uses ${ARGN})
    list(FILTER uses INCLUDE REGEX "^${keyword}$")
    if(uses MATCHES ";")
      message(FATAL_ERROR "tirc: ${keyword} is given twice for ${target}.")
    endif()
  endforeach()
  if(NOT DEFINED arg_SOURCE)
    message(FATAL_ERROR "tirc: ${target} needs SOURCE and a kernel's file.")
  endif()
  get_target_property(home ${target} BINARY_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    message(FATAL_ERROR "tirc: add kernels to ${target} in the folder that made it.")
  endif()

  cmake_path(ABSOLUTE_PATH arg_SOURCE NORMALIZE)
  set(has_several FALSE)
  if(arg_ENTRY MATCHES ";" OR (NOT DEFINED arg_ENTRY AND arg_SOURCE MATCHES "\\.json$"))
    set(has_several TRUE)
  endif()
  if(DEFINED arg_NAME)
    set(name ${arg_NAME})
  elseif(DEFINED arg_ENTRY AND NOT has_several AND NOT arg_ENTRY STREQUAL "main")
    set(name ${arg_ENTRY})
  else()
    cmake_path(GET arg_SOURCE STEM LAST_ONLY name)
    string(MAKE_C_IDENTIFIER "${name}" name)
  endif()

  get_property(cuda_root GLOBAL PROPERTY TIRC_CUDA_ROOT)
  set(architectures)
  _tirc_architecture_flag("${arg_ARCHS}" architectures)
  list(TRANSFORM arg_ENTRY PREPEND --entry=)
  set(flags --cuda-path "${cuda_root}" ${architectures} ${arg_ENTRY})
  # Several entries keep their own names, unless NAME gives them a prefix.
  if(DEFINED arg_NAME OR NOT has_several)
    list(APPEND flags --name ${name})
  endif()
  if(DEFINED arg_CONFIG)
    cmake_path(ABSOLUTE_PATH arg_CONFIG NORMALIZE)
    list(APPEND flags --config "${arg_CONFIG}")
  endif()
  if(CMAKE_CROSSCOMPILING)
    list(APPEND flags --host-triple ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
  endif()
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    list(APPEND flags -I "${folder}")
  endforeach()
  list(TRANSFORM arg_DEFINES PREPEND -D)
  list(TRANSFORM arg_EACH PREPEND --each=)

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.tirc")
  get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_configurations)
    string(APPEND folder "/$<CONFIG>")
  endif()
  add_custom_command(
    OUTPUT "${folder}/${name}.o" "${folder}/${name}.h"
    COMMAND ${CMAKE_COMMAND} -E make_directory "${folder}"
    COMMAND tirc::tirc "${arg_SOURCE}" ${flags} ${arg_DEFINES} ${arg_EACH}
            $<$<CONFIG:Debug,RelWithDebInfo>:-g> ${arg_OPTIONS} -MD -o "${folder}/${name}.o"
    DEPENDS tirc::tirc "${arg_SOURCE}" ${arg_CONFIG}
    DEPFILE "${folder}/${name}.d"
    COMMENT "Compiling the tirc kernel ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)

  target_sources(${target} PRIVATE "${folder}/${name}.o" "${folder}/${name}.h")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  set(libraries tirc::runtime)
  if(arg_SIMULATOR OR TIRC_SIMULATOR)
    list(APPEND libraries tirc::simulated_device)
  endif()
  # Not target_link_libraries, whose two signatures cannot be mixed on the user's own target.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
endfunction()

# A new library of one file's kernels. It takes STATIC or SHARED, and the arguments of tirc_add_kernel.
function(tirc_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED" "" "")
  if(arg_SHARED)
    add_library(${target} SHARED)
    # cudart stays private, so that it cannot meet a framework's own.
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  else()
    add_library(${target} STATIC)
  endif()
  if(CMAKE_C_COMPILER_LOADED)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  else()
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  tirc_add_kernel(${target} ${arg_UNPARSED_ARGUMENTS})
endfunction()

cmake_policy(POP)
