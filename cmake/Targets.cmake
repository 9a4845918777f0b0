# How every library, test and benchmark of the project is compiled.

set(min_version_GNU 16)
set(min_version_Clang 22)
if(CMAKE_CROSSCOMPILING)
  set(min_version_GNU 15) # The cross compiler of environments/aarch64.yml.
endif()
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${min_version_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "kernelgate requires GCC ${min_version_GNU} or Clang ${min_version_Clang}, and "
    "${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}. Set CXX to a newer compiler, "
    "and configure with --fresh.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and a source that is scanned for them is left out of unity builds.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# An installed program must still find libraries that lie outside the system's folders.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# A fused a*b+c would round differently from one SIMD target to the next.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi -ffp-contract=off
  -fno-semantic-interposition $<$<BOOL:${KERNELGATE_WERROR}>:-Werror>)
# A switch that lacks a new dtype or verdict must not compile.
add_compile_options(-Werror=switch)
if(KERNELGATE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
else()
  # What is installed must start on a system whose C++ runtime is older than the compiler's. Its
  # symbols stay hidden, or a shared library would bind to them in place of its own runtime's.
  add_link_options($<$<LINK_LANGUAGE:CXX>:-static-libstdc++> -static-libgcc
    LINKER:--exclude-libs,libstdc++.a)
endif()

# For code that takes longer to optimise than to run. Never -O0 in a build for use: the linker would
# take its unoptimised std::string for the whole program.
set(KERNELGATE_LIGHT_OPTIMISATION $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
if(KERNELGATE_SANITIZE)
  set(KERNELGATE_LIGHT_OPTIMISATION -O0)
endif()

find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Where the scripts create the environments of environments/.
set(cache $ENV{XDG_CACHE_HOME} $ENV{HOME}/.cache)
list(GET cache 0 cache)
set(KERNELGATE_ENVIRONMENTS ${cache}/kernelgate/environments)

if(KERNELGATE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
  # End-to-end tests drive Python adapters, which need NumPy.
  function(kernelgate_has_numpy result python)
    execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE status ERROR_QUIET)
    if(NOT status EQUAL 0)
      set(${result} FALSE PARENT_SCOPE)
    endif()
  endfunction()
  find_program(KERNELGATE_TEST_PYTHON python3 VALIDATOR kernelgate_has_numpy REQUIRED)
endif()

# kernelgate_unity(TARGET): compiles the sources of each folder as one unit, which takes half
# the time. So the file-local names of a folder must differ, unless a file has the property
# SKIP_UNITY_BUILD_INCLUSION or flags of its own.
function(kernelgate_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KERNELGATE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # Highway includes such a file again for each SIMD target.
    file(STRINGS ${source} includes_itself REGEX "^#define HWY_TARGET_INCLUDE")
    if(NOT includes_itself)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME folder)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    endif()
  endforeach()
endfunction()

# kernelgate_library(NAME SOURCE...): kernelgate::NAME, with its public headers in include/.
function(kernelgate_library name)
  add_library(kernelgate_${name} STATIC ${ARGN})
  add_library(kernelgate::${name} ALIAS kernelgate_${name})
  set_target_properties(kernelgate_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(kernelgate_${name} PUBLIC cxx_std_23)
  target_include_directories(kernelgate_${name}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
    PRIVATE src)
  kernelgate_unity(kernelgate_${name})
endfunction()

# kernelgate_unit_test(NAME SOURCES FILE... LIBRARIES TARGET...): one GoogleTest program.
function(kernelgate_unit_test name)
  if(NOT KERNELGATE_TESTS)
    return()
  endif()
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE src)
  kernelgate_unity(${name})
  # Optimising test bodies would double the time of a clean build.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS unit)
endfunction()

# kernelgate_benchmark(NAME SOURCES FILE... LIBRARIES TARGET...): build/benchmarks/NAME.
function(kernelgate_benchmark name)
  if(NOT KERNELGATE_TESTS OR KERNELGATE_SANITIZE OR CMAKE_CROSSCOMPILING)
    return()
  endif()
  find_package(benchmark REQUIRED)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE src)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} benchmark::benchmark)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
endfunction()

# kernelgate_script_test(NAME FILE [LABEL label] [PYTHON environment]): a Python unittest file that
# drives the built program. The label is `script`; `libraries` where the test needs the environments
# of environments/; or another that scripts/test runs on request. PYTHON names the environment whose
# interpreter runs it.
function(kernelgate_script_test name file)
  if(NOT KERNELGATE_TESTS OR KERNELGATE_REFERENCE_ONLY)
    return()
  endif()
  cmake_parse_arguments(arg "" "LABEL;PYTHON" "" LABEL script ${ARGN})
  set(python ${KERNELGATE_TEST_PYTHON})
  if(arg_PYTHON)
    set(python ${KERNELGATE_ENVIRONMENTS}/${arg_PYTHON}/bin/python)
  endif()
  add_test(NAME ${name} COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/${file} -v)
  set(environment KERNELGATE_SOURCE_DIR=${PROJECT_SOURCE_DIR}
    KERNELGATE_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/harness/tests)
  set_tests_properties(${name} PROPERTIES LABELS ${arg_LABEL} ENVIRONMENT "${environment}"
    TIMEOUT 1800 FAIL_REGULAR_EXPRESSION "OK \\(skipped=;Ran 0 tests")
endfunction()

# kernelgate_script_tests(PREFIX FOLDER ...): each FOLDER/NAME_test.py, as the test PREFIXNAME.
function(kernelgate_script_tests prefix folder)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*_test.py)
  foreach(file IN LISTS files)
    string(REGEX REPLACE ".*/(.*)_test\\.py" "\\1" name ${file})
    kernelgate_script_test(${prefix}${name} ${file} ${ARGN})
  endforeach()
endfunction()
