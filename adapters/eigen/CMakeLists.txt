# No version is asked for, since Eigen 5 refuses a request for 3.4, and 3.4 any range that holds 5.
find_package(Eigen3 QUIET NO_MODULE)
if(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
  message(NOTICE "Eigen 3.4 or later was not found, so the adapter `eigen` will not be built.")
  return()
endif()
find_package(Threads REQUIRED)

# Eigen 5 mends some faults of 3.4. The gate's test and scripts/run read this.
set(baseline baseline.json)
if(Eigen3_VERSION VERSION_GREATER_EQUAL 5)
  set(baseline eigen-5-baseline.json)
endif()
set(KERNELGATE_BASELINE_eigen ${CMAKE_CURRENT_SOURCE_DIR}/${baseline} CACHE INTERNAL "")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
kernelgate_built_in_plugin(eigen ${sources})
set_source_files_properties(eigen_plugin.cpp PROPERTIES
  COMPILE_DEFINITIONS KERNELGATE_EIGEN_VERSION="${Eigen3_VERSION}")
target_link_libraries(eigen_plugin PRIVATE Eigen3::Eigen Threads::Threads)
# Eigen vectorises for itself, so -O3 would add only compile time.
target_compile_options(eigen_plugin PRIVATE $<$<CONFIG:Release>:-O2>)
if(KERNELGATE_SANITIZE)
  target_compile_options(eigen_plugin PRIVATE -O0
    -fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/ubsan.ignore)
endif()
