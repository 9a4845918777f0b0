find_package(CLI11 REQUIRED)
find_package(hwy REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(kernelgate_harness STATIC ${sources})
kernelgate_unity(kernelgate_harness)
target_include_directories(kernelgate_harness PUBLIC src)
target_link_libraries(kernelgate_harness
  PUBLIC kernelgate::spec kernelgate::reference kernelgate::reports kernelgate::codec
  PRIVATE CLI11::CLI11 hwy::hwy OpenMP::OpenMP_CXX)
set_source_files_properties(src/installation.cpp PROPERTIES COMPILE_DEFINITIONS
  "KERNELGATE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";KERNELGATE_VERSION=\"${PROJECT_VERSION}\"")
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(src/cli/command_line.cpp PROPERTIES
  COMPILE_OPTIONS ${KERNELGATE_LIGHT_OPTIMISATION})

add_executable(kernelgate main.cpp)
target_link_libraries(kernelgate PRIVATE kernelgate_harness)
add_dependencies(kernelgate kernelgate-host)
set_target_properties(kernelgate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(NOT KERNELGATE_TESTS)
  return()
endif()

file(GLOB unit_tests CONFIGURE_DEPENDS tests/*_test.cpp)
kernelgate_unit_test(harness_test SOURCES ${unit_tests} LIBRARIES kernelgate_harness)
kernelgate_plugin(faulty tests/backends/faulty.c)
add_dependencies(harness_test faulty_plugin kernelgate-host)
set_source_files_properties(tests/session_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "HOST=\"$<TARGET_FILE:kernelgate-host>\";FAULTY_PLUGIN=\"$<TARGET_FILE:faulty_plugin>\"")

file(GLOB script_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tests/*_test.py)
foreach(file IN LISTS script_tests)
  cmake_path(GET file STEM name)
  kernelgate_script_test(harness_${name} ${file})
endforeach()
kernelgate_script_tests(suite_ tests/score LABEL libraries PYTHON libraries)

kernelgate_benchmark(judge SOURCES benchmarks/judge.cpp LIBRARIES kernelgate_harness)
if(KERNELGATE_TESTS)
  add_subdirectory(fuzz)
endif()
