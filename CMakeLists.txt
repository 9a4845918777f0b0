cmake_minimum_required(VERSION 4.4)
project(kernelgate VERSION 1.0.0 LANGUAGES C CXX
  DESCRIPTION "A conformance suite for tensor kernels")

option(KERNELGATE_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KERNELGATE_REFERENCE_ONLY "Build the spec and the reference library alone" OFF)
option(KERNELGATE_SANITIZE "Build with ASan, UBSan and the fuzzers (needs Clang)" OFF)
option(KERNELGATE_UNITY "Compile the sources of each folder as one unit" ON)
option(KERNELGATE_SAMPLE "Test the slow adapters on a fixed sample of the cases" OFF)
option(KERNELGATE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Targets.cmake)

# Inside another project, only what that project uses is built.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(on_demand EXCLUDE_FROM_ALL)
endif()

# All that `cmake --install` copies. The folders add to it.
add_custom_target(kernelgate_program)

add_subdirectory(spec ${on_demand})
add_subdirectory(reference ${on_demand})
if(KERNELGATE_REFERENCE_ONLY)
  return()
endif()
foreach(folder reports adapters harness cases frontends/onnx)
  add_subdirectory(${folder} ${on_demand})
endforeach()

add_executable(kernelgate::kernelgate ALIAS kernelgate)
add_dependencies(kernelgate_program kernelgate kernelgate-import-onnx-script)
include(cmake/AddTest.cmake)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
  kernelgate_script_test(package cmake/tests/package_test.py LABEL package)
  kernelgate_script_test(package_from_source cmake/tests/fetch_content_test.py LABEL package)
  kernelgate_script_test(wheel cmake/tests/wheel_test.py LABEL package PYTHON libraries)
  kernelgate_script_test(guides docs/tests/guides.py LABEL libraries)
  kernelgate_script_tests(recipe_ docs/tests LABEL recipes)
endif()
