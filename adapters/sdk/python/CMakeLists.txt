# The package with the program in it, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/kernelgate)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kernelgate
  kernelgate/*.py kernelgate/py.typed kernelgate/testing)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package}/bin)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/kernelgate/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/kernelgate ${package}/bin/kernelgate SYMBOLIC)
# By this, pytest finds the plug-in.
file(WRITE ${package}.dist-info/METADATA "Name: kernelgate\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${package}.dist-info/entry_points.txt
  "[pytest11]\nkernelgate = kernelgate.testing.pytest_plugin\n")

kernelgate_script_test(python_sdk tests/sdk_test.py)
kernelgate_script_test(python_sdk_example tests/example_test.py)
kernelgate_script_test(python_testing tests/testing_test.py LABEL libraries PYTHON libraries)
kernelgate_script_test(python_testing_jax tests/jax_test.py LABEL libraries PYTHON jax)
