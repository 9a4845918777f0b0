foreach(name case_reader npy_reader protocol)
  # An object in every build, so that the compiler and the linter see it.
  add_library(fuzz_${name}_object OBJECT ${name}.cpp)
  target_link_libraries(fuzz_${name}_object PUBLIC kernelgate_harness kernelgate_request)
  if(KERNELGATE_SANITIZE)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_object)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    set_target_properties(fuzz_${name}_object PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()

if(KERNELGATE_SANITIZE)
  # Only the readers are instrumented for coverage, which would slow the kernels.
  foreach(target kernelgate_spec kernelgate_codec kernelgate_request)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  set_property(SOURCE ../src/adapter/hello.cpp ../src/adapter/reply.cpp
    TARGET_DIRECTORY kernelgate_harness APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
  kernelgate_script_test(fuzz fuzz_test.py LABEL fuzz)
endif()
