# find_package(kernelgate) gives kernelgate::c_sdk, kernelgate::kernelgate and kernelgate_add_test().
# A project that has C++ enabled also gets kernelgate::spec and kernelgate::reference, if Highway
# and OpenMP are there; `COMPONENTS reference` insists on them.

include("${CMAKE_CURRENT_LIST_DIR}/kernelgateTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AddTest.cmake")

set(kernelgate_reference_FOUND FALSE)
if(CMAKE_CXX_COMPILER_LOADED)
  find_package(hwy QUIET)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(hwy_FOUND AND OpenMP_CXX_FOUND)
    include("${CMAKE_CURRENT_LIST_DIR}/kernelgateLibraryTargets.cmake")
    set(kernelgate_reference_FOUND TRUE)
  endif()
endif()

if(kernelgate_FIND_REQUIRED_reference AND NOT kernelgate_reference_FOUND)
  set(kernelgate_FOUND FALSE)
  set(kernelgate_NOT_FOUND_MESSAGE
    "kernelgate::reference needs C++, Highway and OpenMP (Debian: libhwy-dev)")
endif()
