# The installed tree, which is relocatable: the program finds the rest from its own path.

include(CMakePackageConfigHelpers)

set(share share/kernelgate)
set(package lib/cmake/kernelgate)

install(TARGETS kernelgate kernelgate-host kernelgate_c_sdk EXPORT kernelgateTargets
  RUNTIME DESTINATION bin)
install(TARGETS kernelgate_spec kernelgate_reference EXPORT kernelgateLibraryTargets
  ARCHIVE DESTINATION lib)
get_property(plugins GLOBAL PROPERTY KERNELGATE_BUILT_IN_PLUGINS)
install(TARGETS ${plugins} LIBRARY DESTINATION lib/kernelgate/plugins)
if(SKBUILD)
  # A wheel cannot name Debian's packages, so it carries Highway.
  set_target_properties(kernelgate PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  set_target_properties(${plugins} PROPERTIES INSTALL_RPATH $ORIGIN/../..)
  install(TARGETS kernelgate RUNTIME_DEPENDENCIES PRE_INCLUDE_REGEXES "^libhwy"
    PRE_EXCLUDE_REGEXES . LIBRARY DESTINATION lib)
endif()
install(DIRECTORY spec/include/ reference/include/ adapters/sdk/c/include/ DESTINATION include)

install(DIRECTORY cases DESTINATION ${share} FILES_MATCHING PATTERN *.json PATTERN *.npy
  PATTERN writer EXCLUDE)
install(DIRECTORY spec/schemas harness/schemas reports/schemas environments DESTINATION ${share})
install(DIRECTORY adapters DESTINATION ${share} USE_SOURCE_PERMISSIONS
  REGEX "/adapters/(.*/)?(tests|node_modules|__pycache__|build|[^/]*\\.egg-info)$" EXCLUDE
  REGEX "/adapters/(CMakeLists\\.txt|(reference|eigen|onednn|ggml)/.*\\.(cpp|h|txt))$" EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/kernelgate REGEX "/docs/tests$" EXCLUDE)
install(FILES README.md DESTINATION share/doc/kernelgate)

install(EXPORT kernelgateTargets NAMESPACE kernelgate:: DESTINATION ${package})
install(EXPORT kernelgateLibraryTargets NAMESPACE kernelgate:: DESTINATION ${package})
write_basic_package_version_file(kernelgateConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/kernelgateConfig.cmake cmake/AddTest.cmake
  ${PROJECT_BINARY_DIR}/kernelgateConfigVersion.cmake DESTINATION ${package})

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The kernelgate maintainers")
set(CPACK_PACKAGE_VENDOR "The kernelgate maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Otherwise the compiler's own OpenMP runtime is found first, which belongs to no package.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS /lib/${CMAKE_LIBRARY_ARCHITECTURE}
  /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
set(CPACK_DEBIAN_PACKAGE_DEPENDS libdlpack-dev)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "chromium, libhwy-dev, nodejs (>= 26), python3-numpy")
include(CPack)
