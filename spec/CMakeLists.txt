file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
kernelgate_library(spec ${sources})
target_link_libraries(kernelgate_spec
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> OpenMP::OpenMP_CXX)
# Their file-local names are a neighbour's too.
set_source_files_properties(src/dtype.cpp tests/values_test.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB tests CONFIGURE_DEPENDS tests/*_test.cpp)
kernelgate_unit_test(spec_test SOURCES ${tests} LIBRARIES kernelgate::spec OpenMP::OpenMP_CXX)
kernelgate_script_test(spec.files tests/files_test.py)

if(KERNELGATE_TESTS)
  add_executable(describe_catalogue tools/describe.cpp)
  target_compile_options(describe_catalogue PRIVATE -O0)
  target_compile_definitions(describe_catalogue PRIVATE KERNELGATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(describe_catalogue PRIVATE kernelgate::spec)
  add_custom_target(describe COMMAND describe_catalogue)
  add_test(NAME spec.descriptions_are_current COMMAND describe_catalogue --check)
endif()
