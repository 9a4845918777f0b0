# kernelgate_add_test(NAME name ADAPTER adapter [BASELINE file] [ARGS argument...])
#
# A test that runs kernelgate on a back end and passes if the gate holds. The adapter is a plug-in
# target, a file, or anything else that --adapter takes. ARGS go to `kernelgate run`. Relative
# paths start from the current source folder, and reports go to the current binary folder.
function(kernelgate_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;ADAPTER;BASELINE" "ARGS")
  if(NOT arg_NAME OR NOT arg_ADAPTER OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "usage: kernelgate_add_test(NAME name ADAPTER adapter [BASELINE file] [ARGS argument...])")
  endif()
  if(TARGET "${arg_ADAPTER}")
    set(arg_ADAPTER "$<TARGET_FILE:${arg_ADAPTER}>")
  endif()
  if(arg_BASELINE)
    list(APPEND arg_ARGS --baseline "${arg_BASELINE}")
  endif()
  foreach(form html json)
    if(NOT --${form} IN_LIST arg_ARGS)
      list(APPEND arg_ARGS --${form} "${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME}.${form}")
    endif()
  endforeach()
  # In a build of kernelgate from source, the program is built only for those who use it.
  get_target_property(imported kernelgate::kernelgate IMPORTED)
  if(NOT imported AND NOT TARGET kernelgate_needed)
    add_custom_target(kernelgate_needed ALL)
    add_dependencies(kernelgate_needed kernelgate kernelgate-host)
  endif()
  add_test(NAME "${arg_NAME}"
    COMMAND kernelgate::kernelgate run ${arg_ARGS} --adapter "${arg_ADAPTER}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()
