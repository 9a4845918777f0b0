# The importer's modules, packed into one script that can be copied anywhere.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
set(archive ${CMAKE_CURRENT_BINARY_DIR}/modules.zip)
set(script ${PROJECT_BINARY_DIR}/kernelgate-import-onnx)
add_custom_command(OUTPUT ${script}
  COMMAND ${CMAKE_COMMAND} -E tar cf ${archive} --format=zip ${modules}
  COMMAND ${CMAKE_COMMAND} -E cat launcher.sh ${archive} > ${script}
  COMMAND chmod +x ${script}
  DEPENDS launcher.sh ${modules}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
add_custom_target(kernelgate-import-onnx-script ALL DEPENDS ${script})
install(PROGRAMS ${script} TYPE BIN)

kernelgate_script_test(onnx_import tests/import_test.py LABEL libraries PYTHON onnx)
kernelgate_script_test(onnx_bare_model tests/bare_model_test.py LABEL libraries PYTHON onnx)
kernelgate_script_test(onnx_models tests/models_test.py LABEL libraries PYTHON onnx)
