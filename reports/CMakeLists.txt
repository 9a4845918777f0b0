file(GLOB page_files CONFIGURE_DEPENDS page/*)
add_custom_command(OUTPUT page.cpp
  COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/page -DOUTPUT=page.cpp
    -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/EmbedPage.cmake
  DEPENDS cmake/EmbedPage.cmake ${page_files}
  COMMENT "Embedding the HTML report's page" VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
kernelgate_library(reports ${sources})
target_sources(kernelgate_reports PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
target_link_libraries(kernelgate_reports PUBLIC kernelgate::spec)
target_compile_options(kernelgate_reports PRIVATE ${KERNELGATE_LIGHT_OPTIMISATION})

file(GLOB tests CONFIGURE_DEPENDS tests/*_test.cpp)
kernelgate_unit_test(reports_test SOURCES ${tests} LIBRARIES kernelgate::reports)
kernelgate_benchmark(reports_benchmark SOURCES benchmarks/forms_benchmark.cpp
  LIBRARIES kernelgate::reports)
kernelgate_script_test(report_forms tests/test_forms.py)
if(KERNELGATE_TESTS)
  file(GLOB page_tests CONFIGURE_DEPENDS tests/*_test.mjs)
  foreach(file IN LISTS page_tests)
    string(REGEX REPLACE ".*/(.*)_test\\.mjs" "report_\\1" name ${file})
    add_test(NAME ${name} COMMAND node ${file})
    set_tests_properties(${name} PROPERTIES LABELS script TIMEOUT 600 ENVIRONMENT
      "KERNELGATE_BUILD_DIR=${PROJECT_BINARY_DIR};KERNELGATE_PYTHON=${KERNELGATE_TEST_PYTHON}")
  endforeach()
endif()
