find_package(hwy REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
kernelgate_library(reference ${sources})
target_compile_options(kernelgate_reference PRIVATE -fno-math-errno -fno-trapping-math)
# `omp simd` is a hint: Clang need not report the loops that it leaves scalar.
target_compile_options(kernelgate_reference PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
target_link_libraries(kernelgate_reference
  PUBLIC kernelgate::spec
  PRIVATE hwy::hwy OpenMP::OpenMP_CXX)

# Its file-local names are a neighbour's too.
set_source_files_properties(tests/memory/reduction_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
find_library(KERNELGATE_MPFR mpfr)
foreach(part memory arithmetic bounds)
  file(GLOB tests CONFIGURE_DEPENDS tests/${part}/*.cpp)
  if(tests)
    kernelgate_unit_test(reference_${part}_test SOURCES ${tests}
      LIBRARIES kernelgate::reference hwy::hwy OpenMP::OpenMP_CXX ${KERNELGATE_MPFR})
  endif()
endforeach()

kernelgate_benchmark(reference_kernels SOURCES benchmarks/kernels.cpp
  LIBRARIES kernelgate::reference OpenMP::OpenMP_CXX)
