add_subdirectory(tirc)
if(TIRC_BUILD_TESTS)
  add_subdirectory(tirc-opt)
endif()
