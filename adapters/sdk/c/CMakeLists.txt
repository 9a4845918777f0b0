# The C SDK and the plug-in host. This folder is also a project of its own, to build the host for
# another machine; it needs only ../codec and the headers of DLPack and nlohmann/json.
cmake_minimum_required(VERSION 4.4)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(kernelgate_host LANGUAGES CXX)
  find_package(nlohmann_json REQUIRED)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  # The other machine's C++ runtime may be older than the compiler's.
  add_link_options(-static-libstdc++ -static-libgcc)
  add_library(kernelgate_codec STATIC ../codec/src/frame.cpp)
  add_library(kernelgate::codec ALIAS kernelgate_codec)
  target_include_directories(kernelgate_codec PUBLIC ../codec/include)
  target_compile_features(kernelgate_codec PUBLIC cxx_std_23)
endif()

find_path(KERNELGATE_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

add_library(kernelgate_c_sdk INTERFACE)
add_library(kernelgate::c_sdk ALIAS kernelgate_c_sdk)
set_target_properties(kernelgate_c_sdk PROPERTIES EXPORT_NAME c_sdk)
target_include_directories(kernelgate_c_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${KERNELGATE_DLPACK_INCLUDE_DIR}> $<INSTALL_INTERFACE:include>)

# Apart from the host, so that tests and fuzzers can call decode_request().
add_library(kernelgate_request STATIC host/json.cpp host/request.cpp)
target_include_directories(kernelgate_request INTERFACE .)
target_link_libraries(kernelgate_request PUBLIC kernelgate::c_sdk kernelgate::codec
  PRIVATE nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS host/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(json|request)\\.cpp$")
add_executable(kernelgate-host ${sources})
target_link_libraries(kernelgate-host PRIVATE kernelgate_request ${CMAKE_DL_LIBS})
set_target_properties(kernelgate-host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(COMMAND kernelgate_script_test)
  kernelgate_unity(kernelgate-host)
  kernelgate_script_test(c_host tests/host_test.py)
  kernelgate_script_test(c_sdk_example tests/example_test.py LABEL libraries)
endif()
