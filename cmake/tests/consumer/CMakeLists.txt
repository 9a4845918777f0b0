# A vendor's project. With KERNELGATE_URL it fetches kernelgate; otherwise it finds it installed.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES C CXX)

if(KERNELGATE_URL)
  include(FetchContent)
  FetchContent_Declare(kernelgate GIT_REPOSITORY ${KERNELGATE_URL} GIT_TAG ${KERNELGATE_COMMIT})
  FetchContent_MakeAvailable(kernelgate)
else()
  find_package(kernelgate 1.0 REQUIRED COMPONENTS reference)
endif()

enable_testing()

add_executable(sum sum.cpp)
target_link_libraries(sum PRIVATE kernelgate::reference)
add_test(NAME sum COMMAND sum)

add_library(mylib MODULE mylib.c)
target_link_libraries(mylib PRIVATE kernelgate::c_sdk)
kernelgate_add_test(NAME conformance ADAPTER mylib ARGS --tag upstream)
