# Cross-compiles for aarch64 and runs the tests under qemu. `scripts/test --aarch64` installs
# conda-forge's cross compiler in KERNELGATE_ARM64_TOOLCHAIN, and unpacks Debian's arm64 libraries
# in KERNELGATE_ARM64_ROOT.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(toolchain $ENV{KERNELGATE_ARM64_TOOLCHAIN})
set(triplet aarch64-conda-linux-gnu)
set(CMAKE_C_COMPILER ${toolchain}/bin/${triplet}-gcc)
set(CMAKE_CXX_COMPILER ${toolchain}/bin/${triplet}-g++)
file(GLOB compiler_libraries ${toolchain}/lib/gcc/${triplet}/*)

set(arm64_root $ENV{KERNELGATE_ARM64_ROOT})
set(arm64_libraries ${arm64_root}/usr/lib/aarch64-linux-gnu)
set(CMAKE_PREFIX_PATH ${arm64_root}/usr)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(CMAKE_CXX_FLAGS_INIT "-isystem ${arm64_root}/usr/include/aarch64-linux-gnu")
set(CMAKE_EXE_LINKER_FLAGS_INIT
  "-L${arm64_libraries} -Wl,-rpath-link,${arm64_libraries}:${compiler_libraries}")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a72 -L ${toolchain}/${triplet}/sysroot
  -E LD_LIBRARY_PATH=${compiler_libraries}:${arm64_libraries})
