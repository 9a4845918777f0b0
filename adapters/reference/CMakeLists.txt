kernelgate_built_in_plugin(reference reference_plugin.cpp)
target_link_libraries(reference_plugin PRIVATE kernelgate::reference)
target_compile_definitions(reference_plugin PRIVATE KERNELGATE_VERSION="${PROJECT_VERSION}")
