# The cross compiler of scripts/test --aarch64. Debian 12's is too old for C++23.
name: aarch64
channels: [conda-forge]
dependencies:
  - gxx_impl_linux-aarch64=15.2.0
  - sysroot_linux-aarch64=2.39
